"""An upper bound on extent from a decision tree (**extent-by-tree**)."""

import heapq
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from unseen.measures.allowance import Allowance

_STEPS_PER_CELL = 15
_STEPS_PER_NODE = 200_000


def tree_depth(codes: NDArray[np.int32], levels: Sequence[int], allowance: Allowance) -> int:
    """A depth within which some decision tree tells all these distinct rows apart; -1 for no rows.

    Every test sets at least one row aside, so a node of r rows needs at most r - 1 more. Only the node for which that
    gives the greatest depth is split, by the column whose commonest value is rarest. So it can stop at any time.
    """
    starts = np.cumsum([0, *levels[:-1]], dtype=np.int32)
    nodes, made = [(1 - len(codes), 0, 0, np.arange(len(codes)))], 1
    while len(nodes[0][-1]) > 2 and not allowance.exhausted:
        _, _, depth, rows = heapq.heappop(nodes)
        cells = codes[rows]
        counts = np.bincount((cells + starts).ravel(), minlength=sum(levels))
        tested = cells[:, np.maximum.reduceat(counts, starts).argmin()]
        order = np.argsort(tested, kind="stable")
        for child in np.split(rows[order], np.flatnonzero(np.diff(tested[order])) + 1):
            heapq.heappush(nodes, (-depth - len(child), made, depth + 1, child))
            made += 1
        allowance.spend(_STEPS_PER_NODE + _STEPS_PER_CELL * (cells.size + len(counts)))
    return -nodes[0][0]
