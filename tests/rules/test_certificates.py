import os
import signal
import threading
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.rules.concepts import bit_formulas, fillings, fitting, formulas, monks_1, possible_labels
from tests.worked_examples import cases
from unseen.coding import Coding
from unseen.errors import InputError
from unseen.limits import Limits
from unseen.rules import proofs
from unseen.rules.certificates import Certifier, certify
from unseen.rules.dnf import DNF
from unseen.rules.promise import Labelled, fewest_terms
from unseen.rules.proofs import TESTS
from unseen.rules.sample import Sample
from unseen.rules.sat import Encoding, Fit
from unseen.tables import as_table

OUTCOMES = {0: "promise refuted", 1: "certain", 2: "open"}
sizes = st.integers(0, 3)


def cells(rows, width):
    return np.array([["01".find(cell) for cell in row] for row in rows], dtype=np.int8).reshape(len(rows), width)


def sample_of(rows, labels, width):
    return Sample(cells(rows, width), np.array(labels, dtype=bool), np.arange(width), np.zeros(width, dtype=bool))


def references(alphabet, width, most=7):
    rows = st.lists(st.tuples(st.text(alphabet, min_size=width, max_size=width), st.integers(0, 1)), max_size=most)
    return rows.map(lambda pairs: ([row for row, _ in pairs], [label for _, label in pairs]))


def assert_matches(result, possible):
    assert result.outcome.tolist() == [OUTCOMES[len(labels)] for labels in possible]
    assert result.label.tolist() == [min(labels) if len(labels) == 1 else None for labels in possible]


@cases("certificate")
def test_worked_certificates(given, expected):
    x, k, length, limits = given["x"], given["k"], given["l"], Limits()
    rows, labels = (
        given["positives"] + given["negatives"],
        [1] * len(given["positives"]) + [0] * len(given["negatives"]),
    )
    for tests in (TESTS, "exact"):
        assert_matches(certify([x], rows, labels, terms=k, length=length, tests=tests), [expected["possible_labels"]])
    row, sample = cells([x], len(x)), sample_of(rows, labels, len(x))
    by_class = proofs.class_certificate(row, sample, k, length, limits)[0]
    assert np.flatnonzero(by_class).tolist() == expected["class_certificate"]
    every_subcube = DNF.parse(map("".join, product(*(cell + "*" for cell in x))))
    by_subcube = proofs.subcube_certificate(row, sample, k, length, every_subcube, limits)[0]
    assert np.flatnonzero(by_subcube).tolist() == expected["subcube_certificate"]
    assert proofs.forced_term(row, sample, length, limits)[0].tolist() == [False, expected["forced_term"]]


@cases("hypothesis")
def test_the_global_test_fires_from_its_threshold(given, expected):
    similarity = expected["similarity_of_non_rows"]
    promise = {"terms": expected["k_c"], "length": expected["l_c"], "hypothesis": DNF.parse(given["hypothesis"])}
    result = certify(list(similarity), given["rows"], expected["labels"], tests="global", **promise)
    assert result.certain.tolist() == [s >= expected["global_threshold"] for s in similarity.values()]


def test_the_global_test_proves_a_row_that_is_not_in_the_reference():
    rows = fillings("????")[1:]
    labels = [int(row[0]) for row in rows]
    result = certify(["0000"], rows, labels, terms=1, length=1, hypothesis="x1 = 1")
    assert (result.label[0], result.test[0]) == (0, "global")


@given(references("01", 3) | references("0101?", 3), sizes, sizes)
def test_outcomes_equal_enumeration(reference, terms, length):
    fits, queries = fitting(bit_formulas(3, terms, length), *reference), fillings("???", "01?")
    result = certify(queries, *reference, terms=terms, length=length)
    assert_matches(result, [possible_labels(fits, row) for row in queries])
    assert result.consistent == bool(fits)


@given(references("0101?", 4, most=14), st.integers(0, 2), sizes, st.sampled_from([0, 5, 50, None]), st.data())
def test_each_cheap_test_is_sound_on_any_budget_and_hypothesis(reference, terms, length, budget, data):
    candidates = sorted(bit_formulas(4, terms, length), key=sorted)
    truth, rows = data.draw(st.sampled_from(candidates)), reference[0]
    labels = [data.draw(st.sampled_from(fillings(row))) in truth for row in rows]
    hypothesis = DNF.parse(data.draw(st.lists(st.text("01**", min_size=4, max_size=4), max_size=2)), width=4)
    queries, sample, limits = fillings("????", "01?"), sample_of(rows, labels, 4), Limits(budget=budget)
    bits, fits = cells(queries, 4), fitting(candidates, rows, labels)
    proved = (
        proofs.global_certificate(bits, sample, terms, length, hypothesis, limits)
        | proofs.subcube_certificate(bits, sample, terms, length, hypothesis, limits)
        | proofs.class_certificate(bits, sample, terms, length, limits)
        | proofs.forced_term(bits, sample, length, limits)
    )
    for row, label in np.argwhere(proved):
        assert possible_labels(fits, queries[row]) == {label}


@given(references("ab", 2) | references("abc", 2), st.integers(0, 3), st.integers(0, 2))
def test_categories_with_unseen_values_equal_enumeration(reference, terms, length):
    rows, labels = ["aa", *reference[0]], [1, *reference[1]]
    queries = fillings("??", "abcz")
    result = certify(list(map(list, queries)), list(map(list, rows)), labels, terms=terms, length=length)
    possible = []
    for query in queries:
        values = [{row[i] for row in [*rows, query]} for i in (0, 1)]
        literals = [lambda x, i=i, v=v, s=s: (x[i] == v) == s for i in (0, 1) for v in values[i] for s in (0, 1)]
        possible.append(
            possible_labels(fitting(formulas([*rows, query], literals, terms, length), rows, labels), query)
        )
    assert_matches(result, possible)


@given(references("0123?", 2, most=6), st.integers(0, 2), st.integers(0, 2))
def test_cut_columns_with_missing_cells_equal_enumeration(reference, terms, length):
    def numbers(rows, outer=(0, 3)):
        return np.array([[(outer[0], 1, 2, outer[1], np.nan)["0123?".index(cell)] for cell in row] for row in rows])

    rows, labels, queries = ["12", *reference[0]], [1, *reference[1]], fillings("??", "0123?")
    literals = [lambda x, i=i, c=c, s=s: (x[i] > c) == s for i in (0, 1) for c in "012" for s in (0, 1)]
    fits = fitting(formulas(fillings("??", "0123"), literals, terms, length), rows, labels, "0123")
    cuts = {0: [0, 1, 2], 1: [0, 1, 2]}
    result = certify(numbers(queries, (-99, 99)), numbers(rows), labels, terms=terms, length=length, cuts=cuts)
    assert_matches(result, [possible_labels(fits, row, "0123") for row in queries])
    assert "cut points of 'x1', 'x2'" in str(result)


def test_monks_1_is_certified_in_full():
    points, labels, train = monks_1()
    promise = {"terms": 4, "length": 2}
    result = certify(points[~train], points[train], labels[train], **promise)
    assert result.label.tolist() == labels[~train].tolist()
    assert set(result.test) == {"subcube", "class", "forced-term", "exact"}
    assert not certify(points[~train], points[train], labels[train], tests="global", **promise).certain.any()
    coding = Coding.learn(points[train])
    labelled = Labelled.from_codes(coding, coding.encode(points[train]), labels[train], None)
    coded = Certifier.fit(labelled, 4, 2, Limits()).certify(as_table(points[~train][:40]), Limits())
    assert (coded.label.tolist(), coded.test.tolist()) == (result.label[:40].tolist(), result.test[:40].tolist())


def test_on_a_small_budget_a_row_does_not_depend_on_its_batch():
    points, labels, train = monks_1(rows=50)
    rows = np.vstack([points[~train][::12], [[9, 1, 1, 1, 1, 1]]])

    def verdicts(batch):
        result = certify(batch, points[train], labels[train], terms=4, length=2, conflicts=60)
        return list(zip(result.outcome, result.label, result.test, strict=True))

    together = verdicts(rows)
    assert {"certain", "not decided within the budget"} <= {outcome for outcome, _, _ in together}
    assert together == [verdicts(row[None])[0] for row in rows]


def test_a_proof_says_so_when_the_fit_is_undecided():
    points, labels, train = monks_1(rows=40)
    result = certify(points[train][:3], points[train], labels[train], terms=3, length=6, conflicts=0)
    assert result.consistent is None
    assert result.outcome.tolist() == ["certain if the promise fits"] * 3
    assert "was not decided" in str(result)


def test_with_no_time_nothing_is_claimed():
    points, labels, train = monks_1()
    result = certify(points, points[train], labels[train], terms=4, length=2, time_limit=0)
    assert set(result.outcome) == {"not decided within the budget"}


@pytest.fixture
def hard():
    """An instance that the solver would work on for far longer than any test."""
    rng = np.random.default_rng(0)
    rows = ["".join(row) for row in rng.choice(["0", "1"], (200, 24))]
    encoding = Encoding(sample_of(rows, rng.integers(0, 2, 200), 24), 12, 6)
    for row in range(200):
        encoding.add(row)
    return encoding


def test_the_clock_stops_the_solver(hard):
    with hard:
        assert hard.solve(2**30, Limits(time_limit=0.05)) is None


def test_ctrl_c_stops_the_solver(hard):
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt), hard:
        hard.solve(2**30, Limits())


def test_labels_come_back_as_given_and_the_true_one_can_be_chosen():
    table = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "state": ["well", "ill", "ill", None]}
    result = certify({"b": [1], "a": [1]}, table, "state", terms=2, length=1, positive="ill")
    assert result.label.tolist() == ["ill"]
    assert "the label is 'ill' exactly where a 2-term 1-DNF is true, over the bits 'a = 1', 'b = 1'" in str(result)
    assert "no label are left out: 1" in str(result)
    assert certify([[1, 1]], table, "state", terms=2, length=1).outcome.tolist() == ["promise refuted"]


def test_sparse_rows_huge_promises_and_no_rows():
    reference, labels = sparse.csr_array([[0, 0], [0, 1], [1, 0]]), [False, True, True]
    result = certify(sparse.csr_array([[0, 1], [1, 1]]), reference, labels, terms=10**12, length=10**12)
    assert result.label.tolist() == [True, None]
    assert len(certify([], reference, labels, terms=2, length=1)) == 0


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 1, 2], {}, "two classes"),
        (["a", "a", "a"], {}, "one class"),
        ([0, 1], {}, "one label for each"),
        ([0, 1, 1], {"positive": "1"}, "no class '1'"),
        ([0, 1, 1], {"terms": -1}, "`terms` must be"),
        ([0, 1, 1], {"tests": "sat"}, "`tests` must be"),
        ([0, 1, 1], {"hypothesis": "age > 5"}, "Cannot read"),
    ],
)
def test_bad_input(labels, options, message):
    with pytest.raises(InputError, match=message):
        certify(["11"], ["00", "01", "10"], labels, **({"terms": 1, "length": 1} | options))


@given(references("01", 3, most=8) | references("0101?", 3))
def test_fewest_terms_equal_enumeration(reference):
    rows, labels = ["000", *reference[0]], [0, *reference[1]]
    for found in fewest_terms(rows, labels, lengths=range(4)):
        least = next((k for k in range(5) if fitting(bit_formulas(3, k, found.length), rows, labels)), None)
        assert (found.lower, found.upper, found.exact) == (least, least, True)
        if found.formula:
            true = {x for x in fillings("???") if found.formula.evaluate(x)[0]}
            assert fitting([true], rows, labels)


def test_fewest_terms_cut_short_gives_bounds():
    points, labels, train = monks_1()
    [found] = fewest_terms(points[train], labels[train], lengths=[3], conflicts=1)
    assert found.lower < 4 <= found.upper
    assert not found.exact


@pytest.mark.parametrize(("true", "false"), [("Yes", "no"), ("TRUE", "false"), ("yes", "No")])
def test_letter_case_does_not_choose_the_true_label(true, false):
    # The truth is x1 and x2. Its negation is no single term, so the other choice would refute the promise.
    result = certify(["11"], ["11", "10", "01"], [true, false, false], terms=1, length=2)
    assert result.label.tolist() == [true]


def test_a_reference_of_many_blocks_gives_the_same_certificates_or_none_in_no_time(monkeypatch):
    points = np.random.default_rng(0).integers(2, size=(300, 9))
    labels = points[:, 0] & points[:, 1]
    whole = list(certify(points[:20], points[20:], labels[20:], terms=1, length=2).records())
    monkeypatch.setattr("unseen.rules.promise._BLOCK_CELLS", 100)
    monkeypatch.setattr("unseen.rules.sample._BLOCK_CELLS", 100)
    assert list(certify(points[:20], points[20:], labels[20:], terms=1, length=2).records()) == whole
    late = certify(points[:20], points[20:], labels[20:], terms=1, length=2, time_limit=0)
    assert (late.consistent, set(late.cause)) == (None, {"time limit"})
    [found] = fewest_terms(points, labels, lengths=[2], time_limit=0)
    assert (found.lower, found.upper) == (0, None)


def test_a_large_table_is_refuted_by_any_row_if_the_solver_gives_up(monkeypatch):
    monkeypatch.setattr("unseen.rules.proofs._GLANCE_CELLS", 1)
    monkeypatch.setattr("unseen.rules.proofs.fit", lambda *_: Fit(None))
    rows = ["0000", "0001", "0010", "1000", "1000"]
    for labels, consistent in (([0, 1, 0, 0, 1], False), ([0, 1, 0, 0, 0], None)):
        assert certify(["0000"], rows, labels, terms=3, length=3, tests="class").consistent is consistent
