"""Saved files. Those in data/saved must open for ever: run this module to add one for a new model or format."""

import json
import pickle
import tomllib
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline

import firstevent as fe
from firstevent.files import saved_models
from firstevent.models.registry import model_name
from models.test_model_contract import MODELS, cohort, fit, fitted
from reference import DATA

SAVED = DATA / "saved"
PEOPLE = pd.DataFrame({"age": [45.0, 60, 80], "marker": [-1.0, 0.2, 2], "stage": ["I", "II", "III"]})
FORMULAS = {1: "marker*stage + offset(age/100)", 2: "rcs(age, 3) + strata(stage)"}


def risks(model):
    return [
        model.predict_risk(PEOPLE, cause=cause, horizon=horizon).tolist()
        for cause in model.predicted_causes_
        for horizon in (0.5, 2)
    ]


def kept_files(kind, format="*"):
    name = model_name(kind.__new__(kind))
    return [*SAVED.glob(f"{name}.{format}.json"), *(DATA / "boosted").glob(f"{name}.json")]


@pytest.fixture
def path(tmp_path):
    fe.save_model(fitted(fe.CauseSpecificCox), tmp_path / "model.json", exact=True)
    return tmp_path / "model.json"


def signed(file):
    return file | {"sha256": saved_models._checksum({key: file.get(key) for key in ("model", "parameters", "state")})}


def rewrite(path, change, sign=False):
    file = json.loads(path.read_text())
    change(file)
    path.write_text(json.dumps(signed(file) if sign else file, indent=2, sort_keys=True))


def first_cause(file):
    return file["state"]["dict"]["linear_predictors_"][0]["dict"]


@pytest.mark.parametrize("kind", MODELS)
def test_every_model_has_a_kept_file(kind):
    assert {type(fe.load_model(path)) for path in kept_files(kind)} == {kind}


@pytest.mark.parametrize("path", sorted([*SAVED.glob("*.json"), *SAVED.glob("*.toml")]), ids=lambda path: path.stem)
def test_kept_files_still_predict_the_same(path, tmp_path):
    expected = np.loadtxt(path.with_suffix(".txt"))
    np.testing.assert_allclose(risks(model := fe.load_model(path)), expected, rtol=0, atol=1e-12)
    fe.save_model(model, tmp_path / "again.json", exact=True)
    np.testing.assert_allclose(risks(fe.load_model(tmp_path / "again.json")), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("format", [1, 2])
def test_an_equation_is_written_in_the_earliest_format_that_holds_it(format, tmp_path):
    fe.save_model(fe.load_model(SAVED / f"equation.{format}.toml"), tmp_path / "again.toml")
    assert tomllib.loads((tmp_path / "again.toml").read_text())["format"] == format


def test_a_format_1_model_keeps_its_coefficients_and_its_method():
    state = json.loads((SAVED / "fine-gray.1.json").read_text())["state"]["dict"]
    model = fe.load_model(SAVED / "fine-gray.1.json")
    assert (model.ties, model.censoring) == ("breslow", "marginal")
    assert model.summary().coef.tolist() == state["coef_"]["values"]
    assert model.covariance_.ravel().tolist() == state["covariance_"]["values"]


def recovered_share(model, X, y):
    """The share of people whose relative hazard is, to five digits, a difference of reciprocal baseline steps."""
    predictor = model.linear_predictors_[0]
    hazards = np.exp(X @ predictor.coef - predictor.reference)
    gaps = -np.diff(1 / predictor.baseline.steps)
    return np.mean(np.abs(gaps / hazards[:, None] - 1).min(axis=1) < 1e-7)


@pytest.mark.parametrize("kind", [fe.CauseSpecificCox, fe.FineGray])
def test_a_shared_file_gives_away_nobody_and_predicts_almost_the_same(kind, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    times = rng.exponential(np.column_stack([np.full(500, 20), 2 * np.exp(-0.5 * X[:, 0]), np.full(500, 9)]))
    model, path = kind().fit(X, y := fe.Outcome(times.min(axis=1), times.argmin(axis=1))), tmp_path / "model.json"
    fe.save_model(model, path, exact=True)
    assert recovered_share(fe.load_model(path), X, y) > 0.3
    fe.save_model(model, path)
    shared = fe.load_model(path)
    assert recovered_share(shared, X, y) == 0 and shared.linear_predictors_[0].reference % 1 == 0
    for horizon in (0.1, 1, 2):
        at = {"cause": 1, "horizon": horizon}
        np.testing.assert_allclose(shared.predict_risk(X, **at), model.predict_risk(X, **at), rtol=0, atol=1e-4)
    fe.save_model(fe.Recalibrated(model).fit(X, y), path)
    assert recovered_share(fe.load_model(path).model, X, y) == 0


def test_rounding_is_as_slight_with_heavy_ties(tmp_path):
    X, y = cohort()
    model = fe.CauseSpecificCox().fit(X, y.assign(duration=np.ceil(y.duration)))
    fe.save_model(model, tmp_path / "model.json")
    loaded = fe.load_model(tmp_path / "model.json")
    np.testing.assert_allclose(*(each.predict_cumulative_incidence(X) for each in (loaded, model)), rtol=0, atol=5e-4)


def test_a_tiny_stratum_is_not_shared(tmp_path):
    X, y = cohort()
    X = X.assign(site=np.where(X.index == y.event.idxmax(), "lone", "main"))
    model = fe.CauseSpecificCox("age + strata(site)").fit(X, y)
    with pytest.raises(ValueError, match=r"'site=lone' would reveal.*exact=True"):
        fe.save_model(model, tmp_path / "model.json")
    fe.save_model(model, tmp_path / "model.json", exact=True)


def test_neither_files_nor_pickles_hold_training_rows(path):
    model = fitted(fe.CauseSpecificCox)
    for copy in (fe.load_model(path), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(copy.anova(), model.anova())
        with pytest.raises(ValueError, match="needs the training rows"):
            copy.check_proportional_hazards()


def test_text_causes_formulas_and_summaries_survive(tmp_path):
    X, y = cohort()
    y = fe.Outcome(y.duration, np.array(["alive", "rechute", "décès"])[y.event], "alive", cluster=y.index % 9)
    censoring = fe.CoxCensoring(X)
    for model in (
        fe.FineGray("décès", penalty=np.float32(0.5), censoring=censoring).fit(X, y),
        fe.CauseSpecificCox(FORMULAS).fit(*cohort()),
        fe.CauseSpecificCox(penalty=5, l1_ratio=1).fit(*cohort()),
    ):
        fe.save_model(model, tmp_path / "model.json", exact=True)
        loaded = fe.load_model(tmp_path / "model.json")
        pd.testing.assert_frame_equal(loaded.summary(), model.summary(), check_exact=True)
        assert risks(loaded) == risks(model) and loaded.formula == model.formula


def test_every_kind_of_value_survives():
    value = {
        "plain": [None, True, 2**70, -0.1, "nan", (1, [np.inf, -np.inf]), {"array": "x"}, {1: "a", 2.5: "b"}],
        "arrays": [np.array([[np.nan, -np.inf, 0.1]], np.float32), np.array([2**64 - 1]), np.empty((0, 2), bool)],
        "long": np.random.default_rng(0).random((3, 10_000)).T,
        "nested": [fe.FineGray(2), fitted(fe.FineGray)],
    }
    again = saved_models._decoded(json.loads(json.dumps(saved_models._encoded(value, True), allow_nan=False)))
    assert repr(again) == repr(value) and np.array_equal(again["long"], value["long"])
    assert risks(again["nested"][1]) == risks(value["nested"][1])


def test_reformatting_is_harmless(path):
    rewrite(path, lambda file: None)
    assert risks(fe.load_model(path)) == risks(fitted(fe.CauseSpecificCox))


@pytest.mark.parametrize(
    ("change", "sign", "message"),
    [
        (lambda file: file.update(format=3, version="9.0"), False, r"format 3 by a newer firstevent, 9\.0"),
        (lambda file: file.update(format=1), False, "damaged"),
        (lambda file: file.pop("state"), False, "damaged: it lacks 'state'"),
        (lambda file: first_cause(file)["coef"]["values"].reverse(), False, "damaged: it has changed"),
        (lambda file: first_cause(file)["baseline"]["dict"]["times"]["values"].reverse(), True, "out of order"),
        (lambda file: first_cause(file)["coef"].update(array="object"), True, "unknown kind of value"),
        (lambda file: first_cause(file).update(reference={"float": "nan"}), True, "'reference' has the wrong"),
        (lambda file: file.update(model="collections.Counter"), True, "model needs one of"),
        (lambda file: file.update(state=None), True, "no fitted model"),
    ],
)
def test_changed_files_are_refused(path, change, sign, message):
    rewrite(path, change, sign)
    with pytest.raises(ValueError, match=message):
        fe.load_model(path)


@cache
def kept_texts():
    return [path.read_bytes() for path in sorted(SAVED.glob("*.json"))]


@settings(max_examples=150)
@given(st.data())
def test_damage_to_any_bytes_is_refused_or_harmless(tmp_path_factory, data):
    text = kept_texts()[data.draw(st.integers(0, len(kept_texts()) - 1))]
    start = data.draw(st.integers(0, 200) | st.integers(0, len(text)))
    damaged = (
        text[:start] + data.draw(st.binary(max_size=4)) + text[start + data.draw(st.integers(0, 3) | st.just(10**7)) :]
    )
    (path := tmp_path_factory.getbasetemp() / "damaged.json").write_bytes(damaged)
    try:
        model = fe.load_model(path)
    except fe.InputError:
        return
    path.write_bytes(text)
    assert risks(model) == risks(fe.load_model(path))


ODD_VALUES = [None, True, -1, 0, 7, 10**30, 0.5, 1e308, "", "x", [], [0], {"dict": {}}, {"tuple": []}, {"float": "nan"}]


@settings(max_examples=400)
@given(st.data())
def test_any_edit_with_a_fresh_checksum_is_refused_or_gives_probabilities(tmp_path_factory, data):
    file = json.loads(kept_texts()[data.draw(st.integers(0, len(kept_texts()) - 1))])
    parent, key = file, data.draw(st.sampled_from(["state", "state", "state", "parameters"]))
    for _ in range(data.draw(st.integers(1, 12))):
        if isinstance(node := parent[key], dict | list) and node:
            parent, key = node, data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    if (value := data.draw(st.sampled_from([..., *ODD_VALUES]))) is ...:
        del parent[key]
    else:
        parent[key] = value
    (path := tmp_path_factory.getbasetemp() / "edited.json").write_text(json.dumps(signed(file)))
    try:
        predicted = np.array(risks(fe.load_model(path)))
    except fe.InputError:
        return
    assert ((predicted >= 0) & (predicted <= 1)).all()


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
    part = [table[:150] for table in cohort()]
    models = {model_name(model): model for model in (fit(kind, *part) for kind in MODELS) if "Boost" not in repr(model)}
    for name, model in (models | {"cox-formulas": fe.CauseSpecificCox(FORMULAS).fit(*cohort())}).items():
        if not (target := SAVED / f"{name}.{saved_models.FORMAT}.json").exists():
            fe.save_model(model, target)
            np.savetxt(target.with_suffix(".txt"), risks(fe.load_model(target)))
