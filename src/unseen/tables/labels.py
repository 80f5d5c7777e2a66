"""The caller's labels, which come back as they were given."""

from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.tables import Coding, ColumnCoding, Table, as_table
from unseen.tables.cells import MISSING_MARKERS, is_absent, show
from unseen.tables.parsing import FEW_VALUES
from unseen.text import listed

NO_LABEL = -1


def read_labels(labels: Any, rows: int, *, allow_missing: bool = False) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's position among them. A row with no label is refused, or else has NO_LABEL."""
    # Through objects, or NumPy would turn a NaN among words into the word "nan".
    given = np.asarray(labels) if hasattr(labels, "__array__") else np.array(labels, dtype=object)
    if given.shape != (rows,):
        raise InputError(f"Expected one label for each of the {rows:,} rows, but the labels have shape {given.shape}.")
    if given.dtype.kind in "OU":
        absent = np.array([is_absent(x) or (isinstance(x, str) and x.strip() in ("", *MISSING_MARKERS)) for x in given])
    else:
        absent = given != given
    absent = absent.astype(bool)
    if absent.any() and not allow_missing:
        raise InputError(
            f"The label of row {absent.argmax() + 1} is missing (empty, None or NaN), and {absent.sum():,} of the "
            f"{rows:,} rows have no label. Leave those rows out, or label them."
        )
    present = _typed(given[~absent], keep_objects=hasattr(labels, "__array__"))
    if present.dtype.kind == "c" or (present.dtype.kind == "f" and not _whole(present)):
        raise InputError("Unknown label type: continuous. Labels must be classes: text, booleans or whole numbers.")
    classes, positions = np.unique(present, return_inverse=True)
    codes = np.full(rows, NO_LABEL, dtype=np.intp)
    codes[~absent] = positions
    return classes, codes


def check_not_among_columns(labels: Any, table: Table, coding: Coding) -> None:
    """Refuses a series of labels whose own column is still in use, since it would give every answer away."""
    name = getattr(labels, "name", None)
    if not isinstance(name, str) or (name := name.strip()) not in coding.names:
        return
    if np.array_equal(as_table({name: labels}).text(name), table.text(name)):
        raise InputError(f"Column {name!r} holds the labels, and would give them away. Drop it from the table.")


def position_of(label: Any, classes: NDArray[Any]) -> int:
    """Where a label stands among the classes."""
    known = classes.tolist()
    if label not in known:
        raise InputError(f"There is no class {label!r}. The labels are: {', '.join(map(repr, known[:12]))}.")
    return int(known.index(label))


def _typed(labels: NDArray[Any], *, keep_objects: bool) -> NDArray[Any]:
    """An array of objects as one of numbers, if it holds numbers."""
    if labels.dtype != object:
        return labels
    numbers = [isinstance(label, Real | np.bool_) for label in labels]
    if not all(numbers) and len({isinstance(label, str) or type(label) for label in labels}) > 1:
        kinds = sorted({type(label).__name__ for label in labels})
        raise InputError(f"The labels mix the types {listed(kinds)}. Give them all as text, or all as numbers.")
    return labels if keep_objects and not all(numbers) else np.array(labels.tolist())


def _whole(numbers: NDArray[Any]) -> bool:
    return bool(np.isfinite(numbers).all() and (numbers == np.rint(numbers)).all())


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """The classes of a training file.

    Attributes:
        classes: The label of each code, as the file first writes it.
    """

    coding: ColumnCoding
    classes: NDArray[Any]

    @classmethod
    def learn(cls, table: Table, name: str) -> Self:
        [coding] = Coding.exact(table.select([name])).columns
        codes = coding.encode(table.column(table.position(name)))
        where, values = f"Column {coding.name!r} of {table.source}", coding.values
        if len(values) < 2:
            found = f"only one class, {show(values[0])}" if values else "no labels"
            raise InputError(f"{where} holds {found}. A classifier needs at least two classes.")
        fractions = any(isinstance(value, float) for value in values)
        if len(values) > FEW_VALUES and (fractions or 2 * len(values) > (codes >= 0).sum()):
            raise InputError(f"{where} has {len(values):,} different values, such as {listed(values, 3)}, not classes.")
        levels, first_rows = np.unique(codes, return_index=True)
        written = table.text(name)[first_rows[levels >= 0]].tolist()
        # 1 and true keep their type. 007, TRUE and 1.0 would not come back as they were written.
        plain = all(isinstance(v, int) and abs(v) < 2**63 for v in values) and list(map(show, values)) == written
        return cls(coding, np.array(values if plain else written))

    @property
    def name(self) -> str:
        return self.coding.name

    @property
    def notes(self) -> list[str]:
        """A warning if some classes may be one class, typed in two ways."""
        spellings = Counter(str(label).casefold() for label in self.classes)
        alike = [label for label in self.classes.tolist() if spellings[str(label).casefold()] > 1]
        return [f"The labels {listed(alike)} differ only in letter case, and are kept apart as classes."] * bool(alike)

    def read(self, table: Table, name: str) -> NDArray[np.int32]:
        """A column's cells as positions among `classes`, or MISSING or UNSEEN."""
        position = table.position(name)
        with table.locating(position):
            return self.coding.encode(table.column(position))
