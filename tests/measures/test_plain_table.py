"""The short cut for plain tables gives what the column rules give."""

from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from unseen.errors import InputError
from unseen.measures import levels
from unseen.measures.plain_table import plain_columns
from unseen.tables import ColumnOptions, as_table

PLAIN = [["0", "1"], ["1"], [str(n) for n in range(0, 150, 10)], ["a", "B", "(none)", "x-y"], ["v1", "v2", "0-25"]]
MANY = [f"P{n}" for n in range(25)]
ODD = ["", "?", "A", "true", "False", "inf", "None", "NA", "yes", "Yes", "007", "1.0", "2024-01", "1-2", "(5)", "a b"]


@st.composite
def suites(draw):
    height, columns, values = draw(st.sampled_from([4, 30, 100])), {}, {}
    for name in draw(st.lists(st.sampled_from(["a", "b", "id", "user", "code", "year"]), min_size=1, max_size=3)):
        cells = draw(st.sampled_from([*PLAIN, MANY, []])) + draw(st.lists(st.sampled_from(ODD), max_size=1)) or ODD[3:5]
        columns[name] = [cells[row % len(cells)] for row in range(height)]
        if draw(st.booleans()):
            values[name] = cells[draw(st.sampled_from([0, 0, 0, 1])) :] + draw(st.sampled_from([[], ["z"], ["7"]]))
    left_out = draw(st.sampled_from([{}, {}, {"label": name}, {"ignore": [name]}]))
    return columns, values, ColumnOptions(**left_out)


def coded(columns, values, options):
    try:
        result = levels.code_table(columns, options, values=values, settings=True)
    except InputError as error:
        return str(error)
    coding = result.coding
    return coding.columns, coding.identifiers, coding.groups, coding.label, result.notes, result.codes.tolist()


@settings(max_examples=400)
@given(suites())
def test_the_short_cut_changes_nothing(suite):
    with patch.object(levels, "plain_columns", return_value=None):
        expected = coded(*suite)
    assert coded(*suite) == expected


def test_plain_columns_take_it():
    columns = {f"c{place}": [cells[row % len(cells)] for row in range(100)] for place, cells in enumerate(PLAIN)}
    codings = plain_columns(as_table(columns | {"odd": ["R & D", "x"] * 50}), ColumnOptions(ignore="c1"), {})
    assert [name for name, coding in codings.items() if coding] == ["c0", "c2", "c3", "c4"]


def test_rows_as_dicts_give_the_table_of_their_columns():
    rows = [{"a": "x", "b": " y", "c": "1"}, {"c": 2, "b": "?", "a": "z"}] * 3
    for extra in ([], [{"a": "x", "d": "w"}], [{"a": "x", "b": "y", "c": "3", "d": "w"}]):
        names = dict.fromkeys(name for row in rows + extra for name in row)
        table, expected = as_table(rows + extra), as_table({n: [row.get(n) for row in rows + extra] for n in names})
        assert table.names == expected.names
        assert [table.text(name).tolist() for name in names] == [expected.text(name).tolist() for name in names]
