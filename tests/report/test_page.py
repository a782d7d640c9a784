"""What the page and the summary say."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import firstevent as fe
import simulation
from firstevent.core.words import first_event_name
from firstevent.report.measures import difference_text, estimate_text
from firstevent.report.tripod import TOPICS

from . import samples
from .samples import AT, downloaded, paragraph, words_of

KINDS = ["plain", "everything", "no_cases", "bootstrapped", "imputed", "pooled", "awkward"]


def one_line(text):
    return " ".join(text.split())


@pytest.mark.parametrize("kind", KINDS)
def test_a_reopened_report_gives_the_same_page(kind, tmp_path):
    report = getattr(samples, kind)()
    report.to_json(tmp_path / "report.json")
    opened, page = fe.Report.from_json(tmp_path / "report.json"), report.to_html()
    assert opened.to_html() == page and opened.summary() == report.summary()
    assert not re.search(r"\b(nan|inf|None)\b", words_of(page) + report.summary())


@pytest.mark.parametrize("kind", KINDS)
def test_links_and_figures_are_named(kind):
    page = getattr(samples, kind)().to_html()
    names = re.findall(r'download="([^"]*)"[^>]*>Download \1<', page)
    assert len(set(names)) == len(names) == page.count(' download="')
    assert set(re.findall(r'href="#([^"]*)"', page)) <= set(re.findall(r' id="([^"]*)"', page))
    for name in (name for name in names if name.endswith(".svg")):
        assert len(ElementTree.parse(downloaded(page, name)).getroot().get("aria-label")) > 40


def test_the_performance_table_downloads_its_own_rows():
    report = samples.three_by_two_by_two()
    page = report.to_html()
    rows = pd.read_csv(downloaded(page, "performance-recurrence-by-1-year.csv"))
    assert rows.value.tolist() == pytest.approx(report.rows("metrics", cause=1, horizon=1).value.tolist())
    assert 'download="calibration-forest-death-before-recurrence-by-0.5-years.svg"' in page


def test_a_clear_lead_comes_first_in_the_page_and_the_summary():
    report = samples.everything()
    brier = report.rows("contrasts", metric="brier", model="noisy").squeeze()
    for text in (words_of(report.to_html())[:1500], one_line(report.summary())):
        assert "“true” leads clearly: it has the lowest Brier score" in text
        assert f"(difference −{brier.value:.4f}, 95% CI −{brier.upper:.4f} to −{brier.lower:.4f}; p < 0.001)" in text


def test_a_lead_that_may_be_chance_a_tie_and_no_cases():
    data = samples.cohort()

    def lead(y, **risks):
        return one_line(fe.validate(y, risks, **AT, n_resamples=0).summary())

    assert "but is not clearly better than" in lead(data.y, a=data.risk, b=samples.noisy(data.risk, 0.01))
    assert "No model leads: “a” and “b” share" in lead(data.y, a=data.risk, b=data.risk)
    nobody = fe.Outcome(data.duration, 2 * (data.event > 0), 0, causes=[1, 2])
    assert "cannot be compared" in lead(nobody, a=data.risk, b=data.risk / 2)


def test_a_lead_allows_for_the_number_of_rivals():
    report = samples.three_by_two_by_two()
    for p_value, words in [(0.02, "leads clearly"), (0.03, "p = 0.03, not enough among 3 models")]:
        edited = fe.Report(report.tables | {"contrasts": report.contrasts.assign(p_value=p_value)}, report.about)
        assert words in one_line(edited.summary())


@pytest.mark.parametrize(
    ("metric", "numbers", "text"),
    [
        ("oe_ratio", (0.0021, 0.00064, 0.0036), "+0.0021 (0.0006 to 0.0036)"),
        ("auc", (0.012, 0.00002, 0.024), "+0.01200 (0.00002 to 0.02400)"),
        ("brier", (-3e-7, -5e-7, -1e-7), "−0.00000030 (−0.00000050 to −0.00000010)"),
        ("scaled_brier", (0.031, -0.002, 0.064), "+3.1 (−0.2 to 6.4)"),
        ("auc", (0.0, 0.0, 0.0), "0.000 (0.000 to 0.000)"),
    ],
)
def test_differences_show_their_size_and_sign(metric, numbers, text):
    assert str(difference_text(dict(zip(["value", "lower", "upper"], numbers, strict=True), metric=metric))) == text


def test_a_narrow_interval_gets_further_digits():
    row = {"metric": "oe_ratio", "value": 1.0012, "lower": 0.9981, "upper": 1.0043}
    assert str(estimate_text(row)) == "1.001 (0.998 to 1.004)"


@pytest.mark.parametrize(
    ("cause", "causes", "name"),
    [
        ("death", ["recurrence", "death"], "death before recurrence"),
        ("recurrence", ["recurrence", "death"], "recurrence"),
        ("cancer death", ["cancer death", "Other death"], "cancer death"),
        ("death", ["a", "b", "c", "death"], "death as the first event"),
        (2, [1, 2], "cause 2"),
    ],
)
def test_an_event_is_named_as_a_first_event(cause, causes, name):
    assert first_event_name(cause, causes) == name


def test_with_no_cases_only_what_was_done_is_described():
    methods = paragraph(samples.no_cases(), "Methods")
    assert not re.search("slope|smooth|AUC|concordance", methods) and "Brier score" in methods
    assert "There is no ROC curve or AUC: " in words_of(samples.no_cases().to_html())
    assert all(word in paragraph(samples.plain(), "Methods") for word in ("slope", "smooth", "AUC", "concordance"))


def test_methods_follow_the_format_and_cite_what_is_listed():
    old, new = paragraph(samples.stored(1), "Methods"), paragraph(samples.plain(), "Methods")
    assert "least squares" in old and "three knots" in old and "binomial regression" not in old
    assert "binomial regression" in new and "least squares" not in new
    page = samples.everything().to_html()
    cited = list(dict.fromkeys(map(int, re.findall(r"\xa0\[(\d+)\]", page))))
    assert cited == list(range(1, re.search("<ol>.*</ol>", page)[0].count("<li>") + 1))


def test_results_give_the_reports_numbers():
    auc = samples.plain().rows("metrics", metric="auc").squeeze()
    assert f"AUC {auc.value:.3f} (95% CI {auc.lower:.3f} to {auc.upper:.3f})" in paragraph(samples.plain(), "Results")


def test_one_cause_has_no_competing_events():
    data = samples.cohort()
    text = words_of(fe.validate(fe.Outcome(data.duration, data.event > 0, 0), data.risk, horizon=1).to_html())
    assert "Kaplan–Meier estimate" in text and not re.search("Aalen|competing event[s ]", text.split("References")[0])


def test_an_adjusted_headline_and_the_unadjusted_curves_are_each_labelled():
    data = simulation.cohort(3000, 3, on_x=0.9)
    report = fe.validate(data.y, data.risk, **AT, n_resamples=0)
    adjusted = report.rows("metrics", metric="observed").value.item()
    marginal = report.rows("incidence", cause=1, time=1).incidence.item()
    assert set(report.metrics.censoring) == {"cox"} and set(report.incidence.censoring) == {"marginal"}
    assert f"{marginal:.1%} unadjusted and {adjusted:.1%} adjusted" in words_of(report.to_html())
    assert f"{marginal:.1%}" != f"{adjusted:.1%}" and "not adjusted" in one_line(report.plot("incidence").get_title())


def test_the_censoring_covariates_are_named():
    data = simulation.cohort(2000, 3, on_x=0.9)
    X = pd.DataFrame({"frailty": data.x, "noise": data.z})
    chosen = fe.validate(data.y, np.full(2000, 0.3), **AT, X=X, n_resamples=0)
    given = fe.validate(data.y, data.risk, **AT, censoring=fe.CoxCensoring(X[["noise"]]), n_resamples=0)
    assert "the covariates (frailty and noise), chosen because" in paragraph(chosen, "Methods")
    assert "prespecified Cox model of censoring on noise." in paragraph(given, "Methods")


def test_the_test_of_labelled_groups_stands_by_their_table():
    for report in (samples.everything(), samples.stored(1)):
        assert (
            words_of(report.to_html()).count("the levels have equal risk")
            == report.subgroups.groupby(["cause", "horizon", "by", *(["model"] if report.format == 1 else [])]).ngroups
        )


def test_optimism_is_among_the_answers():
    report = samples.bootstrapped()
    auc = report.rows("optimism", metric="auc").squeeze()
    answers = words_of(report.to_html().split('<section id="trust">')[0])
    assert re.search(f"apparent .* {auc.apparent:.3f} .*corrected for optimism .* {auc.corrected:.3f} ", answers)
    assert f"apparent {auc.apparent:.3f}" in report.summary()


def test_centres_imputations_thresholds_and_rankings_are_shown():
    text = words_of(samples.everything().to_html())
    assert "Pooled over the centres" in text and "Not estimable for tiny" in text
    assert "At 25%, of 1,000 people" in text and "Observed risk by level, stage" in text
    assert "with its predictors measured" in words_of(samples.imputed().to_html())
    assert "Rubin's rules" in paragraph(samples.imputed(), "Methods")
    assert "Brier score [" not in paragraph(samples.pooled(), "Methods")


def test_an_age_scale_and_repeated_rows_are_worded_as_such():
    data = samples.cohort()
    entry = np.random.default_rng(0).uniform(50, 51, 1500)
    aged = fe.validate(fe.Outcome(entry + data.duration, data.event, entry=entry), data.risk, cause=1, horizon=52)
    assert "Time scale:" in aged.summary() and "Follow-up:" not in aged.summary()
    twice = np.tile(np.arange(1500), 2)
    stacked = fe.validate(fe.Outcome(data.duration[twice], data.event[twice], id=twice), data.risk[twice], **AT)
    assert "1,500 people (3,000 rows)" in paragraph(stacked, "Methods")


def test_every_tripod_item_is_listed_once():
    numbers = {int(number) for items in TOPICS for number in re.findall(r"\d+", items)}
    page = samples.everything().to_html()
    assert numbers == set(range(1, 28)) and all(page.count(f">{topic}</td>") == 1 for topic in TOPICS.values())


def test_four_threads_give_the_serial_page_and_change_no_setting():
    report, before = samples.everything(), dict(matplotlib.rcParams)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: report.to_html(), range(4))) == {report.to_html()}
    assert dict(matplotlib.rcParams) == before


def test_the_page_needs_no_matplotlib(tmp_path):
    samples.everything().to_json(path := tmp_path / "report.json")
    code = (
        "import sys, firstevent as fe; fe.Report.from_json(sys.argv[1]).to_html(); print('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True).stdout == "False\n"
