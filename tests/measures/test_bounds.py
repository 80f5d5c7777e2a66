import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.worked_examples import cases
from unseen.errors import InputError
from unseen.measures.bounds import binomial_bound, cover_count, halfspace_bound, sauer_bound, size_bounds


@cases("halfspaces")
def test_worked_halfspaces(given, expected):
    m, d = given["m"], given["d"]
    assert cover_count(m, d) == expected["growth"]
    assert sauer_bound(m, d + 1) == expected["sauer_bound"]
    if expected["compression_bound_holds"]:
        assert halfspace_bound(m, d) == expected["compression_bound"]
    else:
        with pytest.raises(InputError, match=f"at least {d + 1}"):
            halfspace_bound(m, d)


@given(st.integers(0, 10), st.integers(-1, 12))
def test_sauer_bound_counts_the_rows_with_at_most_d_ones(m, d):
    assert sauer_bound(m, d) == sum(row.bit_count() <= d for row in range(2**m))


@given(st.integers(1, 200), st.integers(1, 200))
def test_binomial_bound_holds_for_the_term_and_the_sum(a, b):
    k, n = sorted((a, b))
    assert math.comb(n, k) <= sauer_bound(n, k) <= binomial_bound(n, k)


@given(st.integers(0, 12), st.integers(1, 60))
def test_covers_count_is_within_both_bounds(d, extra):
    assert cover_count(d + extra, d) <= min(halfspace_bound(d + extra, d), sauer_bound(d + extra, d + 1))


def test_large_arguments_do_not_overflow():
    assert binomial_bound(10**6, 1000) == math.inf
    assert size_bounds(2000, 2**1999 + 1).pervasiveness == (1, 1999)


@pytest.mark.parametrize(
    "call",
    [
        lambda: binomial_bound(1, 2),
        lambda: binomial_bound(3, 0),
        lambda: sauer_bound(2.5, 1),
        lambda: sauer_bound(-1, 1),
        lambda: size_bounds(3, 8),
        lambda: size_bounds(3, 0),
    ],
)
def test_a_bound_is_refused_where_it_does_not_hold(call):
    with pytest.raises(InputError, match="must be a whole number"):
        call()
