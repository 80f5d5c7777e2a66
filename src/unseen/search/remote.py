"""Searching an index on a Dask cluster."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from unseen.search.found import Found
from unseen.search.index import Index
from unseen.search.limits import Limits
from unseen.search.spans import block_rows, task_rows
from unseen.tables import Codes

if TYPE_CHECKING:
    from distributed import Client


def search_on(client: "Client", index: Index, codes: Codes, columns: Sequence[int] | None, limits: Limits) -> Found:
    """What `index.search` finds for the goal "best", with blocks of rows as tasks."""
    from unseen.search.cluster import map_tasks

    rows, width = codes.shape
    step = task_rows(rows, block_rows(width))
    starts = range(0, max(rows, 1), step)
    blocks = (codes[start : start + step] for start in starts)
    parts = []
    with closing(map_tasks(client, partial(_search, columns), index, blocks, limits, len(starts))) as results:
        for start, found in zip(starts, results, strict=True):
            parts.append(found)
            if limits.progress is not None:
                limits.progress(start + len(found), rows)
    return Found.concat(parts)


def _search(columns: Sequence[int] | None, index: Index, codes: Codes, limits: Limits) -> Found:
    return index.search(codes, goal="best", columns=columns, limits=limits)
