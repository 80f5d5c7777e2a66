"""One work budget, shared by the many searches that a measure makes."""

from dataclasses import replace

from unseen import _core
from unseen.search.found import Found
from unseen.search.index import Index
from unseen.search.limits import Limits

MEASURE_BUDGET = 50_000_000_000
"""Steps of work for one measure: roughly ten seconds of one core."""

STEPS_PER_WORD = 5
"""The coverage and shattering searches count the words that they read, and each costs this many steps."""

_STEPS_PER_ROW = 10_000
_CELLS_PER_STEP = 16


class Allowance:
    """Counts the steps that searches report. Nothing but the clock can make two runs stop at different places.

    Here the budget of `limits` is for the whole call, and its progress is the percentage of it that is spent.
    """

    def __init__(self, limits: Limits, parent: "Allowance | None" = None) -> None:
        self._limits, self._parent = limits, parent
        self._spent = 0

    @property
    def left(self) -> int:
        return max(0, self._limits.steps - self._spent)

    @property
    def exhausted(self) -> bool:
        return not self.left or self._limits.expired

    def spend(self, steps: int) -> None:
        self._spent += int(steps)
        if self._parent is not None:
            self._parent.spend(steps)
        elif self._limits.progress is not None:
            self._limits.progress(100 - 100 * self.left // max(1, self._limits.steps), 100)

    def spend_on(self, found: Found, index: Index) -> None:
        """Pays for a search of the index. On a tall table, fetching each row's bitsets costs more than its steps."""
        self.spend(found.work.sum() + len(found) * (_STEPS_PER_ROW + index.codes.size // _CELLS_PER_STEP))

    def part(self, share: float) -> "Allowance":
        """This share of the steps and the time that are left. What it spends is spent here too."""
        seconds = None if self._limits.time_limit is None else max(0.0, self._limits.seconds_left) * share
        return Allowance(Limits(seconds, self._limits.n_jobs, int(self.left * share)), self)

    def limits(self, steps_per_row: int) -> Limits:
        """Limits for a search of the `Index`, on this clock."""
        return replace(self._limits, budget=steps_per_row, progress=None)

    def core(self) -> _core.Run:
        """One call into the core, on this clock."""
        return self.limits(0).core(0)
