"""The metrics of a column of numbers: its level, its sign, its ends, its rounding, and whether a total runs on."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import numpy as np
from numpy.typing import NDArray

from unseen.changes.history.column_metrics import FEWEST_VALUES, LEAST_SHARE, SURE_ROWS, Subject
from unseen.changes.history.metric import Metric, angle, trimmed
from unseen.changes.history.snapshot import (
    FILLERS,
    HIGH,
    HIGHEST,
    LEAST,
    LOW,
    LOWEST,
    MIDDLE,
    MOST,
    POINTS,
    fillers_among,
)
from unseen.tables.parsing import FEW_VALUES

LEAST_MOVE = 0.03
"""Of the usual spread, or as a logarithm. A steady level is a finding when it moves by about a tenth."""

_FILLED_ROWS = 3
_FAR = 4  # Storms and holidays reach a few times past the usual range. A wrong unit reaches ten times or more.
_PLACES = np.arange(-6, 5)[:, None]
_TOLERANCES = 10.0 ** -_PLACES.clip(0)


def number_metrics(subject: Subject) -> Iterator[Metric]:
    points = np.array([each.points for each in subject.past] or [subject.own.points])
    # A number of two digits is a flag, a grade or an age, and too short to be one person's own.
    is_exact = all(len(each.values) <= FEW_VALUES for each in subject.past) and np.abs(points).max() >= 100
    for metric in (*_points(subject, points), *_scale(subject, points)):
        yield replace(metric, is_of_one_value=bool(is_exact))
    yield from _rounding(subject)
    if subject.past:
        yield from _ends(subject, points)
        yield from _fillers(subject, points)
        yield from _running_total(subject, points)


def _spread(points: NDArray[np.float64]) -> float:
    return float(median((points[:, HIGH] - points[:, LOW]).tolist()))


def _points(subject: Subject, points: NDArray[np.float64]) -> Iterator[Metric]:
    own, spread = subject.own.points, _spread(points)
    # A column that never varied has only its size to go by.
    least = LEAST_MOVE * (spread or float(np.median(np.abs(points[:, [LEAST, MOST]]).max(axis=1))) or 1)
    least += median(each.step for each in subject.past or [subject.own])
    for name, place, words in (("middle", MIDDLE, "median"), ("low", LOW, "10% point"), ("high", HIGH, "90% point")):
        if place != MIDDLE and not spread:
            continue
        # Where values are sparse, a few rows more or less carry the point a long way.
        leap = float(np.ptp(points)) if subject.has_spells else (own[place + 1] - own[place - 1]) / 2
        says = f"the {words} of {subject.name} is "
        yield subject.metric(name, own[place], "number", says, least=max(least, leap), chance=subject.chance * spread)


def _scale(subject: Subject, points: NDArray[np.float64]) -> Iterator[Metric]:
    """The geometric mean of the positive values. That of a temperature, which passes through zero, means nothing."""
    values = subject.cells.values
    negatives = [len({point for point in each if point < 0}) for each in points.tolist()]
    if (
        len(sizes := np.log(values[values > 0])) < min(SURE_ROWS, len(values))
        or trimmed(negatives)[1] > len(POINTS) / 4
    ):
        return
    least = LEAST_MOVE * (5 if subject.has_spells else 1)  # The rows of one spell are alike.
    says, chance = f"the typical size of {subject.name} is ", float(sizes.std()) / len(sizes) ** 0.5
    yield subject.metric("scale", np.exp(sizes.mean()), "factor", says, least=least, chance=chance)


def _ends(subject: Subject, points: NDArray[np.float64]) -> Iterator[Metric]:
    low, high = trimmed(points[:, LOWEST])[0], trimmed(points[:, HIGHEST])[1]
    if not _spread(points):  # Only the ends show how far a rare event goes.
        low, high = points[:, LEAST].min(), points[:, MOST].max()
    below, above = low - _FAR * (high - low), high + _FAR * (high - low)
    says = "is far outside its past range"
    yield subject.share(
        "far",
        says,
        lambda cells: (cells.data < below) | (cells.data > above),
        least=LEAST_SHARE,
        chance=subject.chance / 3,
    )

    # A level that drifts through zero, as in a frost, takes the whole batch along.
    # A wrong sign spares most rows, or none.
    every = np.vstack([points, subject.own.points])
    is_lower = every[:, HIGH] < (median(points[:, MIDDLE]) + median(points[:, HIGH])) / 2
    has_drifted = (is_lower & (every[:, LEAST] < 0) & (every[:, MOST] > 0)).any()
    distinct, _ = subject.cells.distinct
    negatives = distinct[distinct < 0]
    if subject.own.count >= FEWEST_VALUES and not has_drifted and not (len(negatives) == 1 and negatives[0] in FILLERS):
        yield subject.share(
            "negative", "is negative", lambda cells: cells.data < 0, least=LEAST_SHARE / 2, chance=subject.chance / 3
        )


def _fillers(subject: Subject, points: NDArray[np.float64]) -> Iterator[Metric]:
    """A number that stands for "none": one of the customary ones, or any that stands apart beyond the past range."""
    distinct, counts = subject.cells.distinct
    least, most = trimmed(points[:, LEAST])[0], trimmed(points[:, MOST])[1]
    customary, outer = (0.0, 0.0), (0.0, 0.0)
    is_outside = (distinct < least) | (distinct > most)
    fillers = fillers_among(distinct)
    for place in fillers[(counts + is_outside)[fillers] >= _FILLED_ROWS].tolist():
        value = float(distinct[place])
        usual = trimmed([each.values.get(value, 0.0) for each in subject.past])[1]
        # A value that the level passes through is no commoner than some value on either side of it.
        sides = (counts[side].max(initial=0) for side in (distinct < value, distinct > value))
        level = min(sides) / subject.own.count
        customary = max(customary, (angle(counts[place] / subject.own.count) - angle(max(usual, level)), value))
    for end, inner in ((0, 1), (-1, -2)) if len(distinct) > 2 else ():
        value, gap = float(distinct[end]), abs(distinct[end] - distinct[inner])
        if is_outside[end] and 2 * gap > np.ptp(distinct) and counts[end] >= _FILLED_ROWS:
            outer = max(outer, (angle(counts[end] / subject.own.count), value))
    # A value that the column has held comes and goes by chance. One that it has not held is news in half the change.
    part = 1 if sum(customary[1] in each.values for each in subject.past) > 1 else 0.5
    yield subject.share_of(
        "filler", customary[1], score=customary[0], least=LEAST_SHARE * part, chance=subject.chance / 2 * part
    )
    yield subject.share_of("outer filler", outer[1], score=outer[0], least=LEAST_SHARE)


def _rounding(subject: Subject) -> Iterator[Metric]:
    """The mean number of decimal places, which is negative for tens and hundreds."""
    values, _ = subject.cells.distinct
    values = values[values != 0][:: max(len(values) // 500, 1)]
    if len(values) < _FILLED_ROWS:
        return
    errors = np.abs([values.round(each) for each in _PLACES.flat] - values)
    places = np.where(errors <= 1e-7 * np.abs(values) * _TOLERANCES, _PLACES, _PLACES.max() + 1).min(axis=0)
    says = (f"{subject.name} has ", " decimal places on average")
    chance = len(values) ** -0.5 / 2
    yield subject.metric("rounded", places.mean(), "number", *says, least=0.05, chance=chance)


def _running_total(subject: Subject, points: NDArray[np.float64]) -> Iterator[Metric]:
    """Every point of a running total rises or stays from one batch to the next. Under a mere trend, some fall."""
    steps = np.sign(np.diff(points, axis=0))
    if len(steps) < 3 or median((steps > 0).mean(axis=1)) <= 0.5 or trimmed((steps < 0).mean(axis=1))[1] > 0.15:
        return
    step, name = np.sign(np.array(subject.own.points) - points[-1]), subject.name
    says = (f"{name} is a running total, but fell at ", " of its percentiles")
    yield subject.metric("falls", np.mean(step < 0), "share", *says, least=0.15, side=1)
    says = (f"{name} is a running total, but stood still at ", " of its percentiles")
    yield subject.metric("stalls", np.mean(step == 0), "share", *says, least=0.15, side=1)
