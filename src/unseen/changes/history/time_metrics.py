"""The metrics of a column of dates or times. Time moves on, and a closed day or a summer break is no finding."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from unseen.changes.history.column_metrics import LEAST_SHARE, Subject
from unseen.changes.history.metric import Metric, trimmed
from unseen.changes.history.snapshot import HIGH, HIGHEST, LOW, LOWEST, MIDDLE, hours_of
from unseen.tables.dates import DAY, moment_of
from unseen.text import counted

_STAMP = 0.8  # With this share in one hour, the times are those of an export, which wanders by an hour or two.
_LATE_ROWS = 0.05  # A floor that lets one late customer have a few rows in a hundred.
_FURTHEST_STEPS = 28  # A feed may rest for as many batches as a history holds.


def time_metrics(subject: Subject) -> Iterator[Metric]:
    name, own, times = subject.name, subject.own, subject.cells.values
    days = np.unique(times // DAY, return_counts=True)[1]
    says = (f"{name} is on another day than most rows in ", " of rows")
    yield subject.metric(
        "days", 1 - days.max() / own.count, "share", *says, least=LEAST_SHARE, chance=subject.chance / 2
    )
    if span := own.points[HIGH] - own.points[LOW]:
        # Where the times have a gap, such as the night, a few rows more or less carry an end across it.
        wider, narrower = (own.points[HIGH + by] - own.points[LOW - by] + own.step for by in (1, -1))
        yield subject.metric(
            "span",
            span,
            "duration",
            f"the middle 80% of {name} covers ",
            score=float(np.log(span + own.step)),
            trace=subject.trace(lambda past: past.points[HIGH] - past.points[LOW]),
            least=max(0.05, float(np.log(wider / narrower)) / 2),
            chance=subject.chance,
        )
    yield from _lag(subject)
    if subject.past:
        yield from _dates(subject)
        yield from _hours(subject)


def _lag(subject: Subject) -> Iterator[Metric]:
    """How long after the time that dates the batch."""
    main = subject.batch.watch.time
    if main is None or main == subject.name or main not in subject.batch.cells or subject.batch.watch[main].is_text:
        return
    own, other = subject.cells, subject.batch.cells[main]
    if len(lags := (own.data - other.data)[own.valid & other.valid]):
        low, middle, high = np.quantile(lags, [0.1, 0.5, 0.9], method="nearest")
        says = (f"{subject.name} is typically ", f" after {main}")
        grain = DAY / 2 if not (own.values % DAY).any() else DAY / 24 / 60
        least = 0.03 * (high - low) + grain
        chance = subject.chance * (high - low)
        yield subject.metric("lag", middle, "duration", *says, least=least, chance=chance, others=(main,))


def _dates(subject: Subject) -> Iterator[Metric]:
    points = np.array([each.points for each in subject.past])
    # A past batch of default dates is no guide to where the dates have got to.
    recent = points[-5:]
    before = recent[recent[:, MIDDLE] <= np.median(recent[:, MIDDLE]) + _reach(points)][-1]
    low, high = trimmed(points[:, LOWEST])[0], max(trimmed(points[:, HIGHEST])[1], before[HIGH])
    reach = max(high - low, _reach(points))
    first, last = low - reach, high + reach
    far = subject.cells.values[(subject.cells.values < first) | (subject.cells.values > last)]
    example = moment_of(int(np.quantile(far, 0.5, method="nearest"))) if len(far) else ""
    says = f"is far from its past dates, such as {example},"
    yield subject.share(
        "far dates", says, lambda cells: (cells.data < first) | (cells.data > last), chance=subject.chance / 2.5
    )
    says = f"is no later than the middle of the batch before, {moment_of(int(before[MIDDLE]))},"
    yield subject.share("stale", says, lambda cells: cells.data <= before[MIDDLE], least=LEAST_SHARE)


def _reach(points: NDArray[np.float64]) -> float:
    step = float(np.median(np.diff(points[:, MIDDLE]))) if len(points) > 2 else np.inf
    return _FURTHEST_STEPS * max(step, DAY / 4)


def _hours(subject: Subject) -> Iterator[Metric]:
    own, past = np.array(subject.own.hours), np.array([each.hours for each in subject.past])
    if (past[:, 0] == 1).all() and own[0] == 1:
        return
    usual = np.median(past, axis=0) + past.mean(axis=0) / 4 + 0.002  # No hour is impossible.
    usual /= usual.sum()
    # How much likelier each row's hour is if the clock was moved, for each move.
    gains = np.array([own @ np.log(np.roll(usual, hours) / usual) for hours in range(24)])
    hours = (int(gains.argmax()) + 11) % 24 - 11
    if np.median(past.max(axis=1)) >= _STAMP:
        score, least, chance = float(abs(hours)), 0.6, 0.0
    else:
        score, least, chance = float(np.sqrt(2 * gains.max()) * (own.max() < _STAMP)), LEAST_SHARE, _chance(subject)
        says = (f"the hours of {subject.name} differ from the usual ones in ", " of rows")
        yield subject.metric("hours", np.abs(own - usual).sum() / 2, "share", *says, least=least, chance=chance, side=1)
        is_held = np.array([trimmed(each)[1] > 0 for each in past.T])
        is_held |= np.roll(is_held, 1) | np.roll(is_held, -1)  # Work runs a little late or early.
        odd = "is at an hour when the past had no rows"
        yield subject.share("odd hours", odd, lambda cells: ~is_held[hours_of(cells.data)], least=_LATE_ROWS)
    moved = f"{counted(abs(hours), 'hour')} {'later' if hours > 0 else 'earlier'}"
    yield subject.metric(
        "shift",
        _middle_hour(own),
        "clock",
        f"the times of day in {subject.name} are {moved} than usual, and centre on ",
        score=score,
        trace=subject.trace(lambda past: _middle_hour(past.hours)),
        least=least,
        chance=chance,
        side=1,
    )


def _chance(subject: Subject) -> float:
    """Rows of one moment, such as the lines of an invoice, come together. Those of one whole hour need not."""
    times = subject.cells.values
    if not (times % (DAY // 24)).any():
        return subject.chance
    return float(np.linalg.norm(subject.cells.distinct[1])) / len(times)


def _middle_hour(shares: Sequence[float] | NDArray[np.float64]) -> float:
    """The mean around the clock, so that 23:00 and 01:00 give midnight."""
    turns = np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)
    return float(np.angle(turns @ np.array(shares)) * 12 / np.pi % 24)
