"""The refits of a cross-validation or a bootstrap, and the account of how they went."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome
from firstevent.core.types import Cause, Floats, Ints
from firstevent.models.aalen_johansen import AalenJohansen
from firstevent.resampling.refit import Fit, Study, Target
from firstevent.resampling.runner import Runner
from firstevent.resampling.worker import Failure

MOST_FAILURES = 0.1
"""The share of a model's refits of one kind that may fail."""

type Judge = Callable[[Outcome, Target, Floats, Ints], Any]
"""Sums up a bootstrap refit, from the outcome, a target, everyone's risks and how often each row was drawn."""


@dataclass(frozen=True, eq=False)
class Refit:
    """Fit the model called `name` to everyone, and predict for them."""

    kind: ClassVar[str] = "full"
    name: str
    model: Any
    seed: int

    def __call__(self, study: Study) -> Fit:
        return study.refit(self.model, self.seed, np.arange(len(study.y)), None)


@dataclass(frozen=True, eq=False)
class FoldRefit(Refit):
    """Fit without one fold, and predict for it."""

    kind: ClassVar[str] = "cross-validation"
    repeat: int
    fold: int

    def __call__(self, study: Study) -> Fit:
        return study.refit(self.model, self.seed, *study.splits[self.repeat].rows(self.fold))


@dataclass(frozen=True, eq=False)
class BootstrapRefit(Refit):
    """Fit to people, or clusters, drawn with replacement. Only what `judge` makes of the risks comes back."""

    kind: ClassVar[str] = "bootstrap"
    judge: Judge

    def __call__(self, study: Study) -> Fit:
        y, n_units = study.y, study.y.timeline.n_units
        drawn = np.bincount(np.random.default_rng([self.seed, 1]).integers(n_units, size=n_units), minlength=n_units)
        drawn = drawn if y.cluster is None else drawn[y.cluster]
        train = np.flatnonzero(drawn)
        fit = study.refit(self.model, self.seed, train, None, drawn[train])
        return fit._replace(risks={target: self.judge(y, target, risk, drawn) for target, risk in fit.risks.items()})


def fold_refits(models: Mapping[str, Any], study: Study, rng: np.random.Generator) -> list[Refit]:
    """Every model in every fold. A fold's seed is the same for all, so no model's figures depend on the others."""
    folds = [(repeat, k) for repeat, split in enumerate(study.splits) for k in range(split.n_folds)]
    return [
        FoldRefit(name, model, seed, *fold)
        for fold, seed in zip(folds, rng.integers(2**63, size=len(folds)).tolist(), strict=True)
        for name, model in models.items()
    ]


def bootstrap_refits(models: Mapping[str, Any], count: int, judge: Judge, rng: np.random.Generator) -> list[Refit]:
    """Every model on the same `count` resamples."""
    seeds = rng.integers(2**63, size=count).tolist()
    return [BootstrapRefit(name, model, seed, judge) for seed in seeds for name, model in models.items()]


class Refits:
    """Run `tasks`, unless too many fail, and keep their results by model and kind."""

    def __init__(self, tasks: Sequence[Refit], study: Study, runner: Runner) -> None:
        self.study, self._tasks = study, tasks
        self._planned = Counter((task.name, task.kind) for task in tasks)
        self._reasons: dict[tuple[str, str], Counter[str]] = {group: Counter() for group in self._planned}
        results = runner.run(tasks, study, self._count)
        self.causes: dict[str, list[Cause]] = {task.name: [] for task in tasks}
        for task, result in zip(tasks, results, strict=True):
            self.causes[task.name] = max(self.causes[task.name], getattr(result, "causes", []), key=len)
        self.results: dict[tuple[str, str], list[Any]] = {group: [] for group in self._planned}
        for number, (task, result) in enumerate(zip(tasks, results, strict=True)):
            if isinstance(result, Fit) and result.causes != self.causes[task.name]:
                result = Failure("the training rows had no event of one of the causes")
                self._count(number, result)
            self.results[task.name, task.kind].append(result)

    def _count(self, number: int, failure: Failure) -> None:
        name, kind = group = self._tasks[number].name, self._tasks[number].kind
        reasons = self._reasons[group]
        reasons[failure.reason] += 1
        if kind == Refit.kind or reasons.total() > MOST_FAILURES * self._planned[group]:
            if reason := self._fault_of_formula(self._tasks[number]) or (kind == Refit.kind and failure.reason):
                raise InputError(f"model {name!r} cannot be fitted to these data: {reason}")
            raise InputError(
                f"model {name!r} failed in more than {MOST_FAILURES:.0%} of its {self._planned[group]:,} {kind} "
                f"refits. The commonest reason: {reasons.most_common(1)[0][0]}"
            )

    def _fault_of_formula(self, task: Refit) -> str:
        """Why a formula cannot be fitted to everyone, if so. A refit's own message counts only its own rows."""
        try:
            if getattr(task.model, "formula", None):
                Refit(task.name, task.model, task.seed)(self.study)
        except InputError as error:
            return str(error)
        return ""

    def out_of_fold(self, name: str) -> dict[Target, Floats]:
        """A model's risks, of shape (repeats, n). A fold whose refit failed gets the training rows' overall risk."""
        study = self.study
        shape = len(study.splits), len(study.y)
        example = next(fit for fit in self.results[name, FoldRefit.kind] if isinstance(fit, Fit))
        risks: dict[Target, Floats] = {target: np.empty(shape) for target in example.risks}
        results = iter(self.results[name, FoldRefit.kind])
        for repeat, split in enumerate(study.splits):
            for k in range(split.n_folds):
                fit = next(results)
                if isinstance(fit, Failure):
                    fit = study.refit(AalenJohansen(), 0, *split.rows(k))
                tested = np.flatnonzero(split.fold == k)
                for target, risk in risks.items():
                    risk[repeat, tested] = fit.risks[target]
        return risks

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """``refits``, which counts them, and ``failures``, with the reasons, if there were any."""
        refits, failures = [], []
        for (name, kind), results in self.results.items():
            fits, about = [result for result in results if isinstance(result, Fit)], {"model": name, "kind": kind}
            counts = {"n_refits": len(results), "n_failed": len(results) - len(fits)}
            counts["n_cut_short"] = sum(fit.cut_short for fit in fits)
            counts["n_with_unseen_category"] = sum(fit.n_unseen > 0 for fit in fits)
            refits.append(about | counts)
            reasons = sorted(self._reasons[name, kind].items(), key=lambda item: (-item[1], item[0]))
            failures += [about | {"reason": reason, "count": count} for reason, count in reasons]
        return {"refits": refits} | ({"failures": failures} if failures else {})

    def notes(self) -> list[str]:
        """A sentence for each thing that did not go plainly."""
        notes, tables = [], self.tables()
        for row in tables["refits"]:
            name, kind = row["model"], row["kind"]
            among = f"of the {row['n_refits']:,} {kind} refits of {name}"
            if row["n_failed"]:
                reason = next(f["reason"] for f in tables["failures"] if (f["model"], f["kind"]) == (name, kind))
                notes.append(f"{row['n_failed']:,} {among} failed ({reason.rstrip('.')}). {_AFTER_FAILURE[kind]}")
            if row["n_cut_short"]:
                notes.append(
                    f"In {row['n_cut_short']:,} {among}, the training follow-up ended before the horizon, "
                    "and the risks at its end were carried forward."
                )
            if row["n_with_unseen_category"]:
                notes.append(
                    f"In {row['n_with_unseen_category']:,} {among}, someone had a category that the training rows "
                    "lacked, and was predicted as if in the commonest one."
                )
        return notes


_AFTER_FAILURE = {
    FoldRefit.kind: "The people in such a fold were all given the overall risk, which counts against the model.",
    BootstrapRefit.kind: "The intervals rest on the other refits, and may be too narrow.",
}
