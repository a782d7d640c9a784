"""A fitted regression written out as an `Equation`."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from firstevent.core.checks import non_negative
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.ties import is_after
from firstevent.core.types import Cause, Floats
from firstevent.core.variables import FEWEST_PEOPLE
from firstevent.estimation.baseline import merged_jumps
from firstevent.models.equation.model import Equation
from firstevent.models.equation.shortening import Correct, shortened
from firstevent.models.equation.tables import by_condition, significant
from firstevent.models.formula.arithmetic import parse
from firstevent.models.linear_predictor import LinearPredictor
from firstevent.models.strata import StrataSupport

HIGH_HAZARD = 3
"""Above this, a baseline is given as a hazard, since a risk so near 1 would need many digits."""


def checked_horizons(horizons: Any) -> Floats:
    """Return one or more positive times, ascending and distinct."""
    times = np.unique(non_negative(np.atleast_1d(horizons), "horizons"))
    if not 0 < len(times) <= MAX_GROUPS or times[0] == 0:
        raise InputError(f"horizons needs from 1 to {MAX_GROUPS:,} positive times, got {horizons!r:.80}")
    return times[np.append(True, is_after(times[1:], times[:-1]))]


def check_strata(models: Sequence[LinearPredictor], supports: Sequence[StrataSupport | None], horizon: float) -> None:
    """Raise unless every stratum has a baseline at `horizon` that can be published."""
    for model, support in zip(models, supports, strict=True):
        for k, label in enumerate(model.terms.strata_labels or ()):
            assert support is not None
            if support.is_small[k]:
                raise InputError(
                    f"an equation would reveal the events of fewer than {FEWEST_PEOPLE} people, in stratum {label!r}. "
                    "Merge small strata"
                )
            if is_after(horizon, support.ends[k]):
                raise InputError(
                    f"horizon {horizon:.12g} is past the follow-up of stratum {label!r}, which therefore has no "
                    "baseline. Choose an earlier one, or merge strata"
                )


def subdistribution_equation(model: LinearPredictor, cause: Cause, horizons: Floats) -> Equation:
    """A Fine–Gray model, with its baseline risk at each horizon."""
    centre, tables = _centre(model), {}
    for stratum, condition in enumerate(_conditions(model)):
        hazards = model.baseline.cumulative(horizons, stratum) * math.exp(centre - model.reference)
        tables[condition] = dict(zip(map(plain, horizons), hazards.tolist(), strict=True))
    is_high = max(max(table.values()) for table in tables.values()) > HIGH_HAZARD
    for table in tables.values():
        table.update({time: significant(value if is_high else -math.expm1(-value), 5) for time, value in table.items()})
    text, baseline = _predictor_text(model, centre), "baseline_hazard" if is_high else "baseline_risk"
    return Equation(text, cause=cause, **{baseline: by_condition(tables)}, **_columns([model], [text, *tables]))


def cause_specific_equation(
    models: Sequence[LinearPredictor], causes: Sequence[Cause], horizons: Floats, correct: Correct | None
) -> Equation:
    """Cox models of all the causes, with short tables of their baseline hazards."""
    centres, references = np.array([[_centre(model), model.reference] for model in models]).T
    tables = {}
    for condition, strata in _joint_strata(models).items():
        times, jumps = merged_jumps([model.baseline for model in models], strata)
        jumps *= np.exp(centres - references)
        tables[condition] = shortened(times, jumps, horizons, references - centres + 0.1, correct)

    def by_time(values: Mapping[str, Any]) -> Any:
        own = {
            key: dict(zip(map(plain, tables[key].times), each.tolist(), strict=True)) for key, each in values.items()
        }
        return by_condition(own)

    steps = None
    if any(np.isfinite(table.steps).any() for table in tables.values()):
        steps = by_time({key: np.minimum(table.steps, 1e4) for key, table in tables.items()})
    texts = [_predictor_text(model, centre) for model, centre in zip(models, centres.tolist(), strict=True)]
    return Equation(
        dict(zip(causes, texts, strict=True)),
        baseline_hazard={
            cause: by_time({key: table.cumulative[:, k] for key, table in tables.items()})
            for k, cause in enumerate(causes)
        },
        horizons=[plain(time) for time in horizons],
        steps=steps,
        **_columns(models, [*texts, *tables]),
    )


def _centre(model: LinearPredictor) -> float:
    """The baselines are those of about the average linear predictor."""
    return round(model.mean, 2)


def _predictor_text(model: LinearPredictor, centre: float) -> str:
    """One term to a line. Where large terms cancel, as the powers of a calendar year do, they get more digits."""
    lines = []
    shares = np.full(len(model.coef), 1e3 if model.penalty else 1e6)  # bounds on what each term adds
    if model.training is not None:
        design = model.training.fits[0].design
        shares = np.abs(model.coef) * (np.abs(design.centre) + 4 * design.scale) * math.sqrt(len(model.coef))
    for coef, share, text in zip(model.coef.tolist(), shares, model.terms.texts, strict=True):
        if coef:
            digits = min(5 + math.ceil(math.log10(max(share, 1))), 17)
            lines.append(f"{'-' if coef < 0 else '+'} {abs(coef):.{digits}g} * {text}")
    lines += [f"+ ({source})" for source in model.terms.offsets]
    if centre or not lines:
        lines.append(f"{'-' if centre > 0 else '+'} {abs(centre):.15g}")
    return "\n".join(lines).removeprefix("+ ") + "\n"


def _conditions(model: LinearPredictor) -> list[str]:
    return [""] if model.terms.strata is None else model.terms.strata.conditions


def _joint_strata(models: Sequence[LinearPredictor]) -> dict[str, list[int]]:
    """The condition of each combination of the causes' strata, and each cause's stratum in it."""
    kinds = list(dict.fromkeys(tuple(_conditions(model)) for model in models))
    if math.prod(map(len, kinds)) > 10 * MAX_GROUPS:
        raise InputError(f"an equation needs at most {10 * MAX_GROUPS:,} combinations of strata")
    kind_of = [kinds.index(tuple(_conditions(model))) for model in models]
    joint = {}
    for chosen in product(*(range(len(kind)) for kind in kinds)):
        conditions = [kind[stratum] for kind, stratum in zip(kinds, chosen, strict=True) if kind[stratum]]
        joint[" and ".join(conditions)] = [chosen[kind] for kind in kind_of]
    return joint


def _columns(models: Sequence[LinearPredictor], texts: Sequence[str]) -> dict[str, Any]:
    """The `categories` and `fill` of the columns that `texts` read."""
    used = {name for text in texts if text for name in parse(text, "the equation").columns}
    covariates = models[0].terms.covariates
    categories: dict[str, Any] = dict(zip(covariates.names, covariates.categories, strict=True))
    for model in models:
        categories |= model.terms.numbers_as_categories
    fill = {name: value for model in models for name, value in model.terms.fill.items() if name in used}
    return {
        "categories": {n: each for n, each in categories.items() if each and n in used} or None,
        "fill": fill or None,
    }
