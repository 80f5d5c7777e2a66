"""The results as records and frames, the gates, and the options in each signature."""

import inspect
import json
from dataclasses import fields
from fractions import Fraction

import narwhals
import pytest
from click.testing import CliRunner

import unseen
from unseen.cli import main
from unseen.coding import ColumnOptions
from unseen.measures.random_sets import simulate

SUITE = ["0000", "0110", "1001", "0111"]
PEOPLE = {"patient_id": [11, 12, 13, 14], "sex": ["f", "f", "m", "f"], "age": [30, 30, 30, 91]}
FUNCTIONS = [
    unseen.coverage,
    unseen.extent,
    unseen.growth_function,
    unseen.pervasiveness,
    unseen.profile,
    unseen.recursive_teaching_dimension,
    unseen.shattered_sets,
    unseen.shift,
    unseen.specification_numbers,
    unseen.teaching_dimension,
    unseen.uniques,
    unseen.vc_dimension,
]
RESULTS = {
    "missing": lambda: unseen.coverage(SUITE),
    "sets": lambda: unseen.coverage(SUITE).listing("sets"),
    "rows": lambda: unseen.coverage(SUITE).listing("rows"),
    "uniques": lambda: unseen.uniques(PEOPLE, identifier="patient_id"),
    "numbers": lambda: unseen.specification_numbers(SUITE),
    "profile": lambda: unseen.profile(SUITE),
    "shift": lambda: unseen.shift(SUITE),
    "order": lambda: unseen.recursive_teaching_dimension(SUITE).evidence,
    "simulation": lambda: simulate("similarity", 8, 0.5, draws=20),
}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_mistyped_option_is_an_error_of_the_function_called(function):
    assert {each.name for each in fields(ColumnOptions)} <= set(inspect.signature(function).parameters)
    with pytest.raises(TypeError, match=rf"^{function.__name__}\(\) got an unexpected keyword argument 'njobs'"):
        function(SUITE, njobs=1)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("name", RESULTS)
def test_a_frame_holds_the_records(name, backend):
    result = RESULTS[name]()
    records, rows = list(result.records()), narwhals.from_native(result.to_frame(backend)).rows(named=True)
    assert records
    for record, row in zip(records, rows, strict=True):
        assert list(record) == list(row)
        for field, value in record.items():
            if value is None:
                assert row[field] is None or row[field] != row[field]
            else:
                assert row[field] == (pytest.approx(value, 1e-5) if isinstance(value, int | float) else str(value))


def test_an_empty_list_keeps_its_fields():
    frame = unseen.coverage(["00", "01", "10", "11"]).to_frame()
    assert (len(frame), list(frame.columns)) == (0, ["missing", "expected"])


def test_the_command_writes_the_records():
    printed = CliRunner().invoke(main, ["uniques", "-", "--format", "jsonl"], input="\n".join(SUITE)).stdout
    assert printed.splitlines() == list(map(json.dumps, unseen.uniques(SUITE).records()))


def test_a_list_says_when_the_clock_ended_it():
    listing = unseen.coverage(SUITE).listing(time_limit=0)
    assert list(listing.records()) == []
    assert listing.notes == ("The list is incomplete: the time limit ended it after 0 entries.",)


def test_an_unknown_list_is_refused():
    with pytest.raises(unseen.InputError, match='`kind` must be "missing" or "sets" or "rows"'):
        unseen.coverage(SUITE).listing("gaps")


def test_the_coverage_gate_does_not_round():
    result = unseen.coverage(SUITE)
    assert result.gate_failure(Fraction(19, 24)) is None
    assert result.gate_failure(Fraction(4, 5)) == "Coverage is under 80%."
    assert unseen.coverage(SUITE, budget=0).gate_failure(Fraction(1, 2)) == "Coverage was not shown to reach 50%."


def test_the_uniques_gate_does_not_rest_on_a_guessed_identifier():
    table = {"patient_id": list(range(11, 17)), "sex": list("ffmmff"), "town": list("aabbcc")}
    assert "Pass `identifier` to confirm what to leave out, or identifier=None" in unseen.uniques(table).gate_failure(2)
    assert unseen.uniques(table, identifier="patient_id").gate_failure(2) is None


def test_numbers_are_compared_by_value_unless_bins_are_given():
    table = {"age": [20.5 + i for i in range(40)]}
    assert unseen.uniques(table).unique.all()
    assert not unseen.uniques(table, bins=4).unique.any()
