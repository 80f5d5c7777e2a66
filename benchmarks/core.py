"""The core alone: its kernels, its threads, and where exact answers end: `python -m benchmarks.core`.

All on random bits, the hardest tables for their size, since they have no structure to exploit.
"""

import os
import time
from unittest import mock

import numpy as np

import unseen
from benchmarks.timing import hardware, timed
from unseen import _core

_HARD = ((1000, 40, 1000), (2000, 60, 100), (1000, 100, 100), (10_000, 32, 100))
_HEIGHTS, _WIDTHS, _ROWS = (100, 1000, 10_000, 100_000), (20, 40, 80, 160, 500), 10


def bits(height, width, count):
    table = np.random.default_rng(0).integers(0, 2, (count + height, width), dtype=np.int32)
    return table[:count], table[count:]


def kernels_and_threads():
    print(f"{'ms per row':16}" + "".join(f"{name:>10}" for name in _core.kernels()) + f"{'2 threads':>12}")
    for height, width, count in _HARD:
        rows, reference = bits(height, width, count)
        runs = []
        for kernel in _core.kernels():
            with mock.patch.dict(os.environ, UNSEEN_KERNEL=kernel):
                runs.append(timed(unseen.similarity, rows, reference, n_jobs=1, repeat=3, clock=time.perf_counter))
        together = timed(unseen.similarity, rows, reference, n_jobs=2, repeat=3, clock=time.perf_counter)
        if any((answers != together[0]).any() for answers, _ in runs):
            raise SystemExit("The kernels disagree")
        cells = "".join(f"{seconds / count * 1e3:10.2f}" for _, seconds in runs)
        print(f"{f'{height:,} x {width}':16}{cells}{runs[-1][1] / together[1]:11.2f}x", flush=True)


def frontier():
    print(f"\nReference.score under the default budget, one thread: ms per row, and how many of {_ROWS} are exact")
    print(f"{'rows':>8}" + "".join(f"{f'{width} columns':>20}" for width in _WIDTHS))
    for height in _HEIGHTS:
        cells = []
        for width in _WIDTHS:
            rows, table = bits(height, width, _ROWS)
            scores = unseen.Reference(table).score(rows, n_jobs=1)
            _, seconds = timed(getattr, scores, "exact")  # The search runs on first use.
            outcome = scores.exact.sum() or f"{np.median(scores.similarity):.0f} to {np.median(scores.upper):.0f}"
            cells.append(f"{seconds / _ROWS * 1e3:.1f} ({outcome})")
        print(f"{height:8,}" + "".join(f"{cell:>20}" for cell in cells), flush=True)
    print("Where none is exact, the brackets give the median bounds.\n")


def main():
    print(hardware(), end="\n\n")
    kernels_and_threads()
    frontier()


if __name__ == "__main__":
    main()
