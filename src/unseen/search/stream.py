"""Scoring a long table block by block, under one clock."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

from unseen.search.calibration import Calibration
from unseen.search.found import RarePairs
from unseen.search.limits import Limits
from unseen.search.reference import Reference
from unseen.search.rows import CodedRows
from unseen.search.scores import Scores
from unseen.tables import Table

_CALIBRATION_SHARE = 0.25


def score_blocks(reference: Reference, blocks: Iterable[Table], limits: Limits) -> Iterator[Scores]:
    """The scores of each block in turn. The time limit covers all of them, with their p-values and rare pairs."""

    @cache
    def calibration() -> Calibration:
        seconds = None if limits.time_limit is None else max(limits.seconds_left, 0) * _CALIBRATION_SHARE
        return reference.calibration(Limits(seconds, limits.n_jobs, limits.budget, limits.progress))

    def rare_pairs(rows: CodedRows, floor: float, min_seen: int) -> RarePairs:
        own = replace(limits.with_grace(), progress=None)
        return reference.index.rare_pairs(rows.codes, floor=floor, min_seen=min_seen, limits=own)

    done = 0
    for block in blocks:
        rows = CodedRows.encode(reference.coding, block)  # Bad input shows before the long work.
        calibration()
        found = reference.index.search(rows.codes, goal="best", limits=limits.after(done))
        done += len(found)
        yield Scores(rows, found, calibration, partial(rare_pairs, rows))
