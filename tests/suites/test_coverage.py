import pickle
from fractions import Fraction
from itertools import combinations, islice, pairwise, product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import unseen
from tests.measures.definitions import as_array, declared, patterns, tables
from unseen.errors import InputError
from unseen.limits import Budget, Limits
from unseen.suites import generate as filling
from unseen.suites.scan import CoverageTotals

CLINIC = {
    "sex": ["male", "female", "female", "male"],
    "pregnant": ["no", "yes", "no", "no"],
    "age": [20, 30, 70, 80],
    "diet": ["fish and chips", "<=50K", None, "vegan"],
}


def held(rows, width, strength):
    return {(columns, p) for columns in combinations(range(width), strength) for p in patterns(rows, columns)}


def listed(result):
    return [
        (tuple(int(each.column[1:]) - 1 for each in missing), tuple(each.equals for each in missing))
        for missing in result.missing()
    ]


@st.composite
def problems(draw):
    rows, values = draw(tables(most_values=3, widest=5))
    ban = st.dictionaries(st.integers(0, len(values) - 1), st.integers(0, 1), min_size=min(2, len(values)), max_size=3)
    return rows, values, draw(st.integers(1, len(values))), draw(st.lists(ban, max_size=6))


def allowed(rows, bans):
    return [row for row in rows if not any(all(row[c] == code for c, code in ban.items()) for ban in bans)]


def test_four_rows_cover_19_of_24_pairs():
    result = unseen.coverage(["0000", "0110", "1001", "0111"], 2)
    assert (result.present, result.possible, result.share, result.exact) == (19, 24, 19 / 24, True)
    assert str(next(result.missing())) == "x1 = 1 and x2 = 1"
    assert result.pairs()[1, 2] == result.pairs()[2, 1] == 0.5
    assert result.reaches(Fraction(19, 24))
    assert not result.reaches(Fraction(19, 24) + Fraction(1, 10**30))


@settings(max_examples=150)
@given(problems())
def test_counts_gaps_and_filling_match_the_possible_rows(problem):
    rows, values, strength, bans = problem
    width, points = len(values), allowed(product(*values), bans)
    measure = lambda: unseen.coverage(as_array(rows, width), strength, values=declared(values), impossible=bans)  # noqa: E731
    if not points:
        with pytest.raises(InputError, match="no possible row"):
            measure()
        return
    result = measure()
    possible, present = held(points, width, strength), held(allowed(rows, bans), width, strength)
    assert (result.present, result.possible) == (len(present), len(possible))
    assert listed(result) == sorted(possible - present)
    assert [(each.present, each.possible) for each in result.column_sets()] == [
        (sum(c == columns for c, _ in present), sum(c == columns for c, _ in possible))
        for columns in combinations(range(width), strength)
    ]
    assert result.worst == sorted((s for s in result.column_sets() if s.share < 1), key=lambda s: s.share)
    for column in range(width):
        assert result.missing_by_column.get(f"x{column + 1}", 0) == sum(column in c for c, _ in possible - present)
    added = [tuple(row.values()) for row in result.rows_to_add(budget=10**6)]
    assert set(added) <= set(points)
    assert present | held(added, width, strength) == possible
    assert len(added) <= len(possible - present)


@given(problems(), st.integers(0, 100))
def test_against_counts_the_second_tables_combinations(problem, cut):
    rows, values, strength, _ = problem
    assume(len(rows) > 1)
    cut = 1 + cut % min(8, len(rows) - 1)
    result = unseen.coverage(np.array(rows[:cut]), strength, against=np.array(rows[cut:]))
    first, second = (held(part, len(values), strength) for part in (rows[:cut], rows[cut:]))
    assert (result.present, result.possible) == (len(second & first), len(second))
    assert sorted(listed(result)) == sorted(second - first)
    assert second <= first | held(
        [tuple(row.values()) for row in result.rows_to_add(budget=10**6)], len(values), strength
    )


@given(st.integers(0, 300_000), st.booleans())
def test_a_scan_cut_short_bounds_the_share(budget, against):
    random = np.random.default_rng(0)
    table, other = (random.integers([2, 3, 4] * 5, size=(40, 15)) for _ in range(2))
    options = {"against": other if against else None, "impossible": [{0: 0, 4: 1, 7: 2}]}
    cut, whole = unseen.coverage(table, 4, budget=budget, **options), unseen.coverage(table, 4, **options)
    assert cut.share <= whole.share <= cut.upper
    assert cut.exact or cut.share < cut.upper
    assert list(cut.column_sets()) == list(islice(whole.column_sets(), cut.totals.sets))


@given(st.lists(st.integers(0, 220), max_size=5))
def test_ranges_of_column_sets_merge_in_any_order(cuts):
    result = unseen.coverage(np.random.default_rng(0).integers(3, size=(50, 12)), 3, impossible=[{0: 0, 1: 1}])
    scan = pickle.loads(pickle.dumps(result.scan))
    parts = [scan.totals(3, range(a, b), Budget(Limits())) for a, b in pairwise([0, *sorted(cuts), 220])]
    assert sum(reversed(parts), CoverageTotals()) == result.totals


def test_missing_combinations_stream():
    table = np.random.default_rng(0).integers(10, size=(200, 16))
    result = unseen.coverage(table, 15, kinds=dict.fromkeys(range(16), "category"))
    assert result.possible == 16 * 10**15
    assert [each.equals for each in next(islice(result.missing(), 12, None))] == [0] * 13 + [1, 2]


def test_few_rows_fill_the_gaps_also_in_batches(monkeypatch):
    table = np.zeros((1, 30), int)
    rows = [list(row.values()) for row in unseen.coverage(table, 2).rows_to_add(budget=10**6)]
    assert len(rows) <= 8  # The least possible is 7.
    monkeypatch.setattr(filling, "_GAPS_AT_ONCE", 200)
    batched = [list(row.values()) for row in unseen.coverage(table, 2).rows_to_add(budget=10**6)]
    assert (
        unseen.coverage([*table.tolist(), *rows], 2).share == unseen.coverage([*table.tolist(), *batched], 2).share == 1
    )


def test_rows_to_add_hold_values_of_the_intervals():
    options = {"cuts": {"age": [10, 50, 100]}}
    added = list(unseen.coverage(CLINIC, 2, **options).rows_to_add(budget=10**6))
    assert {row["age"] for row in added} == {10, 30, 80, 101}
    filled = {name: [*cells, *(row[name] for row in added)] for name, cells in CLINIC.items()}
    assert unseen.coverage(filled, 2, **options).share == 1


def test_a_number_far_out_of_range_does_not_hide_in_an_interval():
    first = {"dose": np.arange(100.5, 200), "arm": ["a", "b"] * 50}
    result = unseen.coverage(first, 1, against={"dose": [150, 201, 900, 950], "arm": ["a", "b", "c", None]})
    assert [str(each) for each in result.missing()] == ["dose > 200", "arm = c", "arm is missing"]


@pytest.mark.parametrize(
    ("declaration", "dropped"),
    [
        ("sex = male and pregnant = yes", 1),
        ("SEX=Male AND pregnant=Yes", 1),
        ({"sex": "male", "pregnant": "yes"}, 1),
        ([unseen.Condition("sex", "male"), unseen.Condition("pregnant", "yes")], 1),
        ("pregnant = yes and age > 50", 2),
        ("50 < age ≤ 75 and pregnant = yes", 1),
        ("sex = male and 25 < age <= 75", 2),
        ("diet = fish and chips and sex = female", 1),
        ("diet = <=50K and sex = male", 1),
        ("diet is missing and sex = male", 1),
        ({"diet": ["vegan", None], "pregnant": "yes"}, 2),
    ],
)
def test_ways_to_declare_a_combination_impossible(declaration, dropped):
    options = {"cuts": {"age": [25, 50, 75]}}
    declared = unseen.coverage(CLINIC, 2, impossible=[declaration], **options)
    assert unseen.coverage(CLINIC, 2, **options).possible - declared.possible == dropped


def test_a_row_that_holds_an_impossible_combination_is_reported():
    result = unseen.coverage(CLINIC, 2, impossible="pregnant = yes and age <= 30")
    assert "impossible combination cover nothing: 1, the first being row 2" in result.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"impossible": ["sex = man"]}, "values of 'sex' are 'female', 'male'"),
        ({"impossible": ["gender = male"]}, "Cannot read 'gender = male'"),
        ({"impossible": ["age is 30"]}, "Cannot read"),
        ({"impossible": ["sex > 3"]}, "neither numbers nor dates"),
        ({"impossible": ["age > old"]}, "'old' is no number"),
        ({"impossible": ["age > 40"], "cuts": {"age": [50]}}, "is cut at '50'"),
        ({"impossible": [{"age": 20}], "cuts": {"age": [50]}}, "cut into intervals"),
        ({"impossible": ["sex = male and sex = female"]}, "matches no combination"),
        ({"impossible": ["sex = male"], "label": "sex"}, "left out"),
        ({"impossible": [("sex", "male")]}, "Declare a combination as"),
        ({"values": {"sex": ["male", "other"]}}, "holds 'female', which its declared values lack"),
        ({"values": {"sex": "male"}}, "must be a list"),
        ({"strength": 5}, "strength of at most 4"),
        ({"missing": "skip"}, "`missing` must be"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        unseen.coverage(CLINIC, **options)


def test_too_many_combinations_are_refused_at_once():
    with pytest.raises(InputError, match="too many to count"):
        unseen.coverage(np.eye(100), 30)
