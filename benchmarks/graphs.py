"""The VC dimension of graphs: python -m benchmarks.graphs [EDGE_LIST ...]

Each graph has a process of its own and one thread. With no file, it generates four graphs of a million vertices.
"""

import sys

import numpy as np
import scipy.sparse  # noqa: F401 (loaded before the clock starts)

from benchmarks.timing import hardware, peak_megabytes, timed, within
from unseen import read_table, vc_dimension, verify
from unseen.measures.classes import neighbourhoods

VERTICES = 1_000_000


def path():
    return np.column_stack([np.arange(VERTICES - 1), np.arange(1, VERTICES)])


def grid():
    cells = np.arange(VERTICES).reshape(1000, -1)
    return np.column_stack([np.append(cells[:-1], cells[:, :-1]), np.append(cells[1:], cells[:, 1:])])


def uniform():
    return np.random.default_rng(0).integers(VERTICES, size=(4 * VERTICES, 2))


def power_law():
    """Chung and Lu's model, with degrees of exponent 2.5."""
    return (VERTICES * np.random.default_rng(0).random((4 * VERTICES, 2)) ** 3).astype(int)


GENERATED = {each.__name__: each for each in (path, grid, uniform, power_law)}


def measure(name):
    edges = GENERATED[name]() if name in GENERATED else read_table(name)
    graph, building = timed(neighbourhoods, edges, vertices=range(VERTICES) if name in GENERATED else ())
    result, search = timed(vc_dimension, graph, n_jobs=1)
    assert verify(result, graph)
    return f"| {name} | {len(graph):,} | {result.text} | {building:.3f} | {search:.3f} | {peak_megabytes():.0f} |"


if __name__ == "__main__":
    print(hardware())
    print("| graph | vertices | VC dimension | building, s | search, s | peak MB |")
    for name in sys.argv[1:] or GENERATED:
        print(within(600, measure, name), flush=True)
