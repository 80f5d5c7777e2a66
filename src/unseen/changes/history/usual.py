"""The usual range of a metric, and how far a batch is beyond it.

The range is that of the past values, less the few that may be incidents. Where the day of the week, or the value just
before, foretells the metric much better than that, the range is drawn around what they foretell. The *excess* is the
distance beyond the range, over its width plus two floors.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, takewhile
from statistics import median
from typing import Literal, NamedTuple

from unseen.changes.history.metric import OF_THE_WORLD, Metric, trimmed
from unseen.changes.history.snapshot import Snapshot

LIMIT = 1.6
"""An excess above this is a finding. For normal noise, that is over six standard deviations."""

FEWEST_VALUES = 4
_STILL = 0.5  # A metric that the world does not move has no storms or holidays to allow for.
_LEAP = 4  # After a lasting change, the range is at least as wide as that change over this.
_CLOSER = 0.6  # A weekday or a trend is believed if it leaves a range that is at most this much of the plain one.
_SHORT_HISTORY = 6  # The range of n values is widened by this over n, since few values show little of their spread.
# So many unusual batches in a row are the new normal, even if nobody accepted them.
_LASTING, _LASTING_IN_THE_WORLD = 7, 2


class _Point(NamedTuple):
    value: float
    unusual: bool
    accepted: bool
    day: int | None


@dataclass(frozen=True)
class Range:
    """From `low` to `high` on the metric's scale. `width` may be greater than that, where few values show it."""

    low: float
    high: float
    width: float
    basis: Literal["level", "weekday", "trend", "accepted"] = "level"

    def moved(self, low: float, high: float) -> "Range":
        return replace(self, low=self.low + low, high=self.high + high)


@dataclass(frozen=True)
class Standing:
    """How a metric stands.

    Attributes:
        excess: By the range that suits the batch best, which may be that of a change that was accepted.
        is_unusual: Whether it is out of the range that held before any such change.
        unit: The distance that is an excess of 1.
    """

    metric: Metric
    range: Range
    excess: float
    is_unusual: bool
    unit: float


def judge(metric: Metric, batch: Snapshot, past: Sequence[Snapshot], limit: float) -> Standing | None:
    """None if too few past batches have the metric."""
    key, value = metric.key, metric.value
    held = [each for each in past if key in each.metrics]
    if len(held) < FEWEST_VALUES:
        return None
    if all(each.metrics[key] == value for each in held):  # So it is for half the metrics.
        return Standing(metric, Range(value, value, 0), 0, False, 0)
    points = [_Point(each.metrics[key], key in each.unusual, each.accepted, each.day) for each in held]
    if 2 * sum(each.unusual for each in points) > len(points) >= 2 * FEWEST_VALUES:  # The old normal is over.
        start = next(place for place, each in enumerate(points) if each.unusual)
        points = [each._replace(unusual=False) for each in points[start:]]
    is_of_the_world = metric.name in OF_THE_WORLD
    run = list(takewhile(_is_unusual, reversed(points)))[::-1]
    lasts = any(each.accepted for each in run) or len(run) >= (_LASTING_IN_THE_WORLD if is_of_the_world else _LASTING)

    level, chance = _level(points, metric.least + metric.chance), metric.chance
    is_steady = level.width and (metric.unit != "share" or 0 < level.low <= level.high < math.pi / 2)
    if is_steady and metric.score is None and batch.rows >= 0.8 * median(each.rows for each in held):
        chance = min(chance, max(level.width, chance / 4))  # Such as one row for each state, which is no sample.
    ranges = [level]
    if is_of_the_world and not (metric.side and level.low <= value <= level.high):
        foretold = _foretold(points, level, metric.least + chance, batch.day, len(run), lasts)
        ranges = [*foretold, level] if metric.side else foretold

    def standing(usual: Range) -> Standing:
        beyond = max((value - usual.high) * (metric.side >= 0), (usual.low - value) * (metric.side <= 0), 0)
        unit = usual.width * (1 if is_of_the_world else _STILL) + 2 * (metric.least + chance) or 1e-9
        return Standing(metric, usual, beyond / unit, beyond / unit > min(limit, LIMIT), unit)

    best = min(map(standing, ranges), key=lambda each: each.excess)
    if lasts:
        since = next((place for place, each in enumerate(run) if each.accepted), 0)
        values = [each.value for each in run[since:]]
        low, high = trimmed(values)
        # What has just leapt may not have come to rest.
        width = max(high - low, ranges[0].width, max(values[-1] - level.high, level.low - values[-1]) / _LEAP)
        recent = standing(Range(min(low, values[-1]), max(high, values[-1]), width, "accepted"))
        if recent.excess < best.excess:
            return replace(recent, is_unusual=best.is_unusual)
    return best


def _is_unusual(point: _Point) -> bool:
    return point.unusual


def _range(values: Sequence[float], floor: float) -> Range:
    """Its width is that of the values without the outermost few. Its ends take in those of them that would pass."""
    low, high = trimmed(values)
    # What is 0 in most batches has shown its spread. Widened, one stray cell would let an incident count as usual.
    width = (high - low) * (1 + _SHORT_HISTORY / len(values) if median(values) else 1)
    reach = LIMIT * (width + 2 * floor)
    sound = [value for value in values if low - reach <= value <= high + reach]
    return Range(min(sound), max(sound), width)


def _level(points: Sequence[_Point], floor: float) -> Range:
    """An incident counts once, however many batches it lasted."""
    values = []
    for unusual, group in groupby(points, _is_unusual):
        run = [each.value for each in group]
        values += [median(run)] if unusual else run
    return _range(values if len(values) >= FEWEST_VALUES else [each.value for each in points], floor)


def _foretold(
    points: Sequence[_Point], level: Range, floor: float, day: int | None, run: int, lasts: bool
) -> list[Range]:
    """The ranges by the weekday or by the trend, if either is much closer than the level. Any one of them will do."""
    ranges = [level]
    steps = _range([later.value - each.value for each, later in pairwise(points)], floor)
    if steps.width + floor < _CLOSER * level.width:
        steps = replace(steps, basis="trend")
        before = points[max(len(points) - run - 1, 0)].value
        ranges = [steps.moved(before + run * min(steps.low, 0), before + run * max(steps.high, 0))]
        if run and lasts:
            ranges.append(steps.moved(points[-1].value, points[-1].value))
    days = [each.day for each in points if each.day is not None]
    if day is None or len(days) < len(points) or median(b - a for a, b in pairwise(days)) != 1:
        return ranges
    weekdays: dict[int, list[float]] = {}
    for each, its_day in zip(points, days, strict=True):
        weekdays.setdefault(its_day % 7, []).append(each.value)
    alike = weekdays.get(day % 7, [])
    errors = [
        value - median(values[:place] + values[place + 1 :])
        for values in weekdays.values()
        for place, value in enumerate(values)
        if len(values) > 1
    ]
    if (
        len(alike) > 1
        and len(errors) > 7
        and (weekly := _range(errors, floor)).width + floor < _CLOSER * ranges[0].width
    ):
        ranges = [replace(weekly, basis="weekday").moved(median(alike), median(alike))]
    elif len(alike) > 2:
        ranges.append(Range(median(alike), median(alike), ranges[0].width, "weekday"))
    if 0 < len(alike) <= 2:  # One or two Sundays cannot be told from incidents.
        ranges.append(Range(min(alike), max(alike), ranges[0].width, "weekday"))
    return ranges
