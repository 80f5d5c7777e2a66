import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

import unseen
from tests.measures import definitions
from tests.worked_examples import cases
from unseen.errors import InputError
from unseen.measures.random_sets import closed_form, first_moment, predict, random_set, second_moment, simulate


@cases("random")
def test_worked_predictions(given, expected):
    assert predict(**given) == expected["first_moment"]
    assert closed_form(**given) == expected["closed_form"]
    if given["quantity"] == "similarity":
        assert (
            simulate(**given, draws=10 if given["n"] == 64 or given["p"] == 0.1 else 400).typical == expected["typical"]
        )
    elif given["n"] <= 12:
        assert simulate(**given, draws=30).typical == expected["typical"]


@pytest.mark.parametrize("quantity", ["similarity", "pervasiveness"])
@pytest.mark.parametrize("p", [0.25, 0.5, 0.9])
def test_the_moments_against_every_set_of_three_bits(quantity, p):
    points = list(product((0, 1), repeat=3))[quantity == "similarity" :]
    chances, gaps = Counter(), Counter()
    for size in range(len(points) + 1):
        for rows in combinations(points, size):
            chance = p**size * (1 - p) ** (len(points) - size)
            similar = quantity == "similarity"
            chances[
                definitions.similarity((0, 0, 0), rows) if similar else definitions.pervasiveness(rows, [(0, 1)] * 3)
            ] += chance
            for columns in definitions.column_sets(3):
                wanted = definitions.patterns([(0, 0, 0)] if similar else points, columns)
                gaps[3 - len(columns)] += chance * len(wanted - definitions.patterns(rows, columns))
    for d in range(3):
        at_least = sum(chance for value, chance in chances.items() if value >= 3 - d)
        assert first_moment(quantity, 3, p, d) == pytest.approx(gaps[d])
        assert 1 - first_moment(quantity, 3, p, d) - 1e-9 <= at_least <= second_moment(quantity, 3, p, d) + 1e-9


@pytest.mark.parametrize(
    ("quantity", "n", "chance"),
    [
        ("similarity", 1000, 0.027),
        ("similarity", 10**6, 4e-5),
        ("pervasiveness", 15, 0.047),
        ("pervasiveness", 1023, 1e-20),
    ],
)
def test_the_published_formulas_are_too_high(quantity, n, chance):
    published = closed_form(quantity, n, 0.5)
    assert chance / 100 < second_moment(quantity, n, 0.5, n - published) < chance
    assert predict(quantity, n, 0.5) < published


def test_drawing_only_the_points_that_matter_gives_the_same_distribution():
    generator = np.random.default_rng(1)
    sets = (random_set(6, 0.4, seed=generator) for _ in range(600))
    searched = Counter(int(unseen.similarity(np.zeros((1, 6), int), rows[rows.any(axis=1)])[0]) for rows in sets)
    drawn = simulate("similarity", 6, 0.4, draws=3000).counts
    assert all(abs(searched[value] / 600 - drawn.get(value, 0) / 3000) < 0.06 for value in range(6))


def test_few_rows():
    draws = np.random.default_rng(0).integers(2, size=(500, 4, 10))
    share = np.mean([unseen.similarity(np.zeros((1, 10), int), rows)[0] == 0 for rows in draws])
    assert share == pytest.approx(1 - (1 - 2**-4) ** 10, abs=0.06)


def test_the_sampler_is_seeded_and_does_not_list_the_cube():
    rows = random_set(60, 1e-15, seed=3)
    assert np.array_equal(rows, random_set(60, 1e-15, seed=3))
    assert len(np.unique(rows, axis=0)) == len(rows)
    assert abs(len(rows) - 1e-15 * 2**60) < 4 * math.sqrt(len(rows))
    assert np.abs(rows.mean(axis=0) - 0.5).max() < 0.07


def test_a_simulation_without_time_has_no_draws():
    assert simulate("pervasiveness", 10, 0.5, time_limit=0).typical is None


@pytest.mark.parametrize(
    "call",
    [
        lambda: random_set(40, 0.5),
        lambda: predict("similarity", 10, 1),
        lambda: predict("extent", 10, 0.5),
        lambda: simulate("similarity", 200, 0.01),
    ],
)
def test_settings_out_of_range_are_refused(call):
    with pytest.raises(InputError):
        call()
