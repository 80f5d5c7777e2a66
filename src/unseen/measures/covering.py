"""Rows that fill the gaps in a table's coverage, chosen one at a time to fill many.

Each column of a new row takes the value that fills the most gaps on average, were the columns still open filled at
random. That is the density method of Bryce and Colbourn. It gives few rows, but not always the fewest.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from unseen.limits import Budget
from unseen.measures.scan import Scan

_GAPS_AT_ONCE = 1 << 17

Cells = NDArray[np.int64]


def filling_rows(scan: Scan, strength: int, ranks: range, budget: Budget) -> Iterator[list[int]]:
    """Coded rows, none impossible, that together hold every missing combination of these column sets."""
    while gaps := _some_gaps(scan, strength, ranks, budget):
        # The set with the most gaps needs a row for each, so rows start from those.
        gaps.sort(key=lambda gap: -len(gap[1]))
        columns = np.vstack([np.broadcast_to(columns, codes.shape) for columns, codes in gaps])
        codes = np.vstack([codes for _, codes in gaps])
        rows = []
        for row in _fill(scan, columns, codes):
            rows.append(row)
            yield row
        scan = Scan(np.vstack([scan.codes, np.array(rows, np.int32)]), scan.levels, scan.impossible, scan.against)


def _some_gaps(scan: Scan, strength: int, ranks: range, budget: Budget) -> list[tuple[tuple[int, ...], Cells]]:
    gaps, held = [], 0
    for count in scan.incomplete(strength, ranks, budget):
        for codes in scan.missing(count.columns):
            gaps.append((count.columns, codes))
            held += len(codes)
            if held >= _GAPS_AT_ONCE:
                return gaps
    return gaps


def _fill(scan: Scan, columns: Cells, codes: Cells) -> Iterator[list[int]]:
    levels = np.array(scan.levels)
    order: list[int] = np.argsort(-levels, kind="stable").tolist()
    while len(columns):
        # For each column, the gaps that name it and the codes that they want.
        by_column = np.argsort(columns, axis=None, kind="stable")
        ends = np.cumsum(np.bincount(columns.ravel(), minlength=len(levels)))[:-1]
        gaps, wanted = np.split(by_column // columns.shape[1], ends), np.split(codes.ravel()[by_column], ends)
        unfilled = 1 / levels[columns].prod(axis=1)
        # Filled gaps are carried along at weight 0 until they are many enough to be worth dropping.
        while 4 * np.count_nonzero(unfilled) > 3 * len(unfilled):
            first = np.argmax(unfilled > 0)
            row = dict(zip(columns[first].tolist(), codes[first].tolist(), strict=True))
            chance = unfilled.copy()
            for column in dict.fromkeys([*row, *order]):
                if column not in row:
                    gain = np.bincount(wanted[column], chance[gaps[column]], minlength=levels[column])
                    best = np.argsort(-gain, kind="stable").tolist()
                    row[column] = next(code for code in best if scan.impossible.complete(row | {column: code}))
                chance[gaps[column]] *= (wanted[column] == row[column]) * levels[column]
            unfilled[chance > 0] = 0
            yield [row[column] for column in range(len(levels))]
        columns, codes = columns[unfilled > 0], codes[unfilled > 0]
