from datetime import time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from tests.tables.helpers import conditions, read, values
from unseen import DNFClassifier, NoveltyDetector, Reference, SelectiveClassifier
from unseen.coding import Coding
from unseen.errors import InputError
from unseen.files.read import read_table
from unseen.tables import as_table


@pytest.mark.parametrize("value", ["ab", 3, None, {0: "a"}, {"a", "b"}])
def test_a_dict_needs_a_list_for_each_column(value):
    with pytest.raises(InputError, match=r"Column 'x' must be a list of values.*\[row\]"):
        as_table({"x": value})


@pytest.mark.parametrize(
    ("rows", "message"), [([{1, 2}, {2, 3}], "Row 1 is a set"), ([[1], {"a": 1}], "Row 2 is a dict")]
)
def test_rows_without_an_order_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        as_table(rows)


def test_a_pandas_row_is_matched_by_name():
    frame = pd.DataFrame({"a": ["x", "y"], "b": ["y", "x"]})
    assert conditions(frame, [frame[["b", "a"]].iloc[0]]) == ["a = x", "b = y"]


def test_numbered_columns_are_matched_by_their_numbers():
    frame = pd.DataFrame([[5, 6, 7]])
    expected = ["x1 = 5", "x2 = 6", "x3 = 7"]
    assert conditions(frame, frame[[2, 0, 1]]) == conditions(frame[[2, 0, 1]], frame) == expected


def test_a_duration_is_its_seconds_in_every_form(tmp_path):
    spans = [timedelta(minutes=90), timedelta(days=2, seconds=1.25), None, timedelta(seconds=-1)]
    frame = pd.DataFrame({"stay": spans, "ward": list("abab")})
    frame.to_parquet(tmp_path / "stays.parquet")
    forms = [
        frame,
        pl.from_pandas(frame),
        {"stay": spans},
        {"stay": frame["stay"].to_numpy()},
        frame.to_dict("records"),
    ]
    forms += [read(tmp_path, frame.to_csv(index=False)), read_table(tmp_path / "stays.parquet")]
    for form in forms:
        assert values(as_table(form))["stay"] == [5400, 172801.25, None, -1]


def test_distinct_durations_are_no_identifier():
    coding = Coding.learn(
        pd.DataFrame({"stay": pd.to_timedelta(np.arange(40) * 7 + 3, "min"), "ward": ["a", "b"] * 20})
    )
    assert (coding.identifiers, coding.columns[0].levels) == ((), 4)


def test_a_time_of_day_matches_in_any_spelling():
    new = {"at": ["8:30", "08:30:00.000000000", "0:00:15", "8:30:01", "8:30:00.5"]}
    assert conditions({"at": [time(8, 30), time(0, 0, 15)]}, new) == [
        "at = 08:30:00",
        "at = 08:30:00",
        "at = 00:00:15",
        "!at = 8:30:01",
        "!at = 8:30:00.5",
    ]


def test_a_pivot_table_s_names_are_joined():
    frame = pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_product([["dose"], [2023, 2024]]))
    assert values(as_table(frame)) == {"dose 2023": [1], "dose 2024": [2]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": np.array(["ill", "well"])}, "Expected a column's name or position"),
        ({"label": ["age"]}, "Expected a column's name or position"),
        ({"cuts": [40, 60]}, "`cuts` must be a dict"),
        ({"kinds": "category"}, "`kinds` must be a dict"),
    ],
)
def test_options_of_the_wrong_form_are_named(options, message):
    with pytest.raises(InputError, match=message):
        Coding.learn({"age": [20, 80]}, **options)


@pytest.mark.parametrize("points", [50, "50"])
def test_cuts_must_be_a_list(points):
    with pytest.raises(InputError, match="cuts for column 'age' must be a list"):
        Coding.learn({"age": range(20, 80)}, cuts={"age": points})


def declared(frame):
    return [column.declared for column in as_table(frame).store]


def test_categories_and_text_are_declared_in_every_library():
    frame = pd.DataFrame({"ward": pd.Categorical(["1", "2"]), "zip": ["10", "20"], "age": [1, 2]})
    enum = pl.from_pandas(frame).cast({"ward": pl.Enum(["1", "2"])})
    for form in (frame, frame.astype({"zip": object}), pl.from_pandas(frame), enum, pa.table(frame)):
        assert declared(form) == ["category", "text", None]


def test_a_category_is_declared_in_a_dict_too():
    columns = {
        "a": pd.Categorical([1]),
        "b": pd.Series(["1"], dtype="category"),
        "c": pl.Series(["1"], dtype=pl.Categorical),
    }
    assert declared(columns) == ["category"] * 3


def test_a_frame_of_nothing_but_text_declares_nothing():
    columns = {"age": ["10", "20"], "ward": ["a", None], "note": [None, None]}
    for form in (pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)):
        assert declared(form) == [None] * 3


@pytest.mark.parametrize("times", [1, 50])
def test_numbers_that_a_missing_marker_made_text_declare_nothing(times):
    frame = pd.DataFrame({"dose": ["1.5", "?"] * times, "age": 1})
    assert Coding.learn(frame).columns[0].kind == "number"


def test_a_category_that_no_row_holds_has_no_say():
    assert values(as_table(pd.DataFrame({"a": pd.Categorical(["b", None], ["a", "b", "B"])}))) == {"a": ["b", None]}


def test_named_index_levels_follow_the_columns():
    frame = pd.DataFrame({"site": ["n", "s"], "unit": ["p", "q"], "age": [1, 2]})
    indexed = frame.set_index(["site", "unit"], append=True)
    for form in (indexed, pa.Table.from_pandas(indexed)):
        assert as_table(form).names == ("age", "site", "unit")
        assert values(as_table(form)) == values(as_table(frame))
    assert as_table(frame.set_index("site", drop=False)).names == ("site", "unit", "age")


def test_batches_and_streams_of_them_are_tables():
    batch = pa.record_batch({"a": [1, 2], "b": ["x", "y"]})
    assert values(as_table(batch)) == {"a": [1, 2], "b": ["x", "y"]}
    assert values(as_table(pa.RecordBatchReader.from_batches(batch.schema, [batch, batch])))["a"] == [1, 2, 1, 2]


def test_integers_too_long_for_arrow_stay_exact():
    frame = pl.DataFrame({"a": pl.Series([2**100 + 1, None, 2], dtype=pl.Int128), "b": [1, 2, 3]})
    assert as_table(frame).text("a").tolist() == [str(2**100 + 1), "", "2"]
    assert declared(frame) == [None, None]


@pytest.fixture
def visits():
    return pd.DataFrame({"site": ["n", "s"] * 30, "unit": ["p", "q"] * 30, "dose": [1, 2, 3] * 20})


def test_a_classifier_learns_from_the_frame_s_own_columns(visits):
    frame, labels = visits.set_index(["site", "unit"]), visits["dose"] > 1
    model = SelectiveClassifier(DecisionTreeClassifier(), n_jobs=1).fit(frame, labels)
    assert (model.n_features_in_, model.estimator_.n_features_in_) == (1, 1)
    assert model.predict(frame).tolist() == model.predict(frame.to_numpy()).tolist() == labels.tolist()


def test_an_index_of_patients_gives_the_groups():
    rng = np.random.default_rng(0)
    patients = pd.DataFrame(rng.integers(0, 50, (100, 3)), pd.Index(range(100), name="patient_id"), list("abc"))
    frame = patients.sample(400, replace=True, random_state=0)
    model = SelectiveClassifier(DecisionTreeClassifier(), n_jobs=1).fit(frame, frame["a"] > 20)
    assert any("'patient_id'" in note and "kept together" in note for note in model.notes_)


def test_an_option_may_name_an_index_level(visits):
    frame = visits.set_index(["site", "unit"])
    model = DNFClassifier(columns=["site"]).fit(frame, visits["site"] == "n")
    assert model.predict(frame).tolist() == [True, False] * 30


def test_the_detector_compares_index_levels(visits):
    detector = NoveltyDetector().fit(visits.set_index(["site", "unit"]))
    assert detector.feature_names_in_.tolist() == ["dose"]
    new = pd.DataFrame({"site": ["n", "n"], "unit": ["p", "q"], "dose": 1}).set_index(["site", "unit"])
    ordinary, novel = detector.score_samples(new)
    assert novel < ordinary


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "form", [lambda frame: pl.from_pandas(frame).lazy(), lambda frame: pa.table(frame).to_reader()]
)
def test_an_estimator_takes_a_frame_that_is_not_yet_computed(visits, form):
    pipeline = make_pipeline(OneHotEncoder(), DecisionTreeClassifier())
    model = SelectiveClassifier(pipeline, n_jobs=1).fit(form(visits), visits["dose"] > 1)
    assert model.predict(form(visits)).tolist() == (visits["dose"] > 1).tolist()


def test_a_dask_frame_s_index_is_compared(visits):
    import dask.dataframe

    new = pd.DataFrame({"site": ["n", "s"], "unit": ["p", "p"], "dose": 1}).set_index("site")
    lazy = dask.dataframe.from_pandas(new, npartitions=2)
    assert values(as_table(lazy)) == values(as_table(new))
    assert Reference(visits.set_index("site")).score(lazy).compute(scheduler="sync")["seen"].tolist() == [True, False]
