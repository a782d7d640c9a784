"""Saved boosted models: files of this format keep loading, and no file can crash the process.

Running this file writes the two fixtures and prints their risks. Do so only for a new format, beside the old files.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import firstevent as fe
from firstevent.files.saved_models import _checksum

FOLDER = Path(__file__).parents[1] / "data" / "boosted"
NEW = pd.DataFrame({"dose": [0, 3, np.nan], "site": ["a", "c", "f"]})
RISKS = {
    "hazard-boost": [0.217468145386, 0.318563126503, 0.528519517876],
    "survival-boost": [0.37202246659, 0.389777705967, 0.417760712904],
}


def risks(model):
    return model.predict_risk(NEW, cause="relapse", horizon=2.5)


def arrays(node):
    if isinstance(node, dict) and "array" in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from arrays(child)


def damage(array):
    """Versions of an encoded array with a wrong value, length, shape or type."""
    values, shape = array["values"], array["shape"]
    for bad in (-1, -(10**9), 40, 10**9, "nan", "inf"):
        yield {"values": [bad, *values[1:]]}
        yield {"values": [*values[:-1], bad]}
    yield {"values": values[: len(values) - len(values) // max(shape[0], 1)], "shape": [shape[0] - 1, *shape[1:]]}
    yield {"values": [], "shape": [0, *shape[1:]]}
    yield {"shape": [1, *shape]}
    yield {"array": "int64" if array["array"] == "float64" else "float64"}


@pytest.mark.parametrize("name", RISKS)
def test_saved_files_keep_their_predictions(name):
    np.testing.assert_allclose(risks(fe.load_model(FOLDER / f"{name}.json")), RISKS[name], rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", RISKS)
def test_a_file_altered_with_a_fresh_checksum_is_refused_or_gives_probabilities(name, tmp_path):
    file, path, refused = json.loads((FOLDER / f"{name}.json").read_text()), tmp_path / "model.json", 0
    for array in arrays(file):
        intact = dict(array)
        for change in damage(intact):
            array |= change
            file["sha256"] = _checksum({key: file[key] for key in ("model", "parameters", "state")})
            path.write_text(json.dumps(file))
            array |= intact
            try:
                model = fe.load_model(path)
            except ValueError as error:
                assert "is damaged" in str(error)
                refused += 1
            else:
                curves = model.predict_cumulative_incidence(NEW, [0, 2.5, 6])
                np.testing.assert_allclose(curves.sum(axis=1), 1)
    assert refused > 150


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.choice([0, 1, 2, 3, np.nan], 1500), "site": rng.choice(list("abcdef"), 1500)})
    relapse = 6 / np.exp(X.site.isin(["a", "d"]) * 1.5 * (X.dose > 1) + X.dose.isna())
    times = rng.exponential(np.column_stack([np.full((1500, 2), 9), relapse]))
    y = fe.Outcome(np.ceil(times.min(axis=1)).clip(0, 6), np.array([0, "death", "relapse"])[times.argmin(axis=1)])
    models = (
        fe.HazardBoost(n_iter=3, n_folds=2, learning_rate=0.8),
        fe.SurvivalBoost(n_iter=3, max_leaf_nodes=6, random_state=0),
    )
    FOLDER.mkdir(exist_ok=True)
    for name, model in zip(RISKS, models, strict=True):
        fe.save_model(model.fit(X, y), FOLDER / f"{name}.json")
        print(name, risks(model).round(12).tolist())
