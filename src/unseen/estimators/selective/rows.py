"""The rows of one call: as a table, and as the caller gave them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing

from unseen.tables import Table


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows in both forms.

    Attributes:
        raw: The caller's own frame, array or list, for a model that expects it. Otherwise the table itself.
    """

    table: Table
    raw: Any

    @classmethod
    def of(cls, table: Table, given: Any) -> Self:
        if sparse.issparse(given):
            return cls(table, given.tocsr())
        return cls(table, given if isinstance(given, list | np.ndarray) or hasattr(given, "columns") else table)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        """The rows at these rising positions."""
        if len(rows) == len(self):
            return self
        table = self.table.take(rows)
        return Rows(table, table if self.raw is self.table else _safe_indexing(self.raw, rows))
