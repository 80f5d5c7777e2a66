"""Scanning all the column sets, here or on a Dask cluster.

Both go through the same ranges of sets, so that a work budget stops them at the same set.
"""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from unseen.measures.allowance import STEPS_PER_WORD, Allowance
from unseen.measures.scan import Scan, Tally, combinations_from
from unseen.search.limits import Limits, Progress

if TYPE_CHECKING:
    from distributed import Client

_RANGE_STEPS = 1 << 33
_LEAST_SETS, _MOST_SETS = 64, 1 << 20


def tally_sets(
    scan: Scan, strength: int, allowance: Allowance, progress: Progress | None, client: "Client | None"
) -> Tally:
    """The sums over all the column sets, or over the first of them if the allowance runs out."""
    parts = _here(scan, strength, allowance) if client is None else _on_cluster(client, scan, strength, allowance)
    tally = Tally()
    with closing(parts):
        for part in parts:
            tally += part
            if progress is not None:
                progress(tally.sets, scan.sets(strength))
    return tally


def _ranges(scan: Scan, strength: int) -> Iterator[range]:
    """Runs of sets that would take a second or two if every combination had to be sought in every row."""
    sets, rows = scan.sets(strength), len(scan.codes) + (0 if scan.against is None else 2 * len(scan.against))
    combinations = min(combinations_from(scan.levels, strength) // max(sets, 1), rows)
    steps = STEPS_PER_WORD * (combinations + 1) * (rows // 64 + 1)
    size = max(_LEAST_SETS, min(_MOST_SETS, _RANGE_STEPS // steps))
    return (range(start, min(start + size, sets)) for start in range(0, sets, size))


def _here(scan: Scan, strength: int, allowance: Allowance) -> Generator[Tally]:
    for ranks in _ranges(scan, strength):
        yield from map(Tally.of, scan.blocks(strength, ranks, allowance))
        if allowance.exhausted:
            return


def _on_cluster(client: "Client", scan: Scan, strength: int, allowance: Allowance) -> Generator[Tally]:
    from unseen.search.cluster import map_tasks

    work, limits = partial(_scan_range, strength), allowance.limits(allowance.left)
    with closing(map_tasks(client, work, scan, _ranges(scan, strength), limits)) as results:
        for ranks, (tally, steps) in zip(_ranges(scan, strength), results, strict=True):
            if steps >= allowance.left:
                # The worker could not know what earlier ranges would leave of the budget.
                yield scan.tally(strength, ranks, allowance)
                return
            allowance.spend(steps)
            yield tally
            if tally.sets < len(ranks):  # The clock. The bounds rest on the scanned sets being the first ones.
                return


def _scan_range(strength: int, scan: Scan, ranks: range, limits: Limits) -> tuple[Tally, int]:
    allowance = Allowance(limits)
    return scan.tally(strength, ranks, allowance), limits.steps - allowance.left
