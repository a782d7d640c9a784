"""What several sections build alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from firstevent.core.words import listing, p_clause, points, sentence
from firstevent.metrics.grouped import is_sparse
from firstevent.report.contents import Contents, Row, Target, as_columns, distinct, known
from firstevent.report.document import Block, Cell, Figure, Part, Table, pruned
from firstevent.report.measures import (
    Figures,
    counted,
    difference_label,
    difference_text,
    estimate_text,
    measure,
    threshold_text,
)

type Labels = Callable[[Row], Sequence[str]]

MOST_OPEN_TARGETS = 2
MOST_DETAILED_KEYS = 12
"""In a report on more columns of risks than this, the page leaves each one's lesser figures to `Report.plot`."""


def by_target(
    contents: Contents, blocks_of: Callable[[Target], list[Block]], inside: str, most_open: int = MOST_OPEN_TARGETS
) -> list[Block]:
    """The blocks of each cause and horizon under its name. Of many, all but the first are folded."""
    found = {target: blocks for target in contents.targets if (blocks := pruned(blocks_of(target)))}
    if len(contents.targets) == 1:
        return next(iter(found.values()), [])
    return [
        Part(sentence(target.name), blocks, "folded" if number and len(found) > most_open else "open", inside)
        for number, (target, blocks) in enumerate(found.items())
    ]


def shared_figure(target: Target, name: str, table: str, caption: str = "", **where: Any) -> list[Block]:
    """One figure of all the models that have rows in `table`, or none if none has."""
    models = target.drawn(table, **where)
    if len(models) < len(distinct(target.rows(table, **where), "model")):
        caption += f" Only the {len(models)} leading models are drawn."
    return [Figure(name, {"model": models, **target.key, **where}, caption.strip())] * bool(models)


def reasons(rows: Iterable[Row | None], name: Callable[[Row], str]) -> str:
    """Why some of `rows` have no value, each reason once."""
    by_reason: dict[str, list[str]] = {}
    for row in rows:
        if row and not known(row["value"]) and row.get("note"):
            by_reason.setdefault(row["note"].rstrip("."), []).append(name(row))
    return " ".join(f"Not estimable for {listing(dict.fromkeys(names))}: {why}." for why, names in by_reason.items())


def group_table(rows: list[Row], column: str, heading: str, caption: str, note: str = "") -> Table:
    """Predicted and observed risk, with counts, in groups of risk or in subgroups."""
    counts = {"Events": "n_events", "Competing": "n_competing", "Censored": "n_censored", "At risk": "n_at_risk"}
    if not any(known(row["n_competing"]) and row["n_competing"] for row in rows):
        del counts["Competing"]
    cells: list[list[Cell]] = [
        [
            f"{row[column]}{_range_of_risk(row)}{' (sparse)' * bool(sparse)}",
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


def _range_of_risk(row: Row) -> str:
    """Such as ": over 5% to 10%", for a group between the user's cut points."""
    if not (known(row.get("low")) and known(row.get("high"))):
        return ""
    low, high = threshold_text(row["low"]), threshold_text(row["high"])
    return f": up to {high}" if row["group"] == 1 else f": over {low}" + f" to {high}" * (row["high"] < 1)


def _contrast_cell(row: Row | None) -> Figures:
    """A difference with its limits and its p-value."""
    if row is None:
        return Figures("–")
    value, limits = difference_text(row)
    test = "; " + p_clause(row["p_value"]).replace(" ", "\N{NO-BREAK SPACE}") if known(row["p_value"]) else ""
    return Figures(value, limits + test if limits else "")


def pivot(
    rows: Iterable[Row], labels: Labels, column: str, values: Sequence[Any], write: Callable[..., Cell] = estimate_text
) -> list[list[Cell]]:
    """A line for the `rows` that have the same `labels`, with a cell for each of the `values` of their `column`."""
    lines: dict[tuple[str, ...], dict[Any, Row]] = {}
    for row in rows:
        lines.setdefault(tuple(labels(row)), {})[row[column]] = row
    return [[*names, *(write(line.get(value)) for value in values)] for names, line in lines.items()]


def contrast_table(caption: str, heading: list[str], rows: list[Row], labels: Labels, metrics: Sequence[str]) -> Table:
    """Contrasts, with a column for each of `metrics` that any has."""
    metrics = [metric for metric in metrics if metric in distinct(rows, "metric")]
    cells = pivot(rows, labels, "metric", metrics, _contrast_cell) if metrics else []
    note = "Differences with 95% intervals. The p-values do not allow for the number of comparisons."
    return Table(caption, [*heading, *map(difference_label, metrics)], cells, note, rows, True, len(heading))


def pair(row: Row) -> list[str]:
    """The label of a contrast between models, such as "boosted − cox"."""
    return [f"{row['model']} − {row['reference']}"]


def among(rows: Iterable[Row], models: Sequence[str]) -> list[Row]:
    """The contrasts between two of `models`."""
    return [row for row in rows if row["model"] in models and row["reference"] in models]
