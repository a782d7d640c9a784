import numpy as np
import pytest

import firstevent as fe
import reference


@pytest.mark.parametrize(("name", "n"), [("rotterdam", 2982), ("mgus2", 1360)])
def test_halves_are_the_reference_halves(name, n):
    load, cohort = getattr(fe.datasets, f"load_{name}"), reference.cohort(name)
    for half in ("train", "valid"):
        X, y = load(return_X_y=True, half=half)
        assert list(X) == cohort.covariates and list(y) == ["duration", "event"]
        expected = getattr(cohort, half)
        np.testing.assert_array_equal(X.join(y), expected[[*X, *y]])
    whole = load()
    assert len(whole.frame) == n and whole.frame[[*whole.data, *whole.target]].equals(whole.data.join(whole.target))


def test_unknown_half():
    with pytest.raises(ValueError, match=r"half needs.*'test'"):
        fe.datasets.load_mgus2(half="test")
