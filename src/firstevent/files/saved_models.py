"""Fitted models as JSON. A file holds data only, and can name no class but this package's models."""

import base64
import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from firstevent.core.errors import InputError
from firstevent.core.version import __version__
from firstevent.estimation.censoring import CoxCensoring
from firstevent.files.atomic import PathLike, write_text
from firstevent.files.equation_files import equation_text, is_equation_file, read_equation
from firstevent.files.model_formats import upgraded
from firstevent.models.base import RiskModel
from firstevent.models.registry import model_class, model_name

FORMAT = 2
_KIND = "firstevent model"
_LONGEST_LIST = 20_000  # a longer array is written as its bytes, which is twenty times as fast
_DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}


def save_model(model: RiskModel, path: PathLike, *, exact: bool = False) -> None:
    """Write a fitted model of this package to a file, whole or not at all.

    The file is meant to be shared. It holds no rows of covariates, and the steps of a Cox or Fine–Gray baseline are
    rounded, since exact ones would give those rows away. That moves a risk by at most about 2.5% of one step of its
    curve: 0.0001 or so with 500 people. The file does hold the labels of categories and the times of events and,
    for a boosted model, the points at which each covariate was cut, which lie half-way between people's values.
    To share a Cox or Fine–Gray model without the times of events, save its ``equation(horizons)``.

    Parameters
    ----------
    model : a fitted model
        Not a pipeline, and not another package's.
    path : str or path
        JSON, or TOML for an `Equation` if the name ends in ``.toml``.
    exact : bool
        Keep every digit, so that predictions are identical after loading. Keep such a file as private as the data.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> fe.save_model(fe.CauseSpecificCox().fit(X, y), "model.json")
    >>> fe.load_model("model.json").terms_
    ['age', 'male', 'hgb', 'mspike']
    """
    if not isinstance(exact, bool | np.bool_):
        raise InputError(f"exact needs True or False, got {exact!r}")
    if is_equation_file(path):
        return write_text(path, equation_text(model))
    model_name(model)
    check_is_fitted(model)
    body = _encoded(model, bool(exact))
    header = {"kind": _KIND, "format": FORMAT, "version": __version__, "sha256": _checksum(body)}
    write_text(path, json.dumps(header | body, allow_nan=False, separators=(",", ":")) + "\n")


def load_model(path: PathLike) -> Any:
    """Read a model that `save_model` wrote, in this release or an earlier one, or an `Equation` typed in TOML.

    No code in the file is run. A damaged file raises `InputError`.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    model
        Fitted, but without the training rows, which ``check_proportional_hazards`` needs.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> fe.save_model(fe.FineGray(cause=2).fit(X, y), "model.json")
    >>> fe.load_model("model.json")
    FineGray(cause=2)
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path needs the name of a file, got {path!r}")
    if is_equation_file(path):
        return read_equation(path)
    name = os.fspath(path)
    try:
        file = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except ValueError, RecursionError:
        raise InputError(f"{name} is damaged, or is not a saved firstevent model: it is not complete JSON") from None
    if not isinstance(file, dict) or file.get("kind") != _KIND:
        raise InputError(f"{name} is not a saved firstevent model")
    if isinstance(file.get("format"), int) and file["format"] > FORMAT:
        raise InputError(
            f"{name} was saved in format {file['format']} by a newer firstevent, {file.get('version')}; "
            f"this one, {__version__}, reads up to format {FORMAT}. Upgrade firstevent"
        )
    try:
        body = {key: file[key] for key in ("model", "parameters", "state")}
        if file["format"] not in range(1, FORMAT + 1) or file["sha256"] != _checksum(body):
            raise InputError("it has changed since it was saved")
        if body["state"] is None:
            raise InputError("it holds no fitted model")
        return _decoded(body, file["format"])
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is damaged: {reason}") from None


def _checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _encoded(value: Any, exact: bool, name: str = "state") -> Any:
    """Return `value` in JSON's types. Each JSON object says by its keys what it stands for."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list | tuple):
        items = [_encoded(item, exact, name) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict):
        if all(isinstance(key, str) for key in value):
            return {"dict": {key: _encoded(item, exact, key) for key, item in value.items()}}
        return {"pairs": _encoded([list(pair) for pair in value.items()], exact, name)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"array": value.dtype.name, "shape": list(value.shape), **_array_values(value)}
    if isinstance(value, CoxCensoring):  # it holds the training rows, and predictions do not need it
        return "auto"
    if isinstance(value, RiskModel):
        kind, state = model_name(value), None
        if value.__sklearn_is_fitted__():
            state = _encoded((value if exact else value.for_sharing()).get_state(), exact)
        return {"model": kind, "parameters": _encoded(value.get_params(deep=False), exact)["dict"], "state": state}
    raise InputError(f"save_model needs plain data or firstevent's own models, but {name} is a {type(value).__name__}")


def _array_values(array: Any) -> dict[str, Any]:
    if array.size > _LONGEST_LIST:
        return {"base64": base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()}
    items = array.ravel().tolist()
    for i in np.flatnonzero(~np.isfinite(array)):
        items[i] = str(items[i])
    return {"values": items}


def _decoded(value: Any, format: int = FORMAT) -> Any:
    match value:
        case list():
            return [_decoded(item, format) for item in value]
        case {"float": text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(_decoded(items, format))
        case {"dict": dict(items)}:
            return {key: _decoded(item, format) for key, item in items.items()}
        case {"pairs": list(items)}:
            return dict(_decoded(items, format))
        case {"array": str(dtype), "shape": shape, "values": list(items)} if dtype in _DTYPES:
            with np.errstate(all="raise"):
                return np.array(items, dtype=dtype).reshape(shape)
        case {"array": str(dtype), "shape": shape, "base64": str(text)} if dtype in _DTYPES:
            data = base64.b64decode(text, validate=True)
            return np.frombuffer(data, np.dtype(dtype).newbyteorder("<")).astype(dtype).reshape(shape)
        case {"model": str(name), "parameters": parameters, "state": state}:
            parameters, state = upgraded(format, name, _decoded({"dict": parameters}, format), _decoded(state, format))
            model = model_class(name)(**parameters)
            if state is not None:
                model.set_state(state)
            return model
        case dict():
            raise InputError(f"it holds an unknown kind of value, with keys {list(value)[:5]}")
    return value
