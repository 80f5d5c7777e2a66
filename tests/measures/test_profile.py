import numpy as np
import pytest

import unseen
from unseen.measures import classes


def test_a_profile_agrees_with_the_functions():
    table = classes.intervals(7)
    result = unseen.profile(table)
    functions = ("pervasiveness", "extent", "vc_dimension", "shattered_sets", "teaching_dimension")
    for name in (*functions, "recursive_teaching_dimension"):
        assert getattr(result, name).value == getattr(unseen, name)(table).value
    assert [(each.patterns.value, each.sauer_bound) for each in result.growth] == [
        (1 + m * (m + 1) // 2,) * 2 for m in range(8)
    ]
    assert result.pairs.share == unseen.coverage(table, 2).share


def test_dependent_columns_make_rows_more_similar_than_shuffled_ones():
    random = np.random.default_rng(0)
    table = random.integers(2, size=(4, 24))[random.integers(4, size=200)] ^ (random.random((200, 24)) < 0.03)
    result = unseen.profile(table, budget=10**9)
    assert result.left_out.sample == result.shuffled.sample == 200
    assert result.left_out.seen > 50 > result.shuffled.seen
    rows = [unseen.similarity(table[[row]], np.delete(table, row, axis=0))[0] for row in range(200)]
    assert result.left_out.rows == {tier: rows.count(tier) for tier in set(rows) - {24}}


@pytest.mark.parametrize(
    "table",
    [
        np.zeros((0, 3)),
        [[1]],
        [["a", "b"]] * 3,
        {"a": [None, None], "b": [1, 2]},
        {"note": [f"text {i % 300}" for i in range(900)]},
        {"when": np.arange("2024-01", "2024-03", dtype="datetime64[D]"), "dose": [np.inf, *np.linspace(0, 1, 59)]},
        np.random.default_rng(0).integers(2, size=(500, 200)),
    ],
)
@pytest.mark.parametrize("limits", [{"budget": 10**8}, {"time_limit": 0}])
def test_any_table_gets_bounds(table, limits):
    result = unseen.profile(table, **limits)
    assert all(each.lower <= each.upper for each in result.measures)
    assert all(each.patterns.lower <= each.patterns.upper <= each.sauer_bound for each in result.growth)
    assert unseen.verify(result.vc_dimension, table)
