import csv
import gzip
import io
import json
import sys
import unicodedata
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from tests.tables.helpers import read, saved, values
from unseen.errors import InputError
from unseen.files.read import read_table

CLEAN = """city,weight,income,visit,smoker,code
Zürich,71.5,1200,2024-03-04,true,007
São Paulo,80,45000,2024-11-25,false,12
Zürich,,980,2023-01-02,true,A7
"""
EXPECTED = {
    "city": ["Zürich", "São Paulo", "Zürich"],
    "weight": [71.5, 80, None],
    "income": [1200, 45000, 980],
    "visit": [datetime(2024, 3, 4), datetime(2024, 11, 25), datetime(2023, 1, 2)],
    "smoker": [True, False, True],
    "code": ["007", "12", "A7"],
}
ROWS = list(zip(*EXPECTED.values(), strict=True))
EUROPEAN = CLEAN.replace(",", ";").replace("71.5", "71,5")


def dated(*dates):
    return CLEAN.replace("2024-03-04", dates[0]).replace("2024-11-25", dates[1]).replace("2023-01-02", dates[2])


def quoted(text):
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(csv.reader(io.StringIO(text)))
    return out.getvalue()


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("45000", "45.000"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("45000", '"45,000"'),
    "thousands spaces": EUROPEAN.replace("1200", "1\u202f200").replace("45000", "45 000"),
    "currency": CLEAN.replace("1200", '"$1,200.00"').replace("980", "$980"),
    "separator line": "sep=;\n" + EUROPEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "bare separators": CLEAN + ",,,,,\n" * 200,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Clinic visits\n" + CLEAN,
    "title with commas": "Visits, north, south, east, all\n" + CLEAN,
    "padded title": "Clinic visits,,,,,\nExported,2024-12-01,,,,\n,,,,,\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "quoted": quoted(CLEAN),
    "quoted and spaced": quoted(CLEAN).replace(",", " , "),
    "whole with a point": CLEAN.replace("980", "980.0").replace(",12\n", ",12.0\n"),
    "capitals": CLEAN.replace("true", "TRUE", 1).replace("false", "False"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "day first": dated("04/03/2024", "25/11/2024", "2/1/23"),
    "month first": dated("03/04/2024", "11/25/2024", "1/2/2023"),
    "pointed dates": dated("04.03.2024", "25.11.2024", "02.01.2023"),
    "other dates": dated("4 Mar 2024", '"November 25, 2024"', "2023/01/02"),
    "clock times": dated("3/4/2024 12:00 AM", "11/25/2024 2:00:00 +0200", "2 Jan 23 00:00 UTC"),
    "times": dated("2024-03-04T01:00:00+01:00", "2024-11-25 00:00", "2023-01-02T00:00:00Z"),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_values(tmp_path, way):
    assert values(read(tmp_path, SAVED[way])) == EXPECTED


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_xlsx(tmp_path):
    path = workbook(tmp_path / "a.xlsx", cover=[["Read me"]], data=[["Visits"], [], list(EXPECTED), *ROWS])
    table = read_table(path)
    assert values(table) == EXPECTED
    assert table.lines.tolist() == [4, 5, 6]


def test_xlsx_of_several_tables_asks_for_a_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", one=[["a", "b"], [1, 2]], two=[["a", "b"], [1.234, 4]])
    with pytest.raises(InputError, match=r"'one', 'two'.*Pass `sheet`"):
        read_table(path)
    assert values(read_table(path, sheet="Two")) == values(read_table(path, sheet=2)) == {"a": [1.234], "b": [4]}
    with pytest.raises(InputError, match="no sheet 'three'"):
        read_table(path, sheet="three")


def test_json_lines(tmp_path):
    rows = [{key: value for key, value in zip(EXPECTED, row, strict=True) if value is not None} for row in ROWS]
    rows[1]["City"] = rows[1].pop("city")
    assert values(read(tmp_path, "\n".join(json.dumps(row, default=str) for row in rows), "a.txt")) == EXPECTED


def test_parquet_file_and_folder(tmp_path):
    frame = pd.DataFrame(EXPECTED, index=[7, 3, 5])
    frame.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "parts").mkdir()
    for row, number in enumerate([2, 9, 10]):
        frame.iloc[[row]].to_parquet(tmp_path / "parts" / f"part.{number}.parquet", index=False)
    assert values(read_table(tmp_path / "a.parquet")) == values(read_table(tmp_path / "parts")) == EXPECTED


def test_parquet_partitions_are_columns(tmp_path):
    pd.DataFrame({"x": [1, 2], "site": ["a", "b"]}).to_parquet(tmp_path / "set", partition_cols=["site"])
    assert values(read_table(tmp_path / "set")) == {"x": [1, 2], "site": ["a", "b"]}


def test_arff_dense_and_sparse(tmp_path):
    head = "% c\n@RELATION r\n@ATTRIBUTE\t'a b' INTEGER\n@attribute c {'no way', yes}\n@attribute d real\n@data\n"
    expected = {"a b": [9007199254740993, 0], "c": ["no way", "yes"], "d": [None, 1.5]}
    assert values(read(tmp_path, head + "9007199254740993, 'no way', ?\n0,yes,1.5\n", "a.arff")) == expected
    assert values(read(tmp_path, head + "{0 9007199254740993,2 ?}\n{1 yes,2 1.5}\n", "a.txt")) == expected
    with pytest.raises(InputError, match="line 8"):
        read(tmp_path, head + "1,yes,2\n1,100%s\n", "a.arff")


def test_bit_strings_and_blank_separated_rows(tmp_path):
    expected = {"x1": [0, 1], "x2": [1, None], "x3": [1, 0]}
    assert values(read(tmp_path, "011\n1?0\n", "a.txt")) == expected
    assert values(read(tmp_path, " 0  1 1\n1\t?   0 \n", "a.data")) == expected
    assert values(read(tmp_path, "10\n11\n", format="csv")) == {"x1": [10, 11]}


def test_orange_header(tmp_path):
    assert values(read(tmp_path, "a\tb\nc\tx y\n\tclass\n1\tx\n2\ty\n", "a.tab")) == {"a": [1, 2], "b": ["x", "y"]}


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert values(read_table("-")) == EXPECTED


@pytest.mark.parametrize("text", ["°C", "×", "é", "€"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("plain_rows", [0, 40_000])
def test_one_odd_character_anywhere_tells_the_encoding(tmp_path, text, encoding, plain_rows):
    content = "a,b\n" + "x,1\n" * plain_rows + f"{text},1\n"
    assert read(tmp_path, content.encode(encoding))["a"][-1] == text


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("a,b\nx,y\n", ("a", "b"), 1),
        ("1,2,3\n4,5,6\n", ("x1", "x2", "x3"), 2),
        ("x,u\nx,v\ny,u\n", ("x1", "x2"), 3),
        ("a,b,c\na,a,b\nb,b,c\n", ("a", "b", "c"), 2),
        ("# bits\n01\n10\n", ("x1", "x2"), 2),
        ("39,clerk\n", ("x1", "x2"), 1),
        (",a\n0,x\n1,y\n", ("unnamed 1", "a"), 2),
        ("0,1,2\n" + "0.5,1.5,2.5\n" * 6, ("0", "1", "2"), 6),
        ("land,2020,2021\n" + "".join(f"c{n},{n},7\n" for n in range(6)), ("land", "2020", "2021"), 6),
        ('a\nx\n""\n\ny\n', ("a",), 3),
        ("city\nNew York\nSan José\n", ("city",), 2),
        ('a,b\n"two\nlines",1\n5" pipe,2\n', ("a", "b"), 2),
        ("a,b\ntotal,1\ntotal,2\n", ("a", "b"), 2),
    ],
)
def test_header_and_rows(tmp_path, content, names, rows):
    table = read(tmp_path, content)
    assert (table.names, len(table)) == (names, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "has no rows"),
        ("a,b\n1,2\n\n3\n5,6\n", "line 4: 1 field, but the header has 2. Column 'b'"),
        ('a,b\n"x\ny",2\n3,4,5\n6,7\n', "line 4: 3 fields, but the header has 2"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: 3 fields"),
        ('a,b,c\nx,"open,1\ny,"shut",2\n', "line 2: a quote is opened"),
        ('a,b\nx,1\ny,"2', "line 3: a quote is opened"),
        ("ann,30,5\nbob,41,9\n", "header=True or header=False"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4: this looks like a row of totals"),
        ("0110\n1001\n011\n", "line 3: 3 bits"),
        ("0110\n1001\n0120\n", "line 3, column x3"),
        ('{"a": 1}\n{"a": \n', "line 2"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
        (b"PK\x03\x04 broken", "damaged workbook or zip"),
        (b"PAR1\x15 broken", "cannot be read as Parquet"),
        (b"\x89PNX\0\0\x81\x8d\xd8\xd8\xd8", "not text"),
    ],
)
def test_bad_files_get_a_message(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path, content)
    assert "table.csv" in str(error.value)


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")


def test_options_override_guesses(tmp_path):
    path = saved(tmp_path, '"note\nč:1.234:03/04/2024\n?:-999:05/04/2024\n'.encode("cp1250"))
    table = read_table(
        path,
        skip=1,
        separator=":",
        encoding="cp1250",
        header=False,
        decimal=",",
        date_order="mdy",
        missing_markers=["-999"],
    )
    assert values(table) == {"x1": ["č", "?"], "x2": [1234, None], "x3": [datetime(2024, 3, 4), datetime(2024, 5, 4)]}


def test_guesses_are_noted(tmp_path):
    notes = " ".join(read(tmp_path, ("Title\n" + EUROPEAN + ";;;;;\n").encode("cp1252")).notes)
    for guess in ("cp1252", "semicolons", "title", "decimal commas"):
        assert guess in notes
    assert read(tmp_path, CLEAN).notes == ()


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("1,2,3\n0,1,0\n1,1,0\n", ("1", "2", "3")),
        ("2019,2020,2021\n0,5,7\n", ("2019", "2020", "2021")),
        ("country,2019,2020\nfr,1,2\nde,3,4\n", ("country", "2019", "2020")),
        ("1,2,3\n4,5,7\n1,0,0\n", ("x1", "x2", "x3")),
        ("0,1,2\n1,0,1\n", ("0", "1", "2")),
        ("0,1,2,3\n5.1,3.5,1.4,2\n", ("0", "1", "2", "3")),
        ("0,1,2\n1,2,0\n2,0,1\n", ("x1", "x2", "x3")),
        ("1,2,3,4,5\n2,3,4,5,1\n", ("x1", "x2", "x3", "x4", "x5")),
        ("0 1 1\n1 0 1\n", ("x1", "x2", "x3")),
        ("1 234\n5 678\n", ("x1",)),
    ],
)
def test_the_names_of_a_small_table_of_numbers(tmp_path, content, names):
    assert read(tmp_path, content).names == names


def test_a_rule_under_the_header_is_no_row(tmp_path):
    assert values(read(tmp_path, "os | ram\n---|---:\nmac | 8\n")) == {"os": ["mac"], "ram": [8]}


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_an_appended_file_s_header_is_no_row(tmp_path, mark):
    content = "os,browser\n" + "mac,safari\nlinux,firefox\n" * 60
    table = read(tmp_path, content + mark + content)
    assert len(table) == 240
    assert "repeats of the header are left out, from line 122" in table.notes[0]
    assert len(read(tmp_path, content + mark + content, skip=0)) == 241
    assert len(read(tmp_path, "A,B,C\nB,B,A\nA,B,C\n")) == 2


def test_blank_lines_within_one_column_are_told_of(tmp_path):
    table = read(tmp_path, "sex\nf\n\nm\n\nf\n")
    assert values(table) == {"sex": ["f", "m", "f"]}
    assert ["blank lines are left out, from line 3" in note for note in table.notes] == [True]
    assert read(tmp_path, 'sex\n"f\nm"\nm\n\n').notes == ()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [("3.9 3.10 3.1", ["3.9", "3.10", "3.1"]), ("3.90 3.10 3.11", [3.9, 3.1, 3.11]), ("3.9 3.1", [3.9, 3.1])],
)
def test_versions_are_not_numbers(tmp_path, cells, expected):
    assert values(read(tmp_path, "\n".join(["python", *cells.split()]))) == {"python": expected}
