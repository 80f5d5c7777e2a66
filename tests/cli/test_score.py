import csv
import gzip
import io
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from tests import oracle
from unseen.cli import main
from unseen.workflows import batches

EXAMPLES = Path(__file__).parents[2] / "examples"
CLINIC = ("train.csv", "new.csv", "--label", "diagnosis")


@pytest.fixture(autouse=True)
def _in_a_folder_of_examples(tmp_path, monkeypatch):
    for path in EXAMPLES.glob("*.csv"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)


def run(*args, **options):
    return CliRunner().invoke(main, ["score", *args], catch_exceptions=False, **options)


def start(*args):
    command = [sys.executable, "-m", "unseen", *args]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, encoding="utf-8")


def raw(path):
    rows = csv.DictReader(io.StringIO(Path(path).read_text()))
    return [{name: int(cell) if cell.isdigit() else cell or None for name, cell in row.items()} for row in rows]


def write_bits(path, height, width):
    table = np.random.default_rng(height).integers(0, 2, (height, width))
    np.savetxt(path, table, "%d", ",", header=",".join(f"c{i}" for i in range(width)), comments="")


def test_every_line_has_a_witness_that_holds_on_the_files():
    result, train, new = run(*CLINIC, "--format", "jsonl"), raw("train.csv"), raw("new.csv")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["row"], line["patient_id"]) for line in lines] == [(i, r["patient_id"]) for i, r in enumerate(new, 1)]
    for line, row in zip(lines, new, strict=True):
        assert line["exact"]
        assert line["seen"] == (line["witness"] == []) == (line["expected"] is None)
        assert oracle.count_passing([row], line["witness"]) == 1
        assert line["seen"] or oracle.count_passing(train, line["witness"]) == 0
    assert lines[6]["witness"] == [{"column": "sex", "equals": "male"}, {"column": "pregnant", "equals": "yes"}]
    assert "'patient_id' looks like an identifier" in result.stderr


def test_the_summary_shows_tiers_rows_and_columns():
    text = run(*CLINIC).stdout
    for part in ("60 new rows", "reference's own", "P0807", "sex = male and pregnant = yes", "ordinary", "name most"):
        assert part in text


def test_blocks_gzip_standard_input_and_files_give_the_same(monkeypatch):
    rows, view = run(*CLINIC, "--format", "csv").stdout, run(*CLINIC).stdout
    monkeypatch.setattr(batches, "block_rows", lambda width: 7)
    Path("train.csv.gz").write_bytes(gzip.compress(Path("train.csv").read_bytes()))
    result = run("train.csv.gz", "-", "--label", "diagnosis", "-o", "out.csv", input=Path("new.csv").read_bytes())
    assert Path("out.csv").read_text(encoding="utf-8") == rows
    assert result.stdout == view


@pytest.mark.parametrize(("least", "status", "message"), [(0, 0, ""), (1, 1, "1 row has"), (2, 1, "2 rows have")])
def test_fail_under_is_a_gate_that_still_writes_the_rows(least, status, message):
    result = run(*CLINIC, "--fail-under", str(least), "-o", "out.jsonl")
    assert result.exit_code == status
    assert message in result.stderr
    assert len(Path("out.jsonl").read_text(encoding="utf-8").splitlines()) == 60


def test_a_cut_search_is_marked_and_fails_the_gate_on_its_lower_bound():
    write_bits("a.csv", 300, 30), write_bits("b.csv", 5, 30)
    assert run("a.csv", "b.csv", "--fail-under", "3").exit_code == 0
    result = run("a.csv", "b.csv", "--fail-under", "3", "--budget", "0")
    assert result.exit_code == 1
    assert "cut short on 5 rows" in result.stdout


@pytest.mark.parametrize(
    ("reference", "new", "options", "cause"),
    [
        ("a,b\nx,y\n", None, (), "b.csv"),
        ("a,b\n", "a,b\nx,y\n", (), "no rows"),
        ("a,b\nx,y\n", "a,b\n", (), "no rows"),
        ("a,b\nx,y\n", "", (), "b.csv"),
        ("a,b,size\nx,y,z\n", "a,b\nx,y\n", (), "'size'"),
        ("size,size\nx,y\n", "a,b\nx,y\n", (), "'size'"),
        ("a,b\nx,y\n", "a,b\nx,y\n", ("--label", "klass"), "'klass'"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_output_alone(reference, new, options, cause):
    Path("a.csv").write_text(reference), Path("out.csv").write_text("before")
    if new is not None:
        Path("b.csv").write_text(new)
    files = set(Path().iterdir())
    result = run("a.csv", "b.csv", "-o", "out.csv", *options)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert (set(Path().iterdir()), Path("out.csv").read_text()) == (files, "before")


def test_an_input_is_never_overwritten():
    assert run(*CLINIC, "-o", "./new.csv").exit_code == 2
    assert Path("new.csv").read_bytes() == (EXAMPLES / "new.csv").read_bytes()


def test_users_text_stays_text():
    Path("a.csv").write_text("=1+1,size [/cm]\nx,y\nx,y\n")
    Path("b.csv").write_text("=1+1,size [/cm]\n\x1b[2Jz,y\nx,[red]z\n")
    view = run("a.csv", "b.csv", color=True).stdout
    assert "\x1b" not in view
    assert "size [/cm] = [red]z" in view
    rows = list(csv.DictReader(io.StringIO(run("a.csv", "b.csv", "--format", "csv").stdout)))
    assert rows[0]["witness"].startswith("'=1+1 = ")


def test_help_does_not_import_scikit_learn():
    code = "import sys, unseen.cli; unseen.cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "unseen.cli.score" in loaded
    assert not {"sklearn", "pandas", "scipy", "matplotlib", "dask"} & set(loaded)


def test_a_closed_pipe_ends_quietly():
    write_bits("a.csv", 100, 8), write_bits("b.csv", 20_000, 8)
    with start("score", "a.csv", "b.csv", "--format", "jsonl") as process:
        assert process.stdout.readline().startswith('{"row": 1,')
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_ctrl_c_exits_with_130_and_writes_nothing():
    write_bits("a.csv", 2000, 300), write_bits("b.csv", 5, 300)
    with start("score", "a.csv", "b.csv", "--budget", str(2**60), "-o", "out.csv") as process:
        while not list(Path().glob(".out.csv*")):
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("Interrupted.\n", 130)
    assert not list(Path().glob("*out.csv*"))


def test_a_later_date_and_a_bad_cell_in_a_late_block(monkeypatch):
    monkeypatch.setattr(batches, "block_rows", lambda width: 32)
    Path("old.csv").write_text("day,dose\n" + "".join(f"2024-01-{n:02},{n / 8:.2f}\n" for n in range(1, 29)))
    late = "2024-03-01,0.12\n" * 33 + "2024-01-01,0.12\n" * 31 + "2024-01-01,<0.1\n" * 3
    Path("next.csv").write_text("day,dose\n" + "2024-01-01,0.12\n" * 32 + late)
    result = run("old.csv", "next.csv", "--format", "csv")
    assert result.stderr.count("time moves on") == 1
    assert [row["witness"] for row in csv.DictReader(io.StringIO(result.stdout))] == [""] * 96 + ["dose = <0.1"] * 3
