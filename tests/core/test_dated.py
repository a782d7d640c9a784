"""Follow-up from dates."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import firstevent as fe

START = ["2020-01-01"] * 4
SEEN = ["2021-01-01", "2020-01-21", None, "2020-02-01"]
EVENTS = {"relapse": [None, "2020-01-11", None, None], "death": [None, "2020-01-21", "2020-02-01", "2020-03-01"]}


def per_cause(**options):
    arguments = {"start": START, "end": SEEN, "event_dates": EVENTS, "time_unit": "days", **options}
    y = fe.Outcome.from_dates(**arguments)
    return list(zip(y.duration.tolist(), y.event.tolist(), strict=True))


def test_an_event_after_the_last_contact_is_a_question():
    with pytest.raises(fe.InputError, match=r"row 3.*censor_at_last_contact=True.*complete_to="):
        per_cause()
    known = [(10, "relapse"), (31, "death")]
    assert per_cause(censor_at_last_contact=True) == [(366, "censored"), *known, (31, "censored")]
    assert per_cause(complete_to="2020-12-31") == [(365, "censored"), *known, (60, "death")]
    assert per_cause(complete_to=datetime.date(2020, 2, 1), end=None) == [(31, "censored"), *known, (31, "censored")]


def test_either_answer_gives_the_true_risk():
    rng = np.random.default_rng(0)
    death, lost, origin = rng.exponential(1000, 20_000), rng.uniform(0, 1500, 20_000), np.datetime64("2000-01-01", "s")
    start, seen, died = (
        origin + (days * 86_400).astype("m8[s]") for days in (0 * lost, np.minimum(lost, death), death)
    )
    for rule in ({"censor_at_last_contact": True}, {"complete_to": "2005-01-01"}):
        y = fe.Outcome.from_dates(start, seen, event_dates={"death": died}, time_unit="days", **rule)
        assert fe.aalen_johansen(y).at(1000, cause="death").value == pytest.approx(1 - np.exp(-1), abs=0.012)


def as_days(texts):
    return [text and datetime.date.fromisoformat(text) for text in texts]


@pytest.mark.parametrize(
    "form",
    [
        as_days,
        pd.to_datetime,
        lambda texts: pd.Series(texts, index=list("abcd")),
        lambda texts: pd.Series(pd.to_datetime(texts)).dt.tz_localize("Asia/Tokyo"),
        lambda texts: np.array(texts, "M8[D]"),
        lambda texts: pl.Series(as_days(texts)),
        lambda texts: pa.array(as_days(texts)),
    ],
)
def test_any_container(form):
    events = {cause: form(dates) for cause, dates in EVENTS.items()}
    given = per_cause(start=form(START), end=form(SEEN), event_dates=events, censor_at_last_contact=True)
    assert given == per_cause(censor_at_last_contact=True)


def test_an_end_date_with_its_event_and_design():
    start = pd.Series(START[:2], index=[7, 9])
    y = fe.Outcome.from_dates(
        start, SEEN[:2], ["a", "b"], time_unit="Year", censored="a", entry="2020-01-03", weight=[1, 2]
    )
    assert y.same_people(fe.Outcome([366 / 365.25, 20 / 365.25], [0, 1], entry=[2 / 365.25] * 2, weight=[1, 2]))
    assert y.index.tolist() == [7, 9]


def test_two_causes_on_one_date():
    tied = {"relapse": EVENTS["death"], "death": EVENTS["death"]}
    with pytest.raises(fe.InputError, match="ties_in_order=True"):
        per_cause(event_dates=tied, complete_to="2021-01-01")
    assert per_cause(event_dates=tied, complete_to="2021-01-01", ties_in_order=True)[1] == (20, "relapse")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": ["01/02/2020"] * 4}, "01/02/2020"),
        ({"start": [20200101] * 4}, "needs dates"),
        ({"start": ["2020"] * 4}, "needs dates"),
        ({"start": [None, *START[1:]]}, "a date in every row"),
        ({"start": ["2020-01-15"] * 4}, "'2020-01-11'"),
        ({"end": [None] * 4}, "everyone without an event"),
        ({"end": as_days(["9999-12-31"] * 4)}, "needs (real )?dates"),
        ({"end": SEEN[:3]}, "same length"),
        ({"end": None}, "needs end"),
        ({"entry": "2020-01-11"}, "before the end"),
        ({"time_unit": "hours"}, "time_unit"),
        ({"event": [0, 1, 0, 1]}, "either event"),
        ({"complete_to": "2021-01-01"}, "not both"),
        ({"event_dates": {"Censored": SEEN}}, "each cause once"),
        ({"start": pd.Series(START), "end": pd.Series(SEEN)[::-1]}, "same index"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fe.InputError, match=message):
        per_cause(censor_at_last_contact=True, **options)
