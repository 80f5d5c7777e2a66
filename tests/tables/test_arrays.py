import numpy as np
import pytest
from scipy import sparse

from unseen.arrays import dense_blocks, distinct_rows, members_of, row_sets


@pytest.mark.parametrize("dtype", [np.int8, np.int32, bool])
def test_distinct_rows_are_numbered_in_both_orders(dtype):
    array = np.random.default_rng(0).integers(-2, 2, (60, 3)).astype(dtype)
    rows = list(map(bytes, array))
    found = distinct_rows(array)
    assert [rows[at] for at in found.first] == list(dict.fromkeys(rows))
    assert [rows[at] for at in found.in_order] == sorted(set(rows))
    assert found.first[found.kind].tolist() == found.in_order[found.rank].tolist() == list(map(rows.index, rows))


@pytest.mark.parametrize("rows", [0, 1, 63, 64, 65])
def test_a_set_of_rows_comes_back_from_its_bits(rows):
    members = np.random.default_rng(rows).random((3, rows)) < 0.5
    for line, packed in zip(members, row_sets(members), strict=True):
        assert packed.tolist() == row_sets(line).tolist()
        assert int.from_bytes(packed.tobytes(), "little") == sum(1 << row for row in range(rows) if line[row])
        assert members_of(packed, rows).tolist() == line.tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("height", "sizes"), [(0, [0]), (4, [4]), (9, [4, 4, 1])])
def test_dense_blocks_hold_every_row_once(form, height, sizes):
    array = np.arange(2 * height).reshape(height, 2)
    blocks = list(dense_blocks(form(array), cells=11, multiple=4))
    assert [len(block) for _, block in blocks] == sizes
    assert all(np.array_equal(block, array[rows]) for rows, block in blocks)
