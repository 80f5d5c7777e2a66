"""What equations, orders and lookups share: how far each row strains one, and which reference rows do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions
from unseen.coding.column_coding import ColumnCoding
from unseen.coding.relations.formulas import Formula, Numbers
from unseen.tables.cells import Value, show
from unseen.tables.frames import TableLike, as_table
from unseen.tables.table import Table

BREACH = 2.0
"""The strain of a breach that has no size, as that of an order or a lookup has none."""


class Breach(NamedTuple):
    """What one row does to a relation. It prints as a sentence.

    Attributes:
        relation: The relation, as a schema has it.
        sides: What the row has, such as "total is 96, but net + tax is 80".
        values: The row's own value in each of the relation's columns.
        kept: What the reference does, such as "they agree".
        rows: How many reference rows the row is compared with. For a lookup, they are those with its key.
        keeping, alike: How many of them do that, and how many do as the row does.
        usual: A value of the reference that ends `kept`: that of a lookup, or the fees of an equation.
        key: The key column of a lookup.
    """

    relation: str
    sides: str
    values: tuple[Value | None, ...]
    kept: str
    rows: int
    keeping: int
    alike: int
    usual: Value | None = None
    key: str | None = None

    def __str__(self) -> str:
        rows = f"{self.keeping:,} of the {self.rows:,}" if self.keeping < self.rows else f"all {self.rows:,}"
        rows = "the one reference row" if self.keeping == self.rows == 1 else f"{rows} reference rows"
        kept = self.kept if self.usual is None else f"{self.kept} {show(self.usual)}"
        return f"{self.sides}; {kept} in {rows}" + ("" if self.key is None else f" with that {self.key}")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Relation(ABC):
    """A formula that nearly all reference rows keep, from `Reference.relations`. It prints as a schema has it.

    Attributes:
        kind: "equation", "order" or "lookup".
        columns: The names of its columns.
        rows: How many reference rows it can judge, because they have the cells that it needs.
        broken: How many of them break it.
        declared: Whether a schema gave it.
        formula, codings: Its two sides, and how each column is read.
        strained, strains: The reference rows that break it or come near to that, and the strain of each.

    >>> import unseen
    >>> net = [(7 * row) % 101 for row in range(100)]
    >>> [relation] = unseen.Reference({"net": net, "gross": [1.2 * each for each in net]}).relations
    >>> print(relation, relation.breaches({"net": [10, 10], "gross": [12, 13]}).tolist())
    gross = 1.2 * net [False, True]
    """

    kind: ClassVar[str]

    formula: Formula
    codings: tuple[ColumnCoding, ...]
    declared: bool = False
    rows: int = 0
    strained: Positions = field(default_factory=lambda: np.empty(0, np.intp))
    strains: Numbers = field(default_factory=lambda: np.empty(0))

    @property
    def columns(self) -> tuple[str, ...]:
        return self.formula.columns

    @property
    def broken(self) -> int:
        return int(np.count_nonzero(self.strains > 1))

    def breaches(self, block: TableLike) -> NDArray[np.bool_]:
        """Whether each row breaks it. A row that lacks a cell that it needs does not."""
        return self.strain(as_table(block)) > 1

    def strain(self, block: Table) -> Numbers:
        """For each row: over 1 for a breach, up to 1 for a near one, 0 for none, and NaN if it cannot be judged."""
        if any(block.locate(name) is None for name in self.columns):
            return np.full(len(block), np.nan)
        return self._strain(block)

    def as_strained(self, strains: Numbers) -> NDArray[np.intp]:
        """How many reference rows have at least each of these strains, which are over 0."""
        return len(self._ascending) - np.searchsorted(self._ascending, strains)

    def extended(self, table: Table, first_row: int) -> Self:
        """With the rows of a table counted too, the first of them being reference row `first_row`."""
        return self.counting(self.strain(table), first_row)

    def counting(self, strain: Numbers, first_row: int = 0) -> Self:
        """With rows of these strains counted too."""
        strained = np.flatnonzero(strain > 0)
        return replace(
            self,
            rows=self.rows + int(np.count_nonzero(~np.isnan(strain))),
            strained=np.append(self.strained, first_row + strained),
            strains=np.append(self.strains, strain[strained]),
        )

    @abstractmethod
    def described(self, block: Table) -> list[Breach]:
        """What each of these rows, which all strain it, has."""

    def without_cells(self, strain: float) -> Breach:
        """For a reference row of this strain, whose cells are no longer at hand."""
        alike = self.broken if strain > 1 else int(self.as_strained(np.array(strain)))
        sides = f"it breaks {self}" if strain > 1 else f"it barely keeps {self}"
        kept = "that holds" if strain > 1 else "that holds more closely"
        return Breach(str(self), sides, (None,) * len(self.columns), kept, self.rows, self.rows - alike, alike)

    def to_dict(self) -> dict[str, Any]:
        """The relation as JSON data, for `relation_from_dict`. That of a lookup holds the values of both columns."""
        return {
            "formula": str(self),
            "codings": [each.to_dict() for each in self.codings],
            "declared": self.declared,
            "rows": self.rows,
            "strained": self.strained.tolist(),
            "strains": self.strains.tolist(),
        }

    def __str__(self) -> str:
        return str(self.formula)

    def __repr__(self) -> str:
        return f"<Relation: {self}>"

    @abstractmethod
    def _strain(self, block: Table) -> Numbers: ...

    @cached_property
    def _ascending(self) -> Numbers:
        return np.sort(self.strains)
