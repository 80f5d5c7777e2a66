"""The reference's own values, as far as a report may show them."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import dense
from unseen.privacy import FEWEST, Privacy
from unseen.report.html.blocks import Conditions, Section, Table
from unseen.tables import Codes, Coding, ColumnCoding, Condition
from unseen.tables.cells import show
from unseen.text import clipped, counted

LONGEST_VALUE = 60
BEYOND = "the reference's range"
_RARE = "(a rare value)"
_MOST_COLUMNS = 150
_MOST_VALUES = 10


class Values:
    """Puts conditions and columns in words.

    A value that few reference rows hold could name a patient, and each end of a column's range is one patient's
    measurement. Unless they are disclosed, neither is shown.

    Args:
        codes: Gives the reference's codes in a column, by position.
    """

    def __init__(self, coding: Coding, codes: Callable[[int], NDArray[Any]], privacy: Privacy) -> None:
        self.coding, self.privacy, self._codes = coding, privacy, codes
        self._positions = {name: position for position, name in enumerate(coding.names)}
        self._rare = cache(self._rare_values)

    @classmethod
    def of(cls, coding: Coding, codes: Codes, privacy: Privacy) -> Self:
        return cls(coding, lambda at: dense(codes[:, [at]]).ravel(), privacy)

    def of_new_row(self, condition: Condition) -> str:
        """A condition that a new row meets, whose value is therefore that row's."""
        column = self.coding.columns[self._positions[condition.column]]
        name = clipped(condition.column, LONGEST_VALUE)
        if condition.equals is not None:
            return f"{name} = {clipped(show(condition.equals), LONGEST_VALUE)}"
        bounds = {condition.above, condition.at_most} - {None, *(column.cuts or ())}
        if bounds and not self.privacy.disclose:
            return f"{name} is far {'below' if condition.above is None else 'above'} {BEYOND}"
        return str(Condition(name, None, condition.above, condition.at_most, condition.missing))

    def of_reference(self, condition: Condition) -> str:
        """A condition whose value comes from the reference."""
        if condition.equals is not None and show(condition.equals) in self._rare(condition.column):
            return f"{clipped(condition.column, LONGEST_VALUE)} = {_RARE}"
        return self.of_new_row(condition)

    def joined(self, conditions: Iterable[Condition]) -> Conditions:
        return Conditions(map(self.of_reference, conditions))

    def in_text(self, condition: str) -> str:
        """The same for a condition that is in words already, as those of rules are."""
        for sign in re.finditer(" [=≠] ", condition):
            name, value = condition[: sign.start()], condition[sign.end() :]
            if name in self._positions and value in self._rare(name):
                return clipped(name, LONGEST_VALUE) + sign[0] + _RARE
        return clipped(condition, 2 * LONGEST_VALUE)

    def section(self) -> Section:
        """How each column was read and cut."""
        coding, used = self.coding, self._positions
        others = [name for name in coding.header if name not in used]
        rows = [(column.name, *self._reading(column)) for column in coding.columns[:_MOST_COLUMNS]]
        for name in others[:_MOST_VALUES]:
            role = "label" if name == coding.label else "identifier" if name in coding.identifiers else "left out"
            rows.append((name, role, "not compared"))
        headers = ("Column", "Read as", "Compared by")
        table = Table(headers, [(clipped(name, LONGEST_VALUE), *rest) for name, *rest in rows], headers)
        rest = len(used) + len(others) - len(rows)
        more = [f"And {counted(rest, 'more column')}."] if rest else []
        return Section("How the columns were read", [table, *more])

    def _reading(self, column: ColumnCoding) -> tuple[str, str]:
        if column.cuts is None:
            common = [text for text in map(show, column.values) if text not in self._rare(column.name)]
            listed = [clipped(text, LONGEST_VALUE // 2) for text in common[:_MOST_VALUES]]
            rest = len(column.values) - len(listed)
            if not listed:
                return column.kind, f"value: {counted(rest, 'rare value')}" if rest else "nothing: it is empty"
            return column.kind, "value: " + ", ".join(listed) + (f" and {rest:,} more" if rest else "")
        text = counted(column.levels, "interval")
        # Between very few rows, cut points would be those rows' values.
        rows = np.count_nonzero(self._codes(self._positions[column.name]) >= 0)
        if self.privacy.disclose or rows >= FEWEST * column.levels:
            text += ", cut at " + ", ".join(map(show, column.cuts[:_MOST_VALUES]))
            text += "…" * (len(column.cuts) > _MOST_VALUES)
        if self.privacy.disclose and column.span:
            text += "; the range is " + " to ".join(map(show, column.span))
        return column.kind, text

    def _rare_values(self, name: str) -> set[str]:
        column, codes = self.coding.columns[self._positions[name]], self._codes(self._positions[name])
        counts = np.bincount(codes[codes >= 0], minlength=len(column.values)).tolist()
        return {show(value) for value, rows in zip(column.values, counts, strict=False) if self.privacy.hides(rows)}
