"""Cells of new rows that a model refuses, such as a gap or a new category. One of them must not stop a whole batch."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from unseen.estimators.model_columns import ModelColumns, cells, is_gap, with_cells
from unseen.estimators.rows import Rows

REFUSALS = Exception
"""How models say that they cannot take some input. Their own classes of error share no other base."""

_MOST_NUMBERS = 1000  # Distinct values. No model takes a column with more for a category.


@dataclass(frozen=True, eq=False)
class _Fault:
    """The gaps of one column, or its new values."""

    place: int
    rows: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Mender:
    """What a model's columns held when it was fitted.

    Attributes:
        usual: By place, the middle number or the commonest value.
        known: By place, the values, unless they are too many numbers.
        numbers: The places of the columns that held numbers.
    """

    usual: dict[int, Any]
    known: dict[int, NDArray[Any]]
    numbers: frozenset[int]

    @classmethod
    def learn(cls, data: Any) -> Self:
        usual, known, numbers = {}, {}, set()
        for place in range(0 if sparse.issparse(data) else data.shape[1]):
            values = cells(data, place)
            values = values[~is_gap(values)]
            if not len(values):
                continue
            if values.dtype.kind in "biufMm":
                usual[place] = np.sort(values)[len(values) // 2]
                if len(distinct := np.unique(values)) <= _MOST_NUMBERS:
                    known[place] = distinct
            else:
                counts = Counter(values.tolist())
                usual[place] = counts.most_common(1)[0][0]
                known[place] = np.array(list(counts), object)
            if isinstance(usual[place], int | float | np.number) and not isinstance(usual[place], bool):
                numbers.add(place)
        return cls(usual, known, frozenset(numbers))

    def ask(self, method: Callable[[Any], Any], inputs: ModelColumns, rows: Rows) -> Any:
        """The model's answer. Only the kinds of cell that it refuses are replaced, by their column's usual value."""
        data = self._with_numbers(inputs.given(rows), inputs, rows)
        try:
            return method(data)
        except REFUSALS:
            faults = self._faults(data)
            if not faults:
                raise

        def answer(mended: list[_Fault]) -> Any:
            changes: dict[int, NDArray[Any]] = {}
            for fault in mended:
                values = changes.setdefault(fault.place, cells(data, fault.place).copy())
                values[fault.rows] = self.usual[fault.place]
            return method(with_cells(data, changes, inputs.empty))

        def refused(suspects: list[_Fault]) -> list[_Fault]:
            spared = set(suspects)
            try:
                answer([fault for fault in faults if fault not in spared])
            except REFUSALS:
                half = len(suspects) // 2
                return refused(suspects[:half]) + refused(suspects[half:]) if half else suspects
            return []

        answer(faults)  # If this fails too, the cells are not the cause.
        return answer(refused(faults))

    def _with_numbers(self, data: Any, inputs: ModelColumns, rows: Rows) -> Any:
        """A stray text turns a whole column of numbers into text. It is read as a gap, and the others as numbers."""
        if sparse.issparse(data) or (isinstance(data, np.ndarray) and data.dtype.kind in "biuf"):
            return data
        coding, changes = inputs.coding, {}
        columns = {each.name: position for position, each in enumerate(coding.columns) if each.reading == "number"}
        for place in self.numbers:
            if inputs.names[place] in columns and cells(data, place).dtype.kind not in "biuf":
                changes[place] = coding.numbers(rows.table, columns[inputs.names[place]])
        return with_cells(data, changes, inputs.empty) if changes else data

    def _faults(self, data: Any) -> list[_Fault]:
        gaps, news = [], []
        for place in () if sparse.issparse(data) else self.usual:
            values = cells(data, place)
            absent = is_gap(values)
            gaps.append(_Fault(place, absent))
            if place in self.known:
                known = set(self.known[place].tolist())
                is_new = np.array([value not in known for value in values.tolist()], bool)
                news.append(_Fault(place, is_new & ~absent))
        return [fault for fault in gaps + news if fault.rows.any()]
