"""Bounds that need only the size of a class. Each is stated under its name in docs/mathematics.md."""

import math
from dataclasses import dataclass

from unseen.errors import whole_number

__all__ = [
    "SizeBounds",
    "binomial_bound",
    "cover_count",
    "halfspace_bound",
    "pajor_bound",
    "sauer_bound",
    "size_bounds",
]


def floor_lg(number: int) -> int:
    """The floor of the logarithm to base 2, and -1 for 0."""
    return number.bit_length() - 1


def sauer_bound(m: int, d: int) -> int:
    """The most patterns that a class of VC dimension `d` shows on `m` columns.

    Args:
        m: The number of columns.
        d: The VC dimension, which is -1 for no rows.

    Returns:
        C(m,0) + ... + C(m,d).

    >>> sauer_bound(5, 2)
    16
    """
    m, d = whole_number("m", m), whole_number("d", d, least=-1)
    return 1 << m if d >= m else sum(math.comb(m, i) for i in range(d + 1))


def binomial_bound(n: int, k: int) -> float:
    """A closed form that is at least `sauer_bound(n, k)`.

    Args:
        n: The number of columns.
        k: The VC dimension, from 1 to n.

    Returns:
        (e n / k)^k, or infinity if no float is that large.

    >>> round(binomial_bound(5, 2), 1)
    46.2
    """
    n = whole_number("n", n, least=1)
    k = whole_number("k", k, least=1, most=n)
    try:
        return (math.e * n / k) ** k
    except OverflowError:
        return math.inf


def pajor_bound(rows: int) -> int:
    """The fewest column sets that a class shatters, the empty set included.

    Args:
        rows: The number of its distinct rows.

    Returns:
        One for each row.

    >>> pajor_bound(5)
    5
    """
    return whole_number("rows", rows)


def cover_count(m: int, d: int) -> int:
    """The number of ways in which halfspaces label points in general position.

    Args:
        m: The number of points.
        d: The number of dimensions.

    Returns:
        2 (C(m-1,0) + ... + C(m-1,d)), or 1 for no points.

    >>> cover_count(4, 2)
    14
    """
    m, d = whole_number("m", m), whole_number("d", d)
    return 2 * sauer_bound(m - 1, d) if m else 1


def halfspace_bound(m: int, d: int) -> int:
    """A looser bound than `cover_count` on the labellings by halfspaces.

    Args:
        m: The number of points. The bound is false for m <= d, so that is refused.
        d: The number of dimensions.

    Returns:
        C(m, d+1) 2^(d+1).

    >>> halfspace_bound(4, 2)
    32
    """
    d = whole_number("d", d)
    return math.comb(whole_number("m", m, least=d + 1), d + 1) << (d + 1)


@dataclass(frozen=True, slots=True)
class SizeBounds:
    """What the size of a class allows each measure to be.

    Attributes:
        pervasiveness, extent, vc_dimension: The least and the greatest value.

    >>> size_bounds(4, 5).vc_dimension
    (0, 2)
    """

    pervasiveness: tuple[int, int]
    extent: tuple[int, int]
    vc_dimension: tuple[int, int]


def size_bounds(n: int, rows: int) -> SizeBounds:
    """What holds for any class of a given size that is neither none nor all of the cube.

    Args:
        n: The number of bits in a row.
        rows: The number of distinct rows, from 1 to 2^n - 1.

    Returns:
        The least and the greatest pervasiveness, extent and VC dimension.

    >>> size_bounds(3, 7)
    SizeBounds(pervasiveness=(2, 2), extent=(2, 2), vc_dimension=(2, 2))
    """
    n = whole_number("n", n, least=1)
    rows = whole_number("rows", rows, least=1, most=(1 << n) - 1)
    least = n - 1 - floor_lg((1 << n) - rows)
    return SizeBounds((least, floor_lg(rows)), (least, min(n, rows) - 1), (least, floor_lg(rows)))
