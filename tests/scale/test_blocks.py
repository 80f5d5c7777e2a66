"""Streaming on one machine."""

import threading
import tracemalloc
from concurrent.futures import CancelledError
from contextvars import copy_context

import pandas
import pytest
from scipy import sparse

from unseen.coding import Coding
from unseen.errors import on_command_line, option
from unseen.files.parquet_pieces import Pieces
from unseen.files.read import read_table
from unseen.limits import Limits
from unseen.parallel.blocks import map_blocks
from unseen.scoring.reference import Reference
from unseen.scoring.summary import Summary, Totals
from unseen.search.similarity import similarity
from unseen.tables import as_table


def test_later_blocks_run_past_a_hard_row_but_only_so_far_and_leave_in_order():
    started, held_back, enough = [], [], threading.Event()

    def work(shared, block, limits):
        started.append(block)
        if block[0] == 0:
            limits.progress(9, 10)
            assert enough.wait(30)
        return block[0]

    def watch(done, total):
        if done == 159 and not enough.is_set():
            held_back.append(len(started))
            enough.set()

    blocks = ([number] * 10 for number in range(40))
    assert list(map_blocks(work, None, blocks, Limits(n_jobs=2, progress=watch), overlap=True)) == list(range(40))
    assert held_back == [16]


def test_only_two_blocks_that_keep_every_thread_busy_run_at_once():
    running, most, two = set(), [], threading.Barrier(2, timeout=30)

    def work(shared, block, limits):
        running.add(block[0])
        limits.progress(8, 10)
        two.wait()
        threading.Event().wait(0.01)
        most.append(len(running))
        two.wait()
        running.remove(block[0])

    list(map_blocks(work, None, ([number] * 10 for number in range(8)), Limits(n_jobs=2), overlap=True))
    assert most == [2] * 8


def test_closing_stops_the_searches():
    stopped, both = [], threading.Barrier(2, timeout=30)

    def work(shared, block, limits):
        both.wait()
        while block[0]:
            try:
                limits.progress(0, 1)
            except CancelledError:
                return stopped.append(block)
        return None

    results = map_blocks(work, None, [[0], [1]], Limits(n_jobs=2), overlap=True)
    next(results)
    results.close()
    assert stopped == [[1]]


@pytest.mark.parametrize("overlap", [False, True])
def test_work_names_an_option_as_its_caller_would(overlap):
    def names():
        return list(map_blocks(lambda name, block, limits: option(name), "n_jobs", [[0]], Limits(), overlap=overlap))

    command = copy_context()
    command.run(on_command_line.set, True)
    assert (command.run(names), names()) == (["--jobs"], ["`n_jobs`"])


def test_merged_totals_are_those_of_the_whole(tables):
    reference, new = Reference(tables[0]), as_table(tables[1])
    whole, merged = Summary(reference), Summary(reference)
    whole.add(reference.score(new))
    for start in range(0, len(new), 400):
        part = Totals()
        part.add(reference.score(new[start : start + 400]))
        merged.merge(part)
    assert merged == whole
    assert max(each.row for each in merged.least_familiar) > 400


@pytest.mark.parametrize("size", [1, 3, 7, 100])
def test_pieces_are_read_as_the_whole_folder_is(tmp_path, size):
    # Only the last row shows that the day comes first.
    days = [f"0{1 + row % 9}/03/2024" for row in range(19)] + ["25/03/2024"]
    frame = pandas.DataFrame({"year": [2023] * 11 + [2024] * 9, "n": range(20), "day": days})
    frame.to_parquet(tmp_path, partition_cols=["year"], row_group_size=4)
    table, pieces = read_table(tmp_path), Pieces.open(str(tmp_path))
    coding = Coding.learn(pandas.DataFrame({"day": pandas.date_range("2024-03-01", periods=25), "year": 2024}), bins=25)
    blocks = [block for piece in pieces.split(size) for block in pieces.blocks(piece, 5)]
    assert [n for block in blocks for n in block["n"]] == list(range(20))
    assert [line for block in blocks for line in block.lines] == list(range(1, 21))
    assert [row for block in blocks for row in coding.encode(block).tolist()] == coding.encode(table).tolist()


def test_a_sparse_table_never_takes_a_byte_for_each_cell():
    old, new = (sparse.random_array((rows, 1500), density=0.01, rng=rows, format="csr") > 0 for rows in (20_000, 3))
    tracemalloc.start()
    try:
        reference = Reference(old)
        assert len(list(reference.score(new, budget=10**7, time_limit=1).records())) == 3
        assert similarity(new, old).all()
        reference.add(new)
        assert tracemalloc.get_traced_memory()[1] < 20_000 * 1500
    finally:
        tracemalloc.stop()


def test_a_sparse_table_that_is_sampled_has_the_surprise_of_its_dense_copy():
    old, new = (sparse.random_array((rows, 200), density=0.02, rng=rows, format="csr") > 0 for rows in (9000, 20))
    assert Reference(old).score(new).surprise.tolist() == Reference(old.toarray()).score(new).surprise.tolist()


def test_chosen_rows_are_left_out_as_among_all(tables):
    reference = Reference(tables[0].assign(amount_4=[1e9, *tables[0]["amount_4"][1:]]))
    chosen, everyone = reference.leave_one_out([7, 0, 0]), reference.leave_one_out()
    assert [chosen.witness(row) for row in range(3)] == [everyone.witness(row) for row in (7, 0, 0)]
    assert chosen.similarity[1] == 0
