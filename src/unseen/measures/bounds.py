"""Bounds that need only the size of a class. Each is stated under its name in docs/mathematics.md."""

import math
from dataclasses import dataclass

from unseen.errors import whole_number


def floor_lg(number: int) -> int:
    """The floor of the logarithm to base 2, and -1 for 0."""
    return number.bit_length() - 1


def sauer_bound(m: int, d: int) -> int:
    """The most patterns that a class of VC dimension `d` shows on `m` columns: C(m,0) + ... + C(m,d)."""
    m, d = whole_number("m", m), whole_number("d", d, least=-1)
    return 1 << m if d >= m else sum(math.comb(m, i) for i in range(d + 1))


def binomial_bound(n: int, k: int) -> float:
    """(e n / k)^k, which is at least `sauer_bound(n, k)` for 1 <= k <= n. Infinite if no float is that large."""
    n = whole_number("n", n, least=1)
    k = whole_number("k", k, least=1, most=n)
    try:
        return (math.e * n / k) ** k
    except OverflowError:
        return math.inf


def pajor_bound(rows: int) -> int:
    """The fewest column sets that this many distinct rows shatter: one for each row."""
    return whole_number("rows", rows)


def cover_count(m: int, d: int) -> int:
    """The number of ways in which halfspaces label `m` points in general position in `d` dimensions."""
    m, d = whole_number("m", m), whole_number("d", d)
    return 2 * sauer_bound(m - 1, d) if m else 1


def halfspace_bound(m: int, d: int) -> int:
    """C(m, d+1) 2^(d+1), a looser bound than `cover_count`. It is false for m <= d, so that is refused."""
    d = whole_number("d", d)
    return math.comb(whole_number("m", m, least=d + 1), d + 1) << (d + 1)


@dataclass(frozen=True, slots=True)
class SizeBounds:
    """The least and the greatest value that each measure can take."""

    pervasiveness: tuple[int, int]
    extent: tuple[int, int]
    vc_dimension: tuple[int, int]


def size_bounds(n: int, rows: int) -> SizeBounds:
    """What holds for any `rows` distinct rows of `n` bits that are neither none nor all of the cube."""
    n = whole_number("n", n, least=1)
    rows = whole_number("rows", rows, least=1, most=(1 << n) - 1)
    least = n - 1 - floor_lg((1 << n) - rows)
    return SizeBounds((least, floor_lg(rows)), (least, min(n, rows) - 1), (least, floor_lg(rows)))
