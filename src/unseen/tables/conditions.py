"""A condition: one test on one column, in the user's own names and values."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.tables.cells import Value, exact_key, loose_key, show, to_json
from unseen.tables.column import Reading
from unseen.tables.dates import microseconds
from unseen.tables.frames import as_table
from unseen.tables.locale import Locale
from unseen.tables.numbers import Number, exceeds
from unseen.tables.parsing import Values, guess, read

Bound = Number | date


@dataclass(frozen=True, slots=True)
class Condition:
    """The column equals a value, lies in an interval, or is missing.

    >>> print(Condition("age", above=50, at_most=60))
    50 < age ≤ 60
    """

    column: str
    equals: Value | None = None
    above: Bound | None = None
    at_most: Bound | None = None
    missing: bool = False
    # How the reference read the column, so that `holds` reads other tables the same way.
    reading: Reading | None = field(default=None, compare=False, repr=False)
    spelling: Locale | None = field(default=None, compare=False, repr=False)
    any_case: bool = field(default=False, compare=False, repr=False)

    def __str__(self) -> str:
        if self.missing:
            return f"{self.column} is missing"
        if self.equals is not None:
            return f"{self.column} = {show(self.equals)}"
        if self.above is None:
            return f"{self.column} has a value" if self.at_most is None else f"{self.column} ≤ {show(self.at_most)}"
        if self.at_most is None:
            return f"{self.column} > {show(self.above)}"
        return f"{show(self.above)} < {self.column} ≤ {show(self.at_most)}"

    def to_dict(self) -> dict[str, Any]:
        """The condition as JSON data. Dates are ISO 8601 text."""
        if self.missing:
            return {"column": self.column, "missing": True}
        parts = {"equals": self.equals, "above": self.above, "at_most": self.at_most}
        return {"column": self.column} | {key: to_json(value) for key, value in parts.items() if value is not None}

    def holds(self, table: Any) -> NDArray[np.bool_]:
        """For each row of a table, whether it passes."""
        table = as_table(table)
        position = table.position(self.column)
        column = table.column(position)
        with table.locating(position):
            values = read(column, self.reading or self._implied_reading() or guess(column), self.spelling)
        passes = values.missing if self.missing else values.valid & self._passes(values)
        return np.asarray(column.spread(passes, self.missing), bool)

    def _implied_reading(self) -> Reading | None:
        readings: dict[type, Reading] = {str: "text", bool: "boolean", date: "date", int: "number", float: "number"}
        values = (self.equals, self.above, self.at_most)
        return next((readings[kind] for value in values for kind in readings if isinstance(value, kind)), None)

    def _passes(self, values: Values) -> NDArray[np.bool_]:
        if isinstance(self.equals, str):
            key = loose_key if self.any_case else exact_key
            wanted = key(self.equals)
            return np.array([key(text) == wanted for text in values.data], bool)
        if self.equals is not None:
            return np.asarray(values.data.astype(object) == comparable(self.equals), bool)
        passes = np.ones(len(values.data), bool)
        if self.above is not None:
            passes &= exceeds(values.data, comparable(self.above))
        if self.at_most is not None:
            passes &= ~exceeds(values.data, comparable(self.at_most))
        return passes


def comparable(value: Value) -> Any:
    """A value in the form that `Values.data` holds."""
    return microseconds(value) if isinstance(value, date) else value
