"""Scoring a Dask data frame, partition by partition."""

import sys
from typing import TYPE_CHECKING, Any

from unseen.search.limits import Limits
from unseen.search.parcel import Parcel
from unseen.search.rows import CodedRows
from unseen.search.scores import FIELD_TYPES

if TYPE_CHECKING:
    from unseen.search.reference import Columns, Reference


def is_dask_frame(data: object) -> bool:
    """Whoever holds such a frame has imported Dask, so this need not."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame)


def score_partitions(reference: "Reference", frame: Any, columns: "Columns", limits: Limits) -> Any:
    """A lazy frame of what `Scores.to_frame` gives, with the partitions and the index of `frame`."""
    from dask.delayed import delayed

    no_rows = frame._meta
    reference.coding.encode(no_rows)  # A missing column shows now, and not once for each partition.
    reference.calibration(limits, columns)  # It travels with the reference.
    # As a key of its own in the graph, the reference moves to a worker once, and is restored if it is lost.
    parcel = delayed(Parcel(reference), pure=False, traverse=False)
    meta = _score(reference, no_rows, columns, limits.budget)
    return frame.map_partitions(_score_partition, parcel, columns, limits.budget, meta=meta)


def _score_partition(partition: Any, parcel: "Parcel[Reference]", columns: "Columns", budget: int | None) -> Any:
    return _score(parcel.open(), partition, columns, budget)


def _score(reference: "Reference", partition: Any, columns: "Columns", budget: int | None) -> Any:
    # Dask runs a partition on each of its threads already.
    limits, rows = Limits(n_jobs=1, budget=budget), CodedRows.encode(reference.coding, partition)
    found = reference.index.search(rows.codes, goal="best", columns=columns, limits=limits)
    scores = reference.scores(rows, found, limits, columns).to_frame().set_axis(partition.index)
    # Without rows, pandas cannot tell that a column holds text.
    return scores.astype({name: "string" for name in scores.columns if FIELD_TYPES.get(name, str) is str})
