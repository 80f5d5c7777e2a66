import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unseen
from tests.measures import definitions
from tests.measures.definitions import as_array, patterns, tables
from unseen.errors import InputError


@given(tables(), st.randoms())
def test_shift_follows_its_definition_and_keeps_its_promises(case, random):
    rows, width = case[0], len(case[1])
    order = random.sample(range(width), width)
    result = unseen.shift(as_array(rows, width), order)
    for done, step in enumerate(result.steps(), 1):
        assert list(map(tuple, step.rows.tolist())) == definitions.shift(rows, order[:done])
        assert len(step.moved) + len(step.blocked) == sum(row[step.column] for row in set(rows))

    after = list(map(tuple, result.rows.tolist()))
    assert after == definitions.shift(rows, order)
    assert len(set(after)) == len(set(rows))
    assert all((*row[:c], 0, *row[c + 1 :]) in after for row in after for c in range(width))
    assert all(len(patterns(after, c)) <= len(patterns(rows, c)) for c in definitions.column_sets(width))
    assert {result.shattered(row).positions for row in range(len(after))} <= set(definitions.shattered(rows, width))
    assert set(map(tuple, unseen.shift(as_array(rows[::-1], width), order).rows.tolist())) == set(after)


def test_a_wide_table():
    rows = list(map(tuple, np.random.default_rng(0).integers(2, size=(40, 130)).tolist()))
    assert list(map(tuple, unseen.shift(rows).rows.tolist())) == definitions.shift(rows, range(130))


def test_many_levels_with_gaps_and_repeated_rows():
    random = np.random.default_rng(0)
    shops = [f"s{shop}" if shop else None for shop in random.integers(21, size=150)]
    result = unseen.shift({"open": random.integers(2, size=150), "shop": shops, "kind": ["a", "b", "c"] * 50})
    before = list(map(tuple, result.before.tolist()))
    assert result.shape == (len(set(before)), 25) == result.rows.shape
    assert len(before) < 150
    assert all(sum(row[1:22]) == sum(row[22:]) == 1 for row in before)
    after = definitions.shift(before, range(25))
    assert [tuple(record.values()) for record in result.records()] == after
    assert result.most_ones == max(map(sum, after))
    assert [tuple(bits.tolist()) for bits in result.ends(7)] == [before[7], after[7]]


def test_columns_not_named_follow_from_left_to_right():
    assert unseen.shift({"a": [1, 0], "b": [0, 1], "c": [1, 1]}, ["c"]).order == (2, 0, 1)


def test_no_time_leaves_the_rows_as_they_were():
    result = unseen.shift(["11", "01"], time_limit=0)
    assert (result.complete, result.rows.tolist()) == (False, [[1, 1], [0, 1]])


@pytest.mark.parametrize(("order", "message"), [([0, 0], "twice"), ([2], "left out"), (["y"], "no column 'y'")])
def test_a_bad_order_is_refused(order, message):
    with pytest.raises(InputError, match=message):
        unseen.shift(["100", "011"], order, label=2)


@pytest.mark.parametrize("order", ["x2", 1, ["x2"]])
def test_one_column_to_shift_first_needs_no_list(order):
    assert unseen.shift(["01", "11"], order).order == (1, 0)


def test_a_shifted_table_is_no_measure_to_verify():
    with pytest.raises(InputError, match="not a Shifted"):
        unseen.verify(unseen.shift(["01"]), ["01"])
