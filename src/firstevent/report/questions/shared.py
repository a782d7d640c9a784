"""What several sections build alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from firstevent.core.words import listing, number, p_clause, points, sentence
from firstevent.metrics.grouped import is_sparse
from firstevent.report.contents import Contents, Row, Target, as_columns, distinct, known
from firstevent.report.document import Block, Cell, Figure, Part, Table, Words, pruned
from firstevent.report.measures import Figures, difference_label, difference_text, estimate_text, measure

MOST_OPEN_TARGETS = 2
MOST_IN_A_FIGURE = 4
"""More models than this are not drawn together, nor given a column each; the leading ones are drawn."""

MOST_DETAILED_KEYS = 12
"""In a report on more columns of risks than this, the page leaves each one's lesser figures to `Report.plot`."""


def by_target(contents: Contents, blocks_of: Callable[[Target], list[Block]], inside: str) -> list[Block]:
    """The blocks of each cause and horizon under its name. Of many, all but the first are folded."""
    found = {target: blocks for target in contents.targets if (blocks := pruned(blocks_of(target)))}
    if len(contents.targets) == 1:
        return next(iter(found.values()), [])
    parts: list[Block] = []
    for target, blocks in found.items():
        shown: Literal["open", "folded"] = "folded" if parts and len(found) > MOST_OPEN_TARGETS else "open"
        parts.append(Part(sentence(target.name), blocks, shown, inside))
    return parts


def drawn_models(target: Target, table: str, **where: Any) -> list[str]:
    """The models that have such rows, in the report's order; of many, only the leading ones."""
    having = [model for model in target.best_first if target.rows(table, model=model, **where)]
    return [model for model in target.models if model in having[:MOST_IN_A_FIGURE]]


def shared_figure(target: Target, name: str, table: str, caption: str = "", **where: Any) -> list[Block]:
    """One figure of all the models that have rows in `table`, or none if none has."""
    models = drawn_models(target, table, **where)
    if len(models) < len(distinct(target.rows(table, **where), "model")):
        caption += f" Only the {len(models)} leading models are drawn."
    return [Figure(name, {"model": models, **target.key, **where}, caption.strip())] * bool(models)


def counted(count: Any) -> str:
    """A count; a dash if it is withheld."""
    return number(count, 0)


def reasons(rows: Iterable[Row | None], name: Callable[[Row], str]) -> str:
    """Why some of `rows` have no value, each reason once."""
    by_reason: dict[str, list[str]] = {}
    for row in rows:
        if row and not known(row["value"]) and row.get("note"):
            by_reason.setdefault(row["note"].rstrip("."), []).append(name(row))
    return " ".join(f"Not estimable for {listing(dict.fromkeys(names))}: {why}." for why, names in by_reason.items())


def joined(*sentences: str) -> str:
    """The sentences that are not empty."""
    return " ".join(filter(None, sentences))


def metric_table(
    target: Target,
    table: str,
    models: Sequence[str],
    metrics: Sequence[str],
    caption: str,
    note: str,
) -> Table:
    """A row for each of `metrics` and a column for each of `models`."""
    rows: list[list[Cell]] = []
    lacking = []
    for metric in metrics:
        kind, found = measure(metric), [target.row(table, model=model, metric=metric) for model in models]
        if not any(found):
            continue
        if len(models) > 1:
            rows.append([kind.label, *map(estimate_text, found)])
            lacking += found
        elif found[0] and known(found[0]["value"]):
            rows.append([kind.label, *estimate_text(found[0]), "" if kind.ideal is None else kind.tick(kind.ideal)])
        elif found[0] and metric not in ("e50", "e90", "emax"):  # these lack a value whenever the ICI does
            rows.append([kind.label, Words(f"Not estimable: {found[0].get('note') or 'no reason is recorded'}", 3)])
    header = ["Measure", *models] if len(models) > 1 else ["Measure", "Estimate", "95% interval", "Ideal"]
    note = joined("Estimates with 95% intervals." * (len(models) > 1), note)
    note = joined(note, reasons(lacking, lambda row: measure(row["metric"]).label))
    source = [row for model in models for row in target.rows(table, model=model)]
    return Table(caption, header, rows, note, source, stacks=len(models) > 2)


def group_table(rows: list[Row], column: str, heading: str, caption: str, note: str = "") -> Table:
    """Predicted and observed risk, with counts, in groups of risk or in subgroups."""
    counts = {"Events": "n_events", "Competing": "n_competing", "Censored": "n_censored", "At risk": "n_at_risk"}
    if not any(known(row["n_competing"]) and row["n_competing"] for row in rows):
        del counts["Competing"]
    cells: list[list[Cell]] = [
        [
            f"{row[column]}{' (sparse)' * bool(sparse)}",
            counted(row["n"]),
            measure("expected").write(row["mean_predicted"], 2 if row["mean_predicted"] < 0.01 else None),
            estimate_text(row, "observed", "observed"),
            points(row["difference"], signed=True),
            *(counted(row[name]) for name in counts.values()),
        ]
        for row, sparse in zip(rows, is_sparse(as_columns(rows)), strict=True)
    ]
    header = [heading, "People", "Predicted", "Observed (95% interval)", "Gap, points", *counts]
    return Table(caption, header, cells, note, rows, stacks=True)


def _contrast_cell(row: Row | None) -> Figures:
    """A difference with its limits and its p-value."""
    if row is None:
        return Figures("–")
    value, limits = difference_text(row)
    test = "; " + p_clause(row["p_value"]).replace(" ", "\N{NO-BREAK SPACE}") if known(row["p_value"]) else ""
    return Figures(value, limits + test if limits else "")


def contrast_table(
    caption: str, heading: Sequence[str], groups: dict[tuple[str, ...], list[Row]], metrics: Sequence[str]
) -> Table:
    """A row for each of `groups` of contrasts, and a column for each of `metrics` that any has."""
    metrics = [metric for metric in metrics if any(row["metric"] == metric for rows in groups.values() for row in rows)]
    cells: list[list[Cell]] = []
    for labels, rows in groups.items():
        by_metric = {row["metric"]: row for row in rows}
        cells.append([*labels, *(_contrast_cell(by_metric.get(metric)) for metric in metrics)])
    header = [*heading, *map(difference_label, metrics)]
    note = "Differences with 95% intervals. The p-values do not allow for the number of comparisons."
    source = [row for rows in groups.values() for row in rows]
    return Table(caption, header, cells if metrics else [], note, source, stacks=True, n_labels=len(heading))


def grouped(rows: Iterable[Row], labels: Callable[[Row], tuple[str, ...]]) -> dict[tuple[str, ...], list[Row]]:
    """Rows by their labels, in the order of first appearance."""
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(labels(row), []).append(row)
    return groups


def pair(row: Row) -> str:
    """Such as "boosted − cox"."""
    return f"{row['model']} − {row['reference']}"


def among(rows: Iterable[Row], models: Sequence[str]) -> list[Row]:
    """The contrasts between two of `models`."""
    return [row for row in rows if row["model"] in models and row["reference"] in models]
