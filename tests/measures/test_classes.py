from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import unseen
from tests.worked_examples import cases
from unseen.errors import InputError
from unseen.measures import classes


@pytest.mark.parametrize(
    ("concepts", "count", "vc", "teaching", "recursive"),
    [
        (classes.thresholds(20), 21, 1, 2, 1),
        (classes.intervals(12), 79, 2, 12, 2),
        (classes.monomials(4), 81, 4, 5, 2),
        (classes.parities(5), 32, 5, 5, 5),
        (classes.hamming_ball(9, 3), 130, 3, 9, 3),
        (classes.halfspaces([(x, x * x) for x in range(8)]), 58, 3, 8, 3),
    ],
)
def test_known_dimensions(concepts, count, vc, teaching, recursive):
    assert len(np.unique(concepts, axis=0)) == len(concepts) == count
    assert unseen.vc_dimension(concepts).value == vc
    assert unseen.teaching_dimension(concepts).value == teaching
    assert unseen.recursive_teaching_dimension(concepts).value == recursive


def test_a_hamming_ball_attains_sauers_and_pajors_bounds():
    ball = classes.hamming_ball(14, 3)
    assert [unseen.growth_function(ball, m).value for m in range(15)] == [unseen.sauer_bound(m, 3) for m in range(15)]
    assert unseen.shattered_sets(ball).value == len(ball)


@cases("halfspaces")
def test_points_in_general_position_attain_covers_count(given, expected):
    points = np.arange(given["m"])[:, None] ** np.arange(1, given["d"] + 1)
    assert len(classes.halfspaces(points)) == expected["growth"]


def is_separable(points, labels):
    signs = np.where(labels, -1, 1)[:, None]
    rows = signs * np.column_stack([points, np.ones(len(points))])
    return linprog(np.zeros(rows.shape[1]), rows, -np.ones(len(points)), bounds=(None, None)).success


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=5))
def test_halfspaces_on_repeated_and_collinear_points_match_linear_programming(points):
    separable = {labels for labels in product((0, 1), repeat=len(points)) if is_separable(points, labels)}
    assert set(map(tuple, classes.halfspaces(points).tolist())) == separable


def test_there_are_104_threshold_functions_of_three_bits():
    assert len(classes.halfspaces(list(product((0, 1), repeat=3)))) == 104


def test_decimals_on_a_line_stay_on_it():
    assert len(classes.halfspaces([(0.1, 0.3), (0.2, 0.6), (0.3, 0.9)])) == 6


@pytest.mark.parametrize(
    "make",
    [
        lambda: classes.intervals(10**6),
        lambda: classes.hamming_ball(10**6, 10**5),
        lambda: classes.monomials(40),
        lambda: classes.halfspaces(np.zeros((100, 10))),
        lambda: classes.halfspaces([(0, np.nan)]),
        lambda: classes.halfspaces([(0, 1), (2,)]),
    ],
)
def test_huge_or_malformed_classes_are_refused(make):
    with pytest.raises(InputError):
        make()
