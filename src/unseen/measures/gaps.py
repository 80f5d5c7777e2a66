"""The few missing combinations that a reader should see first, with the counts that explain each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice
from math import prod

from unseen.arrays import value_counts
from unseen.measures.coverage import Coverage
from unseen.search.answers import Items
from unseen.search.witness import WitnessCounts

_MOST_SETS = 500
_MOST_SCANNED = 100_000
_MOST_PER_SET = 1_000
_MOST_GAPS = 100_000


@dataclass(frozen=True)
class Gap:
    """A missing combination. `new_rows` is how many rows of the second table hold it, or 0 if there is none."""

    counts: WitnessCounts
    new_rows: int


def main_gaps(result: Coverage, most: int) -> list[Gap]:
    """Those that cover the most rows of a second table, and then those with the highest expected count.

    If there are too many to go through, it takes them from the least covered column sets.
    """
    coded = result.coded
    alone = [counts.tolist() for counts in value_counts(coded.codes, coded.levels)]
    best = nlargest(most, _candidates(result), key=lambda gap: (gap[1], prod(alone[c][code] for c, code in gap[0])))
    gaps = []
    for items, new_rows in best:
        rows, left = coded.codes, []
        for column, code in items:
            rows = rows[rows[:, column] == code]
            left.append(len(rows))
        counts = tuple(alone[column][code] for column, code in items)
        gaps.append(Gap(WitnessCounts(coded.combination(items), len(coded.codes), counts, tuple(left)), new_rows))
    return gaps


def _candidates(result: Coverage) -> Iterator[tuple[Items, int]]:
    scan, against = result.scan, result.coded.against
    is_quick = result.totals.incomplete <= _MOST_SETS and result.possible - result.present <= _MOST_GAPS
    is_quick &= result.totals.sets <= _MOST_SCANNED
    for count in result.incomplete() if is_quick else result.totals.worst:
        held = Counter(() if against is None else map(tuple, against[:, list(count.columns)].tolist()))
        missing = (tuple(codes) for block in scan.missing(count.columns) for codes in block.tolist())
        for codes in islice(missing, None if is_quick else _MOST_PER_SET):
            yield tuple(zip(count.columns, codes, strict=True)), held[codes]
