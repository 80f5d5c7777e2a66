"""The label column of a file, and other columns read in its terms."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.tables import Coding, ColumnCoding, Table
from unseen.tables.cells import show
from unseen.tables.names import listed
from unseen.tables.values import FEW_VALUES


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
