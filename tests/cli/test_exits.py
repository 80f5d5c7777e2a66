"""Each way in which a command can end: its status, its message, and the files that it leaves."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

from unseen.cli import main, score

EXAMPLES = Path(__file__).parents[2] / "examples"
SCORE = "score train.csv new.csv --label diagnosis"
BOTH = f"{SCORE} -o out.csv --report out.html"
FULL = "No space left on device."

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(autouse=True)
def before(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # With a buffer, a write can fail as late as the exit.
    for name in ("train.csv", "new.csv"):
        shutil.copy(EXAMPLES / name, name)
    Path("out.csv").write_text("old rows")
    Path("out.html").write_text("old page")
    Path("full.html").symlink_to("/dev/full")
    return contents()


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def shell(line, setup="", **options):
    command = ["sh", "-c", f'{setup}\nexec "$0" -m unseen {line}', sys.executable]
    return subprocess.Popen(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options)


def finish(process):
    output, errors = process.communicate()
    assert "Traceback" not in errors
    return process.returncode, output, "".join(errors.splitlines()[-1:])


@pytest.mark.parametrize("path", ["out.csv", "new.parquet", "folder/"])
def test_a_failed_report_is_named_and_leaves_the_rows_unwritten(before, path):
    result = run(f"{SCORE} -o {path} --report full.html")
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (2, f"Error: Cannot write full.html: {FULL}")
    assert contents() == before


@pytest.mark.parametrize("path", ["out.csv", "new.parquet", "folder/"])
def test_a_write_that_fails_midway_names_the_users_path(before, path):
    status, _, message = finish(shell(f"{SCORE} -o {path}", setup="ulimit -f 1"))
    assert (status, message) == (2, f"Error: Cannot write {path}: File too large.")
    assert contents() == before


def test_a_model_is_not_called_saved_unless_it_is(before, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(Path, "replace", refuse)
    result = run("fit new.csv --label sex -o model.json")
    assert result.stderr.endswith("Error: Cannot write model.json: Input/output error.\n")
    assert (result.exit_code, "Saved" in result.stderr, contents()) == (2, False, before)


def test_a_failed_gate_still_writes_every_file(before):
    assert run(f"{BOTH} --fail-under 2").exit_code == 1
    changed = {path.name for path, data in contents().items() if data != before.get(path)}
    assert changed == {"out.csv", "out.html"}


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (RuntimeError("a \x1b[2J bug"), 70, "RuntimeError: a \\u001b[2J bug"),
        (EOFError(), 70, "failed unexpectedly"),
        (SystemExit(1), 70, "failed unexpectedly"),
        (click.exceptions.Exit(1), 70, "failed unexpectedly"),
        (click.ClickException("refused"), 2, "Error: refused"),
        (click.Abort(), 130, "Interrupted."),
        (MemoryError(), 2, "do not fit in memory"),
    ],
)
def test_nothing_but_a_gate_gives_status_1(before, monkeypatch, error, status, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(score, "show", fail)
    result = run(f"{SCORE} -o out.csv")
    assert message in result.stderr
    assert (result.exit_code, contents()) == (status, before)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{SCORE} -o out.csv >/dev/full", f"Cannot write to standard output: {FULL}"),
        (f"{SCORE} --format csv >/dev/full", f"Cannot write to standard output: {FULL}"),
        ("--help >/dev/full", f"Cannot write to standard output: {FULL}"),
        (f"{SCORE} -o out.csv >&-", "Cannot write to standard output: it is closed."),
        ("--help >&-", "Cannot write to standard output: it is closed."),
        ("score train.csv - -o out.csv <&-", "Cannot read standard input: it is closed."),
    ],
)
def test_a_stream_that_cannot_be_used_is_named(before, line, message):
    assert finish(shell(line)) == (2, "", f"Error: {message}")
    assert contents() == before


@pytest.mark.parametrize("errors", ["2>/dev/full", "2>&- <&-"])
def test_lost_notes_change_neither_result_nor_status(errors):
    rows = run(f"{SCORE} --format csv").stdout
    assert finish(shell(f"{SCORE} --format csv {errors}")) == (0, rows, "")
    assert finish(shell(f"no-such-command {errors}")) == (2, "", "")
    assert finish(shell(f"--version >/dev/full {errors}")) == (2, "", "")


@pytest.mark.parametrize(("line", "written"), [("--version", False), (f"{SCORE} -o out.csv", True)])
def test_a_reader_that_leaves_early_costs_no_file(line, written):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        assert finish(shell(line, stdout=pipe))[0] == 141
    assert Path("out.csv").read_text().startswith("row,") == written


@pytest.mark.parametrize(
    ("setup", "sent", "status"),
    [("", ["SIGTERM"], 143), ("", ["SIGHUP"], 129), ("trap '' HUP", ["SIGHUP", "SIGTERM"], 143)],
)
def test_a_signal_leaves_no_draft(setup, sent, status):
    for name, height in (("a.csv", 2000), ("b.csv", 5)):
        np.savetxt(name, np.random.default_rng(height).integers(0, 2, (height, 300)), "%d", ",")
    files = contents()
    process = shell(f"score a.csv b.csv --budget {2**60} -o out.csv", setup)
    while not list(Path().glob(".out.csv*")):
        assert process.poll() is None
    for name in sent:
        process.send_signal(getattr(signal, name))
    assert finish(process) == (status, "", f"Stopped by {sent[-1]}.")
    assert contents() == files
