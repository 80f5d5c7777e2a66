"""A finding, and the result of a check."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from unseen.changes.history.metric import KINDS, Marks, Metric, Unit
from unseen.changes.history.snapshot import Snapshot
from unseen.changes.history.usual import Standing
from unseen.records import ColumnNames, Fields, Tabular
from unseen.tables.dates import DAY, SECOND
from unseen.text import counted, html_table

_MARKED_BY = {"tie": ("relation", "pair"), "level": ("range", "sign")}
_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")  # From 1 January 1970.
_SPANS = ((2 * DAY, DAY, "day"), (DAY // 24, DAY // 24, "hour"), (60 * SECOND, 60 * SECOND, "minute"))


def in_words(figure: float, unit: Unit) -> str:
    """A figure with as many digits as matter. A share reads 0% or 100% only when it is."""
    if unit == "share":
        if 0.9995 <= figure < 1 - 1e-12:
            return ">99.9%"
        percent = round(100 * figure, 9)
        if 99.5 <= percent < 100:
            return f"{percent:.1f}%"
        return f"{percent:.0f}%" if percent >= 9.5 else f"{_digits(percent, 2)}%"
    if unit == "strength":
        return f"{figure:.0%}"
    if unit == "clock":
        return "{:02}:{:02}".format(*divmod(int(figure * 60) % (24 * 60), 60))
    if unit == "duration":
        _, size, word = next((each for each in _SPANS if abs(figure) >= each[0]), (0, SECOND, "second"))
        amount = _digits(figure / size, 2)
        return f"{amount} {word}{'s' * (amount != '1')}"
    return f"{figure:,.0f}" if unit == "count" or 1000 <= abs(figure) < 1e15 else f"{figure:.4g}"


def _digits(number: float, digits: int) -> str:
    return (
        f"{number:,.0f}" if abs(number) >= 10**digits else np.format_float_positional(number, digits, False, False, "-")
    )


class PastFigure(NamedTuple):
    label: str
    rows: int
    figure: float | None


@dataclass(frozen=True, repr=False)
class Finding:
    """One way in which a batch leaves its history. It prints as a sentence.

    Attributes:
        kind: "rows", "copies" or "replay" for the table as a whole. For columns, it is "columns" (one came, went or was
            renamed), "kind", "missing", "default", "sign", "level", "range", "rounding", "total", "format", "values",
            "repeats", "sequence", "time", "tie", "relation" or "pair".
        columns: The columns at fault, the likeliest first.
        fails: False if the schema lets these columns only warn.
        figure: The batch's own figure, if the finding has one.
        usual: The least and the greatest figure of the past batches that it is judged by.
        excess: How far the batch is beyond the usual range, in widths of that range.
        also: What else the same fault moved.
        past: The label, the rows and the figure of each past batch.
        says, against: The words for the batch, and those that lead up to the usual range.
        metric: The metric that failed, if it was one.

    >>> import unseen
    >>> finding = unseen.History("examples/orders").check("examples/orders-tonight.csv").findings[0]
    >>> finding.kind, finding.columns, round(finding.figure, 2)
    ('missing', ('price',), 0.3)
    """

    kind: str
    columns: tuple[str, ...]
    fails: bool = True
    figure: float | None = None
    usual: tuple[float, float] | None = None
    excess: float | None = None
    also: tuple["Finding", ...] = ()
    past: tuple[PastFigure, ...] = ()
    says: str = ""
    against: str = ""
    metric: Metric | None = field(default=None, compare=False)

    def __str__(self) -> str:
        against = self.against
        if self.metric is not None and self.usual is not None and self.metric.unit != "flag":
            against += " " + " to ".join(dict.fromkeys(in_words(end, self.metric.unit) for end in self.usual))
        return "; ".join(filter(None, (self.says, against)))

    def __repr__(self) -> str:
        return f"<Finding: {self}>"

    def marks(self) -> Marks | None:
        """A function to call on each block of the batch in turn, which says which rows are at fault, if some are."""
        kinds = (self.kind, *_MARKED_BY.get(self.kind, ()))
        metrics = [each.metric for each in (self, *self.also) if each.kind in kinds and each.has_rows_at_fault]
        # One metric for each column will do.
        starts = {each.columns: each.marks for each in reversed(metrics) if each and each.marks}
        passes = [start() for start in starts.values()]
        return (lambda block: np.any([each(block) for each in passes], axis=0)) if passes else None

    @property
    def has_rows_at_fault(self) -> bool:
        """Whether it is of too many rows of some sort, and not of too few."""
        return bool(self.metric and self.metric.marks and self.usual and (self.figure or 0) > self.usual[0])

    def effects(self) -> list["Finding"]:
        """Those of `also` that tell something more: the first of each kind in each column."""
        first: dict[tuple[object, ...], Finding] = {}
        for each in (self, *self.also):
            kind = "level" if self.kind == "level" and each.kind == "rounding" else each.kind  # A unit moves the point.
            first.setdefault((kind, each.columns[:1] if kind != "tie" else ()), each)
        return list(first.values())[1:]

    @classmethod
    def of(cls, standing: Standing, batch: Snapshot, past: Sequence[Snapshot], periods: str, limit: float) -> "Finding":
        metric, usual = standing.metric, standing.range
        figures = [metric.past_figure(each) for each in past]
        held = [(each, figure) for each, figure in zip(past, figures, strict=True) if figure is not None]
        if usual.basis == "weekday" and batch.day is not None:
            held = [(each, figure) for each, figure in held if each.day is not None and (each.day - batch.day) % 7 == 0]
            periods = _WEEKDAYS[batch.day % 7] + "s"
        reach = limit * standing.unit
        values = [(each.metrics.get(metric.key, usual.low), figure) for each, figure in held]
        sound = [figure for value, figure in values if usual.low - reach <= value <= usual.high + reach]
        # A value can be gone though one past batch lacked it too. The range that is told must not hold the figure.
        sound = [figure for figure in sound if figure != metric.figure]
        if metric.unit == "flag":
            ends, times = (0.0, 0.0), sum(figure > 0 for _, figure in held)
            against = f"that was so in {times or 'none'} of the last {len(held)} {periods}"
        elif (usual.basis == "trend" or not sound) and metric.score is None:
            ends = (metric.figure_of(usual.low), metric.figure_of(usual.high))
            against = f"the last {len(held)} {periods} pointed to"
        else:
            sound = sound or [figure for _, figure in held] or [0.0]
            ends = (min(sound), max(sound))
            against = f"{f'{len(sound)} of ' * (len(sound) < len(held))}the last {len(held)} {periods} had"
        figure = "" if metric.unit == "flag" else in_words(metric.figure, metric.unit)
        return cls(
            KINDS[metric.name],
            metric.columns + metric.others,
            figure=metric.figure,
            usual=ends,
            excess=standing.excess,
            past=tuple(PastFigure(each.label, each.rows, figure) for each, figure in zip(past, figures, strict=True)),
            says=figure.join(metric.says),
            against=against,
            metric=metric,
        )


@dataclass(frozen=True, repr=False)
class CheckResult(Tabular):
    """What `History.check` found. It prints as the verdict and the cause.

    Attributes:
        findings: The likeliest cause first. Those that only warn come last.
        label: The name of the batch's file or period, if it has one.
        rows: How many rows the batch has.
        batches: How many past batches it was judged by.
        metrics: How many metrics were judged.
        notes: What could not be judged yet, and the guesses made in reading the batch.
        periods: What the past batches are called, such as "days".

    >>> import unseen
    >>> print(unseen.History("examples/orders").check("examples/orders-sound.csv"))
    Passed: 93 rows are like the last 28 days.
    """

    findings: tuple[Finding, ...]
    label: str
    rows: int
    batches: int
    metrics: int
    notes: tuple[str, ...] = ()
    periods: str = "batches"

    @property
    def passed(self) -> bool:
        """Whether no finding fails the batch."""
        return not any(each.fails for each in self.findings)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        if self.findings:
            return f"{'Passed, with a warning' if self.passed else 'Failed'}: {self.findings[0]}."
        return f"Passed: {counted(self.rows, 'row is', 'rows are')} like the last {self.batches} {self.periods}."

    def __repr__(self) -> str:
        return f"<{self}>"

    def _repr_html_(self) -> str:
        rows = [(each.kind, ", ".join(each.columns), each) for each in self.findings]
        return html_table([str(self)], ("kind", "columns", "finding"), rows)

    def fields(self) -> Fields:
        """A record for each finding."""
        found = self.findings

        def figures(values: list[float | None]) -> Any:
            return np.array(values, float)

        return {
            "kind": [each.kind for each in found],
            "columns": [ColumnNames(each.columns) for each in found],
            "fails": np.array([each.fails for each in found], bool),
            "finding": list(map(str, found)),
            "figure": figures([each.figure for each in found]),
            "usual_low": figures([each.usual[0] if each.usual else None for each in found]),
            "usual_high": figures([each.usual[1] if each.usual else None for each in found]),
            "excess": figures([each.excess for each in found]),
        }
