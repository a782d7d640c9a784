"""Saved files. Those in data/saved must open for ever: run this module to add one for a new model or format."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import firstevent as fe
from firstevent.files import saved_models
from firstevent.models.registry import model_name
from models.test_model_contract import MODELS, cohort, fit, fitted
from reference import DATA

SAVED = DATA / "saved"
PEOPLE = pd.DataFrame({"age": [45.0, 60, 80], "marker": [-1.0, 0.2, 2], "stage": ["I", "II", "III"]})


def risks(model):
    return [
        model.predict_risk(PEOPLE, cause=cause, horizon=horizon).tolist()
        for cause in model.predicted_causes_
        for horizon in (0.5, 2)
    ]


def kept_files(kind):
    name = model_name(kind.__new__(kind))
    return [*SAVED.glob(f"{name}.{saved_models.FORMAT}.json"), *(DATA / "boosted").glob(f"{name}.json")]


@pytest.fixture
def path(tmp_path):
    fe.save_model(fitted(fe.CauseSpecificCox), tmp_path / "model.json")
    return tmp_path / "model.json"


def rewrite(path, change, sign=False):
    file = json.loads(path.read_text())
    change(file)
    if sign:
        file["sha256"] = saved_models._checksum({key: file[key] for key in ("model", "parameters", "state")})
    path.write_text(json.dumps(file, indent=2, sort_keys=True))


@pytest.mark.parametrize("kind", MODELS)
def test_every_model_has_a_kept_file(kind):
    assert {type(fe.load_model(path)) for path in kept_files(kind)} == {kind}


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_kept_files_still_predict_the_same(path):
    np.testing.assert_allclose(risks(fe.load_model(path)), np.loadtxt(path.with_suffix(".txt")), rtol=0, atol=1e-12)


def test_text_causes_and_summaries_survive(tmp_path):
    X, y = cohort()
    y = fe.Outcome(y.duration, np.array(["alive", "rechute", "décès"])[y.event], "alive", cluster=y.index % 9)
    model = fe.FineGray("décès", penalty=np.float32(0.5)).fit(X, y)
    fe.save_model(model, tmp_path / "model.json")
    pd.testing.assert_frame_equal(fe.load_model(tmp_path / "model.json").summary(), model.summary(), check_exact=True)


def test_every_kind_of_value_survives():
    value = {
        "plain": [None, True, 2**70, -0.1, "nan", (1, [np.inf, -np.inf]), {"array": "x"}],
        "arrays": [np.array([[np.nan, -np.inf, 0.1]], np.float32), np.array([2**64 - 1]), np.empty((0, 2), bool)],
        "nested": [fe.FineGray(2), fitted(fe.FineGray)],
    }
    again = saved_models._decoded(json.loads(json.dumps(saved_models._encoded(value), allow_nan=False)))
    assert repr(again) == repr(value)
    assert risks(again["nested"][1]) == risks(value["nested"][1])


def test_reformatting_is_harmless(path):
    rewrite(path, lambda file: None)
    assert risks(fe.load_model(path)) == risks(fitted(fe.CauseSpecificCox))


@pytest.mark.parametrize(
    ("change", "sign", "message"),
    [
        (lambda file: file.update(format=2, version="9.0"), False, r"format 2 by a newer firstevent, 9\.0"),
        (lambda file: file.pop("state"), False, "damaged: it lacks 'state'"),
        (lambda file: file["state"]["dict"]["coef_"]["values"].reverse(), False, "damaged: it has changed"),
        (lambda file: file["state"]["dict"]["hazard_steps_"].update(shape=[-1, 1]), True, "do not fit together"),
        (lambda file: file["state"]["dict"]["coef_"].update(array="object"), True, "unknown kind of value"),
        (lambda file: file["state"]["dict"]["offset_"].update(values=["nan", 0]), True, "not finite"),
        (lambda file: file.update(model="collections.Counter"), True, "model needs one of"),
        (lambda file: file.update(state=None), True, "no fitted model"),
    ],
)
def test_changed_files_are_refused(path, change, sign, message):
    rewrite(path, change, sign)
    with pytest.raises(ValueError, match=message):
        fe.load_model(path)


def test_other_files_are_refused(path):
    for content in (path.read_bytes()[:-50], b"", b"[1]", b"{}", b"[" * 100_000, pickle.dumps(fe.FineGray())):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a saved firstevent model"):
            fe.load_model(path)
    with pytest.raises(ValueError, match=r"cannot read.*absent"):
        fe.load_model(path.with_name("absent"))


def test_a_failed_save_leaves_the_old_file(path):
    before = path.read_bytes()
    odd = fit(fe.FineGray, *cohort()).set_params(penalty=object())
    for model, message in [(fe.FineGray(), "not fitted"), (make_pipeline(odd), "got Pipeline"), (odd, "penalty is a")]:
        with pytest.raises(ValueError, match=message):
            fe.save_model(model, path)
    assert path.read_bytes() == before


if __name__ == "__main__":
    for kind in MODELS:
        if not kept_files(kind):
            model = fit(kind, *(table[:150] for table in cohort()))
            target = SAVED / f"{model_name(model)}.{saved_models.FORMAT}.json"
            fe.save_model(model, target)
            np.savetxt(target.with_suffix(".txt"), risks(model))
