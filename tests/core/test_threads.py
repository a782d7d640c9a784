"""Work that is shared among the cores."""

import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import firstevent as fe
import simulation
from firstevent.core import threads
from firstevent.core.arguments import Voice, argument, speaking
from firstevent.estimation import absolute_risk


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(threads.os, "process_cpu_count", lambda: 2)
    monkeypatch.setattr(threads, "FEWEST_ROWS", 100)
    monkeypatch.setattr(absolute_risk, "FEWEST_ROWS", 100)
    with threadpool_limits(2):
        yield


def workers(rows):
    return set(threads.side_by_side(lambda _: threading.current_thread(), range(8), rows))


def test_threads_are_used_only_where_they_pay_and_are_allowed(two_cores):
    ours = {threading.current_thread()}
    assert not workers(1000) & ours
    assert workers(99) == workers(threads.MOST_ROWS_AT_ONCE // 2 + 1) == ours
    with threadpool_limits(1):
        assert workers(1000) == ours
    assert all(threads.side_by_side(lambda _: workers(1000) == {threading.current_thread()}, range(2), 1000))


def test_calls_that_overlap_leave_linear_algebra_as_it_was(two_cores):
    def limits():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = threads.sharing_cores(), threads.sharing_cores()
    assert first.__enter__() == second.__enter__() == 2
    first.__exit__(None, None, None)
    assert limits() == {1}
    second.__exit__(None, None, None)
    assert limits() == {2}


def test_errors_come_back_in_the_callers_terms(two_cores):
    def fail(name):
        raise fe.InputError(argument(name))

    with speaking(Voice(lambda name, _: f"--{name}")), pytest.raises(fe.InputError, match="--first"):
        threads.side_by_side(fail, ["first", "second"], 1000)


@pytest.mark.parametrize("design", [{}, {"on_x": 0.8}, {"entry": True}])
def test_a_report_is_the_same_on_any_number_of_cores(two_cores, design):
    data = simulation.cohort(1500, **design)
    model = fe.CauseSpecificCox().fit(data.X, data.y)

    def report():
        risks = {"true": data.risk, "cox": model, "high": np.sqrt(data.risk)}
        return fe.validate(data.y, risks, X=data.X, cause=1, horizon=1).to_json()

    shared = report()
    with threadpool_limits(1):
        assert report() == shared
