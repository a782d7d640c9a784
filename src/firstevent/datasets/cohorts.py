"""Public cohorts that come with the package. Their sources and licence are in ``data/NOTICE.md``."""

from importlib.resources import files
from typing import Any

import pandas as pd
lazy from sklearn.utils import Bunch

from firstevent.core.errors import InputError


def load_rotterdam(*, return_X_y: bool = False, half: str | None = None) -> Any:
    """Load 2,982 women with primary breast cancer.

    ``duration`` is in days from surgery; ``event`` is 1 for recurrence, 2 for death without it and 0 for censoring.
    The covariates are ``age``, ``grade3``, ``size_20_50`` and ``size_over_50`` (tumour size in mm),
    ``log1p_nodes`` (positive lymph nodes) and ``hormon`` (hormonal treatment).

    Parameters
    ----------
    return_X_y : bool
        Return the frames ``(X, y)`` instead of a bunch.
    half : "train", "valid" or None
        One half of a fixed random split, or everyone.

    Returns
    -------
    Bunch or tuple
        A bunch of ``data``, ``target`` and ``frame`` (both), or ``(X, y)``.

    References
    ----------
    Royston P, Altman DG. BMC Med Res Methodol 2013;13:33.

    Examples
    --------
    >>> X, y = fe.datasets.load_rotterdam(return_X_y=True)
    >>> X.shape
    (2982, 6)
    """
    return _load("rotterdam", return_X_y, half)


def load_mgus2(*, return_X_y: bool = False, half: str | None = None) -> Any:
    """Load 1,360 people with monoclonal gammopathy.

    ``duration`` is in months from diagnosis; ``event`` is 1 for a plasma-cell malignancy, 2 for death without one
    and 0 for censoring. The covariates are ``age``, ``male``, ``hgb`` (haemoglobin) and ``mspike`` (the size of the
    monoclonal serum spike); the 24 people who lack one are left out.

    Parameters
    ----------
    return_X_y : bool
        Return the frames ``(X, y)`` instead of a bunch.
    half : "train", "valid" or None
        One half of a fixed random split, or everyone.

    Returns
    -------
    Bunch or tuple
        A bunch of ``data``, ``target`` and ``frame`` (both), or ``(X, y)``.

    References
    ----------
    Kyle RA et al. N Engl J Med 2002;346:564.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> X.shape
    (1360, 4)
    """
    return _load("mgus2", return_X_y, half)


def load_lung(*, return_X_y: bool = False, half: str | None = None) -> Any:
    """Load 227 people with advanced lung cancer from 18 institutions, with their missing values.

    ``duration`` is in days; ``event`` is 1 for death and 0 for censoring. The covariates are ``institution``,
    ``age``, ``sex``, ``ecog`` (performance score, from 0), ``calories`` (at meals) and ``weight_loss`` (pounds in six
    months). The one person whose institution is not known is left out.

    Parameters
    ----------
    return_X_y : bool
        Return the frames ``(X, y)`` instead of a bunch.
    half : "train", "valid" or None
        The institutions numbered up to 7, the others, or everyone.

    Returns
    -------
    Bunch or tuple
        A bunch of ``data``, ``target`` and ``frame`` (both), or ``(X, y)``.

    References
    ----------
    Loprinzi CL et al. J Clin Oncol 1994;12:601.

    Examples
    --------
    >>> X, y = fe.datasets.load_lung(return_X_y=True)
    >>> X.shape
    (227, 6)
    """
    return _load("lung", return_X_y, half)


def _load(name: str, return_X_y: bool, half: str | None) -> Any:
    if half not in (None, "train", "valid"):
        raise InputError(f"half needs 'train', 'valid' or None, got {half!r}")
    with (files("firstevent.datasets") / "data" / f"{name}.csv").open("rb") as file:
        frame = pd.read_csv(file)
    if half is not None:
        frame = frame[frame["half"] == half].reset_index(drop=True)
    frame = frame.drop(columns=["id", "half"])
    X, y = frame.drop(columns=["duration", "event"]), frame[["duration", "event"]].copy()
    if return_X_y:
        return X, y
    return Bunch(data=X, target=y, frame=frame)
