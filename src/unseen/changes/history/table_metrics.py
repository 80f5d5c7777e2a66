"""The metrics of a batch as a whole: its rows, their copies, their replays and their relations."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from unseen.changes.history.column_metrics import LEAST_SHARE
from unseen.changes.history.metric import Marks, Metric, chance_of, flag
from unseen.changes.history.sketch import limit_of
from unseen.changes.history.snapshot import HIGH, KEPT_HASHES, LOW, Snapshot, WatchedBatch
from unseen.changes.history.watch import Watch
from unseen.changes.row_hashes import Hashes
from unseen.coding.relations import Relation
from unseen.errors import InputError
from unseen.tables.table import Table

_LEAST_CHANGE_OF_ROWS = 0.03  # Where every batch has as many rows, a loss of a tenth is a finding.


def table_metrics(batch: WatchedBatch, own: Snapshot, past: Sequence[Snapshot]) -> Iterator[Metric]:
    yield Metric(
        "rows", (), own.rows, "count", ("the batch has ", " row" + "s" * (own.rows != 1)), _LEAST_CHANGE_OF_ROWS
    )
    if (
        (time := own.columns.get(batch.watch.time or ""))
        and time.hours
        and (span := time.points[HIGH] - time.points[LOW])
    ):
        # A load that was cut short has fewer rows and covers less time. A quiet day has only fewer rows.
        says, score = (
            ("the batch has ", f" rows, and covers less of {batch.watch.time} than usual"),
            np.log(own.rows * span),
        )
        yield Metric(
            "short", (), own.rows, "count", says, 0.05, chance_of(own.rows), -1, float(score), attrgetter("rows")
        )
    uses = {each.use for each in batch.watched}
    has_values = bool(uses & {"category", "number"})
    yield _copies(batch, "copies", "whole", "")
    if has_values and "key" in uses:
        yield _copies(batch, "keyless copies", "keyless", " but for their keys")
    if past:
        part = "undated" if has_values else "whole"
        twin = next((each for each in reversed(past) if each.digests[part] == own.digests[part]), None)
        apart = " but for its keys or dates" if twin and twin.digests["whole"] != own.digests["whole"] else ""
        yield flag("same", (), twin is not None, f"the batch repeats {_called(twin)}{apart}")
    if past and (has_values or "time" in uses):
        yield _replay(batch, own, past, "replay", "keyless", "")
    if past and has_values and uses & {"time", "calendar"}:
        yield _replay(batch, own, past, "undated replay", "undated", " under other dates")
    for relation in batch.watch.relations:
        if set(relation.columns) <= batch.cells.keys():
            yield from _relation(batch, relation)


def _called(batch: Snapshot | None) -> str:
    return batch.label if batch and batch.label else "an earlier batch"


def _copies(batch: WatchedBatch, name: str, part: str, apart: str) -> Metric:
    sketch = batch.tally.row_sketches[part]
    says = ("", f" of rows are copies of other rows in the batch{apart}")
    # Two rows may be alike by chance, unless they have a key.
    least = 0 if part == "whole" and batch.tally.key_sketches else LEAST_SHARE / 2
    marks = partial(_later_copies, batch.watch, part)
    return Metric(name, (), sketch.repeats, "share", says, least, chance_of(sketch.rows) / 2, 1, marks=marks)


def _later_copies(watch: Watch, part: str) -> Marks:
    seen = np.empty(0, np.uint64)

    def marks(block: Table) -> NDArray[np.bool_]:
        nonlocal seen
        hashes, firsts = np.unique(watch.row_hashes(block)[part], return_index=True)
        is_new = ~_among(hashes, seen)
        seen = np.insert(seen, np.searchsorted(seen, hashes[is_new]), hashes[is_new])
        marked = np.ones(len(block), bool)
        marked[firsts[is_new]] = False
        return marked

    return marks


def _among(hashes: Hashes, ordered: Hashes) -> NDArray[np.bool_]:
    if not len(ordered):
        return np.zeros(len(hashes), bool)
    return np.asarray(ordered.take(np.searchsorted(ordered, hashes), mode="clip") == hashes)


def _replay(batch: WatchedBatch, own: Snapshot, past: Sequence[Snapshot], name: str, part: str, apart: str) -> Metric:
    """The most that the batch shares with one earlier batch. With all of them at once, that would grow by chance."""

    def shared(earlier: Snapshot) -> tuple[float, int]:
        mine = own.hashes[part]
        mine = mine[mine <= limit_of(earlier.hashes[part], KEPT_HASHES)]
        return (float(_among(mine, earlier.hashes[part]).mean()) if len(mine) else 0.0), len(mine)

    (share, count), source = max(((shared(each), each) for each in reversed(past)), key=lambda found: found[0])

    def marks(block: Table) -> NDArray[np.bool_]:
        return _among(batch.watch.row_hashes(block)[part], source.hashes[part])

    says = ("", f" of rows were already in {_called(source)}{apart}")
    return Metric(name, (), share, "share", says, 0, chance_of(count) / 2, 1, marks=lambda: marks)


def _relation(batch: WatchedBatch, relation: Relation) -> Iterator[Metric]:
    try:
        broken = relation.breaches(batch.sample)
    except InputError:  # One of its columns has changed its kind, and that is a finding of its own.
        return
    # An order that was learned may hold only by the habit of its columns, as that of two pollutants does.
    is_exact = relation.declared or (not relation.broken and relation.kind != "order")
    says, chance = (f"{relation} is broken in ", " of rows"), chance_of(len(broken)) / 2
    yield Metric(
        "relation",
        tuple(relation.columns),
        float(broken.mean()),
        "share",
        says,
        least=0 if is_exact else LEAST_SHARE,
        chance=chance,
        side=1,
        marks=lambda: relation.breaches,
        topic=str(relation),
    )
