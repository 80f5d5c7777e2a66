"""The measures that return a `Measure`, against their definitions and each other."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unseen
from tests.measures import definitions
from tests.measures.definitions import as_array, declared, tables
from unseen.errors import InputError
from unseen.measures.bounds import pajor_bound, size_bounds
from unseen.measures.classes import hamming_ball

# No steps at all, then enough to be cut short in each stage of a search, then no limit.
budgets = st.one_of(st.none(), st.integers(0, 26).map(lambda exponent: 2**exponent - 1))


def assert_bounds(result, truth, table, budget):
    assert result.lower <= truth <= result.upper
    assert result.value == (truth if result.exact else None)
    assert result.exact or budget is not None
    assert unseen.verify(result, table)


@settings(max_examples=150)
@given(tables(most_values=3, widest=5), budgets)
def test_pervasiveness_and_extent_match_their_definitions(case, budget):
    rows, values = case
    table, options = as_array(rows, len(values)), {"values": declared(values), "budget": budget}
    assert_bounds(unseen.pervasiveness(table, **options), definitions.pervasiveness(set(rows), values), table, budget)
    truth, result = definitions.extent(set(rows), values), unseen.extent(table, **options)
    assert result.defined == (truth is not None)
    if result.defined:
        assert_bounds(result, truth, table, budget)
        assert len(result.evidence) == len(values)


@settings(max_examples=150)
@given(tables(widest=7), budgets, st.integers(0, 7))
def test_shattering_matches_its_definitions(case, budget, m):
    rows, values = case
    # A copy, a complement and a constant are columns that the search sets aside.
    rows, width = [(*row, row[0], 1 - row[-1], 1) for row in rows[:60]], len(values) + 3
    table, m = as_array(rows, width), min(m, width)
    assert_bounds(unseen.vc_dimension(table, budget=budget), definitions.vc_dimension(rows, width), table, budget)
    assert_bounds(unseen.shattered_sets(table, budget=budget), len(definitions.shattered(rows, width)), table, budget)
    growth = unseen.growth_function(table, m, budget=budget)
    assert_bounds(growth, definitions.growth(rows, width, m), table, budget)
    assert len(growth.evidence) == m


@given(tables(most_values=3, widest=4), budgets)
def test_teaching_matches_its_definitions(case, budget):
    rows, values = case
    table = as_array(rows, len(values))
    plain = unseen.teaching_dimension(table, budget=budget)
    assert_bounds(plain, definitions.teaching_dimension(set(rows)), table, budget)
    recursive = unseen.recursive_teaching_dimension(table, budget=budget)
    assert_bounds(recursive, definitions.recursive_teaching_dimension(rows), table, budget)


@given(tables(widest=4))
def test_unknown_cells_cover_nothing(case):
    rows, values = case
    random = np.random.default_rng(len(rows))
    rows = [tuple(None if random.random() < 0.2 else cell for cell in row) for row in rows]
    table = np.array(rows, float).reshape(len(rows), len(values))
    assert_bounds(unseen.pervasiveness(table, missing="unknown"), definitions.pervasiveness(rows, values), table, None)


@given(tables(widest=7, fewest_rows=1))
def test_the_inequalities_between_measures(case):
    rows, values = case
    n, size, table = len(values), len(set(rows)), as_array(rows, len(values))
    vc, teaching = unseen.vc_dimension(table).value, unseen.teaching_dimension(table).value
    recursive = unseen.recursive_teaching_dimension(table).value
    assert recursive <= teaching <= size - 1
    assert 2**recursive <= size
    assert unseen.shattered_sets(table).value >= pajor_bound(size)
    for m in range(n + 1):
        growth = unseen.growth_function(table, m).value
        assert growth <= unseen.sauer_bound(m, vc)
        assert (growth == 2**m) == (m <= vc)
    if size == 2**n:
        return
    pervasiveness, extent, bounds = unseen.pervasiveness(table).value, unseen.extent(table).value, size_bounds(n, size)
    assert bounds.pervasiveness[0] <= pervasiveness <= vc <= bounds.vc_dimension[1]
    assert pervasiveness <= extent <= bounds.extent[1]
    kinds = {tuple(column ^ column[0]) for column in table.T if column.min() < column.max()}
    assert extent <= max(1, len(kinds) - 1)
    assert (extent == 0) == (size == 2 ** np.ptp(table, axis=0).sum())


@given(tables(widest=4, fewest_rows=1))
def test_extent_is_one_less_than_the_least_clause_width(case):
    rows, values = case
    outside = set(product(*values)) - set(rows)
    absent = {
        (columns, pattern)
        for columns in definitions.column_sets(len(values))
        for pattern in definitions.patterns(outside, columns) - definitions.patterns(rows, columns)
    }
    minimal = [
        columns
        for columns, pattern in absent
        if not any(
            (columns[:i] + columns[i + 1 :], pattern[:i] + pattern[i + 1 :]) in absent for i in range(len(columns))
        )
    ]
    if outside:
        extent = unseen.extent(rows).value
        width = max(min(len(c) for c, pattern in absent if tuple(x[i] for i in c) == pattern) for x in outside)
        assert extent + 1 == width <= max(map(len, minimal))


@pytest.mark.parametrize("rows", [63, 64, 65, 129])
@pytest.mark.parametrize("width", [63, 64, 65])
def test_sizes_around_a_word(rows, width):
    table = np.zeros((rows, width), int)
    table[:, -8:] = np.arange(rows)[:, None] >> np.arange(8) & 1
    assert unseen.vc_dimension(table).value == rows.bit_length() - 1
    assert unseen.shattered_sets(table).value == rows
    assert unseen.growth_function(table, 7).value == min(rows, 128)
    assert unseen.coverage(table, 1).present == width + (rows - 1).bit_length()
    assert unseen.recursive_teaching_dimension(table).value == rows.bit_length() - 1


def test_extent_on_a_cube_too_large_to_list():
    # Only the zero point, at distance 10 from every row, needs all six rows excluded one by one.
    table = np.repeat(np.eye(6, dtype=int), 10, axis=1)
    result = unseen.extent(table)
    assert result.value == 5
    assert {condition.equals for condition in result.evidence} == {0}


def test_a_covering_array_loses_strength_with_a_needed_row():
    squares = {x * x % 11 for x in range(1, 11)}
    array = np.array([[(i - j) % 11 in squares for j in range(11)] for i in range(11)] + [[1] * 11], int)
    assert unseen.pervasiveness(array).value == 3
    assert [unseen.pervasiveness(np.delete(array, row, axis=0)).value for row in range(12)] == [2] * 12


WRONG = {
    "pervasiveness": (unseen.pervasiveness, lambda result: replace(result, evidence=result.evidence[1:], upper=1)),
    "extent": (unseen.extent, lambda result: replace(result, lower=result.lower + 1)),
    "vc": (unseen.vc_dimension, lambda result: replace(result, lower=result.lower + 1)),
    "growth": (partial(unseen.growth_function, m=3), lambda result: replace(result, lower=result.lower + 1)),
    "teaching": (unseen.teaching_dimension, lambda result: replace(result, lower=result.lower + 1)),
    "recursive, lower": (unseen.recursive_teaching_dimension, lambda result: replace(result, lower=result.lower + 1)),
    "recursive, upper": (unseen.recursive_teaching_dimension, lambda result: replace(result, upper=result.upper - 1)),
    "recursive, order": (
        unseen.recursive_teaching_dimension,
        lambda result: replace(result, evidence=replace(result.evidence, stages=result.evidence.stages[::-1])),
    ),
}


@pytest.mark.parametrize(("measure", "spoil"), WRONG.values(), ids=WRONG)
def test_verify_rejects_a_false_claim(measure, spoil):
    table = hamming_ball(5, 2)
    assert unseen.verify(measure(table), table)
    assert not unseen.verify(spoil(measure(table)), table)


def test_is_shattered_takes_names_positions_and_conditions():
    table = {"a": ["n", "n", "y", "y"], "b": [0, 1, 0, 1], "c": [1, 2, 3, 3]}
    assert unseen.is_shattered(table, ["a", 1])
    assert not unseen.is_shattered(table, ["a", unseen.Condition("c", above=1)])
    with pytest.raises(InputError, match="'c' has 3 values"):
        unseen.is_shattered(table, ["c"])
