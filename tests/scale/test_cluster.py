"""The library and the commands on a real cluster."""

import gc
import io
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

import dask
import dask.dataframe
import numpy as np
import pandas
import psutil
import pytest
from click.testing import CliRunner
from scipy import sparse

from tests.changes.feeds import in_some, orders
from tests.cluster import Cluster, until
from unseen import History
from unseen.cli import main, score
from unseen.errors import InputError, on_command_line, option
from unseen.files.output import Encoder
from unseen.files.parquet import Dataset
from unseen.limits import Limits
from unseen.parallel import connection
from unseen.parallel.blocks import map_blocks
from unseen.scoring.evidence import EvidenceFinder
from unseen.scoring.reference import Reference
from unseen.suites import scan as ranges
from unseen.suites.coverage import coverage


def run(*args):
    return CliRunner().invoke(main, list(args), catch_exceptions=False)


def bits(rows, columns):
    return np.random.default_rng(rows).integers(0, 2, (rows, columns))


def write_hard_tables():
    for name, rows in (("a.csv", 2000), ("b.csv", 100)):
        pandas.DataFrame(bits(rows, 300)).add_prefix("c").to_csv(name, index=False)


def assert_refused(result, cause):
    assert (result.exit_code, result.stdout, result.stderr.count("Error")) == (2, "", 1)
    assert cause in result.stderr.splitlines()[-1]


def test_a_client_gives_the_local_scores_and_each_worker_gets_the_reference_once(cluster, tables):
    (train, new), reported = tables, []
    reference = Reference(train)
    for options in ({"progress": lambda *both: reported.append(both)}, {"budget": 300, "columns": [1, 2, 3, 5]}):
        scores = reference.score(new, client=cluster.client, n_jobs=8, **options)
        assert not reported or reported[-1] == (1500, 1500)
        assert scores.to_frame().equals(reference.score(new, **options).to_frame())
    assert cluster.counts("arrivals") == cluster.counts("indexes") == cluster.counts("threads") == [1, 1]
    assert sum(cluster.counts("calls")) > 40
    assert cluster.hosts() == {"127.0.0.1"}

    assert cluster.shared(own=True) == [1, 1, 1]
    del reference, scores
    gc.collect()
    until(lambda: cluster.shared(own=True) == [0, 0, 0])


def test_a_client_leaves_surprise_to_the_workers_though_one_dies(cluster, tables, monkeypatch):
    reference, new = Reference(tables[0]), tables[1][:400]
    local = reference.score(new).to_frame()
    monkeypatch.setattr(EvidenceFinder, "evidence", None)
    cluster.doom_one_worker(calls=8)
    assert reference.score(new, client=cluster.client).to_frame().equals(local)
    assert len(cluster.alive()) == 1


def test_one_table_is_scored_by_the_workers_though_one_dies(cluster, files, monkeypatch):
    pandas.read_csv("train.csv").assign(patient_id=lambda rows: rows.index // 3).to_csv("visits.csv", index=False)
    local = run("score", "visits.csv", "-o", "local.csv")
    monkeypatch.setattr(Reference, "score_own", None)
    cluster.doom_one_worker(calls=8)
    remote = run("score", "visits.csv", "-o", "remote.csv", "--scheduler", cluster.address)
    assert (remote.exit_code, remote.stdout, len(cluster.alive())) == (0, local.stdout, 1)
    assert Path("remote.csv").read_text() == Path("local.csv").read_text()


def test_sparse_empty_and_added_rows(cluster):
    old, new = sparse.csr_array(bits(50, 12)), sparse.csr_array(bits(90, 12))
    reference = Reference(old)
    assert reference.score(new, client=cluster.client).to_frame().equals(reference.score(new).to_frame())
    assert len(reference.score(new[:0], client=cluster.client)) == 0
    reference.add(new)
    assert reference.score(new, client=cluster.client).seen.all()


def test_a_dask_frame_gives_a_lazy_frame_of_the_same_scores(cluster, tables):
    train, new = tables
    reference, new = Reference(train), new.set_axis(np.arange(1500) * 2)
    frame = dask.dataframe.from_pandas(new, npartitions=12)
    lazy = reference.score(frame[~frame["patient_id"].between("P00100", "P00450")])  # Some partitions are empty.
    assert cluster.counts("calls") == [0, 0]

    kept = new[~new["patient_id"].between("P00100", "P00450")]
    local = reference.score(kept).to_frame().set_axis(kept.index).astype(lazy.dtypes)
    pandas.testing.assert_frame_equal(cluster.client.compute(lazy).result(), local)
    assert max(cluster.counts("indexes")) == max(cluster.counts("threads")) == 1
    pandas.testing.assert_frame_equal(lazy.compute(scheduler="threads"), local)
    with pytest.raises(InputError, match="flag_2"):
        reference.score(frame.drop(columns="flag_2"))
    with pytest.raises(InputError, match="time_limit"):
        reference.score(frame, time_limit=1)


def test_few_tasks_are_in_flight(cluster):
    taken = []
    items = (taken.append(item) or [item] for item in range(80))
    results = map_blocks(lambda shared, block, limits: -block[0], Limits(), items, Limits(), client=cluster.client)
    for item, result in enumerate(results):
        assert result == -item
        assert len(taken) - item <= 32
    assert len(taken) == 80


def test_a_task_names_an_option_as_its_caller_would(cluster):
    def names():
        return set(map_blocks(lambda *_: option("n_jobs"), Limits(), [[0]] * 8, Limits(), client=cluster.client))

    command = copy_context()
    command.run(on_command_line.set, True)
    assert (command.run(names), names()) == ({"--jobs"}, {"`n_jobs`"})


def test_a_time_limit_gives_every_row_proven_bounds(cluster):
    reference, new = Reference(bits(2000, 300)), bits(300, 300)
    scores = reference.score(new, client=cluster.client, budget=None, time_limit=2)
    assert not scores.exact.all()
    assert (scores.similarity <= scores.upper).all()
    assert all(len(scores.witness(row)) == scores.upper[row] + 1 for row in np.flatnonzero(scores.answers.searched))


@pytest.mark.parametrize(
    "command",
    [
        "score train.csv new.csv",
        "score train.csv new --format csv",
        "score train.csv new.csv --format jsonl --time-limit 1000",
        "score train.csv new --time-limit 1000",
        "coverage train.csv -t 3 --list sets",
    ],
)
def test_a_command_prints_what_it_prints_locally(cluster, files, command):
    local, remote = run(*command.split()), run(*command.split(), "--scheduler", cluster.address)
    assert (remote.exit_code, remote.stderr) == (0, local.stderr)
    assert remote.stdout.splitlines() == local.stdout.splitlines()
    assert cluster.counts("arrivals") == [1, 1]
    until(lambda: not any(cluster.shared()))


def test_predict_gives_the_local_predictions(cluster, files):
    assert (
        run("fit", "train.csv", "--label", "flag_2", "--max-error", "0.2", "--no-group", "-o", "model").exit_code == 0
    )
    local, remote = (
        run("predict", "model", "new", "-o", *more) for more in (["local"], ["remote", "--scheduler", cluster.address])
    )
    assert (remote.exit_code, remote.stdout, remote.stderr) == (0, local.stdout, local.stderr)
    assert cluster.counts("arrivals") == cluster.counts("threads") == [1, 1]
    written = pandas.read_parquet("remote")
    assert written.equals(pandas.read_parquet("local"))
    assert len(written) == 1500


@pytest.mark.parametrize("budget", [None, 400_000])
def test_coverage_stops_where_it_does_locally_though_a_worker_dies(cluster, monkeypatch, budget):
    monkeypatch.setattr(ranges, "_MOST_RANGE_SETS", 1)
    options = {"against": bits(30, 14), "impossible": ["x1 = 1 and x2 = 1"], "budget": budget}
    local = coverage(bits(40, 14), 4, **options)
    cluster.doom_one_worker(calls=-1 if budget else 7)
    remote = coverage(bits(40, 14), 4, client=cluster.client, **options)
    assert (remote.totals, remote.exact, len(cluster.alive())) == (local.totals, not budget, 2 if budget else 1)
    assert remote.totals.sets > 128


def test_a_parquet_folder_goes_in_and_out_past_the_client_though_a_worker_dies(cluster, files, monkeypatch):
    local = run("score", "train.csv", "new", "-o", "local.csv")
    monkeypatch.setattr(Dataset, "blocks_of", None)
    monkeypatch.setattr(Encoder, "chunk", None)
    cluster.doom_one_worker(calls=1)
    remote = run("score", "train.csv", "new", "-o", "out.parquet", "--scheduler", cluster.address)
    assert (remote.exit_code, remote.stdout, len(cluster.alive())) == (0, local.stdout, 1)
    assert [path.name for path in sorted(Path("out.parquet").iterdir())] == [f"unseen-{i:07}.parquet" for i in range(7)]
    written = pandas.read_csv(io.StringIO(pandas.read_parquet("out.parquet").to_csv(index=False)))
    pandas.testing.assert_frame_equal(written, pandas.read_csv("local.csv"))


def test_bad_input_on_a_worker_gets_one_message_and_writes_nothing(cluster, files, tables):
    tables[1].astype({"amount_4": str}).assign(amount_4="1,2,3").drop(columns="flag_2").to_parquet("lacking.parquet")
    data = bytearray(Path("new/part.10.parquet").read_bytes())
    data[4:2000] = bytes(1996)
    Path("new/part.10.parquet").write_bytes(data)
    tables[1].assign(amount_4=["1.5"] * 700 + ["much"] * 800).to_parquet("words.parquet")
    before = set(files.iterdir())
    causes = {"lacking.parquet": "'flag_2'", "words.parquet": "row 701", "new": "new cannot be read as Parquet"}
    for new, cause in causes.items():
        assert_refused(run("score", "train.csv", new, "-o", "out/", "--scheduler", cluster.address), cause)
        assert set(files.iterdir()) == before


@pytest.mark.parametrize("hidden", ["new", ".out.*"])
def test_a_folder_that_workers_cannot_see_is_named(cluster, files, monkeypatch, hidden):
    monkeypatch.setattr(score, "note", lambda notes: next(files.glob(hidden)).rename("elsewhere"))
    assert_refused(run("score", "train.csv", "new", "-o", "out/", "--scheduler", cluster.address), "shared file system")
    assert not list(files.glob("*out*"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_workers_stop_and_forget_when_the_command_is_stopped(cluster, files, how):
    write_hard_tables()
    program = "import unseen.workflows.scoring as s; s._CALIBRATION_SHARE = 0; from unseen.cli import main; main()"
    options = ("--budget", str(2**60), "--time-limit", "9999", "-o", "out/", "--scheduler", cluster.address)
    command = [sys.executable, "-c", program, "score", "a.csv", "b.csv", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            until(lambda: sum(cluster.counts("calls")))
            assert psutil.CONN_LISTEN not in {each.status for each in psutil.Process(process.pid).net_connections()}
        finally:
            process.send_signal(how)
        if how == signal.SIGINT:
            assert (process.stderr.read(), process.wait()) == ("Interrupted.\n", 130)
            assert not list(files.glob("*out*"))
    until(lambda: not cluster.running() and not any(cluster.shared()))


def test_a_cluster_that_has_no_workers_loses_its_only_one_and_then_its_scheduler(files, tables):
    train, new = tables
    reference = Reference(train)
    with Cluster(files) as cluster, ThreadPoolExecutor() as pool:
        with dask.config.set({"distributed.scheduler.no-workers-timeout": "100ms"}):
            assert_refused(run("score", "train.csv", "new", "--scheduler", cluster.address), "has no workers")

        cluster.staff(1)
        cluster.doom_one_worker(calls=20)
        scores = pool.submit(reference.score, new, client=cluster.client)
        until(lambda: not cluster.alive())
        cluster.staff(1)
        assert scores.result().to_frame().equals(reference.score(new).to_frame())
        assert cluster.counts("arrivals") == [1]

        endless = pool.submit(Reference(bits(2000, 300)).score, bits(9, 300), budget=None, client=cluster.client)
        until(cluster.running)
        cluster.scheduler.kill()
        with pytest.raises(ConnectionError, match="Lost the Dask scheduler"):
            endless.result(timeout=20)


@pytest.mark.parametrize("state", ["closed", "silent"])
def test_an_unreachable_scheduler_is_refused_before_any_reading(state, monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        if state == "closed":
            server.close()
        assert_refused(run("score", "a.csv", "b.csv", "--scheduler", address), f"reach a Dask scheduler at {address}.")


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:port", "127.0.0.1:99999", "what://127.0.0.1:0"])
def test_what_is_no_address_starts_no_cluster(address):
    assert_refused(run("score", "a.csv", "b.csv", "--scheduler", address), "is no scheduler's address")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert_refused(run("score", "a.csv", "b.csv", "--scheduler", ""), "needs Dask")


def test_a_client_must_be_one():
    with pytest.raises(InputError, match=r"distributed\.Client"):
        Reference(["01"]).score(["11"], client="the cluster")


def test_workers_check_a_parquet_folder_as_this_machine_does(cluster, tmp_path):
    history = History([orders(day) for day in range(7)])
    batch = in_some(orders(7, 12_000), "price", np.nan)  # More rows than the sample holds.
    for part in range(3):
        batch[4000 * part : 4000 * (part + 1)].to_parquet(tmp_path / f"{part}.parquet")
    result = history.check(tmp_path, client=cluster.client, sensitivity=20)
    assert "price is missing in 25% of rows; the last 7 days had 0%" in map(str, result.findings)
    assert result == history.check(tmp_path, sensitivity=20)
    assert result.findings == history.check(batch, sensitivity=20).findings
