"""Taking every metric of a batch against the batches before it, and judging each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unseen.changes.history import column_metrics
from unseen.changes.history.causes import by_cause, header_findings
from unseen.changes.history.column_metrics import FEWEST_VALUES, Subject
from unseen.changes.history.findings import CheckResult, Finding, PastFigure
from unseen.changes.history.metric import Metric, key_of
from unseen.changes.history.number_metrics import number_metrics
from unseen.changes.history.pair_metrics import pair_metrics
from unseen.changes.history.periods import BatchReader
from unseen.changes.history.snapshot import Snapshot, WatchedBatch
from unseen.changes.history.table_metrics import table_metrics
from unseen.changes.history.tally import Tally
from unseen.changes.history.time_metrics import time_metrics
from unseen.changes.history.usual import judge
from unseen.changes.history.watch import Watch
from unseen.text import named

_BATCHES_OF_A_NEW_KIND = 3
_SHORT = 0.4  # As a logarithm: a batch is short with two thirds of the usual rows.


class Judged(NamedTuple):
    """A result, and what the history is to keep if the batch joins it. An empty batch has no snapshot."""

    result: CheckResult
    snapshot: Snapshot | None
    watch: Watch


def judged(
    tally: Tally, reader: BatchReader, watch: Watch, past: Sequence[Snapshot], limit: float, periods: str
) -> Judged:
    if not len(tally):
        return Judged(_empty(reader, past, periods), None, watch)
    batch = WatchedBatch.of(tally, watch, _of_a_new_kind(tally.names, past))
    own = batch.snapshot(reader.label, reader.day)
    metrics = list(_metrics(batch, own, past))
    own.metrics = {each.key: each.value for each in metrics}
    standings = [standing for each in metrics if (standing := judge(each, own, past, limit))]
    own.unusual = frozenset(each.metric.key for each in standings if each.is_unusual)
    failed = [Finding.of(each, own, past, periods, limit) for each in standings if each.excess > limit]
    is_short = failed and standings[0].metric.value < (standings[0].range.low + standings[0].range.high) / 2 - _SHORT
    rows = Finding.of(standings[0], own, past, periods, limit) if is_short else None
    header = header_findings(own.names, past, batch.watch) if past else ()
    findings = sorted([*header, *by_cause(failed, rows, batch.watch, standings)], key=lambda each: not each.fails)
    young = {each.name for each in batch.watched} - {name for each in standings for name in each.metric.columns}
    notes = [f"Too few batches have these columns to judge them yet: {named(sorted(young))}."] * bool(young)
    result = CheckResult(
        tuple(findings), reader.label, own.rows, len(past), len(standings), (*tally.notes, *notes), periods
    )
    return Judged(result, own, batch.watch)


def _empty(reader: BatchReader, past: Sequence[Snapshot], periods: str) -> CheckResult:
    rows = [each.rows for each in past] or [0]
    finding = Finding(
        "rows",
        (),
        figure=0,
        usual=(min(rows), max(rows)),
        past=tuple(PastFigure(each.label, each.rows, each.rows) for each in past),
        says="the batch has no rows",
        against=f"the last {len(past)} {periods} had",
        metric=Metric("rows", (), 0, "count", ("the batch has ", " rows")),
    )
    return CheckResult((finding,), reader.label, 0, len(past), 1, periods=periods)


def _of_a_new_kind(names: Sequence[str], past: Sequence[Snapshot]) -> frozenset[str]:
    """The columns that have lately been mostly of another kind, and so are to be read afresh."""
    recent = past[-_BATCHES_OF_A_NEW_KIND:]
    keys = {key_of(metric, "", name): name for name in names for metric in ("strays", "numerals")}
    has_changed = [{key for key in each.unusual & keys.keys() if each.metrics[key] > 0.8} for each in recent]
    return frozenset(keys[key] for key in set.intersection(*has_changed)) if recent else frozenset()


def _metrics(batch: WatchedBatch, own: Snapshot, past: Sequence[Snapshot]) -> Iterator[Metric]:
    yield from table_metrics(batch, own, past)
    for column in batch.watched:
        subject = Subject(column, batch, past)
        yield from column_metrics.gap_metrics(subject)
        # A batch of one row is usual for some feeds. Elsewhere, a few values of a sparse column say nothing.
        if column.use in ("calendar", "empty") or subject.own.count < min(FEWEST_VALUES, own.rows):
            continue
        yield from column_metrics.text_metrics(subject)
        if column.use == "key":
            yield from column_metrics.key_metrics(subject)
            continue
        yield from column_metrics.value_metrics(subject)
        if column.use == "number":
            yield from number_metrics(subject)
        elif column.use == "time":
            yield from time_metrics(subject)
    yield from pair_metrics(batch, own, past)
