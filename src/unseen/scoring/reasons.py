"""The reason for a row's surprise, as data and as a sentence.

Every count here is of the whole reference, less any rows that are left out.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.coding import MISSING, UNSEEN, Condition
from unseen.coding.conditions import comparable
from unseen.coding.far_values import FarEnd
from unseen.coding.relations import Breach, Relation
from unseen.records import rounded
from unseen.scoring.contents import CodedRows, Contents
from unseen.scoring.evidence import NewValues
from unseen.tables.cells import Value, show
from unseen.text import counted, show_count

ReasonKind = Literal["value", "range", "pair", "distance", "relation"]


@dataclass(frozen=True, slots=True)
class Instead:
    """What the reference has in one column, among its rows that pass a reason's other conditions.

    Attributes:
        column: The column's name.
        rows: How many reference rows pass the other conditions but not the one on this column.
        commonest: Up to three values or intervals, each with how many of those rows have it.
        span: For a number beyond the range, the reference's least and greatest value.

    >>> import unseen
    >>> reference = unseen.Reference({"sex": ["female", "male", "male"]})
    >>> reference.score({"sex": ["unknown"]}).reason(0).instead.rows
    3
    """

    column: str
    rows: int
    commonest: tuple[tuple[Condition, int], ...] = ()
    span: tuple[Value, Value] | None = None

    @property
    def is_complete(self) -> bool:
        """Whether `commonest` covers all the rows."""
        return sum(count for _, count in self.commonest) == self.rows


@dataclass(frozen=True, slots=True)
class Reason:
    """The box behind a row's surprise, from `Scores.reason`. The row passes every condition. It prints as a sentence.

    Attributes:
        kind: "value" for a value that the reference lacks, "range" for a number far from its numbers, "pair" for two
            conditions that are too seldom together, and "distance" for a row that lies far from all others. The box of
            a distant row only illustrates that: ordinary rows are in nearly empty boxes too. For a "relation", the
            conditions only name its columns, and `count` is of the reference rows that strain it as the row does.
        conditions: Up to three, in the order of the columns.
        count: The reference rows that pass them all.
        expected: How many would if the columns were independent.
        values: The row's own value for each condition; None where it is missing, or the reference no longer has it.
        instead: What the reference has in place of one of the conditions.
        left_out: Whether the row is the reference's own. It and its group are then in none of the counts, but for
            those of a relation.
        breach: For a relation, its two sides and the counts behind it.

    >>> import unseen
    >>> train = [{"sex": "female", "role": "wife"}, {"sex": "male", "role": "husband"}] * 50
    >>> print(unseen.Reference(train).score([{"sex": "female", "role": "husband"}]).reason(0))
    sex = female and role = husband: no reference row, 25 expected; the rows with sex = female have role = wife
    """

    kind: ReasonKind
    conditions: tuple[Condition, ...]
    count: int
    expected: float
    values: tuple[Value | None, ...]
    instead: Instead | None = None
    left_out: bool = False
    breach: Breach | None = None

    def __str__(self) -> str:
        if self.breach is not None:
            return str(self.breach)
        if not self.conditions:
            return "none of its values can be compared"
        if self.kind == "range" and self.instead is None:
            [condition], [value] = self.conditions, self.values
            cell = "" if value is None else f"{condition.column} is {show(value)}; "
            rows = f"only {self._rows(self.count)}" if self.count else self._rows(0)
            return f"{cell}{rows} {'have' if self.count > 1 else 'has'} {condition}"
        if self.kind in ("value", "range"):
            return f"{self._cell()}; {self._column()}"
        box = " and ".join(map(with_value, self.conditions, self.values))
        expected = f", {show_count(self.expected)} expected" if len(self.conditions) > 1 else ""
        sentence = f"{box}: {self._rows(self.count)}{expected}{self._others()}"
        return sentence if self.kind == "pair" else f"the row as a whole; for example, {sentence}"

    def __repr__(self) -> str:
        return f"<Reason: {self}>"

    def to_dict(self) -> dict[str, Any]:
        """The reason as JSON data.

        Returns:
            Its conditions, count and expected count, and the relation if it is about one.

        >>> import unseen
        >>> unseen.Reference({"ward": ["a", "b"] * 20}).score({"ward": ["c"]}).reason(0).to_dict()
        {'conditions': [{'column': 'ward', 'equals': 'c'}], 'count': 0, 'expected': 0.0}
        """
        conditions = [each.to_dict() for each in self.conditions]
        relation = {} if self.breach is None else {"relation": self.breach.relation}
        return {"conditions": conditions, "count": self.count, "expected": rounded(self.expected), **relation}

    def _rows(self, count: int) -> str:
        noun = "other row" if self.left_out else "reference row"
        return counted(count, noun) if count else f"no {noun}"

    def _cell(self) -> str:
        [condition], [value] = self.conditions, self.values
        cell = str(condition) if value is None else f"{condition.column} is {show(value)}"
        return f"{cell}, as in only {self._rows(self.count)}" if self.count else cell

    def _column(self) -> str:
        instead = self.instead
        subject = "the other rows have" if self.left_out or self.count else "the reference has"
        if instead is None or not instead.rows:
            return f"{subject} no other value"
        if instead.span is not None:
            low, high = map(show, instead.span)
            return f"{subject} {low} to {high}" if low != high else f"{subject} only {low}"
        if self.conditions[0].missing:
            return f"{subject} no missing cell there"
        values = ["a missing cell" if each.missing else _value_in(each) for each, _ in instead.commonest]
        if instead.is_complete:
            return f"{subject} only {_joined(values, 'and')}"
        return f"{subject} other values, most often {_joined(values, 'and')}"

    def _others(self) -> str:
        instead = self.instead
        if instead is None or not instead.commonest or len(self.conditions) < 2:
            return ""
        given = " and ".join(str(each) for each in self.conditions if each.column != instead.column)
        subject = f"the {'other ' if self.count or self.left_out else ''}rows with {given}"
        if instead.is_complete:
            return f"; {subject} have {_joined([_had(each) for each, _ in instead.commonest], 'or')}"
        commonest, count = instead.commonest[0]
        return f"; {subject} most often have {_had(commonest)} ({count:,} of {instead.rows:,})"


def with_value(condition: Condition, value: Value | None) -> str:
    """An interval is followed by the row's own value in it."""
    return str(condition) if value is None or condition.equals is not None else f"{condition} (it is {show(value)})"


def _value_in(condition: Condition) -> str:
    return str(condition) if condition.equals is None else show(condition.equals)


def _had(condition: Condition) -> str:
    if condition.missing:
        return f"no {condition.column}"
    has_test = any(test is not None for test in (condition.equals, condition.above, condition.at_most))
    return str(condition) if has_test else f"a value for {condition.column}"


def _joined(words: list[str], last: str) -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0]


def relation_reason(relation: Relation, breach: Breach, rows: CodedRows, row: int) -> Reason:
    """A lookup has the row's two values as its conditions. Any other relation says only which cells the row has."""
    names, conditions = rows.coding.names, []
    for coding, value in zip(relation.codings, breach.values, strict=True):
        equals = None if breach.key is None else value
        missing = value is None and rows.code(row, names.index(coding.name)) == MISSING
        conditions.append(Condition(coding.name, equals, missing=missing, reading=coding.reading, locale=coding.locale))
    counts = breach.alike, float(breach.alike)
    return Reason("relation", tuple(conditions), *counts, breach.values, left_out=rows.own is not None, breach=breach)


def cell_reason(new_values: NewValues, rows: CodedRows, row: int, column: int) -> Reason:
    """The reason for a new value, or for one that is far beyond the range."""
    contents, value = new_values.contents, rows.value(row, column)
    coding, code = contents.coding.columns[column], rows.code(row, column)
    own = None if rows.own is None else int(rows.own[row])
    if coding.is_cut and code != MISSING:
        if reason := _gap_reason(contents, column, own, value, rows.number(row, column)):
            return reason
        if own is not None:
            end = next(end for end, lone in new_values.far_ends if end.column == column and own in lone)
            return _far_end_reason(contents, end, own, value)
        code = UNSEEN  # A number just beyond the range has the code of an interval.
    [condition] = rows.conditions(row, ((column, code),))
    counts = contents.index.counts_of(column)
    if own is not None:
        counts = np.bincount(contents.codes(column)[contents.others(own)] % len(counts), minlength=len(counts))
    count = 0 if code == UNSEEN else int(counts[code])
    others = int(counts.sum()) - count
    span = coding.span if code == UNSEEN else None
    if coding.kind == "number" and not coding.is_cut and isinstance(value, int | float):
        held = [comparable(each) for each, n in zip(coding.values, counts, strict=False) if n and each != value]
        span = (min(held), max(held)) if held and not min(held) < value < max(held) else None
    if span is not None:
        instead = Instead(coding.name, others, span=span)
    elif coding.is_cut:
        instead = Instead(coding.name, others)
    else:
        codes = np.append(np.arange(coding.levels), MISSING)
        named = _commonest(np.where(codes == code, 0, counts))
        commonest = tuple((coding.condition(int(codes[place])), int(counts[place])) for place in named)
        instead = Instead(coding.name, others, commonest)
    kind: ReasonKind = "value" if span is None or condition.reading == "text" else "range"
    return Reason(kind, (condition,), count, float(count), (value,), instead, own is not None)


def _commonest(counts: NDArray[Any]) -> list[int]:
    return [place for place in np.argsort(-counts, kind="stable")[: _core.MOST_NAMED].tolist() if counts[place]]


def _gap_reason(contents: Contents, column: int, own: int | None, value: Value | None, number: float) -> Reason | None:
    """For a number in a gap or a wild clump, or beyond one. None for any other."""
    coding, wild = contents.coding.columns[column], contents.extremes.wild.get(column)
    if wild is None:
        return None
    if own is not None and own in wild.rows:
        [datum] = wild.values[wild.rows == own].tolist()
        value, number = coding.value_of(datum), datum
    if (stretch := wild.stretch(coding, number)) is None:
        return None
    above, at_most = (None if bound is None else coding.value_of(bound) for bound in stretch)
    condition = Condition(coding.name, above=above, at_most=at_most, reading=coding.reading, locale=coding.locale)
    return _wild_reason(contents, column, own, value, condition)


def _wild_reason(contents: Contents, column: int, own: int | None, value: Value | None, condition: Condition) -> Reason:
    """For an interval in which the other rows have only wild cells."""
    wild = contents.extremes.wild[column]
    above = -math.inf if condition.above is None else comparable(condition.above)
    at_most = math.inf if condition.at_most is None else comparable(condition.at_most)
    count = int(np.count_nonzero((wild.values > above) & (wild.values <= at_most) & contents.others(own)[wild.rows]))
    return Reason("range", (condition,), count, float(count), (value,), left_out=own is not None)


def _far_end_reason(contents: Contents, end: FarEnd, own: int, value: Value | None) -> Reason:
    """For a reference row of the one group that reaches an end of the range."""
    coding, cuts = contents.coding.columns[end.column], contents.fine[end.column].cuts
    beyond = Condition(coding.name, reading=coding.reading, locale=coding.locale)
    if end.is_high:
        condition = replace(beyond, above=coding.value_of(end.nearest))
    else:
        bound = max([end.value, *(cut for cut in cuts if cut < end.nearest)])
        condition = replace(beyond, at_most=coding.value_of(bound))
    if value is None and own == end.row:
        value = coding.value_of(end.value)
    if (wild := contents.extremes.wild.get(end.column)) and len(wild.rows):
        return _wild_reason(contents, end.column, own, value, condition)
    others, (rows, values) = contents.others(own), contents.extremes.ends[end.column]
    low, high = map(coding.value_of, values[others[rows]][[0, -1]])
    instead = Instead(coding.name, int(np.count_nonzero(others)), span=(low, high))
    return Reason("range", (condition,), 0, 0.0, (value,), instead, left_out=True)
