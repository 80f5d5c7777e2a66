"""The reason for a row's surprise, as data and as a sentence."""

from dataclasses import dataclass
from typing import Any, Literal

from unseen.records import rounded
from unseen.tables import Condition
from unseen.tables.cells import Value, show
from unseen.text import counted, show_count

ReasonKind = Literal["value", "range", "pair", "distance"]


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
        kind: "value" for a value that the reference lacks, "range" for a number far beyond its range, "pair" for two
            conditions that are too seldom together, and "distance" for a row that lies far from all others. The box of
            a distant row only illustrates that: ordinary rows are in nearly empty boxes too.
        conditions: Up to three, in the order of the columns.
        count: The reference rows that pass them all.
        expected: How many would if the columns were independent.
        values: The row's own value for each condition; None where it is missing, or the reference no longer has it.
        instead: What the reference has in place of one of the conditions.
        left_out: Whether the row is the reference's own. It and its group are then in none of the counts.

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

    def __str__(self) -> str:
        if not self.conditions:
            return "none of its values can be compared"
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
            Its conditions, count and expected count.

        >>> import unseen
        >>> unseen.Reference({"ward": ["a", "b"] * 20}).score({"ward": ["c"]}).reason(0).to_dict()
        {'conditions': [{'column': 'ward', 'equals': 'c'}], 'count': 0, 'expected': 0.0}
        """
        conditions = [each.to_dict() for each in self.conditions]
        return {"conditions": conditions, "count": self.count, "expected": rounded(self.expected)}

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
