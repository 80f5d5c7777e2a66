from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import unseen
from tests.measures import definitions
from tests.measures.definitions import as_array, tables


def finished_boards():
    lines = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
    finished, boards = set(), {"b" * 9}
    for player in "xoxoxoxox":
        boards = {board[:i] + player + board[i + 1 :] for board in boards for i in range(9) if board[i] == "b"}
        over = {b for b in boards if "b" not in b or any(all(b[i] == player for i in line) for line in lines)}
        finished, boards = finished | over, boards - over
    return [list(board) for board in sorted(finished)]


def test_three_rows():
    result = unseen.uniques([(2, 0, 0), (1, 3, 6), (1, 0, 0)])
    assert result.sizes == [1, 1, 2]
    assert result.minimal.tolist() == [1, 2, 2]
    assert result.column_shares == {"x1": 3 / 5, "x2": 2 / 5, "x3": 2 / 5}
    assert str(result.numbers.witness(0)) == "x1 = 2"


def test_tic_tac_toe():
    result = unseen.uniques(finished_boards())
    assert result.rows_by_size == {4: 226, 5: 732}
    assert result.max_size == 9
    assert len(set(result.by_column.values())) == 3  # Corners, edges and the centre.


@given(tables(most_values=3, widest=4), st.integers(1, 4))
def test_sizes_and_minimal_combinations_match_their_definitions(case, max_size):
    rows, values = case[0][:30], case[1]
    table = as_array(rows, len(values))
    result = unseen.uniques(table, max_size=max_size)
    assert result.numbers.exact.all()
    assert list(result.numbers) == [definitions.specification_number(row, rows) for row in rows]
    assert [size is None for size in result.sizes] == [rows.count(row) > 1 for row in rows]
    minimal = [
        [columns for columns in definitions.minimal_unique_combinations(row, rows) if len(columns) <= max_size]
        for row in range(len(rows))
    ]
    assert result.minimal.tolist() == list(map(len, minimal))
    named = Counter(f"x{column + 1}" for sets in minimal for columns in sets for column in columns)
    assert Counter(result.by_column) == named
    for i, row in enumerate(rows):
        passing = np.all([np.ones(len(rows)), *(each.holds(table) for each in result.numbers.witness(i))], axis=0)
        assert passing.tolist() == [other == row for other in rows]
        assert len(result.numbers.columns(i)) == result.numbers[i]


@settings(max_examples=10)
@given(st.permutations(range(12)))
def test_column_order_changes_nothing_even_when_cut_short(order):
    cells = np.random.default_rng(0).integers(3, size=(12, 60))
    first, second = (unseen.uniques({f"c{c}": cells[c] for c in o}, budget=20_000) for o in (range(12), order))
    assert 0 < first.max_size == second.max_size < 12
    assert list(first.column_shares.items()) == list(second.column_shares.items())
    assert [set(first.numbers.columns(row)) for row in range(60)] == [set(second.numbers.columns(r)) for r in range(60)]


def test_numbers_are_compared_by_value_unless_cuts_are_asked_for():
    table = {"patient_id": range(100, 140), "age": [*range(20, 39), *range(20, 39), 90, 91], "ward": ["a"] * 40}
    result = unseen.uniques(table)
    assert result.sizes == [None] * 38 + [1, 1]
    assert list(result.identifiers) == ["patient_id"]
    assert not unseen.uniques(table, bins=4).unique.any()
    assert unseen.uniques(table, cuts={"age": [90]}).sizes == [None] * 39 + [1]


def test_rows_without_time_get_true_bounds():
    table = np.random.default_rng(0).integers(2, size=(300, 40))
    cut, whole = unseen.uniques(table, budget=0), unseen.specification_numbers(table)
    assert np.all((cut.numbers.lower <= whole.upper) & (whole.upper <= cut.numbers.upper))
    assert not cut.numbers.exact.all()
    assert cut.max_size == cut.minimal.sum() == 0
