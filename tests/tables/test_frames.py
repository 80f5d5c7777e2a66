from datetime import time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.tables.helpers import conditions, read, values
from unseen.errors import InputError
from unseen.files.read import read_table
from unseen.tables import Coding, as_table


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
        ({"cuts": [40, 60]}, "cuts must be a dict"),
        ({"kinds": "category"}, "kinds must be a dict"),
    ],
)
def test_options_of_the_wrong_form_are_named(options, message):
    with pytest.raises(InputError, match=message):
        Coding.learn({"age": [20, 80]}, **options)


@pytest.mark.parametrize("points", [50, "50"])
def test_cuts_must_be_a_list(points):
    with pytest.raises(InputError, match="cuts for column 'age' must be a list"):
        Coding.learn({"age": range(20, 80)}, cuts={"age": points})
