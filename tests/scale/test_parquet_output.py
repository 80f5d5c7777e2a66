import json
from pathlib import Path

import pandas
import pytest
from click.testing import CliRunner
from pyarrow import parquet

from unseen.cli import main
from unseen.errors import InputError
from unseen.files import output
from unseen.workflows import streaming


def run(*args):
    return CliRunner().invoke(main, ["score", "train.csv", *args], catch_exceptions=False)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("new", "path", "parts"), [("new.csv", "out.parquet", 0), ("new.csv", "out/", 3), ("new", "out", 3)]
)
def test_parquet_holds_what_json_lines_hold(files, monkeypatch, new, path, parts):
    monkeypatch.setattr(streaming, "block_rows", lambda width: 100)
    monkeypatch.setattr(output, "PART_ROWS", 500)
    lines = [json.loads(line) for line in run(new, "--format", "jsonl").stdout.splitlines()]
    assert run(new, "-o", path).exit_code == 0
    assert len(list(Path(path).glob("*"))) == parts
    for line, row in zip(lines, parquet.read_table(path).to_pylist(), strict=True):
        assert all(condition["column"] in row["witness"] for condition in line["witness"])
        assert all((line[name] is None) == (row[name] is None) for name in ("rare_pair", "reason"))
        in_words = dict.fromkeys(("witness", "rare_pair", "reason"))
        assert line | in_words == row | in_words


def test_an_earlier_result_is_replaced_whole_or_left_alone(files, monkeypatch):
    monkeypatch.setattr(output, "PART_ROWS", 1)
    assert run("new", "-o", "out/").exit_code == 0
    Path("new/part.11.parquet").write_bytes(Path("new/part.2.parquet").read_bytes().replace(b"\x15", b"\xff", 50))
    before = contents()
    assert run("new", "-o", "out").exit_code == 2
    assert contents() == before
    assert run("train.csv", "-o", "out").exit_code == 0
    assert len(pandas.read_parquet("out")) == 400
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("path", ["new", "new/", "new/inner/", "new/x.parquet", "./", "new.csv/", "no/such/"])
def test_no_other_file_is_replaced_or_mixed_with(files, path):
    before, result = contents(), run("new", "-o", path)
    assert (result.exit_code, result.stderr.count("\n"), contents()) == (2, 1, before)


def test_an_earlier_result_that_is_the_input_is_not_replaced(files):
    Path("out").mkdir()
    Path("new/part.2.parquet").rename("out/unseen-0.parquet")
    assert "overlap" in run("out", "-o", "out/").stderr


def test_types_that_are_not_declared_come_from_the_first_values(tmp_path):
    path = tmp_path / "out.parquet"
    with output.Output("parquet", str(path)).rows(()) as write:
        write([{"a": 1, "b": None, "c": 1, "d": 2**70}, {"a": 2.5, "b": None, "c": "=x", "d": 1}])
        write([{"a": 3, "b": 4, "c": None, "d": None}])
    expected = {"a": [1, 2.5, 3], "b": [None, None, "4"], "c": ["1", "=x", None], "d": [str(2**70), "1", None]}
    assert parquet.read_table(path).to_pydict() == expected

    with output.Output("parquet", str(path)).rows((), ["a"]) as write:
        write([])
    assert parquet.read_table(path).to_pydict() == {"a": []}
    with output.Output("parquet", str(path)).rows(()) as write:
        write([{"a": 1}])
        with pytest.raises(InputError, match="two types"):
            write([{"a": 1.5}])
