"""Results repeat, and searches stop when told to."""

import signal
from types import SimpleNamespace

import numpy as np
import pytest

import unseen
from tests import oracle
from unseen import _core
from unseen.limits import Limits
from unseen.search.index import Index


def bits(height, width, share=0.5, seed=0):
    return (np.random.default_rng(seed).random((height, width)) < share).astype(np.int32)


def everything(found, rows=None):
    rows = range(len(found)) if rows is None else rows
    return [(found.lower[i], found.upper[i], found.count[i], found.work[i], found.witness(i)) for i in rows]


@pytest.mark.parametrize("goal", ["size", "best", "count"])
@pytest.mark.parametrize(("width", "share"), [(30, 0.5), (60, 0.5), (100, 0.4), (300, 0.2)])
def test_a_cut_search_depends_on_no_kernel_thread_or_batch(width, share, goal, monkeypatch):
    index, rows = Index(bits(3000, width, share), np.full(width, 2)), bits(12, width, share, seed=1)
    alone = [index.search(row[None], goal=goal, limits=Limits(budget=200_000)) for row in rows]
    assert not all(found.finished[0] for found in alone)
    for threads, kernel in enumerate(_core.kernels(), 1):
        monkeypatch.setenv("UNSEEN_KERNEL", kernel)
        found = index.search(rows[::-1], goal=goal, limits=Limits(n_jobs=threads, budget=200_000))
        assert everything(found)[::-1] == [everything(each)[0] for each in alone]


@pytest.mark.parametrize("limits", [{}, {"time_limit": 0.2, "budget": None}])
def test_a_table_out_of_reach_gets_bounds(limits):
    reference, rows = bits(5000, 500), bits(2, 500, seed=1)
    scores = unseen.Reference(reference).score(rows, **limits)
    assert not scores.exact.any()
    assert (scores.similarity < scores.upper).all()
    for i, row in enumerate(rows):
        columns = [column for column, _ in scores.answers.witness(i)]
        assert len(columns) == scores.upper[i] + 1
        assert not oracle.matches(row, reference, columns)


def test_a_clock_that_is_not_reached_changes_nothing():
    index, rows = Index(bits(500, 30), np.full(30, 2)), bits(30, 30, seed=1)
    timed = index.search(rows, goal="best", limits=Limits(time_limit=600))
    assert everything(timed) == everything(index.search(rows, goal="best"))


def test_rows_that_the_clock_never_reached_claim_nothing():
    found = Index(bits(50, 9), np.full(9, 2)).search(bits(3, 9), limits=Limits(time_limit=0, started=-1e9))
    assert (found.similarity.tolist(), found.similarity_upper.tolist()) == ([0] * 3, [9] * 3)
    assert not (found.exact | found.seen | found.searched).any()


def test_ctrl_c_stops_a_search_that_would_never_end():
    def interrupt(done, total):
        assert (done, total) == (0, 2)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        unseen.Reference(bits(5000, 500)).score(bits(2, 500, seed=1), budget=None, progress=interrupt)


@pytest.mark.parametrize("bad", [{"time_limit": -1}, {"time_limit": np.nan}, {"n_jobs": 0}, {"budget": 0.5}])
def test_bad_limits_are_named(bad):
    with pytest.raises(unseen.InputError, match=next(iter(bad))):
        Limits(**bad)


def test_an_unknown_kernel_is_refused(monkeypatch):
    monkeypatch.setenv("UNSEEN_KERNEL", "sse9")
    with pytest.raises(unseen.InputError, match=r"sse9.*portable"):
        unseen.similarity(bits(1, 3), bits(2, 3))


def test_a_share_is_of_the_time_left_and_a_restart_gives_it_all_again(monkeypatch):
    limits = Limits(10, n_jobs=3, budget=7, started=100)
    monkeypatch.setattr("unseen.limits.time", SimpleNamespace(monotonic=lambda: 102))
    quarter = limits.share(0.25)
    assert (quarter.seconds_left, quarter.threads, quarter.budget) == (2, 3, 7)
    assert (limits.with_budget(1).seconds_left, limits.restarted().seconds_left) == (8, 10)
    assert limits.ending_in(-1).seconds_left == -1
    assert limits.ending_in(-1).share(0.5).seconds_left == 0
    assert Limits().share(0.5).time_limit is limits.ending_in(np.inf).time_limit is None
