"""Fitted models as JSON. A file holds data only, and can name no class but this package's models."""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from firstevent.core.errors import InputError
from firstevent.core.version import __version__
from firstevent.files.atomic import PathLike, write_text
from firstevent.files.equation_files import equation_text, is_equation_file, read_equation
from firstevent.models.base import RiskModel
from firstevent.models.registry import model_class, model_name

FORMAT = 1
_KIND = "firstevent model"


def save_model(model: RiskModel, path: PathLike) -> None:
    """Write a fitted model of this package to `path`, whole or not at all."""
    if is_equation_file(path):
        return write_text(path, equation_text(model))
    body = {"model": model_name(model), "parameters": _parameters(model), "state": _encoded(model.get_state())}
    header = {"kind": _KIND, "format": FORMAT, "version": __version__, "sha256": _checksum(body)}
    write_text(path, json.dumps(header | body, allow_nan=False, separators=(",", ":")) + "\n")


def load_model(path: PathLike) -> Any:
    """Read a file written by `save_model`. Its predictions are identical to those of the model that was saved."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path needs the name of a file, got {path!r}")
    if is_equation_file(path):
        return read_equation(path)
    name = os.fspath(path)
    try:
        file = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except (ValueError, RecursionError):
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
        if file["format"] != FORMAT or file["sha256"] != _checksum(body):
            raise InputError("it has changed since it was saved")
        if body["state"] is None:
            raise InputError("it holds no fitted model")
        return _decoded(body)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is damaged: {reason}") from None


def _checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _parameters(model: RiskModel) -> dict[str, Any]:
    return {name: _encoded(value, name) for name, value in model.get_params(deep=False).items()}


def _encoded(value: Any, name: str = "state") -> Any:
    """Return `value` in JSON's types. Each JSON object says by its keys what it stands for."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list | tuple):
        items = [_encoded(item, name) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encoded(item, key) for key, item in value.items()}}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        items = value.ravel().tolist()
        for i in np.flatnonzero(~np.isfinite(value)):
            items[i] = str(items[i])
        return {"array": value.dtype.name, "shape": list(value.shape), "values": items}
    if isinstance(value, RiskModel):
        state = _encoded(value.get_state()) if value.__sklearn_is_fitted__() else None
        return {"model": model_name(value), "parameters": _parameters(value), "state": state}
    raise InputError(f"save_model needs plain data or firstevent's own models, but {name} is a {type(value).__name__}")


def _decoded(value: Any) -> Any:
    match value:
        case list():
            return [_decoded(item) for item in value]
        case {"float": text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(_decoded(items))
        case {"dict": dict(items)}:
            return {key: _decoded(item) for key, item in items.items()}
        case {"array": str(dtype), "shape": shape, "values": list(items)} if np.dtype(dtype).kind in "biuf":
            return np.array(items, dtype=dtype).reshape(shape)
        case {"model": str(name), "parameters": parameters, "state": state}:
            model = model_class(name)(**_decoded({"dict": parameters}))
            if state is not None:
                model.set_state(_decoded(state))
            return model
        case dict():
            raise InputError(f"it holds an unknown kind of value, with keys {list(value)[:5]}")
    return value
