"""A history as the content of a checked file, and the lock under which one job at a time changes that file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from unseen.changes.history.snapshot import KEPT_HASHES, MOST_VALUES, POINTS, ColumnSnapshot, Snapshot
from unseen.files.archive import packed, require, unpacked
from unseen.writing import StrPath, WriteError, check_output, naming, together

_LONGEST_WAIT_SECONDS = 600
_MOST_DAYS, _MOST_ROWS = 2**31, 2**63


@contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """What is written in the block is in place before the next job may read it."""
    from filelock import FileLock, Timeout

    check_output(path)
    target = Path(path).resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"), timeout=_LONGEST_WAIT_SECONDS)
    with naming(path):
        try:
            lock.acquire()
        except Timeout:
            raise WriteError(path, "another job has held it for ten minutes") from None
    try:
        with together(apart=True):
            yield
    finally:
        lock.release()


def snapshot_to_dict(batch: Snapshot) -> dict[str, Any]:
    return {
        "label": batch.label,
        "rows": batch.rows,
        "names": list(batch.names),
        "day": batch.day,
        "accepted": batch.accepted,
        "columns": [_column_to_dict(name, each) for name, each in batch.columns.items()],
        "digests": {part: f"{digest:x}" for part, digest in batch.digests.items()},
        "hashes": {part: packed(hashes, "<u8") for part, hashes in batch.hashes.items()},
        "paired": list(batch.levels),
        "levels": packed(np.array(list(batch.levels.values()), np.uint8, ndmin=2), "<u1"),
        "ties": packed(batch.ties, "<f4"),
        "measures": "\x1e".join(batch.metrics),
        "values": packed(np.array(list(batch.metrics.values())), "<f8"),
        "unusual": sorted(batch.unusual),
    }


def snapshot_from_dict(data: dict[str, Any]) -> Snapshot:
    paired, keys = data["paired"], data["measures"].split("\x1e")
    levels, values = (
        unpacked(data["levels"], "<u1", (len(paired) or 1, None)),
        unpacked(data["values"], "<f8", (len(keys),)),
    )
    batch = Snapshot(
        str(data["label"]),
        int(data["rows"]),
        tuple(map(str, data["names"])),
        None if data["day"] is None else int(data["day"]),
        {each["name"]: _column_from_dict(each) for each in data["columns"]},
        {part: int(data["digests"][part], 16) for part in ("whole", "keyless", "undated")},
        {part: unpacked(data["hashes"][part], "<u8", (None,)) for part in ("keyless", "undated")},
        dict(zip(paired, levels, strict=False)),
        unpacked(data["ties"], "<f4", (len(paired), len(paired))),
        dict(zip(keys, values.tolist(), strict=True)),
        frozenset(data["unusual"]),
        bool(data["accepted"]),
    )
    require(batch.rows > 0 and np.isfinite(values).all() and set(paired) <= batch.columns.keys(), "batches")
    require(all(0 < len(each) <= KEPT_HASHES for each in batch.hashes.values()), "hashes")
    require(abs(batch.day or 0) < _MOST_DAYS and batch.columns.keys() <= set(batch.names), "batches")
    require(all(0 <= each.count <= batch.rows <= _MOST_ROWS for each in batch.columns.values()), "counts")
    return batch


def _column_to_dict(name: str, column: ColumnSnapshot) -> dict[str, Any]:
    """The figures go in one array, since a line for each would be most of the file."""
    texts = [value for value in column.values if isinstance(value, str)]
    numbers = [] if texts else list(column.values)
    parts: list[Sequence[float]] = [numbers, list(column.values.values()), list(column.forms.values())]
    parts += [column.points, column.hours, [column.step]]
    figures = packed(np.concatenate(parts), "<f8")
    shape = {"reading": column.reading, "count": column.count, "sizes": " ".join(str(len(part)) for part in parts)}
    return {"name": name, **shape, "texts": texts, "forms": list(column.forms), "figures": figures}


def _column_from_dict(data: dict[str, Any]) -> ColumnSnapshot:
    sizes = list(map(int, data["sizes"].split()))
    figures = unpacked(data["figures"], "<f8", (sum(sizes),))
    every = figures.tolist()
    numbers, shares, forms, points, hours, (step,) = (every[a:b] for a, b in pairwise(accumulate(sizes, initial=0)))
    require(np.isfinite(figures).all() and all(0 <= share <= 1 for share in shares + forms + hours), "figures")
    require(len(shares) <= MOST_VALUES and len(points) in (0, 2, len(POINTS)) and len(hours) in (0, 24), "figures")
    return ColumnSnapshot(
        str(data["reading"]),
        int(data["count"]),
        dict(zip(list(map(str, data["texts"])) or numbers, shares, strict=True)),
        dict(zip(map(str, data["forms"]), forms, strict=True)),
        tuple(points),
        step,
        tuple(hours),
    )
