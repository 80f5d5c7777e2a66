"""Sharing one progress bar and one clock among the stages of a fit."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from unseen.arrays import Positions
from unseen.errors import option
from unseen.limits import Limits

LEAST_ROWS = 200  # That are examined, however short the time.

Result = TypeVar("Result")


def stage(limits: Limits, start: float, end: float) -> Limits:
    """The same clock, for work that fills the bar between two shares of its length. The bar counts to 100."""
    if limits.progress is None:
        return limits

    def report(done: int, total: int) -> None:
        limits.report(round(100 * (start + (end - start) * done / max(total, 1))), 100)

    report(0, 1)
    return replace(limits, progress=report)


def in_turn(count: int, limits: Limits, least: int = 1) -> Iterator[Limits]:
    """The limits for each of `count` like jobs. After the first `least`, it ends once there is no time for another."""
    started = time.monotonic()
    for done in range(count):
        if done >= least and limits.seconds_left < (time.monotonic() - started) / done:
            return
        yield stage(limits, done / count, (done + 1) / count)


@dataclass
class Pace:
    """What a fit has learned of its own speed, and what it has given up to keep its time limit.

    Attributes:
        seconds_per_row: To examine a row. It is measured on learned rows alone, and only under a clock.
    """

    seconds_per_row: float = 0
    savings: list[str] = field(default_factory=list)

    def within(self, examine: Callable[[Positions, Limits], Result], rows: Positions, limits: Limits) -> Result:
        """Examines as many of the first rows as a trial shows that there is time for. No clock runs on them."""
        count = len(rows)
        if limits.time_limit is not None:
            started, few = time.monotonic(), rows[:LEAST_ROWS]
            trial = examine(few, limits.without_clock().without_progress())
            self.seconds_per_row = (time.monotonic() - started) / len(few)
            if (count := self.affordable(count, LEAST_ROWS, limits)) == len(few):
                return trial
        return examine(rows[:count], limits.without_clock())

    def affordable(self, rows: int, least: int, limits: Limits) -> int:
        """How many of so many rows there is time to examine, but no fewer than `least`."""
        if rows * self.seconds_per_row <= limits.seconds_left:
            return rows
        return min(rows, max(least, int(limits.seconds_left / max(self.seconds_per_row, 1e-9))))

    def made_do(self, done: int, planned: int, what: str) -> None:
        """Records a saving, if less was done than planned."""
        if done < planned:
            self.savings.append(f"{done:,} of {planned:,} {what}")

    @property
    def notes(self) -> list[str]:
        if not self.savings:
            return []
        return [f"The fit was cut short by {option('time_limit')}, and made do with {', '.join(self.savings)}."]
