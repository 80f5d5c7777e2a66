"""Results repeat under the work budget, and a clock or Ctrl-C stops a search that has no budget."""

import _thread
import threading
from functools import partial

import numpy as np
import pytest

import unseen
from unseen import _core
from unseen.limits import Budget, Limits
from unseen.measures.extent import Points

# Far too hard to finish: a call that ignored its limit would never return.
HARD = np.random.default_rng(0).integers(2, size=(3000, 300))
MEASURES = {
    "pervasiveness": unseen.pervasiveness,
    "extent": unseen.extent,
    "vc": unseen.vc_dimension,
    "growth": partial(unseen.growth_function, m=12),
    "count": unseen.shattered_sets,
    "teaching": unseen.teaching_dimension,
    "recursive": unseen.recursive_teaching_dimension,
}
each_measure = pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)


@each_measure
def test_a_result_cut_short_is_the_same_on_every_kernel_and_thread_count(measure, monkeypatch):
    results = []
    for threads, kernel in enumerate([*_core.kernels(), _core.kernels()[-1]], 1):
        monkeypatch.setenv("UNSEEN_KERNEL", kernel)
        results.append(measure(HARD[:600, :100], budget=60_000_000, n_jobs=threads))
    assert not results[0].exact
    assert all(result == results[0] for result in results)


@each_measure
def test_the_clock_stops_a_search(measure):
    result = measure(HARD, budget=None, time_limit=0.1)
    assert result.lower < result.upper
    assert result.value is None


@pytest.mark.parametrize("call", [*MEASURES.values(), partial(unseen.coverage, strength=6), unseen.uniques])
def test_ctrl_c_stops_a_search(call):
    timer = threading.Timer(0.15, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        call(HARD, budget=None)
    timer.join()


def solve_pigeonholes(limits):
    """Seats 21 pigeons in 20 holes, which takes the solver ages to refute."""
    with Points([20] * 21, Budget(limits)) as points:
        pairs = np.array([(a, b, hole) for a in range(21) for b in range(a) for hole in range(20)])
        points.rule_out(pairs[:, :2].ravel(), pairs[:, 2].repeat(2), [2] * len(pairs))
        return points.solve()


def test_the_sat_solver_heeds_the_budget_the_clock_and_ctrl_c():
    assert solve_pigeonholes(Limits(budget=50_000_000)) is None
    assert solve_pigeonholes(Limits(time_limit=0.1, budget=None)) is None
    threading.Timer(0.15, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        solve_pigeonholes(Limits(budget=None))


def test_progress_rises_to_its_total():
    calls = []
    unseen.vc_dimension(HARD, budget=200_000_000, progress=lambda done, total: calls.append(done / total))
    assert calls == sorted(calls)
    assert calls[0] < calls[-1] == 1
