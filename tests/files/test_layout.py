"""Finding the table among titles, further header rows and notes, in text and in sheets."""

import csv
import io
import random

import openpyxl
import pandas as pd
import pytest

from tests.tables.helpers import read, saved, values
from unseen.coding import Coding
from unseen.errors import InputError
from unseen.files.read import read_table

HEADER = "region,year,count\n"
ROWS = "N,2020,3\nS,2020,5\nN,2021,4\nS,2021,5\n"
TABLE = HEADER + ROWS
EXPECTED = {"region": ["N", "S", "N", "S"], "year": [2020, 2020, 2021, 2021], "count": [3, 5, 4, 5]}
IMPORT_IDS = ",".join(['"{""ImportId"":""QID1""}"'] * 3) + "\n"

AROUND = {
    "qualtrics": HEADER + 'Where?,"When,\nroughly?",How many?\n' + IMPORT_IDS + ROWS,
    "units": HEADER + ",yr,mg/dL\n" + ROWS,
    "units in brackets": HEADER + "-,[yr],(thousands)\n" + ROWS,
    "padded comment": HEADER + ROWS.replace("N,2021", "# second wave,,\nN,2021"),
    "source in two cells": TABLE + "Source,ONS,\n",
    "source with no colon": TABLE + "Source ONS,,\n",
    "types": HEADER + "string,int64,<dbl>\n" + ROWS,
    "types and units": HEADER + "text,integer,float\n,year,°C\n" + ROWS,
    "comments": "# source: lab, 2024, north\n# units: years\n#\n" + TABLE,
    "other comments": "// made by hand, in May, for us\n" + TABLE + "#end\n",
    "labelled notes": TABLE + ",,\nSource:,The office,\nDate:,2024-01-01,\n",
    "no units": HEADER + ",-,-\n" + ROWS,
    "only dashes": HEADER + "-,-,-\n" + ROWS,
    "code fence": "```csv\n" + TABLE + "```\n",
    "many comments": "# a line; of | text\n" * 150 + TABLE,
    "comments among rows": HEADER + "# first wave\n" + ROWS.replace("N,2021", "# second wave\nN,2021") + "# end\n",
    "title with a gap": "Yearly counts,,\nPrepared by the office,,draft 2\n" + TABLE,
    "title as wide": "Counts by region and year, north, south\n\n" + TABLE,
    "padded notes": TABLE + ",,\nSource: a survey,,\nFigures are provisional,,\n",
    "short note": TABLE + "\nSource: a survey",
    "note with no gap": TABLE + "* provisional figures\n",
    "note with commas": TABLE + "Source: the office, its survey, and others\n",
    "note with more commas": TABLE + "\nFigures are provisional, may change, and are rounded, as ever\n",
    "note of two lines": TABLE + '\n"Note: these are\nrounded",,\n',
    "numbered notes": TABLE + "\nNotes:\n1. Rounded.\n2. Revised in May.\n(c) The office\n",
    "row count": TABLE + "(4 rows)\n",
    "more notes than rows": "Counts\nBy region\n\n" + TABLE + "\n" + "These figures may yet change\n" * 6,
}


def as_sheet(folder, content):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(content)):
        book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


@pytest.mark.parametrize("way", AROUND)
def test_what_stands_around_a_table_is_passed_over_with_a_note(tmp_path, way):
    table = read(tmp_path, AROUND[way])
    assert values(table) == EXPECTED
    assert table.notes


@pytest.mark.parametrize("way", [way for way in AROUND if way != "comments among rows"])
def test_so_it_is_in_a_sheet(tmp_path, way):
    assert values(read_table(as_sheet(tmp_path, AROUND[way]))) == EXPECTED


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_notes_are_found_far_below_the_head(tmp_path, monkeypatch, ending):
    monkeypatch.setattr("unseen.files.layout.separator._CHUNK_CHARACTERS", 2000)
    content = HEADER + '"N\nE",2020,3\n' * 1000 + "\nSource: a survey\n" + "\n" * 5000
    table = read(tmp_path, content.replace("\n", ending))
    assert (len(table), table.lines[-1]) == (1000, 2000)


def test_survey_monkey_names_columns_after_their_choices(tmp_path):
    content = "Respondent ID,Age?,Pets?,\n,Response,Cat,Dog\n11,young,Cat,\n12,old,,Dog\n13,old,Cat,Dog\n"
    table = read(tmp_path, content)
    assert (table.names, len(table)) == (("Respondent ID", "Age?", "Pets? - Cat", "Pets? - Dog"), 3)


@pytest.mark.parametrize(
    "content",
    [
        TABLE + "E,,\n",
        TABLE + "\nN,,\n",
        TABLE + ",2022,\n",
        TABLE + "New York,,\n",
        TABLE + "The far side of the river.,,\n",
        TABLE + "Contact,NA,NA\n",
        TABLE + "Source Code,NA,NA\n",
        TABLE + "Released,12 March 2024,\n",
        HEADER + "E,(D),(D)\n" + ROWS,
        HEADER + "E,[z],(NA)\n" + ROWS,
        HEADER + ",,\n" + ROWS + ",,\n,,\n",
        "year,rate,count\n1990,(NA),(NA)\n" + "1991,0.5,3\n" * 4,
        "message,sender\nHow are you today?,Cy\n" + "ok,Al\nbye,Bo\n" * 2,
        HEADER + "N,NA,.\n" + ROWS,
        HEADER + "E,unknown,3\n" + ROWS,
        HEADER + "N,absent,absent\n" + ROWS,
        HEADER + "E,,\n" + ROWS,
        "size,n\nm,\ns,1\nl,2\nl,3\nl,4\n",
        "#,name\n1,a\n2,b\n3,c\n4,d\n5,e\n",
        "#id,name\np,a\nq,b\nr,c\ns,d\nt,e\n",
        "colour,n\n#f00,1\n#0f0,2\n#00f,3\n#fff,4\n#000,\n",
        "remark,n\nNote: late,1\nfine,2\nfine,3\nfine,4\nNote: early,\n",
        "column,type\nage,int\nsex,text\nday,date\nn,int\nx,float\n",
        "text\nfine\ngood\nbad\nfine\nIt was all far too long for me.\n",
    ],
)
def test_a_row_of_data_is_never_left_out(tmp_path, content):
    assert len(read(tmp_path, content)) == 5


@pytest.mark.parametrize("last", ["S,2021", "S", "S,20", "\nS,2021", "Isle of Man", '"Source: a', "# wave\nS,2021"])
def test_a_last_row_that_breaks_off_is_no_footnote(tmp_path, last):
    with pytest.raises(InputError, match=r"line [67]"):
        read(tmp_path, TABLE + last)


@pytest.mark.parametrize(
    ("content", "name", "to_drop", "to_keep"),
    [
        (TABLE + ",,\nProvisional,,\n", "skip_footer", 1, 6),
        (TABLE + "Note: late,2021,5\n", "skip_footer", 1, 5),
        (TABLE + "Total,,17\n,,\nSource: a survey,,\n", "skip_footer", 3, 7),
        ("n,x\n1,a\n2,b\n3,a\n4,b\nAll figures are rounded.,\n", "skip_footer", 1, 5),
        (HEADER + "Where do you live?,Year,How many cars?\n" + ROWS, "skip_after_header", 1, 5),
        (HEADER + "Einheit,years,kg\n" + ROWS, "skip_after_header", 1, 5),
        (HEADER + "1,yr,kg\n" + ROWS, "skip_after_header", 1, 5),
        (TABLE + "Source: a survey,,\nN,,\n", "skip_footer", 2, 6),
        (HEADER + "Area,Period,Persons\n" + ROWS, "skip_after_header", 1, 5),
        (HEADER + ",,furlongs\n" + ROWS.replace("20", "y"), "skip_after_header", 1, 5),
    ],
)
def test_a_row_in_doubt_stops_the_reading_and_names_the_option(tmp_path, content, name, to_drop, to_keep):
    for path in (saved(tmp_path, content), as_sheet(tmp_path, content)):
        with pytest.raises(InputError, match=f"{name}={to_drop}.*{name}=0"):
            read_table(path)
        assert len(read_table(path, **{name: to_drop})) == 4
        assert len(read_table(path, **{name: 0})) == to_keep


def test_rows_that_are_skipped_may_hold_anything(tmp_path):
    content = '"title\n' + HEADER + '1,"2\n2",3\n\n' + ROWS + '\n"open\n\n'
    assert values(read(tmp_path, content, skip=1, skip_after_header=2, skip_footer=2)) == EXPECTED


@pytest.mark.parametrize("name", ["skip", "skip_after_header", "skip_footer"])
def test_skipping_too_much_or_too_little_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="has no rows"):
        read(tmp_path, TABLE, **{name: 9})
    with pytest.raises(InputError, match=f"`{name}` must be a whole number"):
        read(tmp_path, TABLE, **{name: -1})


@pytest.mark.parametrize(
    "top",
    [
        "drive,cycle\n",
        "# made by hand, in May\ndrive,cycle\n",
    ],
)
def test_a_table_of_words_alone(tmp_path, top):
    table = read(tmp_path, top + "Yes,No\nNo,Yes\nYes,Yes\nNo,No\n")
    assert (table.names, len(table)) == (("drive", "cycle"), 4)


@pytest.mark.parametrize(
    "content", ['"a" "b"\n"x,y" 3,5\nz 5,1\nw 7,2\n', "a          b\nLee, Ann   3\nRay, Bob   5\nZed, Cy    7\n"]
)
def test_commas_inside_cells_that_blanks_part(tmp_path, content):
    table = read(tmp_path, content, "a.txt")
    assert (table.names, len(table)) == (("a", "b"), 3)


def test_a_table_under_another_is_refused(tmp_path):
    with pytest.raises(InputError, match="skip=4"):
        read(tmp_path, "a,b,c\nx,1,2\ny,3,4\n\n" + TABLE)


@pytest.mark.parametrize("name", ["r.txt", "r.csv"])
@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("quote", ['"', ""])
def test_r_s_row_names_are_an_identifier(tmp_path, name, separator, quote):
    content = "'age' 'sex' 'ward'\n'1' 34 'm' 'A'\n'2' 51 'f' 'B'\n'3' 29 'f' 'A'\n"
    table = read(tmp_path, content.replace(" ", separator).replace("'", quote), name)
    coding = Coding.learn(table)
    assert (coding.names, coding.identifiers) == (("age", "sex", "ward"), ("unnamed 1",))
    assert values(table)["age"] == [34, 51, 29]


TOWNS = {"rank": [1, 2, 3], "town": ["North Bay", "Lakeside", "Old Town"], "zone": ["A", "B", "A"]}
ALIGNED = "rank  town        zone\n   1  North Bay   A\n   2  Lakeside    B\n   3  Old Town    A\n"


@pytest.mark.parametrize(
    "content",
    [
        ALIGNED,
        "The towns of the county, by rank\n\n" + ALIGNED + "\nSource: a survey of towns\n",
        "The towns of the county by rank\n" + ALIGNED + "(3 rows affected)\n",
        ALIGNED.replace("zone\n", "zone\n----  ----------  ----\n"),
        pd.DataFrame(TOWNS).to_string(index=False),
    ],
)
@pytest.mark.parametrize("name", ["towns.txt", "towns.csv"])
def test_aligned_text(tmp_path, content, name):
    assert values(read(tmp_path, content, name)) == TOWNS


def test_aligned_text_with_empty_cells_and_names_of_two_words(tmp_path):
    content = "home town   age  seen on\nOld Town         2024-03-04 10:00\nLakeside     41  2024-03-05 11:30\n"
    table = read(tmp_path, content, "a.txt")
    assert (table.names, values(table)["age"]) == (("home town", "age", "seen on"), [None, 41])


def test_frames_as_pandas_prints_them_are_read_rightly_or_refused(tmp_path):
    chance = random.Random(0)
    words = ["North Bay", "Lakeside", "Old Town", "Ely", "St Ives on Sea", "New York"]
    refused = 0
    for _ in range(60):
        columns = {}
        for name in chance.sample(["rank", "town", "population", "x", "weight"], chance.randint(2, 4)):
            columns[name] = chance.choices(words if chance.random() < 0.5 and columns else range(3000), k=6)
        content = pd.DataFrame(columns).to_string(index=chance.random() < 0.5) + "\n"
        try:
            table = read(tmp_path, content, "a.txt")
        except InputError:
            refused += 1
        else:
            assert {name: cells for name, cells in values(table).items() if name != "unnamed 1"} == columns
    assert refused < 10


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rank town zone\n1 North Bay A\n2 Lakeside B\n3 Old Town A\n", "blanks inside cells"),
        ("name age\nAnn Lee 34\nBob Ray 51\nCy Young 29\n", "blanks inside cells"),
        ("rank town\n" + "1 Ely\n" * 9 + "2 Old Town\n3 Ely\n", "blanks inside cells"),
        ("user:shell\nann:sh\nbob:zsh\n", "separator=':'"),
        ("os,browser\nmac,safari;\nlinux,firefox,beta;\nmac;\n", "semicolons leave one column"),
        (ALIGNED + "   4  Lake", "line 5"),
    ],
)
def test_a_failed_guess_is_no_table_of_one_column(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, "a.txt")


@pytest.mark.parametrize(
    "content",
    ["street address\n12 High St\n4 Old Mill Lane\n", "time\n10:30\n11:45\n", "visit date\n4 Mar 2024\n5 Mar 2024\n"],
)
def test_one_column_stays_one(tmp_path, content):
    assert read(tmp_path, content).shape == (2, 1)


@pytest.mark.parametrize("header", ["# x y", "# made by a script\n# x y"])
def test_a_header_behind_a_comment_sign(tmp_path, header):
    assert values(read(tmp_path, header + "\n1.5 2\n3.5 4\n", "a.txt")) == {"x": [1.5, 3.5], "y": [2, 4]}


def test_a_repeated_name_is_refused_only_where_it_is_used(tmp_path):
    table = read(tmp_path, "sex,charge,charge,age\nm,a,b,30\nf,a,c,41\n")
    assert Coding.learn(table, ignore="charge").names == Coding.learn(table, columns=["sex", "age"]).names
    assert Coding.learn(table, columns=["charge (repeated 2)"]).names == ("charge (repeated 2)",)
    assert Coding.learn({"sex": ["m", "f"]}).encode(table).shape == (2, 1)
    for use in (
        lambda: Coding.learn(table),
        lambda: Coding.learn(table, label="charge"),
        lambda: Coding.learn({"charge": ["a", "b"]}).encode(table),
        lambda: table["charge"],
    ):
        with pytest.raises(InputError, match="'charge' is repeated"):
            use()


@pytest.mark.parametrize("content", ["name,age\nname,age\nAl,3\n", "name,age\nAl,3\nname,age\n"])
def test_a_tiny_file_may_repeat_its_header(tmp_path, content):
    assert values(read(tmp_path, content)) == {"name": ["Al"], "age": [3]}


def test_a_padded_comment_in_a_long_file_is_no_row(tmp_path):
    table = read(tmp_path, HEADER + ROWS * 3000 + "# second wave,,\n#1,2020,\n" + ROWS * 3000)
    assert (len(table), table.text("region")[12_000]) == (24_001, "#1")
    assert "comments after # are left out, from line 12002" in table.notes[0]


def test_a_last_row_may_start_with_a_word_that_labels_notes(tmp_path):
    assert len(read(tmp_path, TABLE + "Source,2022,\n")) == 5


@pytest.mark.parametrize("labels", ["What is your sex,Which region is yours", "Sex of respondent,Home region"])
def test_phrases_above_short_answers_stop_the_reading(tmp_path, labels):
    with pytest.raises(InputError, match="skip_after_header=1"):
        read(tmp_path, f"Q1,Q2\n{labels}\n" + "f,north\nm,south\nf,south\nm,north\n" * 2)


def test_a_last_row_of_means_is_refused_but_an_average_grade_is_data(tmp_path):
    with pytest.raises(InputError, match="row of totals"):
        read(tmp_path, TABLE + "Average,,4.25\n")
    assert len(read(tmp_path, "grade,count\nGood,3\nPoor,1\nAverage,5\n")) == 3


@pytest.mark.parametrize("mark", ",;")
def test_lines_that_are_quoted_whole_are_no_table_of_one_column(tmp_path, mark):
    content = "".join(f'"{line}"\n' for line in TABLE.replace(",", mark).splitlines())
    with pytest.raises(InputError, match="in quotes as a whole"):
        read(tmp_path, content)
    assert read(tmp_path, content, separator=",").shape == (4, 1)
    assert read(tmp_path, '"Last, first"\n"Doe, Jo"\n"Roe, Al"\n').shape == (2, 1)


@pytest.mark.parametrize("copies", [1, 10_000])
def test_totals_without_a_label_are_refused(tmp_path, copies):
    with pytest.raises(InputError, match="row of totals"):
        read(tmp_path, HEADER + ROWS * copies + f",,{17 * copies}\n")
    assert len(read(tmp_path, HEADER + ROWS * copies + ",,16\n")) == 4 * copies + 1


def test_several_rows_about_each_series_are_counted_in_the_advice(tmp_path):
    about = "Unit,Tonnes,Tonnes\nType,Trend,Trend\nMonth,3,3\nSeries,A1,B2\n"
    content = ",coal,ore\n" + about + "".join(f"{2000 + n}-03-01,{n}.5,{n}.25\n" for n in range(20))
    with pytest.raises(InputError, match="skip_after_header=4 "):
        read(tmp_path, content)


@pytest.mark.parametrize("copies", [1, 3000])
def test_a_line_of_separators_between_rows_is_a_row_of_missing_cells(tmp_path, copies):
    content = HEADER + "N,2020,3\n,,\nS,2020,5\n,,\n,,\nN,2021,4\n" * copies + ",,\n" * 50 + "Source: a survey,,\n"
    for path in (saved(tmp_path, content + ",,\n"), as_sheet(tmp_path, content))[: 1 + (copies == 1)]:
        assert values(read_table(path))["count"] == [3, None, 5, None, None, 4] * copies


@pytest.mark.parametrize("header", ["state,2022", "state,1990,1995,2005", "2020,2010,2000"])
def test_years_may_name_the_columns(tmp_path, header):
    rows = [[f"s{n}" if name == "state" else f"{n}.5" for name in header.split(",")] for n in range(8)]
    table = read(tmp_path, "\n".join([header, *map(",".join, rows)]))
    assert (table.names, len(table)) == (tuple(header.split(",")), 8)


def test_years_may_stand_above_counts_of_four_digits(tmp_path):
    assert read(tmp_path, "state,2021,2022\nA,1500,1600\nB,23000,1200\nC,5,7\n").names == ("state", "2021", "2022")


def test_years_above_years_are_data(tmp_path):
    assert len(read(tmp_path, "1990,1995,2005\n1971,1980,1999\n1985,1986,2011\n")) == 3


def test_chromosomes_are_a_category(tmp_path):
    table = read(tmp_path, "chr,n\n" + "".join(f"{name},1\n" for name in [*range(1, 23), "X", "Y"] * 3))
    assert Coding.learn(table).columns[0].levels == 24


@pytest.mark.parametrize("copies", [1, 10_000])
def test_quotes_that_spark_escapes_are_read(tmp_path, copies):
    rows = '"a \\"b\\", c",1\n"5\\"",2\n"C:\\",3\n"x\\y",4\n'
    assert values(read(tmp_path, "text,n\n" + rows * copies))["text"] == ['a "b", c', '5"', "C:\\", "x\\y"] * copies


def test_advice_on_a_bad_cell_names_its_column(tmp_path):
    table = read(tmp_path, "dose,n\n" + "".join(f"{n},1\n" for n in range(200)) + "much,1\n")
    with pytest.raises(InputError, match=r"kinds=\{'dose': 'category'\}"):
        Coding.learn(table)
