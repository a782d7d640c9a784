"""The validation statistics against their peers, on one thread. Usage: validation.py [TASK …]

Our times start from unsorted arrays and include standard errors. A peer that is not installed is left out.
Pseudo-values need Rscript on the path.
"""

import harness  # isort: skip

import shutil
import subprocess
import sys
import tempfile
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import firstevent as fe

AT, ONE = {"cause": 1, "horizon": 1.0}, np.array([1.0])
TIMES = np.linspace(0.02, 2, 100)


def outcome(d):
    return fe.Outcome(d.duration, d.event)


def statsmodels_incidence(d):
    fit = import_module("statsmodels.duration.survfunc").CumIncidenceRight(d.duration, d.event)
    return [values[0][np.searchsorted(fit.times, 1.0) - 1] for values in (fit.cinc, fit.cinc_se)]


def our_incidence(d):
    curves = fe.aalen_johansen(outcome(d))
    return [values[0][np.searchsorted(curves.times, 1.0) - 1] for values in (curves.incidence, curves.se)]


def our_scores(d):
    y = outcome(d)
    scores = fe.brier_score(y, d.risk, **AT), fe.auc(y, d.risk, **AT)
    return [score.value for score in scores if score.se]


def our_report(d):
    return fe.validate(outcome(d), d.risk, **AT, n_resamples=0).metrics.set_index("metric").value[["brier", "auc"]]


def comprisk_groups(d):
    return import_module("comprisk").calibration_cr({"m": d.risk[:, None]}, d.duration, d.event, ONE).observed_freq


def comprisk_scores(d):
    result = import_module("comprisk").score_cr({"m": d.risk[:, None]}, d.duration, d.event, ONE, n_jobs=1)
    return [result.brier.Brier[0], result.auc.AUC[0]]


def tausurv(module, function, d, risks=None, times=ONE, *more):
    risks = d.risk[:, None] if risks is None else risks
    return getattr(import_module(f"tausurv.metrics.{module}"), function)(d.duration, d.event, risks, times, *more)


def hazardous_integrated(d):
    y = {"duration": d.duration, "event": d.event}
    return import_module("hazardous.metrics").integrated_brier_score_incidence(y, y, d.risks, TIMES, 1)


def survival_eval_concordance(d):
    function = import_module("SurvivalEVAL.evaluations.discrimination.static.concordance").concordance_cr_per_event
    return function(d.risk, d.duration, d.event, d.duration, d.event, method="IPCW", tau=1.0)[0]


def r_pseudo(d):
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([d.duration, d.event]).tofile(Path(folder, "data.bin"))
        subprocess.run(["Rscript", Path(__file__).with_name("pseudo.R"), folder], check=True)
        answer = np.fromfile(Path(folder, "answer.bin"))
    return float(answer[0]), answer[1:]


def with_se(estimate):
    return estimate.value + 0 * estimate.se


# Each task's sizes, our call, and its peers by the package that they need.
LARGE = (1_000, 1_000_000)
TASKS = {
    "Aalen–Johansen with SEs": ((1_000, 10_000, 1_000_000), our_incidence, {"statsmodels": statsmodels_incidence}),
    "Aalen–Johansen at one horizon": (
        (1_000, 1_000_000),
        lambda d: [(risk := fe.aalen_johansen(outcome(d)).at(1.0, cause=1)).value, risk.se],
        {"statsmodels": statsmodels_incidence},
    ),
    "Ten groups": (
        (1_000, 10_000, 1_000_000),
        lambda d: fe.grouped_calibration(outcome(d), d.risk, **AT).table.observed,
        {
            "tausurv": lambda d: tausurv("calibration", "curve_cause_specific", d, None, ONE, 1.0)[1],
            "comprisk": comprisk_groups,
        },
    ),
    "Brier": (
        LARGE,
        lambda d: with_se(fe.brier_score(outcome(d), d.risk, **AT)),
        {"tausurv": lambda d: tausurv("brier", "score_cause_specific", d)},
    ),
    "Brier and AUC": (LARGE, our_scores, {"comprisk": comprisk_scores}),
    "Integrated Brier, 100 times": (
        LARGE,
        lambda d: with_se(fe.integrated_brier_score(outcome(d), d.risks, TIMES, cause=1)),
        {
            "hazardous": hazardous_integrated,
            "tausurv": lambda d: tausurv("brier", "integrated_cause_specific", d, d.risks, TIMES),
        },
    ),
    "C-index": (
        LARGE,
        lambda d: with_se(fe.concordance_index(outcome(d), d.risk, **AT)),
        {"SurvivalEVAL": survival_eval_concordance},
    ),
    "Pseudo-values": ((1_000, 100_000), lambda d: fe.pseudo_values(outcome(d), **AT), {"R survival": r_pseudo}),
    "All of validate, no bootstrap": ((1_000_000,), our_report, {"comprisk": comprisk_scores}),
    "1,000 resamples of ten groups, against 10 plain calls": (
        (100_000,),
        lambda d: fe.bootstrap_calibration(outcome(d), d.risk, **AT, n_resamples=1000).table.observed,
        {"comprisk": lambda d: np.mean([comprisk_groups(d) for _ in range(10)], axis=0)},
    ),
}


def race(task, n, ours, peers):
    _, duration, event, risk = harness.simulate(n, seed=n + 27, n_covariates=3)
    risks = -np.expm1(np.outer(np.log1p(-risk), TIMES / (0.6 + 0.4 * TIMES))) if "Integrated" in task else None
    d = SimpleNamespace(duration=duration, event=event, risk=risk, risks=risks)
    seconds, answer = harness.timed(lambda: ours(d))
    for name, peer in peers.items():
        theirs, other = peer(d) if peer is r_pseudo else harness.timed(lambda: peer(d))  # noqa: B023
        harness.print_race(task, n, seconds, name, theirs, float(np.abs(np.ravel(answer) - np.ravel(other)).max()))


def main(*chosen):
    warnings.simplefilter("ignore")  # the peers divide by zero at the end of follow-up
    harness.print_race_header()
    for task, (sizes, ours, peers) in TASKS.items():
        peers = {
            name: peer
            for name, peer in peers.items()
            if (shutil.which("Rscript") if peer is r_pseudo else find_spec(name))
        }
        for n in sizes if peers and (not chosen or task.startswith(chosen)) else ():
            race(task, n, ours, peers)


if __name__ == "__main__":
    main(*sys.argv[1:])
