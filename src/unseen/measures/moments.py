"""What to expect of a random set, in which each of the 2^n points is a row with probability p.

The results are stated under their names in docs/mathematics.md. The terms overflow a float long before n is large,
so all are taken in logarithms.
"""

import math
from typing import Literal

from unseen.errors import InputError, whole_number

Quantity = Literal["similarity", "pervasiveness"]


def checked(quantity: Quantity, n: int, p: float) -> int:
    """Refuses a setting outside the model, and returns n."""
    if quantity not in ("similarity", "pervasiveness"):
        raise InputError(f"quantity must be 'similarity' or 'pervasiveness', not {quantity!r}.")
    if not 0 < p < 1:
        raise InputError(f"p must lie strictly between 0 and 1, not {p!r}.")
    return whole_number("n", n, least=1)


def predict(quantity: Quantity, n: int, p: float) -> int:
    """The typical similarity or pervasiveness, by **first-moment**. Prefer it to `closed_form`."""
    n = checked(quantity, n, p)
    # Past this, q^(2^d - 1) is below 4^-n, and there are fewer than 4^n subcubes.
    deepest = min(n, math.ceil(math.log2(2 * n + 1) - math.log2(min(1, -math.log1p(-p)))) + 1)
    # Rounding must not lose an expectation of exactly 1.
    free = max((d for d in range(deepest + 1) if _log_free_subcubes(quantity, n, p, d) >= -1e-9), default=-1)
    return max(0, n - 1 - free)


def closed_form(quantity: Quantity, n: int, p: float) -> int | None:
    """The published formula, or None where it is undefined. That for similarity is too high by 1 or more."""
    n = checked(quantity, n, p)
    lg_inverse_q = -math.log1p(-p) / math.log(2)
    if quantity == "pervasiveness":
        return n - 1 - _floor_lg(n / lg_inverse_q)
    scale = math.log2(n) / lg_inverse_q
    return n - _floor_lg(scale * math.log2(scale)) if scale > 1 + 1e-9 else None


def first_moment(quantity: Quantity, n: int, p: float, d: int) -> float:
    """The expected number of subcubes with `d` free columns and no row. For d < n it bounds Pr[value < n - d]."""
    n = checked(quantity, n, p)
    return _exp(_log_free_subcubes(quantity, n, p, whole_number("d", d, most=n)))


def second_moment(quantity: Quantity, n: int, p: float, d: int) -> float:
    """An upper bound on Pr[value >= n - d], for d < n. It says nothing when it is 1 or more."""
    n = checked(quantity, n, p)
    d = whole_number("d", d, most=n - 1)
    bound = 0.0
    for shared in range(max(0, 2 * d - n), d + 1):
        exponent = -_log_no_row(quantity, p, shared)
        if exponent == 0:
            continue
        log_term = exponent + math.log(-math.expm1(-exponent))  # log(e^exponent - 1)
        log_term += _log_comb(d, shared) + _log_comb(n - d, d - shared) - _log_comb(n, d)
        if quantity == "pervasiveness":
            log_term += (2 * d - n - shared) * math.log(2)
        bound += _exp(log_term)
    return bound


def _log_free_subcubes(quantity: Quantity, n: int, p: float, d: int) -> float:
    fixings = (n - d) * math.log(2) if quantity == "pervasiveness" else 0
    return _log_comb(n, d) + fixings + _log_no_row(quantity, p, d)


def _log_no_row(quantity: Quantity, p: float, d: int) -> float:
    """Of a subcube with d free columns. For similarity one of its points is the query, which is never a row."""
    points = 2.0**d if d < 1024 else math.inf
    return (points - (quantity == "similarity")) * math.log1p(-p)


def _log_comb(n: int, k: int) -> float:
    return math.log(math.comb(n, k))


def _exp(x: float) -> float:
    return math.exp(x) if x < 709 else math.inf


def _floor_lg(x: float) -> int:
    # Rounding must not push an exact power of 2 down.
    return math.floor(math.log2(x) + 1e-12)
