"""A graph as a concept class: a concept for each vertex's neighbourhood, held as a sparse table."""

import os
from collections.abc import Iterable, Mapping, Set, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import distinct_keys
from unseen.errors import InputError, option
from unseen.tables import Table, TableLike, as_table
from unseen.tables.column import Matrix
from unseen.tables.data_frames import is_frame
from unseen.text import listed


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
