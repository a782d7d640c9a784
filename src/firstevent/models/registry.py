"""The names by which saved files and the command line know the models."""

from importlib import import_module

from firstevent.core.errors import InputError
lazy from firstevent.models.base import RiskModel

MODELS = {
    "aalen-johansen": ("aalen_johansen", "AalenJohansen"),
    "cox": ("cox", "CauseSpecificCox"),
    "fine-gray": ("fine_gray", "FineGray"),
    "survival-boost": ("survival_boost", "SurvivalBoost"),
    "hazard-boost": ("hazard_boost", "HazardBoost"),
}
"""Models that are fitted from data alone: name, then module and class."""

WRAPPERS = {"recalibrated": ("recalibrated", "Recalibrated")}
"""Models that are built around another."""

_SAVED = MODELS | WRAPPERS | {"equation": ("equation.model", "Equation")}


def model_class(name: str) -> type[RiskModel]:
    """Import the model called `name`."""
    if name not in _SAVED:
        raise InputError(f"model needs one of {list(MODELS)}, got {name!r}")
    module, attribute = _SAVED[name]
    return getattr(import_module(f"firstevent.models.{module}"), attribute)


def model_name(model: object) -> str:
    """The name of `model`, which must be exactly one of this package's."""
    for name, (module, attribute) in _SAVED.items():
        if (type(model).__module__, type(model).__name__) == (f"firstevent.models.{module}", attribute):
            return name
    raise InputError(f"model needs one of firstevent's own models, got {type(model).__name__}")
