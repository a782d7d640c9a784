"""Who was studied? The people, their follow-up, their characteristics and what was missing."""

from firstevent.core.words import percent
from firstevent.report.contents import Contents, Row, distinct, joined, known
from firstevent.report.document import Beside, Block, Cell, Facts, Figure, Paragraph, Part, Section, Table
from firstevent.report.measures import Figures, counted, estimate_text
from firstevent.report.tables import plain
from firstevent.report.text import facts, has_repeats, imputation

MOST_OPEN_ROWS, MOST_PATTERNS = 20, 12


def section(contents: Contents) -> Section:
    """The section."""
    blocks: list[Block] = [Facts(facts(contents))]
    blocks += [Paragraph(note, "note", "Note") for note in contents.about["notes"]]
    beside: list[Block] = [Figure("incidence", {}, _incidence_caption(contents))] * contents.has("incidence")
    folded: list[Block] = []
    if rows := contents.rows("characteristics"):
        table = _characteristics(contents, rows)
        if len(table.rows) > MOST_OPEN_ROWS:
            folded.append(Part("Characteristics of the cohort", [table], "folded"))
        else:
            beside.append(table)
    blocks += [Beside(beside), *folded, *_missing(contents)]
    return Section("cohort", "Cohort", "Who was studied?", blocks)


def _incidence_caption(contents: Contents) -> str:
    """Where the headline is adjusted and the curves are not, both figures are given and named."""
    how = "With pointwise 95% intervals."
    if not contents.is_adjusted:
        return how
    pairs = []
    for target in contents.targets[:4]:
        headline = target.row("metrics", metric="observed")
        curve = contents.row("incidence", cause=target.cause, time=target.horizon)
        if headline and curve:
            both = f"{percent(curve['incidence'])} unadjusted and {estimate_text(headline).value} adjusted"
            pairs.append(f"{target.name}, {both}")
    return joined(
        how,
        "These curves take follow-up to be independent of everything else, and the report's headline figures do not.",
        f"Observed risks: {'; '.join(pairs)}." * bool(pairs),
    )


def _characteristics(contents: Contents, rows: list[Row]) -> Table:
    def write(value: float) -> str:
        return f"{value:.10g}".replace("-", "−")

    cells: list[list[Cell]] = []
    for variable in distinct(rows, "variable"):
        own = contents.rows("characteristics", variable=variable)
        own = own[1:] if [row["level"] for row in own] == ["0", "1"] else own
        for row in own:
            missing = counted(row["n_missing"]) if row is own[0] else ""
            if plain(row["level"]) is not None:
                cells.append([variable, str(row["level"]), Figures(counted(row["n"]), percent(row["share"])), missing])
            elif known(row["median"]):
                spread = f"{write(row['lower_quartile'])} to {write(row['upper_quartile'])}"
                cells.append([variable, "median (quartiles)", Figures(write(row["median"]), spread), missing])
            else:
                cells.append([variable, "too few to describe", "–", missing])
    about = contents.about
    note = joined(
        "Categories are given as people (share of those with a value).",
        "Quartiles are rounded, and rare categories pooled.",
        "Shares and quartiles are weighted; counts are not." * about["weighted"],
        "Each person is described by their first row." * has_repeats(about),
        "Imputed values are left out." * bool(about.get("n_imputations")),
        *dict.fromkeys(row["note"] for row in rows if isinstance(row.get("note"), str)),
    )
    header = ["Characteristic", "", f"All ({about['n']:,})", "Missing"]
    if not any(known(row["n_missing"]) and row["n_missing"] for row in rows):
        header, cells, note = header[:-1], [row[:-1] for row in cells], f"{note} No value is missing."
    return Table("Characteristics of the cohort", header, cells, note, rows, n_labels=2)


def _missing(contents: Contents) -> list[Block]:
    tables: list[Block] = []
    if rows := [row for row in contents.rows("missingness") if row["n_missing"] != 0]:
        cells: list[list[Cell]] = [[row["variable"], counted(row["n_missing"]), percent(row["share"])] for row in rows]
        tables.append(Table("Missing values of each predictor", ["Predictor", "Missing", "Share"], cells, source=rows))
    if rows := contents.rows("missing_patterns"):
        cells = [
            [str(row.get("missing") or "None"), counted(row["n"]), percent(row["share"])]
            for row in rows[:MOST_PATTERNS]
        ]
        note = f"The {MOST_PATTERNS} commonest of {len(rows):,} patterns." * (len(rows) > MOST_PATTERNS)
        tables.append(Table("Patterns of missing values", ["Predictors missing", "People", "Share"], cells, note, rows))
    meaning = imputation(contents.about) and f"{imputation(contents.about)}."
    return [Part("Missing predictors", [Paragraph(meaning), Beside(tables)])]
