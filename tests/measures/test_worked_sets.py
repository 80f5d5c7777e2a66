import pytest

import unseen
from tests.worked_examples import cases, digits
from unseen.measures.shifting import bit_string


@cases("set")
def test_worked_sets(given, expected):
    table = digits(given["rows"], given["n"])
    for name in ("pervasiveness", "extent", "vc_dimension", "shattered_sets", "teaching_dimension"):
        result = getattr(unseen, name)(table)
        assert (name, result.exact, result.value) == (name, True, expected[name])
    assert unseen.recursive_teaching_dimension(table).value == expected["recursive_teaching_dimension"]
    assert [unseen.growth_function(table, m).value for m in range(given["n"] + 1)] == expected["growth"]
    numbers = unseen.specification_numbers(table)
    assert dict(zip(given["rows"], numbers, strict=True)) == expected["specification_numbers"]
    point = unseen.extent(table).evidence
    if expected["extent_points"]:
        assert "".join(str(condition.equals) for condition in point) in expected["extent_points"]
    else:
        assert point is None


@cases("shift")
def test_worked_shifts(given, expected):
    result = unseen.shift(given["rows"], given["columns"])
    assert list(map(bit_string, result.rows)) == expected["shifted"]
    assert unseen.vc_dimension(given["rows"]).value == expected["vc_before"]
    assert unseen.vc_dimension(result).value == expected["vc_after"]


@pytest.mark.parametrize(("measure", "value"), [("vc_dimension", -1), ("pervasiveness", 0), ("teaching_dimension", 0)])
def test_an_empty_list_is_the_empty_set(measure, value):
    assert getattr(unseen, measure)([]).value == value
