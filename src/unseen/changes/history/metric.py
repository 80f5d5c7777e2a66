"""A metric: one figure of a batch, with the least change in it that can matter, and the words to tell it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unseen.changes.history.snapshot import Snapshot
from unseen.tables.table import Table

Unit = Literal["share", "count", "factor", "strength", "number", "duration", "clock", "flag"]
_LOGARITHMIC = ("count", "factor", "strength")

Marks: TypeAlias = Callable[[Table], NDArray[np.bool_]]
"""Which rows of a block are at fault."""

_METRICS = {
    # By the name of a metric, the kind of its finding, and what moves it. Of one column's, the earliest is the cause.
    "header": ("columns", "load"),
    "same": ("replay", "load"),
    "replay": ("replay", "load"),
    "undated replay": ("replay", "load"),
    "copies": ("copies", "load"),
    "keyless copies": ("copies", "load"),
    "rows": ("rows", "world"),
    "short": ("rows", "world"),
    "strays": ("kind", "load"),
    "numerals": ("kind", "load"),
    "missing": ("missing", "load"),
    "empty": ("missing", "load"),
    "constant": ("default", "load"),
    "far dates": ("time", "load"),
    "stale": ("time", "load"),
    "shift": ("time", "world"),
    "odd hours": ("time", "load"),
    "negative": ("sign", "load"),
    "scale": ("level", "world"),
    "middle": ("level", "world"),
    "filler": ("default", "load"),
    "outer filler": ("default", "load"),
    "rounded": ("rounding", "load"),
    "respelled": ("format", "load"),
    "forms": ("format", "load"),
    "longest": ("format", "load"),
    "length": ("format", "world"),
    "commonest": ("default", "world"),
    "new": ("values", "world"),
    "rise": ("default", "world"),
    "repeats": ("repeats", "load"),
    "restart": ("sequence", "world"),
    "skips": ("sequence", "world"),
    "gone": ("values", "world"),
    "far": ("range", "world"),
    "falls": ("total", "load"),
    "stalls": ("total", "load"),
    "high": ("level", "world"),
    "low": ("level", "world"),
    "hours": ("time", "world"),
    "days": ("time", "world"),
    "span": ("time", "world"),
    "lag": ("time", "world"),
    "mix": ("values", "world"),
    "tie": ("tie", "world"),
    "relation": ("relation", "load"),
    "witness": ("pair", "world"),
}
KINDS = {name: kind for name, (kind, _) in _METRICS.items()}

OF_THE_WORLD = frozenset(name for name, (_, mover) in _METRICS.items() if mover == "world")
"""The metrics that sales, seasons, weekends and summer time move. Any other stays still unless the load goes wrong."""


@dataclass(frozen=True, eq=False)
class Metric:
    """One figure of one batch.

    Attributes:
        name: One of `KINDS`.
        figure: The figure in its `unit`.
        says: The sentence, in the parts before and after the figure.
        least: The least change that matters, however many rows there are, on the scale of `value`.
        chance: The change that chance would make in so many rows, on that scale.
        side: 1 if only a rise is a finding, -1 if only a fall is, and 0 for either.
        score: What is judged, where the figure is that of one value which was picked out among many.
        trace: For such a metric, the figure of a past batch.
        marks: Starts a pass over the batch's blocks, if some rows are at fault.
        others: More columns that a finding is to name.
        private: The start of the sentence without the value, if only the past holds that.
        is_of_one_value: Whether its past figures are values of a column that has few, and so may be private.
        topic: What tells apart metrics of one name and the same columns.
    """

    name: str
    columns: tuple[str, ...]
    figure: float
    unit: Unit
    says: tuple[str, str]
    least: float = 0.0
    chance: float = 0.0
    side: int = 0
    score: float | None = None
    trace: Callable[[Snapshot], float | None] | None = None
    marks: Callable[[], Marks] | None = None
    others: tuple[str, ...] = ()
    private: str | None = None
    is_of_one_value: bool = False
    topic: str = ""

    @property
    def key(self) -> str:
        return key_of(self.name, self.topic, *self.columns)

    @property
    def value(self) -> float:
        """The figure on a scale where chance is the same everywhere."""
        if self.score is not None:
            return self.score
        if self.unit == "share":
            return angle(self.figure)
        return math.log(self.figure) if self.unit in _LOGARITHMIC else self.figure

    def figure_of(self, value: float) -> float:
        """The inverse of `value`, for a metric with no `score`."""
        if self.unit == "share":
            return math.sin(min(max(value, 0), math.pi / 2)) ** 2
        return math.exp(min(value, 700)) if self.unit in _LOGARITHMIC else value

    def past_figure(self, batch: Snapshot) -> float | None:
        if self.trace is not None:
            return self.trace(batch)
        return None if (value := batch.metrics.get(self.key)) is None else self.figure_of(value)


def key_of(name: str, topic: str = "", *columns: str) -> str:
    return "\x1f".join((name, topic, *columns))


def angle(share: float) -> float:
    """On this scale, the share among n rows has a standard deviation of 1 / (2√n), be it small or large."""
    return math.asin(math.sqrt(min(max(share, 0), 1)))


def chance_of(rows: int) -> float:
    return 1 / math.sqrt(max(rows, 1))


def incidents_among(count: int) -> int:
    """How many of so many batches may be incidents. That is under one in seven, so a weekly event is none."""
    return max(count // 9, count > 3)


def trimmed(values: Sequence[float] | NDArray[np.float64]) -> tuple[float, float]:
    """The least and the greatest value, but for those that may be incidents."""
    ordered, spare = sorted(values), incidents_among(len(values))
    return float(ordered[spare]), float(ordered[-1 - spare])


def flag(name: str, columns: tuple[str, ...], holds: bool, says: str) -> Metric:
    """Something that is so or is not. Its floor makes it a finding where it was never so, but for incidents."""
    return Metric(name, columns, float(holds), "flag", (says, ""), least=0.05, side=1)
