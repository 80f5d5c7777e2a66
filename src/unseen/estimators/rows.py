"""The rows that a model is given, as a table and in the caller's own form. It needs no scikit-learn."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from unseen.arrays import Positions
from unseen.errors import InputError
from unseen.tables import Table, TableLike, as_table
from unseen.tables.data_frames import is_frame
from unseen.tables.frames import from_frame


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
        if hasattr(given, "tocsr"):
            return cls(table, given.tocsr())
        # A lazy frame is not computed again, since its rows may then come in another order.
        is_eager_frame = hasattr(given, "shape") and hasattr(given, "columns") and not hasattr(given, "compute")
        return cls(table, given if isinstance(given, list | np.ndarray) or is_eager_frame else table)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Positions) -> "Rows":
        """The rows at these rising positions."""
        from sklearn.utils import _safe_indexing

        if len(rows) == len(self):
            return self
        table = self.table.take(rows)
        return Rows(table, table if self.raw is self.table else _safe_indexing(self.raw, rows))


def table_for(model: str, X: TableLike, width: int, *, has_names: bool) -> Table:
    """The table for a model that was fitted on `width` columns. If both have names, order and extra ones are free."""
    table = from_frame(X, levels=None if has_names else ()) if is_frame(X) else as_table(X)
    by_name = table.named and has_names
    if not by_name and len(table.names) != width and (table.names or len(table)):
        raise InputError(f"X has {len(table.names)} features, but {model} is expecting {width} features as input.")
    return table
