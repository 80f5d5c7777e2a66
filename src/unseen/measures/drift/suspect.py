"""The suspect: the column whose values lost their fit with the rest of their rows.

A fault in a few rows shows in the loads. A fault in most of them fills the gaps that the loads rest on, but then pairs
show it plainly, and the suspect is the column that the loosened pairs have in common.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unseen.measures.drift.combinations import Scan
from unseen.measures.drift.pooled import PooledColumn
from unseen.measures.drift.splits import PermutationTest

_LEAST_SCORE = 2.5  # Of the loads, where only a box is significant.
_MOST_PAIRS = 60
_LOOSENED, _REVERSED = 0.6, 1.5  # A broken pair's covariance is at most this much of what it was, or of the opposite.


class Suspect(NamedTuple):
    """A column, and by how much the share of the rows that show its misfit rose."""

    column: PooledColumn
    size: float


def find_suspect(scan: Scan, verdict: PermutationTest) -> Suspect | None:
    """The suspect, if the significant findings point to one."""
    leads = np.flatnonzero(scan.significant_leads(verdict))
    place = int(scan.load_scores.argmax())
    score = float(scan.load_scores[place])
    by_loads = None
    if verdict.is_significant("loads", score) or (len(leads) and score >= _LEAST_SCORE):
        by_loads = Suspect(scan.columns[place].column, _rise(scan.loads[place], scan.design.is_new))

    strengths: Counter[PooledColumn] = Counter()
    sizes: dict[PooledColumn, float] = {}
    loosened = set()
    for lead in leads[scan.leads[leads, 2] < 0][:_MOST_PAIRS]:
        (first, one), (second, other) = (scan.spans[each] for each in scan.leads[lead, :2])
        if (first, second) in loosened:
            continue
        if size := _loosening(
            first.holds(one, scan.design.rows), second.holds(other, scan.design.rows), scan.design.is_new
        ):
            loosened.add((first, second))
            for column in (first, second):
                strengths[column] += round(scan.strengths[lead])
                sizes[column] = max(sizes.get(column, 0), size)
    if not loosened:
        return by_loads
    # One pair alone cannot tell its two columns apart, so there the loads decide.
    (column, most), (_, next_most) = strengths.most_common(2)
    if most > next_most:
        return Suspect(column, sizes[column])
    scores = dict(zip((each.column for each in scan.columns), scan.load_scores.tolist(), strict=True))
    column = max((each for each in strengths if strengths[each] == most), key=scores.__getitem__)
    return Suspect(column, sizes[column])


def _rise(loads: NDArray[np.uint8], is_new: NDArray[np.bool_]) -> float:
    """The most by which the share of the rows with some load or more rose."""
    new, old = (np.bincount(loads[side], minlength=256)[:0:-1].cumsum() / side.sum() for side in (is_new, ~is_new))
    return float((new - old).max())


def _loosening(first: NDArray[np.bool_], second: NDArray[np.bool_], is_new: NDArray[np.bool_]) -> float:
    """The size of a pair's change if its conditions became much less related, and otherwise 0."""
    sides = (~is_new, is_new)
    shares = [(first & second)[side].mean() for side in sides]
    old, new = (share - first[side].mean() * second[side].mean() for share, side in zip(shares, sides, strict=True))
    return float(abs(shares[1] - shares[0])) if old and -_REVERSED <= new / old <= _LOOSENED else 0.0
