"""Concept classes for teaching. Each is a 0/1 table with a row for each concept and a column for each point.

A graph is such a class too, with a concept for each vertex's neighbourhood.
"""

import itertools
import math
import os
from collections.abc import Iterable, Mapping, Set, Sized
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unseen.arrays import distinct_keys
from unseen.errors import InputError, option, whole_number
from unseen.measures.bounds import sauer_bound
from unseen.tables import Table, TableLike, as_table
from unseen.tables.column import Matrix
from unseen.tables.frames import is_frame
from unseen.text import listed

__all__ = ["halfspaces", "hamming_ball", "intervals", "monomials", "neighbourhoods", "parities", "thresholds"]

MAX_CELLS = 1 << 26
MAX_PRODUCTS = 1 << 25  # For halfspaces, which are found in exact arithmetic and so cost far more for each cell.

Concepts = NDArray[np.uint8]
Vector = list[int]


def neighbourhoods(edges: TableLike, *, closed: bool = True, vertices: Iterable[object] = ()) -> Table:
    """The neighbourhoods of an undirected graph, whose VC dimension is called the graph's.

    Args:
        edges: Pairs of vertices, or an array or table of two columns. Direction and repeats make no difference.
            A vertex goes by its text, so 7 and "7" are one vertex, and "007" is another.
        closed: Whether each vertex is in its own neighbourhood. If not, only a loop puts it there.
        vertices: More vertices, for those that are on no edge.

    Returns:
        A sparse table of 0 and 1, with a column named after each vertex. Row i is the neighbourhood of `names[i]`.

    >>> import unseen
    >>> path = neighbourhoods([("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")])
    >>> path["b"].tolist()
    [1, 1, 1, 0, 0]
    >>> unseen.vc_dimension(path).evidence.names
    ('a', 'c')
    """
    from scipy.sparse import coo_array

    if isinstance(vertices, str) or not isinstance(vertices, Iterable):
        raise InputError(f"{option('vertices')} must be a list, not {vertices!r:.60}.")
    ends = _ends(edges)
    names, numbers = _numbered(ends.ravel(), list(vertices))
    first, second = numbers[0::2], numbers[1::2]
    own = np.arange(len(names) if closed else 0, dtype=np.int32)
    rows, columns = np.concatenate([first, second, own]), np.concatenate([second, first, own])
    # Repeats are added up, which for truth values cannot overflow.
    bits = coo_array((np.ones(len(rows), bool), (rows, columns)), (len(names), len(names))).tocsr()
    notes = edges.notes if isinstance(edges, Table) else ()
    return Table(names, Matrix(bits.astype(np.uint8)), np.arange(1, len(names) + 1), "the graph", notes=notes)


def _ends(edges: TableLike) -> NDArray[Any]:
    """A row for each edge, with its two ends."""
    if isinstance(edges, np.ndarray) and edges.shape[1:] == (2,) and not np.ma.is_masked(edges):
        return np.asarray(edges)
    if hasattr(edges, "tocsr"):
        raise InputError("A sparse matrix is no list of edges. Measure it as it is, or pass the pairs of its ones.")
    is_columns = isinstance(edges, Mapping) and not isinstance(edges, Set)  # NetworkX's edges are both.
    is_table = is_columns or isinstance(edges, Table | np.ndarray | str | bytes | os.PathLike) or is_frame(edges)
    if is_table or not isinstance(edges, Iterable):
        return _ends_in(as_table(edges))
    pairs = list(edges)
    for number, pair in enumerate(pairs, 1):
        if isinstance(pair, str | bytes | Mapping) or not isinstance(pair, Sized) or len(pair) != 2:
            raise InputError(f"Edge {number:,} must be a pair of vertices, but is {pair!r:.60}.")
    return np.fromiter((end for pair in pairs for end in pair), object, 2 * len(pairs)).reshape(-1, 2)


def _ends_in(table: Table) -> NDArray[Any]:
    if len(table.names) != 2:
        raise InputError(
            f"Edges take two columns, but {table.source} has {len(table.names):,}: {listed(table.names)}. "
            "Choose the two that hold the vertices."
        )
    if not any(table.column(position).is_text for position in (0, 1)):
        first, second = (table[name] for name in table.names)
        if first.dtype == second.dtype and first.dtype.kind in "iu":
            return np.column_stack([first, second])
    ends = np.column_stack([table.text(name) for name in table.names])
    # In a file of names the first edge looks just like a header, and losing it would change the graph.
    if table.named and table.unit == "line" and any((ends == name).any() for name in table.names):
        raise InputError(
            f"The column names of {table.source}, {listed(table.names)}, look like its first edge. "
            f"Read it with {option('header', False)}, or give the columns names that no vertex has."
        )
    return ends


def _numbered(ends: NDArray[Any], others: list[object]) -> tuple[tuple[str, ...], NDArray[np.int32]]:
    """The names of the vertices, in order of first appearance, and each end's place among them."""
    places: dict[str, int] = {}
    if ends.dtype.kind in "iu":
        distinct = distinct_keys(ends)
        names, numbers = tuple(map(str, ends[distinct.first].tolist())), distinct.kind.astype(np.int32)
    else:
        numbers = np.fromiter((places.setdefault(_name(end), len(places)) for end in ends.tolist()), np.int32)
        names = tuple(places)
    if "" in places:
        raise InputError(f"Edge {np.argmax(numbers == places['']) // 2 + 1:,} lacks a vertex: one end is missing.")
    added = list(map(_name, others))
    if "" in added:
        raise InputError(f"{option('vertices')} has a missing value.")
    return (tuple(dict.fromkeys([*names, *added])) if added else names), numbers


def _name(vertex: object) -> str:
    """Empty for a missing one."""
    if isinstance(vertex, float | np.floating):
        return "" if np.isnan(vertex) else str(int(vertex) if vertex.is_integer() else vertex)
    text = str(vertex)
    is_missing = text in ("None", "<NA>", "NaT") and not isinstance(vertex, str)
    return "" if is_missing else text


def thresholds(n: int) -> Concepts:
    """The concepts "x >= a" on `n` points of a line. VC dimension 1; teaching dimension 2 from n = 2.

    Args:
        n: The number of points.

    Returns:
        The n + 1 concepts, by rising a.

    >>> thresholds(2).tolist()
    [[1, 1], [0, 1], [0, 0]]
    """
    n = whole_number("n", n)
    _refuse_if_huge(n + 1, n)
    return (np.arange(n) >= np.arange(n + 1)[:, None]).astype(np.uint8)


def intervals(n: int) -> Concepts:
    """The concepts "a <= x <= b" on `n` points of a line, and the empty one. VC dimension 2; teaching dimension n.

    Args:
        n: The number of points.

    Returns:
        The n (n + 1) / 2 + 1 concepts, the empty one first.

    >>> intervals(2).tolist()
    [[0, 0], [1, 0], [1, 1], [0, 1]]
    """
    n = whole_number("n", n)
    _refuse_if_huge(n * (n + 1) // 2 + 1, n)
    first, last = np.triu_indices(n)
    points = np.arange(n)
    inside = (first[:, None] <= points) & (points <= last[:, None])
    return np.vstack([np.zeros((1, n), bool), inside]).astype(np.uint8)


def monomials(k: int) -> Concepts:
    """The conjunctions of literals over `k` variables, but for the one that is false everywhere. VC dimension k.

    Args:
        k: The number of variables, up to 10.

    Returns:
        The 3^k concepts on all 2^k points. Column j is the point whose bits spell j.

    >>> monomials(1).tolist()
    [[1, 1], [1, 0], [0, 1]]
    """
    k = whole_number("k", k, most=10)
    one_variable = np.array([[1, 1], [1, 0], [0, 1]], np.uint8)
    concepts = np.ones((1, 1), np.uint8)
    for _ in range(k):
        concepts = np.kron(concepts, one_variable).astype(np.uint8)
    return concepts


def parities(k: int) -> Concepts:
    """The sums modulo 2 of some of `k` variables. VC and teaching dimension k.

    Args:
        k: The number of variables, up to 13.

    Returns:
        The 2^k concepts on all 2^k points.

    >>> parities(2).tolist()
    [[0, 0, 0, 0], [0, 1, 0, 1], [0, 0, 1, 1], [0, 1, 1, 0]]
    """
    points = np.arange(1 << whole_number("k", k, most=13), dtype=np.uint16)
    return np.asarray(np.bitwise_count(points[:, None] & points) & 1, np.uint8)


def hamming_ball(n: int, radius: int) -> Concepts:
    """The rows of `n` bits with at most `radius` ones. VC dimension `radius`, and it attains Sauer's bound.

    Args:
        n: The number of points.
        radius: The most ones in a concept, up to n.

    Returns:
        The `sauer_bound(n, radius)` concepts, those with the fewest ones first.

    >>> hamming_ball(2, 1).tolist()
    [[0, 0], [1, 0], [0, 1]]
    """
    n = whole_number("n", n)
    radius = whole_number("radius", radius, most=n)
    _refuse_if_huge(sauer_bound(n, min(radius, MAX_CELLS.bit_length())), n)
    concepts = np.zeros((sauer_bound(n, radius), n), np.uint8)
    subsets = (ones for size in range(radius + 1) for ones in itertools.combinations(range(n), size))
    for row, ones in zip(concepts, subsets, strict=True):
        row[list(ones)] = 1
    return concepts


def halfspaces(points: ArrayLike) -> Concepts:
    """Every labelling of the points (one to a row) by a halfspace. VC dimension d + 1 if they span d dimensions.

    Coordinates are taken as the decimals that they print as, and the arithmetic is exact. So points may repeat or
    lie on a line.

    Args:
        points: Finite coordinates, a row for each point. A flat list gives points on a line.

    Returns:
        A concept for each labelling.

    >>> len(halfspaces([(0, 0), (0, 1), (1, 0), (1, 1)]))
    14
    """
    try:
        coordinates = np.asarray(points, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"`points` must be rows of numbers, all of one length: {error}") from error
    if coordinates.ndim == 1:
        coordinates = coordinates[:, None]
    if coordinates.ndim != 2 or not np.isfinite(coordinates).all():
        raise InputError("`points` must be rows of finite numbers, all of one length.")
    m, d = coordinates.shape
    if sauer_bound(m, min(d, MAX_PRODUCTS.bit_length())) * m * (d + 1) ** 2 > MAX_PRODUCTS:
        raise InputError(f"{m:,} points in {d:,} dimensions have too many labellings to list. Use fewer.")
    vectors = dict(enumerate(map(_lifted, coordinates.tolist())))
    labellings = sorted(_sign_patterns(vectors, {}))
    return np.array([[ones >> i & 1 for i in range(m)] for ones in labellings], np.uint8).reshape(len(labellings), m)


def _lifted(point: list[float]) -> Vector:
    """The point in whole numbers, with one more coordinate, which makes every halfspace pass through the origin."""
    exact = [Fraction(str(x)) for x in point]
    scale = math.lcm(*(x.denominator for x in exact))
    return [scale, *(int(x * scale) for x in exact)]


def _sign_patterns(vectors: dict[int, Vector], known: dict[frozenset[int], set[int]]) -> set[int]:
    """The sets of vectors, as bit masks, on which some linear function is positive while negative on the rest.

    Any such function can be turned until it first vanishes on a vector. It is then a function on the space with
    that direction removed, and turning it back either way gives a sign to the vectors along that direction.
    """
    key = frozenset(vectors)
    if key not in known:
        known[key] = set() if vectors else {0}
        directions = set(vectors)
        while directions:
            rest, along, against = _remove_direction(vectors, vectors[directions.pop()])
            directions &= rest.keys()
            known[key].update(ones | side for ones in _sign_patterns(rest, known) for side in (along, against))
    return known[key]


def _remove_direction(vectors: dict[int, Vector], direction: Vector) -> tuple[dict[int, Vector], int, int]:
    """What is left of the vectors, and masks of those that vanish by pointing along and against the direction."""
    axis = next(i for i, x in enumerate(direction) if x)
    rest: dict[int, Vector] = {}
    along: list[int] = []
    against: list[int] = []
    for point, vector in vectors.items():
        ratio = vector[axis] if direction[axis] > 0 else -vector[axis]
        left = [x * abs(direction[axis]) - ratio * y for x, y in zip(vector, direction, strict=True)]
        del left[axis]
        if common := math.gcd(*left):
            rest[point] = [x // common for x in left]
        else:
            (along if ratio > 0 else against).append(point)
    return rest, _mask(along), _mask(against)


def _mask(points: Iterable[int]) -> int:
    return sum(1 << point for point in points)


def _refuse_if_huge(concepts: int, points: int) -> None:
    if concepts * points > MAX_CELLS:
        raise InputError(f"That class on {points:,} points has more than {MAX_CELLS:,} cells. Use fewer points.")
