"""The metrics that any column has, and those of its values, its text and its keys."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.changes.history.metric import Metric, Unit, chance_of, flag, incidents_among, key_of
from unseen.changes.history.snapshot import (
    HIGHEST,
    LOWEST,
    MIDDLE,
    MOST_VALUES,
    POINTS,
    ColumnSnapshot,
    Shares,
    Snapshot,
    WatchedBatch,
    form_of,
    serial_numbers,
    written,
)
from unseen.changes.history.watch import Cells, Watched
from unseen.tables.cells import cell_text
from unseen.tables.dates import moment_of
from unseen.tables.parsing import NOUNS
from unseen.tables.table import Table
from unseen.text import listed

LEAST_SHARE = 0.02
"""Among very many rows, a value may still come to fill about 0.4% of them, or move by 6 points around a half."""

FEWEST_VALUES = 5
"""A column with fewer values in a batch is watched only for gaps and stray cells."""

SURE_ROWS = 12  # What is expected in so many rows is absent by chance once in 160,000 batches.
_REGULAR = 5  # A value's share is so many standard deviations above nothing.
_CLOSED = 0.8  # A category is closed if so many of its values are there throughout.
_SMALL_SHARE = 0.01  # A value with less, and in few rows, may miss a day. One state among fifty may not.
_LARGE_SHARE = 0.05  # In an open category, only the loss of so large a value counts.
_TURNOVER = 0.1  # There, a new season or range may bring new values in about a tenth of the rows.


@dataclass(eq=False)
class Subject:
    """One column of the batch, beside its past."""

    column: Watched
    batch: WatchedBatch
    batches: Sequence[Snapshot]

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def cells(self) -> Cells:
        return self.batch.cells[self.name]

    @property
    def own(self) -> ColumnSnapshot:
        return self.batch.columns[self.name]

    @property
    def chance(self) -> float:
        return chance_of(self.own.count)

    @cached_property
    def past(self) -> list[ColumnSnapshot]:
        """The column in the past batches where it had values of the same kind."""
        return list(filter(None, map(self.within, self.batches)))

    @cached_property
    def known(self) -> set[Any]:
        """The values that were among the commonest of any past batch."""
        return set().union(*(each.values for each in self.past))

    @cached_property
    def is_open(self) -> bool:
        """Whether its values come and go, as teams and products do."""
        first, middle, last = (self.past[place].values for place in (0, len(self.past) // 2, -1))
        steady = first.keys() & middle.keys() & last.keys()
        # Incidents and a stray cell bring other values too, but only to a few batches.
        with_others = sum(not each.values.keys() <= steady for each in self.past)
        return len(steady) < _CLOSED * len(self.known) and with_others > incidents_among(len(self.past)) + 1

    @cached_property
    def has_spells(self) -> bool:
        """Whether one number fills half of most batches, so that the others come in spells, as rain and fog do."""
        if self.column.use != "number" or not self.past:
            return False
        usual = median([each.points[MIDDLE] for each in self.past])
        return median(each.values.get(usual, 0) for each in self.past) >= 0.5

    def within(self, batch: Snapshot) -> ColumnSnapshot | None:
        found = batch.columns.get(self.name)
        is_alike = found and found.reading == self.own.reading and bool(found.points) == bool(self.own.points)
        return found if found and is_alike and found.count and bool(found.values) == bool(self.own.values) else None

    def trace(self, figure: Callable[[ColumnSnapshot], float]) -> Callable[[Snapshot], float | None]:
        """A figure of the column in a past batch, if it has values of the same kind there."""
        return lambda batch: figure(found) if (found := self.within(batch)) else None

    def earlier(self, name: str) -> list[float]:
        """The past values of one of the column's metrics."""
        key = key_of(name, "", self.name)
        return [batch.metrics[key] for batch in self.batches if key in batch.metrics]

    def ever(self, name: str) -> bool:
        """Whether a metric has been above 0, apart from incidents. If it has not, a few rows are news."""
        key = key_of(name, "", self.name)
        return any(batch.metrics.get(key, 0) > 0 and key not in batch.unusual for batch in self.batches)

    def metric(self, name: str, figure: float, unit: Unit, says: str, after: str = "", **more: Any) -> Metric:
        return Metric(name, (self.name,), float(figure), unit, (says, after), **more)

    def share(self, name: str, says: str, test: Callable[[Cells], NDArray[np.bool_]], **more: Any) -> Metric:
        """The share of the values that pass a test. By default only a rise counts, and any that is beyond chance."""

        def marks(block: Table) -> NDArray[np.bool_]:
            cells = self.column.cells(block)
            return test(cells) & cells.valid

        share = np.count_nonzero(test(self.cells) & self.cells.valid) / self.own.count
        more = {"chance": self.chance / 2, "side": 1} | more
        return self.metric(name, share, "share", f"{self.name} {says} in ", " of rows", marks=lambda: marks, **more)

    def shown(self, value: Any) -> str:
        if isinstance(value, str):
            return listed([value])
        return str(moment_of(int(value))) if self.column.reading == "date" else cell_text(value).removesuffix(".0")

    def share_of(self, name: str, value: Any, **more: Any) -> Metric:
        """The share of one value, which is drawn beside that value's past shares."""
        says, trace = f"is {self.shown(value)}", self.trace(lambda past: past.values.get(value, 0.0))
        return self.share(name, says, lambda cells: cells.kept == value, trace=trace, **more)


def gap_metrics(subject: Subject) -> Iterator[Metric]:
    """Missing and stray cells, which are counted in all the rows."""
    name, column, tally = subject.name, subject.column, subject.batch.tally
    rows, missing = len(tally), tally.missing[name]
    yield subject.metric(
        "missing",
        missing / rows,
        "share",
        f"{name} is missing in ",
        " of rows",
        chance=chance_of(rows) / (5 if column.use == "key" else 2),
        least=LEAST_SHARE * subject.ever("missing"),
        marks=lambda: lambda block: column.cells(block).missing,
    )
    filled = np.cos(median(subject.earlier("missing") or [np.pi / 2])) ** 2
    if filled >= 0.5 and rows * filled >= SURE_ROWS:  # A column that is seldom filled may well stay empty.
        yield flag("empty", (name,), missing == rows, f"{name} is missing in every row")
    if column.reading != "text" and missing < rows:
        examples = np.flatnonzero(subject.cells.stray)[:1]
        such = "".join(
            f" (such as {listed([text])})" for text in column.column(subject.batch.sample).take(examples).texts()
        )
        yield subject.metric(
            "strays",
            tally.strays[name] / (rows - missing),
            "share",
            f"{name} is not {NOUNS[column.reading]} in ",
            f" of rows{such}",
            chance=chance_of(rows - missing) / 2,
            side=1,
            marks=lambda: lambda block: column.cells(block).stray,
        )


def value_metrics(subject: Subject) -> Iterator[Metric]:
    """Values that come to fill the column, and in a category, those that come and go."""
    own, past, is_category = subject.own, subject.past, subject.column.use == "category"
    value, share = next(iter(own.values.items()))
    commonest = subject.share_of("commonest", value, chance=subject.chance, least=LEAST_SHARE)
    yield replace(commonest, score=commonest.value)
    if not past:
        return
    usual = median([next(iter(each.values.values())) for each in past])
    if own.count * (1 - usual) >= SURE_ROWS and usual < 0.9 and not subject.has_spells:  # A rare event may stay away.
        yield flag("constant", (subject.name,), share == 1, f"{subject.name} is {subject.shown(value)} in every row")
    if subject.column.use == "time":
        return
    value, rise = _greatest_rise(own.values, [each.values for each in past])
    yield subject.share_of("rise", value, score=rise, chance=subject.chance * 0.75, least=LEAST_SHARE)
    if is_category:
        yield from _new_values(subject)
        yield _mix(subject)
        yield from _gone_values(subject)


def _past_shares(values: Sequence[Any], past: Sequence[Shares]) -> NDArray[np.float64]:
    """Batches by values, with each value's shares in rising order."""
    return np.sort([[each.get(value, 0.0) for value in values] for each in past], axis=0)


def _highest_shares(values: Sequence[Any], past: Sequence[Shares]) -> NDArray[np.float64]:
    """Each value's greatest past share, but for those that may be incidents."""
    return np.asarray(_past_shares(values, past)[-1 - incidents_among(len(past))])


def _greatest_rise(own: Shares, past: Sequence[Shares]) -> tuple[Any, float]:
    """The value whose share is furthest above its own usual range, and how far."""
    values = list(own)
    rises = np.arcsin(np.sqrt(list(own.values()))) - np.arcsin(np.sqrt(_highest_shares(values, past)))
    return values[int(rises.argmax())], max(float(rises.max()), 0.0)


def _new_values(subject: Subject) -> Iterator[Metric]:
    def share(name: str, says: str, values: Sequence[Any], least: float) -> Metric:
        held = set(values)

        def test(cells: Cells) -> NDArray[np.bool_]:
            return (
                np.array([each in held for each in cells.kept.tolist()], bool) if held else np.zeros_like(cells.valid)
            )

        return subject.share(name, says, test, least=least)

    new = [value for value in subject.own.values if value not in subject.known]
    says = f"has a new value, such as {subject.shown(new[0]) if new else ''},"
    yield share("new", says, new, _TURNOVER if subject.is_open else LEAST_SHARE)
    if subject.column.reading == "text":
        # What only an incident had is no accepted spelling.
        values = list(subject.own.values)
        held = _highest_shares(values, [each.values for each in subject.past])
        rare = [value for value, share in zip(values, held, strict=True) if not share]
        spellings = {_letters(value) for value in subject.known.difference(rare)} if rare else set()
        again = [value for value in rare if _letters(value) in spellings]
        says = f"spells a known value in a new way, such as {subject.shown(again[0]) if again else ''},"
        yield share("respelled", says, again, LEAST_SHARE / 2)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold())) or text


def _mix(subject: Subject) -> Metric:
    """The distance from the usual shares, which is told by the value that moved most."""
    own, past = subject.own.values, [each.values for each in subject.past]
    values = list(own | past[-1] | past[len(past) // 2])
    moved = np.array([own.get(value, 0.0) for value in values]) - np.median(_past_shares(values, past), axis=0)
    score, value = float(np.abs(moved).sum() / 2), values[int(np.abs(moved).argmax())]
    metric = subject.share_of("mix", value, score=score, least=LEAST_SHARE)
    return replace(metric, marks=None, private=None if value in own else f"{subject.name} has one of its values in ")


def _gone_values(subject: Subject) -> Iterator[Metric]:
    """Values that every batch held, and so steadily that chance would not leave them out."""
    own, past = subject.own, subject.past
    if len(past) < 3 or own.count < FEWEST_VALUES:
        return
    absent = [value for value in past[-1].values | past[-2].values if value not in own.values]
    shares = _past_shares(absent, [each.values for each in past])[incidents_among(len(past)) :]
    last = _past_shares(absent, [past[-1].values])[0]
    smaller = max(median([each.count for each in past]) / own.count, 1)
    is_regular = (shares[0] > 0) & (shares.mean(axis=0) >= _REGULAR * shares.std(axis=0) * np.sqrt(smaller))
    is_regular &= (last == 0) | (last >= shares[0] / 2)  # A value that was fading out has not been lost.
    is_regular &= shares[0] >= min(_SMALL_SHARE, SURE_ROWS / own.count)
    if subject.is_open:
        is_regular &= shares[0] >= _LARGE_SHARE
    if len(own.values) == MOST_VALUES:  # A value may only have dropped off the list.
        is_regular &= shares[0] > 2 * min(own.values.values())
    gone = [absent[place] for place in np.argsort(-shares[0], kind="stable") if is_regular[place]]
    more = f" or {len(gone) - 1} more of its regular values" if len(gone) > 1 else ""
    trace = subject.trace(lambda past: sum(past.values.get(value, 0.0) for value in gone))
    says = f"{subject.name} is {subject.shown(gone[0]) if gone else ''}{more} in "
    private = f"{subject.name} has {'some' if more else 'one'} of its regular values in "
    score = len(gone) ** 0.5
    yield subject.metric(
        "gone", 0, "share", says, " of rows", least=0.2, side=1, score=score, trace=trace, private=private
    )


def text_metrics(subject: Subject) -> Iterator[Metric]:
    """How the cells are written."""
    name, column, cells = subject.name, subject.column, subject.cells
    if (texts := written(column, subject.batch.sample, cells)) is None:
        return
    if past := [each.forms for each in subject.past if each.forms]:
        forms = list(subject.own.forms)
        # A form that only an incident had is still new.
        held = _highest_shares(forms, past)
        known = {form for form, share in zip(forms, held, strict=True) if share}
        is_new = np.vectorize(lambda text: form_of(text) not in known, [bool])
        new = [form for form in forms if form not in known]
        example = next((text for text in texts[cells.valid] if form_of(text) == new[0]), "") if new else ""

        def marks(block: Table) -> NDArray[np.bool_]:
            found = column.cells(block)
            each = written(column, block, found)
            return np.zeros(len(block), bool) if each is None else found.valid & is_new(each)

        yield subject.metric(
            "forms",
            sum(subject.own.forms[form] for form in new),
            "share",
            f"{name} is written in a new way, such as {listed([example])}, in ",
            " of rows",
            least=LEAST_SHARE / 2,
            chance=subject.chance / 2,
            side=1,
            marks=lambda: marks,
        )
    if column.reading == "text":
        yield from _lengths(subject)
        numerals = sum(share for form, share in subject.own.forms.items() if "9" in form and set(form) <= set("9.,-"))
        says = (f"{name} is a number, in place of text, in ", " of rows")
        yield subject.metric("numerals", min(numerals, 1), "share", *says, least=0.15, side=1)


def _lengths(subject: Subject) -> Iterator[Metric]:
    """Text that is cut or padded. A category's lengths also move with the shares of its values, which is no fault."""
    name, cells = subject.name, subject.cells
    lengths = np.array(list(map(len, cells.values)))
    longest, usual = lengths.max(), median(subject.earlier("longest") or [np.inf])
    are_known = subject.column.use == "category" and set(cells.kept[cells.valid][lengths == longest]) <= subject.known
    longer = np.quantile(lengths, 0.95, method="nearest")
    if np.log(longer) >= usual or usual == np.inf or not (are_known or np.log(longest) >= usual):
        says, chance = (f"the longer values of {name} have ", " characters"), subject.chance * np.log(lengths).std()
        yield subject.metric("longest", longer, "count", *says, least=0.03, chance=chance, side=-1)
    if subject.column.use == "key":
        says, logs = (f"{name} is typically ", " characters long"), np.log(lengths)
        yield subject.metric(
            "length", np.exp(logs.mean()), "factor", *says, least=0.05, chance=subject.chance * logs.std()
        )


def key_metrics(subject: Subject) -> Iterator[Metric]:
    """Whether a key repeats, and if it is numbered, whether it skips numbers or goes back."""
    name, column = subject.name, subject.column
    if (sketch := subject.batch.tally.key_sketches.get(name)) is None or not sketch.rows:
        return
    repeated = sketch.hashes[sketch.counts > 1]

    def marks(block: Table) -> NDArray[np.bool_]:
        hashes, missing, _ = column.hashes(block)
        return np.isin(hashes, repeated) & ~missing

    is_unique = median(subject.earlier("repeats") or [0]) == 0
    yield subject.metric(
        "repeats",
        sketch.repeats,
        "share",
        f"{name} repeats that of another row in ",
        " of rows",
        least=0 if is_unique else LEAST_SHARE,
        chance=chance_of(sketch.rows) / (8 if is_unique else 2),  # One repeat of a unique key is no chance.
        marks=lambda: marks,
    )
    if not subject.own.points or (numbers := serial_numbers(column, subject.cells)) is None:
        return
    low, high = np.quantile(numbers, POINTS[[LOWEST, HIGHEST]])
    inside = np.count_nonzero((numbers >= low) & (numbers <= high)) / len(numbers)
    distinct = (len(subject.batch.tally) - subject.batch.tally.missing[name]) * (1 - sketch.repeats) * inside
    if len(numbers) >= SURE_ROWS:
        says = (f"{name} skips ", " of the numbers in its range")
        skipped = max(1 - distinct / (high - low + 1), 0)
        yield subject.metric("skips", skipped, "share", *says, least=LEAST_SHARE, chance=subject.chance, side=1)
    if subject.past:
        # The kept ends are rounded outwards, so only what is well inside them was surely reached.
        first, last = subject.past[-1].points
        before = last - (last - first) / 5
        says = (f"{name} goes back over numbers that were already reached, in ", " of its values")
        yield subject.metric("restart", float(np.mean(numbers <= before)), "share", *says, least=0.05, side=1)
