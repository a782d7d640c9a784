"""One report from the reports of centres that cannot share their rows."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.predictions import Key
from firstevent.core.variables import CENTRE
from firstevent.core.version import __version__
from firstevent.core.words import listing
from firstevent.findings.centres import centres_biased, centres_differ, pooled_verdict
from firstevent.findings.checks import check
from firstevent.findings.evidence import Evidence
from firstevent.metrics.heterogeneity import Clustered, as_metrics, heterogeneity, poolable
from firstevent.report import provenance
from firstevent.report.report import Report
from firstevent.report.tables import records
from firstevent.studies.road import LEADING_TABLES

_CARRIED_OVER = ("calibration", "contrasts", "net_benefit", "findings", "checks")
"""Each centre's rows of these tables become those of ``calibration_by``, and so on."""
_CHECKS = {"centres-differ": centres_differ, "censoring-depends-on-risk": centres_biased}


def pool(reports: Mapping[Any, Report | str | os.PathLike[str]]) -> Report:
    """Pool the reports that several centres made of the same predictions, each from its own people.

    The observed/expected ratio, the calibration slope, the AUC and the scaled Brier score are pooled as
    `meta_analyse` does, the first on the log scale and the AUC on the logit scale. The figures are those that
    ``validate(…, centre=…)`` gives for the joined rows. Nobody may be in two of the reports.

    Parameters
    ----------
    reports : dict
        At least two reports, or paths of their JSON, by the names of the centres. They need the same causes,
        horizons, unit of time and names of models; if each has one model, its name may differ.

    Returns
    -------
    Report
        With the tables ``heterogeneity`` and ``metrics_by``. Its ``metrics`` are the pooled ones.

    References
    ----------
    Debray TPA et al. A guide to systematic review and meta-analysis of prediction model performance.
    BMJ 2017;356:i6460.

    Examples
    --------
    >>> model = fe.CauseSpecificCox().fit(*fe.datasets.load_mgus2(return_X_y=True, half="train"))
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True, half="valid")
    >>> halves = {"north": slice(0, None, 2), "south": slice(1, None, 2)}
    >>> reports = {name: fe.validate(y[rows], model, X=X[rows], cause=2, horizon=60) for name, rows in halves.items()}
    >>> fe.pool(reports).heterogeneity["n_centres"].tolist()
    [2, 2, 2, 2]
    """
    centres = _opened(reports)
    keys, about = _matched_keys(centres), _about(centres)
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list, {name: [] for name in LEADING_TABLES})
    clustered = {name: Clustered(df, {}) for name, report in centres.items() if (df := _between_clusters(report))}
    for key, own_keys in keys.items():
        gathered: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for (name, report), own in zip(centres.items(), own_keys, strict=True):
            for kind, found in _rows_of(report, own).items():
                gathered[f"{kind}_by"] += [{"variable": CENTRE, "level": name} | row for row in found]
        tables = {name: pd.DataFrame(found) for name, found in gathered.items() if found}
        tables["metrics_by"] = poolable(tables["metrics_by"])
        tables["heterogeneity"] = heterogeneity(tables["metrics_by"], clustered)
        tables["metrics"] = as_metrics(tables["heterogeneity"])
        tables |= check(Evidence(key, tables, {}, about), _CHECKS, pooled_verdict)
        del tables["checks_by"]
        for name, table in tables.items():
            rows[name] += [key._asdict() | row for row in records(table)]
    return Report(rows, about)


def _opened(reports: Any) -> dict[str, Report]:
    if not isinstance(reports, Mapping) or not 2 <= len(set(map(str, reports))) == len(reports) <= MAX_GROUPS:
        got = f"{len(reports):,}" if isinstance(reports, Mapping) else type(reports).__name__
        raise InputError(f"reports needs a dict of 2 to {MAX_GROUPS:,} reports, by the names of the centres, got {got}")
    centres: dict[str, Report] = {}
    seen: dict[bytes, str] = {}
    for name, each in reports.items():
        report = Report.from_json(each) if isinstance(each, str | os.PathLike) else each
        if not isinstance(report, Report):
            raise InputError(f"reports needs a Report or a path for each centre, but {name!r} is {type(each).__name__}")
        if "weights" not in report.tables:
            raise InputError(f"reports needs each centre's own report of risks, but {name!r} is not one")
        if (twin := seen.setdefault(report.metrics["value"].to_numpy().tobytes(), str(name))) != str(name):
            raise InputError(
                f"reports needs a different report for each centre, but {twin!r} and {name!r} are the same"
            )
        centres[str(name)] = report
    return centres


def _matched_keys(centres: Mapping[str, Report]) -> dict[Key, list[Key]]:
    """Each key of the first report, and the same key as every report spells it."""
    (first_name, first), *_ = centres.items()
    has_one_model = all(len({key.model for key in report.keys}) == 1 for report in centres.values())

    def spelt(report: Report) -> dict[tuple[str, str, str], Key]:
        return {("" if has_one_model else key.model, str(key.cause), f"{key.horizon:.12g}"): key for key in report.keys}

    wanted = spelt(first)
    matched: dict[Key, list[Key]] = {key: [] for key in wanted.values()}
    for name, report in centres.items():
        own = spelt(report)
        compared = {
            what: ({key[place] for key in own}, {key[place] for key in wanted})
            for place, what in enumerate(("models", "causes", "horizons"))
        }
        compared["unit of time"] = {report.about["time_unit"] or "none"}, {first.about["time_unit"] or "none"}
        compared["models for each cause and horizon"] = set(map(" ".join, own)), set(map(" ".join, wanted))
        for what, (found, needed) in compared.items():
            if found != needed:
                raise InputError(
                    f"reports need the same {what}, but {name!r} has {listing(sorted(found))} and {first_name!r} has "
                    f"{listing(sorted(needed))}"
                )
        for spelling, key in wanted.items():
            matched[key].append(own[spelling])
    return matched


def _between_clusters(report: Report) -> float | None:
    """The degrees of freedom of a report's standard errors, if they come from clusters."""
    if not (n_clusters := report.about.get("n_clusters")):
        return None
    return float(records(report.tables["weights"])[0].get("degrees_of_freedom") or n_clusters - 1)


def _rows_of(report: Report, key: Key) -> dict[str, list[dict[str, Any]]]:
    weights = records(report.rows("weights", key))[0]
    counts = {"n": report.about["n"], "n_events": weights.get("n_cases", weights["n_events"])}
    found = {name: records(report.rows(name, key).iloc[:, len(Key._fields) :]) for name in ("metrics", *_CARRIED_OVER)}
    return found | {"metrics": [counts | row for row in found["metrics"]]}


def _about(centres: Mapping[str, Report]) -> dict[str, Any]:
    """The first centre's description, with what can be summed summed, and without what differs."""
    abouts = [report.about for report in centres.values()]
    events: Counter[tuple[Any, str]] = Counter()
    for about in abouts:
        events.update({(row["code"], row["meaning"]): row["n"] for row in about["events"]})
    names: dict[str, Any] = {}
    for centre, about in zip(centres, abouts, strict=True):
        for cause, name in about.get("cause_names", ()):
            if names.setdefault(str(cause), [cause, name])[1].casefold() != name.casefold():
                raise InputError(
                    f"reports need the same causes, but {centre!r} calls cause {cause} {name!r} and another calls it "
                    f"{names[str(cause)][1]!r}"
                )

    def common(name: str, otherwise: Any) -> Any:
        return abouts[0].get(name) if all(about.get(name) == abouts[0].get(name) for about in abouts) else otherwise

    return abouts[0] | {
        "pooled_from": list(centres),
        "n": sum(about["n"] for about in abouts),
        "n_rows": sum(about.get("n_rows", about["n"]) for about in abouts),
        "n_left_out": sum(about.get("n_left_out", 0) for about in abouts),
        "n_imputations": common("n_imputations", 0),
        "events": [{"code": code, "meaning": meaning, "n": n} for (code, meaning), n in events.items()],
        "cause_names": list(names.values()),
        "median_follow_up": None,
        "last_follow_up": max(about["last_follow_up"] for about in abouts),
        "weighted": any(about["weighted"] for about in abouts),
        "delayed_entry": any(about["delayed_entry"] for about in abouts),
        "n_clusters": None,
        "ordered": [],
        "population": common("population", None),
        "source": common("source", "not stated"),
        "censoring": common("censoring", "by centre"),
        "censoring_p_value": None,
        "notes": [f"{name}: {note}" for name, about in zip(centres, abouts, strict=True) for note in about["notes"]],
        "uncertainty": provenance.POOLED_CENTRES,
        "methods": [],
        "versions": {"firstevent": __version__},
    }
