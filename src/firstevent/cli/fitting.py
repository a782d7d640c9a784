"""The commands that fit models: ``fit`` and ``cross-validate``."""

from typing import Any

import numpy as np
import pandas as pd

import firstevent as fe
from firstevent.cli.context import Context, context_columns
from firstevent.cli.explaining import figure_files, importance_table
from firstevent.cli.imputing import Imputing
from firstevent.cli.inputs import open_cohort
from firstevent.cli.options import CrossValidate, Fit, PredictOptions
from firstevent.cli.outputs import Outputs, check_figures
from firstevent.cli.plan import Plan
from firstevent.cli.predicting import add_risks
from firstevent.cli.terminal import say, show
from firstevent.cli.values import input_files
from firstevent.core.errors import InputError
from firstevent.core.progress import stage
from firstevent.core.types import Cause
from firstevent.core.words import cause_name, listing
from firstevent.files.atomic import check_outputs, make_folder, staged
from firstevent.files.equation_files import is_equation_file
from firstevent.files.event_codes import chosen_causes
from firstevent.files.writing import table_format


def run_fit(options: Fit) -> None:
    """Fit a model to a file, and save it."""
    paths = [options.out, *([] if options.equation is None else [options.equation])]
    risks = [] if options.predict is None else [options.predict_out or "risks.csv"]
    if "-" in [*paths, *risks]:
        raise InputError("--out, --equation and --predict-out need the name of a file, got -")
    check_outputs([*paths, *risks], input_files(options.file, options.predict or options.file))
    plan = Plan([options.model], options.design, options.censoring, random_state=options.seed)
    model, causes = plan.models[options.model], [] if options.cause is None else [options.cause]
    _check_fit(model, options)
    with stage("Reading"):
        follow_up = open_cohort(options, plan.names, [*causes, *plan.causes])
        features = plan.find(follow_up)
        imputing = Imputing(follow_up, options.imputation, features)
        X, y = plan.read(follow_up, features, others=imputing.positions, imputed=bool(imputing.m))
    X = imputing.completed(X, y, options.seed)
    follow_up.inputs.close()
    _choose_cause(model, options, chosen := chosen_causes(causes, y.causes))
    with stage("Fitting"):
        model.fit(X, y)
        equation = None if options.equation is None else model.equation(options.horizons)
    chosen = [cause for cause in chosen if cause in model.predicted_causes_]
    with stage("Explaining"):
        importance = importance_table(model, X, y, chosen, options) if options.importance else None
        figures = {} if options.figures is None else figure_files(model, X, y, chosen, options)
    if options.figures is not None:
        make_folder(options.figures)
    with staged([*paths, *figures]) as drafts:
        for draft, content in zip(drafts[len(paths) :], figures.values(), strict=True):
            draft.write_bytes(content)
        fe.save_model(model, drafts[0], exact=options.exact)
        if equation is not None:
            fe.save_model(equation, drafts[1])
        if options.predict is not None:
            if not (intervals := bool(model.summary()["se"].notna().all())):
                say("This model has no standard errors, so its risks get no intervals.")
            asked = PredictOptions(options.horizons, risks[0], causes)
            add_risks(model, options.model, options.predict, asked, options.reading, intervals)
    if hasattr(model, "summary"):
        _show_coefficients(model)
    if options.diagnostics:
        _show_diagnostics(model)
    if importance is not None:
        show("\nRise in the Brier score when a feature is shuffled, among the people that the model was fitted to")
        _show_table(importance)
    say(f"Wrote {listing([*paths, *([f'the figures in {options.figures}'] if figures else [])])}")


def _check_fit(model: Any, options: Fit) -> None:
    imputation = options.imputation
    needs_horizon = bool(options.equation or options.predict or options.importance)
    if needs_horizon != bool(options.horizons) and (needs_horizon or options.figures is None):
        raise InputError("--equation, --predict and --importance need --horizon, which is only for them and --figures")
    check_figures(options.figures, options.figure_format)
    if options.importance and (imputation.impute or imputation.imputation):
        raise InputError("--importance cannot use imputations, which have seen the outcomes. Give --missing indicator")
    if options.importance and options.model == "aalen-johansen":
        raise InputError("--importance needs a model with features")
    if options.predict_out is not None:
        table_format(options.predict_out, "predict_out")
        if options.predict is None:
            raise InputError("--predict-out needs --predict")
    if options.equation is not None and not is_equation_file(options.equation):
        raise InputError(f"--equation needs a name that ends in .toml, got {options.equation!r}")
    asked = {"--equation": options.equation, "--predict": options.predict, "--diagnostics": options.diagnostics}
    for flag, value in (asked | {"--impute": imputation.impute, "--imputation": imputation.imputation}).items():
        if value and not hasattr(model, "summary"):
            raise InputError(f"{flag} needs --model cox or fine-gray")


def _choose_cause(model: Any, options: Fit, chosen: list[Cause]) -> None:
    if "cause" in model.get_params():
        if len(chosen) > 1 and model.cause not in chosen:
            raise InputError(f"--model {options.model} needs exactly one --cause, among {chosen}")
        model.set_params(cause=chosen[0] if len(chosen) == 1 else model.cause)
        say(f"{options.model} models cause {model.cause!r}.")
    elif options.cause is not None and not (options.predict or options.importance or options.figures):
        say(f"{options.model} models every cause; give --cause to predict to choose among them.")


def _show_coefficients(model: Any) -> None:
    table = model.summary()
    if (curves := getattr(model, "n_censoring_groups_", 1)) > 1:
        say(f"Censoring depends on the features, so the weights come from a curve in each of {curves:,} groups.")
    if model.penalty == "cv":
        chosen = zip(np.ravel(model.penalty_), model.predicted_causes_, strict=True)
        say(f"Cross-validation chose the penalty {listing(f'{each:.4g} for {cause_name(k)}' for each, k in chosen)}.")
    if model.l1_ratio and (dropped := table["coef"] == 0).any():
        say(f"{dropped.sum():,} of {len(table):,} coefficients are 0, and are not shown.")
        table = table[~dropped]
    _show_table(table.dropna(axis="columns", how="all"))


def _show_diagnostics(model: Any) -> None:
    show("\nLog partial likelihood")
    _show_table(pd.DataFrame({"cause": model.predicted_causes_, "value": model.log_likelihood_}), "{:.2f}")
    for title, table in (("Joint tests", model.anova), ("Proportional hazards", model.check_proportional_hazards)):
        show(f"\n{title}")
        try:
            _show_table(table())
        except InputError as reason:
            show(f"Not tested: {reason}")


def _show_table(table: pd.DataFrame, form: str = "{:.4g}") -> None:
    show(table.to_string(index=False, float_format=form.format) if len(table) else "The model has no terms.")


def run_cross_validate(options: CrossValidate) -> None:
    """Report on the out-of-fold risks of some models."""
    outputs, causes = Outputs(options.output, [options.file]), options.causes or []
    _check_folds(options)
    plan = Plan(options.models, options.design, show_progressbar=False)
    with stage("Reading"):
        follow_up = open_cohort(options, [*plan.names, *context_columns(options.report)], [*causes, *plan.causes])
        inputs, context = follow_up.inputs, Context(follow_up, options.report)
        X, y = plan.read(follow_up, plan.find(follow_up), [*context.complete, *context.covariates], context.by)
        arguments = context.arguments(y)
        if context.covariates:
            arguments["censoring"] = fe.CoxCensoring(inputs.covariates(context.covariates), until=max(options.horizons))
        inputs.close()
    chosen = chosen_causes(causes, y.causes)
    with stage("Estimating"):
        arguments |= {"n_jobs": options.jobs, "scheduler": options.scheduler, "random_state": options.seed}
        if not options.bootstrap:
            cv = options.cv or "10"
            arguments |= {"cv": int(cv) if cv.isdecimal() else cv, "repeats": options.repeats or 1}
        study = fe.bootstrap_validate if options.bootstrap else fe.cross_validate
        report = study(plan.for_causes(chosen), X, y, cause=chosen, horizon=options.horizons, **arguments)
    outputs.publish(report)


def _check_folds(options: CrossValidate) -> None:
    report = options.report
    if options.bootstrap and (options.cv, options.repeats, report.source) != (None, None, None):
        raise InputError("--bootstrap draws its own folds, so it cannot go with --cv, --repeats or --source")
    if options.cv is not None and options.cv != "centre" and not (options.cv.isdecimal() and int(options.cv) >= 2):
        raise InputError(f"--cv needs a number of folds, at least 2, or the word centre, got {options.cv!r}")
    if report.source not in (None, "cross-validated"):
        raise InputError(f"--source is cross-validated for this command, got {report.source!r}")
    if report.covariates and report.censoring == "marginal":
        raise InputError("--censoring-covariate adjusts for censoring here, so it cannot go with --censoring marginal")
    if options.impute is not None:
        raise InputError(
            "cross-validate cannot use imputations: they have seen the outcomes of the people to be tested. "
            "Give --missing indicator, or a boosted model, which deal with gaps inside each fold"
        )
