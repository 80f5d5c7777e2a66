"""What the measures make of real columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import unseen
from unseen.errors import InputError

BITS = np.array([[0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 0]])
FORMS = {
    "array": BITS,
    "booleans": BITS.astype(bool),
    "floats": BITS.astype(float),
    "lists": BITS.tolist(),
    "strings": ["".join(map(str, row)) for row in BITS],
    "sparse": sparse.csr_array(BITS),
    "pandas": pd.DataFrame(BITS, columns=list("abcd")),
    "polars": pl.DataFrame(BITS.astype(bool), schema=list("abcd"), orient="row"),
}


@pytest.mark.parametrize("table", FORMS.values(), ids=FORMS)
def test_a_constant_column_of_bits_still_has_two_values(table):
    results = [unseen.pervasiveness(table), unseen.extent(table), unseen.vc_dimension(table)]
    assert [result.value for result in results] == [0, 2, 2]
    assert all(unseen.verify(result, table) for result in results)
    assert unseen.coverage(table, 1).share == 7 / 8
    assert list(unseen.specification_numbers(table)) == [2] * 5
    assert unseen.shift(table).rows.sum() == 4


def test_categories_range_over_their_observed_or_declared_values():
    table = {"os": ["linux", "mac", "linux", "mac"], "cores": [2, 2, 4, 4], "site": ["x"] * 4}
    assert unseen.pervasiveness(table).value == 3
    assert not unseen.extent(table).defined
    declared = unseen.pervasiveness(table, values={"cores": ["2", 4, "many"]})
    assert (declared.value, str(declared.evidence)) == (0, "cores = many")
    assert unseen.verify(declared, table)


def test_labels_and_identifiers_are_left_out_and_numbers_are_cut():
    random = np.random.default_rng(0)
    table = {
        "patient_id": np.arange(1000, 1200),
        "weight": np.where(random.random(200) < 0.1, np.nan, random.normal(70, 10, 200)),
        "blood": random.choice(["A", "B", "O"], 200),
        "smoker": random.choice(["no", "yes"], 200),
        "outcome": random.integers(2, size=200),
    }
    result = unseen.vc_dimension(table, label="outcome", cuts={"weight": [60, 80]})
    assert result.columns == ("weight", "blood", "smoker")
    assert result.value == 3
    assert unseen.verify(result, table)
    notes = " ".join(result.notes)
    for said in ("'patient_id' looks like an identifier", "each cut point of: 'weight'", "each value of: 'blood'"):
        assert said in notes
    assert unseen.shift(table, label="outcome", cuts={"weight": [60, 80]}).binary_columns.names == (
        *("weight > 60", "weight > 80", "weight is missing"),
        *("blood = A", "blood = B", "blood = O", "smoker = yes"),
    )
    for measure in (unseen.pervasiveness, unseen.extent, unseen.teaching_dimension):
        assert unseen.verify(measure(table), table)


def test_a_missing_cell_is_a_value_unless_it_is_unknown():
    table = ["00", "01", "10", "11", "?0"]
    assert str(unseen.pervasiveness(table).evidence) == "x1 is missing and x2 = 1"
    assert unseen.pervasiveness(table, missing="unknown").value == 2
    with pytest.raises(InputError, match="'b' of the table holds no value"):
        unseen.pervasiveness({"a": ["x", "y"], "b": [None, None]}, missing="unknown")


def test_a_coding_that_forces_a_trivial_answer_is_named():
    level, other = np.divmod(np.arange(8), 2)
    one_hot = np.column_stack([other, level[:, None] == np.arange(4)])
    nested = np.column_stack([other, level[:, None] > np.arange(3)])
    assert "exactly one of 'x2', 'x3', 'x4', 'x5', as one-hot" in unseen.pervasiveness(one_hot).notes[0]
    assert "like one-hot" in unseen.pervasiveness(one_hot[:, :-1]).notes[0]
    assert "like nested thresholds" in unseen.pervasiveness(nested).notes[0]
    assert unseen.pervasiveness(np.column_stack([other, level])).notes == ()


def test_a_sparse_table_too_large_to_expand_is_refused():
    with pytest.raises(InputError, match="expand a sparse table"):
        unseen.extent(sparse.eye_array(100_000, 3_000))
    assert unseen.vc_dimension(sparse.eye_array(100_000, 3_000)).value == 1  # It needs no expanding.
