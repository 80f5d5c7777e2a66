import pickle
import warnings
from datetime import date
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.utils import estimator_checks

from unseen.coding import bits
from unseen.errors import InputError
from unseen.estimators.binarizer import Binarizer
from unseen.rules import support


def named(binarizer, table):
    return dict(zip(binarizer.get_feature_names_out(), binarizer.transform(table).T.tolist(), strict=True))


@estimator_checks.parametrize_with_checks([Binarizer(), Binarizer(method="labels", missing="unknown")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_names_and_frames_as_output(check):
    check("Binarizer", Binarizer())


def test_values_on_between_and_beyond_the_cuts():
    binarizer = Binarizer(cuts={"age": [50, 60]}).fit({"age": [41, 55, 63]})
    assert named(binarizer, {"age": [-np.inf, -1e9, 50, 50.001, 60, 61, 1e9, np.inf]}) == {
        "age > 50": [0, 0, 0, 1, 1, 1, 1, 1],
        "age > 60": [0, 0, 0, 0, 0, 1, 1, 1],
    }


def test_quantiles():
    binarizer = Binarizer(bins=4, identifier=None).fit({"n": range(1, 101)})
    assert binarizer.get_feature_names_out().tolist() == ["n > 25", "n > 50", "n > 75"]


def test_categories_and_values_that_were_not_fitted():
    binarizer = Binarizer().fit({"sex": ["f", "m", "m"], "pain": ["a", "b", "c"], "flag": [0, 0, 0]})
    assert named(binarizer, {"flag": [1, 0], "pain": ["b", "z"], "sex": ["m", "x"], "extra": [1, 2]}) == {
        "sex = m": [1, 0],
        "pain = a": [0, 0],
        "pain = b": [1, 0],
        "pain = c": [0, 0],
        "flag = 1": [1, 0],
    }


def test_a_missing_cell_is_announced():
    table = {"age": [40, None, 60], "sex": ["f", "m", "m"]}
    binarizer = Binarizer(cuts={"age": [50]}).fit(table)
    assert named(binarizer, table) == {"age > 50": [0, 0, 1], "age is missing": [0, 1, 0], "sex = m": [0, 1, 1]}
    with pytest.warns(UserWarning, match="Missing cells in 'sex' are"):
        binarizer.transform({"age": [None], "sex": [None]})
    unknown = Binarizer(cuts={"age": [50]}, missing="unknown").fit(table)
    np.testing.assert_equal(unknown.transform({"age": [None, 70], "sex": ["m", None]}), [[np.nan, 1], [1, np.nan]])


def test_names_stay_distinct():
    frame = pd.DataFrame({"a.b": [0, 1], "a-b": [1, 0], "a_b": [1, 1], "a": ["!", "b = c"], "a = b": ["!", "c"]})
    out = Binarizer().set_output(transform="pandas").fit_transform(frame)
    assert out.columns.tolist() == ["a.b = 1", "a-b = 1", "a_b = 1", "a = b = c", "a = b = c'"]
    assert out.iloc[:, :3].to_numpy().tolist() == frame.iloc[:, :3].to_numpy().tolist()


def test_inside_a_column_transformer_and_after_pickling():
    frame = pd.DataFrame({" age ": [30, 70], "other": [1, 2]})
    step = make_column_transformer((Binarizer(cuts={"age": [50]}), [" age "]), verbose_feature_names_out=False)
    step = pickle.loads(pickle.dumps(step.fit(frame)))
    assert named(step, frame) == {"age > 50": [0, 1]}


def test_sparse_rows_give_the_same_bits_sparse_in_any_blocks(monkeypatch):
    dense = np.random.default_rng(0).choice([0, 0, 0, 1, 2.5, -1], (200, 5))
    expected = Binarizer().fit_transform(dense)
    monkeypatch.setattr(bits, "_BLOCK_CELLS", 1)
    out = Binarizer().fit_transform(sparse.csr_array(dense))
    assert out.format == "csr"
    assert np.array_equal(out.toarray(), expected)


@pytest.mark.parametrize(
    ("values", "cut"),
    [
        ([*range(30, 48), *range(48, 66)], "47"),
        ([*np.linspace(1, 2.3, 18), *np.linspace(2.4, 3, 18)], "2.35"),
        ([2**60 + i for i in range(36)], str(2**60 + 17)),
        ([date(2024, month, day) for month in (1, 2) for day in range(1, 19)], "2024-01-24"),
        ([-np.inf] * 18 + [*range(5, 23)], "4"),
    ],
)
def test_labels_put_the_cut_where_the_class_changes(values, cut):
    table = {"v": values, "noise": [0, 1] * 18}
    binarizer = Binarizer(method="labels").fit(table, ["no"] * 18 + ["yes"] * 18)
    assert named(binarizer, table) == {f"v > {cut}": [0] * 18 + [1] * 18}


labelled_rows = st.lists(
    st.tuples(st.integers(0, 9), st.integers(0, 3), st.sampled_from("abc"), st.integers(0, 1), st.integers(0, 2)),
    min_size=2,
    max_size=25,
)


@given(labelled_rows, st.integers(1, 4), st.sampled_from([0, 32]))
def test_a_support_set_separates_every_pair_and_has_no_spare_bit(rows, separation, few_rows):
    rows = [*rows, (0, 0, "a", 0, 0), (9, 3, "b", 1, 1), (5, 2, "c", 1, 2)]
    labels = [row[-1] for row in rows]
    candidates = [[row[2] == value for row in rows] for value in "abc"] + [[row[3] for row in rows]]
    for j in (0, 1):
        values = sorted({row[j] for row in rows})
        for i, low in enumerate(values[:-1]):
            if len({row[-1] for row in rows if row[j] in values[i : i + 2]}) > 1:
                candidates.append([row[j] > low for row in rows])
    pairs = [(a, b) for a, b in combinations(range(len(rows)), 2) if labels[a] != labels[b]]

    def separations(columns):
        return [min(separation, sum(column[a] != column[b] for column in columns)) for a, b in pairs]

    binarizer = Binarizer(method="labels", separation=separation, kinds={0: "number", 1: "number"}, identifier=None)
    with patch.object(support, "_MOST_ROWS_COMPARED_DIRECTLY", few_rows):
        chosen = binarizer.fit_transform([row[:-1] for row in rows], labels).T.tolist()
    assert separations(chosen) == separations(candidates)
    for i in range(len(chosen)):
        assert separations(chosen[:i] + chosen[i + 1 :]) != separations(candidates)


@pytest.mark.parametrize("separation", [1, 3])
def test_a_support_set_holds_when_the_pairs_fill_many_samples(monkeypatch, separation):
    monkeypatch.setattr(support, "_SAMPLE_CELLS", 1)
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(400, 6)), rng.integers(0, 2, 400)
    X[rng.random(X.shape) < 0.05] = np.nan
    out = Binarizer(method="labels", separation=separation).fit_transform(X, y)
    assert (out[y == 0][:, None] != out[y == 1]).sum(axis=2).min() == separation


def test_given_cuts_are_the_only_candidates_of_their_column():
    table = {"age": range(30, 70), "noise": [0, 1] * 20}
    binarizer = Binarizer(method="labels", cuts={"AGE": [40, 50]}).fit(table, np.arange(30, 70) > 50)
    assert binarizer.get_feature_names_out().tolist() == ["age > 50"]


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"method": "lad"}, None, "`method` must be"),
        ({"missing": "drop"}, None, "`missing` must be"),
        ({"separation": 0}, None, "`separation` must be"),
        ({"method": "labels"}, None, "requires y"),
        ({"method": "labels"}, ["a", "a"], "one class"),
        ({"method": "labels"}, ["a", float("nan")], "row 2 is missing"),
    ],
)
def test_bad_input(options, labels, message):
    with pytest.raises(InputError, match=message):
        Binarizer(**options).fit([[0], [1]], labels)


@pytest.mark.parametrize("options", [{}, {"missing": "unknown"}, {"method": "labels"}, {"columns": ["ward"]}])
@pytest.mark.parametrize("rows", [0, 60])
def test_sparse_output_has_the_same_bits_and_warnings(options, rows):
    rng = np.random.default_rng(0)

    def table(rows, wards):
        choices = {"age": [*range(90), None], "ward": wards, "sex": ["f", "m"], "grade": [1, 2, 3, None]}
        return {name: rng.choice(np.array(values, object), rows).tolist() for name, values in choices.items()}

    train, labels, new = table(60, [*"abcdef"]), rng.integers(0, 2, 60), table(rows, [*"abcdefz", None])
    results = []
    for sparse_output in (False, True):
        binarizer = Binarizer(sparse_output=sparse_output, **options).fit(train, labels)
        with warnings.catch_warnings(record=True, action="always") as caught:
            results.append((binarizer.transform(new), [str(each.message) for each in caught]))
    (dense, dense_warnings), (stored, warned) = results
    np.testing.assert_array_equal(stored.toarray(), dense, strict=True)
    assert warned == dense_warnings
