from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.worked_examples import cases
from unseen.errors import InputError
from unseen.rules.dnf import DNF

WIDTH = 5
patterns = st.lists(st.text("01**", min_size=WIDTH, max_size=WIDTH), max_size=7)


def cube(width):
    return ["".join(point) for point in product("01", repeat=width)]


def true_points(terms, width=WIDTH):
    return {x for x in cube(width) if any(all(t in ("*", c) for t, c in zip(term, x, strict=True)) for term in terms)}


@cases("dnf")
def test_worked_formulas(given, expected):
    formula = DNF.parse(given["dnf"])
    points = cube(formula.width)
    assert [x for x, value in zip(points, formula.evaluate(points), strict=True) if value] == expected["true_points"]
    assert true_points(formula.negate().patterns, formula.width) == set(points) - set(expected["true_points"])
    if "a_dnf_of_the_negation" in given:
        assert sorted(formula.negate().simplify().patterns) == sorted(given["a_dnf_of_the_negation"])


@cases("hypothesis")
def test_worked_hypotheses(given, expected):
    concept, hypothesis = DNF.parse(given["concept"]), DNF.parse(given["hypothesis"])
    assert concept.evaluate(given["rows"]).tolist() == expected["labels"]
    assert hypothesis.evaluate(given["rows"]).tolist() == expected["labels"]
    assert [concept.k, concept.l, hypothesis.k, hypothesis.l] == [expected[key] for key in ("k_c", "l_c", "k_h", "l_h")]
    assert hypothesis.global_threshold(concept.k, concept.l) == expected["global_threshold"]
    assert sorted(true_points(hypothesis.disagreement(concept).patterns, concept.width)) == expected["misclassified"]


@given(patterns)
def test_negation_swaps_outputs_within_its_size_bound(terms):
    formula = DNF.parse(terms, width=WIDTH)
    negation = formula.negate()
    assert true_points(negation.patterns) == set(cube(WIDTH)) - true_points(terms)
    assert negation.k <= max(1, formula.l) ** formula.k
    assert negation.l <= formula.k


@given(patterns)
def test_simplify_keeps_the_function_and_leaves_nothing_to_drop(terms):
    short = DNF.parse(terms, width=WIDTH).simplify().patterns
    assert true_points(short) == true_points(terms)
    for i, term in enumerate(short):
        assert true_points(short[:i] + short[i + 1 :]) != true_points(terms)
        for bit in (bit for bit in range(WIDTH) if term[bit] != "*"):
            assert not true_points([f"{term[:bit]}*{term[bit + 1 :]}"]) <= true_points(terms)


@given(patterns, patterns)
def test_disagreement_obeys_error_width_and_error_count(first, second):
    hypothesis, concept = DNF.parse(first, width=WIDTH), DNF.parse(second, width=WIDTH)
    errors = true_points(first) ^ true_points(second)
    where = hypothesis.disagreement(concept)
    assert true_points(where.patterns) == errors
    assert where.l <= hypothesis.global_threshold(concept.k, concept.l)
    assert not errors or len(errors) >= hypothesis.error_count(concept.k, concept.l)


def test_error_count_is_attained():
    assert DNF.parse("false", width=6).error_count(terms=1, length=2) == len(true_points(["11****"], 6))


@given(patterns, st.sampled_from([(), ("a", "a b", "size (cm) > 1", "size (cm) > 1.5", "job = arts and crafts")]))
def test_printed_formulas_read_back(terms, names):
    formula = DNF.parse(terms, width=WIDTH, names=names)
    assert DNF.parse(str(formula), width=WIDTH, names=names) == formula


@pytest.mark.parametrize("text", ["x1 & ~x2 | x3", "(x1 AND NOT x2) OR (x3)", "(a and not (b)) or c", "10* | **1"])
def test_spellings(text):
    assert DNF.parse(text).patterns == ["10*", "**1"]


def test_a_term_that_cannot_hold_is_dropped():
    assert DNF.parse("(a and not a) or b").patterns == ["*1"]


@pytest.mark.parametrize(
    "text", ["", "10* or *1", "a and (b or c)", "not (a and b)", "a or", "a or x1", "x0", "1*2", "(a"]
)
def test_text_that_is_no_dnf_is_refused(text):
    with pytest.raises(InputError):
        DNF.parse(text)


@pytest.mark.parametrize("rows", [["10"], ["1?0"], [[1, 0, 2]], [1, 0, 1], [[1, 0, float("nan")]]])
def test_rows_that_are_not_its_bits_are_refused(rows):
    with pytest.raises(InputError, match="3 bits"):
        DNF.parse("10*").evaluate(rows)


def test_a_huge_negation_is_refused():
    formula = DNF(tuple(((2 * i, 1), (2 * i + 1, 1)) for i in range(40)), 80)
    with pytest.raises(InputError, match="more than 10,000 terms"):
        formula.negate()


def test_formulas_over_different_names_are_not_equal():
    assert DNF.parse("a and not b") != DNF.parse("b and not a")
    assert DNF.parse("a and not b") == DNF.parse("a & ~b")


def test_a_bit_past_the_limit_is_refused():
    assert DNF.parse("x1000000").width == 1_000_000
    for number in ("1000001", "9" * 5000):
        with pytest.raises(InputError, match="past the limit of x1000000"):
            DNF.parse(f"x1 or x{number}")
