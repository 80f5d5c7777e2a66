import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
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
    assert result.columns(0) == ("x1",)


def test_of_equal_scores_the_row_that_fewer_columns_single_out_ranks_first():
    result = unseen.uniques([(0, 0, 0), (2, 1, 1), *[(0, 1, 1), (1, 0, 0)] * 2])
    assert (result.suda[:2].tolist(), result.sizes[:2]) == ([2, 2], [2, 1])
    assert result.ranking[:2].tolist() == [1, 0]


def test_tic_tac_toe():
    result = unseen.uniques(finished_boards())
    assert result.rows_by_size == {4: 226, 5: 732}
    assert result.max_size == 9
    assert len(set(result.by_column.values())) == 3  # Corners, edges and the centre.


@given(tables(most_values=3, widest=4), st.integers(1, 4))
def test_sizes_and_minimal_combinations_match_their_definitions(case, max_size):
    rows, values = case[0][:30], case[1]
    table = as_array(rows, len(values))
    result, numbers = unseen.uniques(table, max_size=max_size), unseen.specification_numbers(table)
    assert numbers.exact.all()
    assert list(numbers) == [definitions.specification_number(row, rows) for row in rows]
    assert [size is None for size in result.sizes] == [rows.count(row) > 1 for row in rows]
    minimal = [
        [columns for columns in definitions.minimal_unique_combinations(row, rows) if len(columns) <= max_size]
        for row in range(len(rows))
    ]
    assert result.minimal.tolist() == list(map(len, minimal))
    named = Counter(f"x{column + 1}" for sets in minimal for columns in sets for column in columns)
    assert Counter(result.by_column) == named
    for i, row in enumerate(rows):
        passing = np.all([np.ones(len(rows)), *(each.holds(table) for each in numbers.witness(i))], axis=0)
        assert passing.tolist() == [other == row for other in rows]
        assert len(numbers.columns(i)) == numbers[i]


@settings(max_examples=10)
@given(st.permutations(range(12)))
def test_column_order_changes_nothing_even_when_cut_short(order):
    cells = np.random.default_rng(0).integers(3, size=(12, 60))
    both = [{f"c{c}": cells[c] for c in each} for each in (range(12), order)]
    first, second = (unseen.uniques(table, budget=20_000) for table in both)
    assert 0 < first.max_size == second.max_size < 12
    assert list(first.column_shares.items()) == list(second.column_shares.items())
    first, second = (unseen.specification_numbers(table, budget=20_000) for table in both)
    assert [set(first.columns(row)) for row in range(60)] == [set(second.columns(r)) for r in range(60)]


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
    numbers = unseen.specification_numbers(table, budget=0)
    assert np.all((numbers.lower <= whole.upper) & (whole.upper <= numbers.upper))
    assert np.all((cut.lower <= whole.upper) & (whole.upper <= cut.upper))
    assert not numbers.exact.all()
    assert "may be singled out" in cut.gate_failure(whole.upper.min())
    assert cut.max_size == cut.minimal.sum() == 0


def sharing(row, rows, columns, wild):
    return sum(
        all(row[c] is None or other[c] == row[c] or (wild and other[c] is None) for c in columns) for other in rows
    )


def minimal_rare(row, rows, k, wild):
    sets = (columns for size in range(len(row) + 1) for columns in combinations(range(len(row)), size))
    rare = [columns for columns in sets if sharing(row, rows, columns, wild) < k]
    return [columns for columns in rare if not any(set(other) < set(columns) for other in rare)]


CELLS = st.sampled_from(["a", "a", "b", "b", "c", None])
HOLED = st.integers(1, 5).flatmap(lambda width: st.lists(st.tuples(*[CELLS] * width), min_size=1, max_size=24))


@pytest.mark.parametrize("lattice_columns", [16, 0])
@pytest.mark.parametrize("missing", ["value", "unknown"])
@given(HOLED, st.integers(2, 4), st.sampled_from([None, 1, 2]))
def test_rare_rows_and_scores_match_their_definitions(lattice_columns, missing, rows, k, max_size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("unseen.disclosure.rare_combinations._MOST_LATTICE_COLUMNS", lattice_columns)
        result = unseen.uniques(rows, k=k, missing=missing, max_size=max_size, identifier=None)
    if missing == "value":
        rows = [tuple(cell or "none" for cell in row) for row in rows]
    width = len(rows[0])
    names, most = [f"x{column + 1}" for column in range(width)], max_size or width
    found = [minimal_rare(row, rows, k, wild=True) for row in rows]
    counted = [[columns for columns in sets if len(columns) <= most] for sets in found]
    assert result.copies.tolist() == [sharing(row, rows, range(width), wild=True) for row in rows]
    assert result.sizes == [len(sets[0]) if sets else None for sets in found]
    assert result.exact.all()
    assert result.minimal.tolist() == list(map(len, counted))
    assert Counter(result.by_column) == Counter(names[c] for sets in counted for columns in sets for c in columns)
    for row, sets in enumerate(found):
        named = [tuple(names[c] for c in columns) for columns in sets]
        assert [tuple(each.column for each in witness) for witness in result.combinations(row)] == named
        assert result.columns(row) in ([each for each in named if len(each) == len(named[0])] or [()])
    assert (result.gate_failure() is None) == (not any(found))
    assert (result.gate_failure(2) is None) == all(len(columns) >= 2 for sets in found for columns in sets)

    unique = [[each for each in minimal_rare(row, rows, 2, wild=False) if len(each) <= most] for row in rows]
    scores = [sum(math.factorial(width - len(columns)) for columns in sets) for sets in unique]
    assert result.suda.tolist() == scores
    assert result.suda_exact == (most >= width)
    for column, name in enumerate(names):
        part = sum(math.factorial(width - len(each)) for sets in unique for each in sets if column in each)
        assert result.contributions[name] == pytest.approx(part / max(sum(scores), 1))
    ranked = [(bool(found[row]), scores[row]) for row in result.ranking]
    assert ranked == sorted(ranked, reverse=True)


def test_a_suppressed_cell_matches_any_value_in_the_counts_and_none_in_the_score():
    rows = [("a", "x"), ("a", "x"), ("b", "x"), (None, "x"), ("a", "y"), ("a", None)]
    result = unseen.uniques(rows, missing="unknown")
    assert result.copies.tolist() == [4, 4, 2, 5, 2, 5]
    assert result.suda.tolist() == [0, 0, 1, 0, 1, 0]
    assert result.gate_failure() is None
    assert unseen.uniques(rows, k=3, missing="unknown").gate_failure() == "2 rows are shared by fewer than 3 people."


def test_scores_beyond_a_float_still_rank():
    table = np.zeros((5, 300), int)
    table[3, :2], table[4, 2:5] = 2, 2
    result = unseen.uniques(table)
    assert result.suda.tolist() == [0, 0, 0, math.inf, math.inf]
    assert result.suda_log10[4] == pytest.approx(math.log10(3 * math.factorial(299)))
    assert result.ranking[:2].tolist() == [4, 3]
    assert result.contributions["x1"] == pytest.approx(1 / 5)
    assert result.scoring.shown(4) == "3.06e612"
    assert [record["suda"] for record in result.records()] == [0, 0, 0, None, None]


@pytest.mark.parametrize("width", [12, 20])
def test_a_score_that_is_cut_short_is_a_lower_bound_on_any_threads(width):
    table = np.random.default_rng(0).integers(3, size=(40, width))
    whole = unseen.uniques(table)
    cut, again = (unseen.uniques(table, budget=20_000, n_jobs=jobs) for jobs in (1, 3))
    assert (whole.suda_exact, cut.suda_exact) == (True, False)
    assert cut.suda.tolist() == again.suda.tolist() == unseen.uniques(table, max_size=cut.max_size).suda.tolist()
    assert 0 < cut.suda.sum() < whole.suda.sum()
    assert "SUDA scores are lower bounds" in repr(cut)


def test_a_list_of_combinations_is_whole_or_refused():
    result = unseen.uniques(np.random.default_rng(0).integers(2, size=(300, 40)), budget=100_000)
    with pytest.raises(unseen.InputError, match="too many combinations"):
        result.combinations(0)
    assert result.combinations(0, max_size=1) == []


def test_a_limit_that_ends_before_missing_cells_are_matched_gives_no_count(monkeypatch):
    monkeypatch.setattr("unseen.limits._GRACE_SECONDS", 0)
    with pytest.raises(unseen.InputError, match="not known which rows are rare"):
        unseen.uniques({"a": ["x", None, "y"], "b": ["p", "p", "q"]}, missing="unknown", time_limit=0)
