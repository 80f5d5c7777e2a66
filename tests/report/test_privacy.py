"""No reference row, rare value, end of a range or small count gets into a report unasked."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import unseen
from tests.report.pages import TRAIN, report, run, write_csv
from unseen import plots
from unseen.privacy import DISCLOSED, Privacy
from unseen.trust.error_counts import ErrorCount, shown_errors
from unseen.workflows.training import Training
from unseen.workflows.validation import cross_validate

PRIVATE = Privacy(disclose=False)
HEADER = ["patient_id", "town", "ward", "weight", "outcome"]
SECRETS = ("REF-", "Smallville", "17.125", "987.25")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three reference patients live in Smallville, and two have the least and the greatest weight."""
    folder, random = tmp_path_factory.mktemp("private"), np.random.default_rng(0)
    towns, weights = (
        ["Smallville"] * 3 + ["York", "Leeds"] * 100,
        [17.125, 987.25, *random.uniform(50, 99, 201).round(2)],
    )
    rows = [
        [f"REF-{i}", town, "abc"[i % 3 if town == "York" else 0], weight, "well" if town == "York" else "ill"]
        for i, (town, weight) in enumerate(zip(towns, weights, strict=True))
    ]
    write_csv(folder / "train.csv", HEADER, rows)
    new = [["N1", "Leeds", "b", 70, "ill"], ["N2", "York", "a", 5000, "well"], ["N3", "York", "a", -5000, "ill"]]
    write_csv(folder / "new.csv", HEADER, new)
    assert run("fit", folder / "train.csv", "--label", "outcome", "-o", folder / "model").exit_code == 0
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "score train.csv new.csv --label outcome",
        "evaluate train.csv --label outcome --model tree --folds 2",
        "fit train.csv --label outcome -o fitted.json --max-error 30% --no-group",
        "evaluate train.csv new.csv --label outcome --model tree",
        "evaluate train.csv train.csv --label outcome --model tree",
        "predict model new.csv --promise 2,2",
        "profile train.csv --budget 100000000",
        "coverage train.csv",
        "coverage train.csv --against new.csv",
    ],
)
def test_secrets_are_in_a_report_only_when_disclosed(folder, line, monkeypatch):
    monkeypatch.chdir(folder)
    page = report(folder / "private.html", *line.split())
    assert [secret for secret in SECRETS if secret in page.html] == []
    assert not re.search(r"weight (> 9\d\d|≤ 1\d\b)", page.text)
    assert str(folder) not in page.html
    disclosed = report(folder / "disclosed.html", *line.split(), "--disclose")
    assert all(secret in disclosed.text for secret in SECRETS[1:])
    assert "Share it only as you would the data" in disclosed.text
    assert ("REF-" in disclosed.text) == ("--folds" in line)


def test_the_folder_of_a_test_model_is_not_in_a_report(tmp_path):
    (model := tmp_path / "shop.pict").write_text("OS: Linux, macOS\nBrowser: Firefox, Safari\n")
    page = report(tmp_path / "r.html", "coverage", "--model", model)
    assert "shop.pict" in page.text
    assert str(tmp_path) not in page.html


def test_a_score_report_is_the_same_whether_a_rare_value_has_two_rows_or_four(tmp_path):
    new = write_csv(tmp_path / "new.csv", ["town", "ward"], [["Smallville", "b"]])

    def made(rare, *options):
        rows = [["Smallville", "a"]] * rare + [["York", "a"]] * (100 - rare) + [["York", "b"]] * 100
        train = write_csv(tmp_path / "train.csv", ["town", "ward"], rows)
        return report(tmp_path / "r.html", "score", train, new, *options)

    page = made(2)
    assert page.steps == [
        ["All reference rows", "200"],
        ["where town = Smallville", "fewer than 5"],
        ["and ward = b", "0"],
    ]
    assert page.row("1", "unusual")[3] == "≤ 0.025"
    assert "Rows expected to have this witness: under 2.5." in page.text
    assert page.html == made(4).html
    assert made(2, "--disclose").steps[1] == ["where town = Smallville", "2"]


def test_a_small_tier_and_a_rare_pair_are_hidden_in_text_and_plot(tmp_path):
    new = write_csv(tmp_path / "new.csv", ["sex", "pregnant"], [["m", "yes"]])

    def made(dirty):
        rows = [["m", "yes"], ["f", "no"]] * dirty + [["m", "no"], ["f", "yes"]] * (200 - dirty)
        return report(tmp_path / "r.html", "score", write_csv(tmp_path / "train.csv", ["sex", "pregnant"], rows), new)

    assert made(2).row("sex = m and pregnant = yes") == ["sex = m and pregnant = yes", "1", "fewer than 5", "100"]
    # The p-value counts the dirty rows of both kinds: four are too few to show, and eight are not.
    p_value = re.compile(r'"0[.]0(124688">≤ 0.012|224439">0.022)<')
    assert "≤ 0.012" in made(2).text
    assert p_value.sub("", made(2).html) == p_value.sub("", made(4).html)
    assert made(1).row("1", "0")[2] == "fewer than 5"
    assert made(1).row("seen")[2] == "396 to 399 (about 99%)"


def test_a_rule_s_small_support_is_hidden(tmp_path):
    rows = [["a", "x", "well"]] * 60 + [["b", "x", "ill"]] * 60 + [["a", "y", "dead"]] * 4
    train = write_csv(tmp_path / "train.csv", ["ward", "drug", "outcome"], rows)
    assert run("fit", train, "--label", "outcome", "--consistent", "-o", tmp_path / "model").exit_code == 0
    page = report(tmp_path / "r.html", "predict", tmp_path / "model", train)
    rules = {row[1]: row[2] for row in page.rows if len(row) == 5 and row[1] in ("well", "ill", "dead")}
    assert rules["dead"] == "fewer than 5"
    assert sorted(rules.values())[:2] == ["60", "60 to 63"]
    assert not re.search(r"\([1-4] of|of [1-4]\)", page.text)


def test_cross_validated_errors_are_hidden_when_few(tmp_path):
    def made(wrong):
        rows = [["a", "x", "well"]] * (60 - wrong) + [["a", "x", "ill"]] * wrong + [["b", "y", "ill"]] * 60
        train = write_csv(tmp_path / "train.csv", ["ward", "drug", "outcome"], rows)
        return report(tmp_path / "r.html", "evaluate", train, "--label", "outcome", "--model", "tree", "--folds", 2)

    two, four = made(2), made(4)
    assert "The error is under 4.2% (fewer than 5 of 120)" in two.text
    assert two.row("seen") == four.row("seen") == ["seen", "120", "fewer than 5", "under 4.2%", "<0.1% to 8.3%"]
    assert re.findall(r"<path [^>]*>", two.html) == re.findall(r"<path [^>]*>", four.html)


def test_a_cross_validated_curve_moves_in_steps_of_five_errors():
    table = unseen.read_table(TRAIN).take(slice(200))
    evaluation = cross_validate(table, Training.of(table, "diagnosis"), "tree", count=2)
    for disclose in (False, True):
        shares, errors = plots.error_by_share(evaluation, Figure().add_subplot(), disclose=disclose).lines[0].get_data()
        counts = (shares * errors * 200).round(6)[:-1]
        assert len(counts) > 1
        assert (counts.min() >= 5 and not (counts % 5).any()) != disclose


@given(st.lists(st.integers(0, 40), min_size=1, max_size=6))
def test_told_counts_hold_the_truth_and_no_small_one_is_exact(counts):
    for count, shown in zip(counts, PRIVATE.parts(counts), strict=True):
        assert shown.low <= count <= shown.high
        assert (str(shown) == "fewer than 5") == (1 <= count <= 4)
    assert [str(each) for each in DISCLOSED.parts(counts)] == list(map(str, counts))


@given(st.lists(st.integers(5, 40), max_size=4))
def test_the_total_does_not_give_a_small_count_away(others):
    assert len({tuple(PRIVATE.parts([small, 100 - small, *others])) for small in (1, 2, 3, 4)}) == 1


@pytest.mark.parametrize(
    "tallies",
    [
        lambda few: [ErrorCount(50, few), ErrorCount(90, 30 - few), ErrorCount(20, 0)],
        lambda few: [ErrorCount(20, 20 - few), ErrorCount(90, 30 + few), ErrorCount(20, 0)],
        lambda few: [ErrorCount(few, few - 1), ErrorCount(90 - few, 30 - few), ErrorCount(20, 0)],
    ],
    ids=["few errors", "few right", "few rows"],
)
def test_no_figure_of_a_tally_tells_small_counts_apart(tallies):
    assert len({tuple(shown_errors(tallies(few), PRIVATE)) for few in (1, 2, 3, 4)}) == 1
    for tally, shown in zip(tallies(3), shown_errors(tallies(3), PRIVATE), strict=True):
        assert shown.interval[0] <= tally.interval[0] < tally.interval[1] <= shown.interval[1]


def test_a_reason_tells_the_new_rows_values_and_no_reference_rows(tmp_path):
    rows = [[f"P{i}", 100.125 + i, "ab"[i >= 100], "Smallville" if i == 7 else "York"] for i in range(200)]
    header = ["id", "dose", "ward", "town"]
    train = write_csv(tmp_path / "train.csv", header, rows)
    new = [["N1", -5000, "a", "York"], ["N2", 150, "a", "Leeds"], ["N3", 110.5, "b", "York"]]
    arguments = (tmp_path / "r.html", "score", train, write_csv(tmp_path / "new.csv", header, new))
    page = report(*arguments)
    assert page.row("1", "N1")[3] == "dose is -5000, far below the reference's range"
    assert "110.5" in page.row("3", "N3")[3]
    assert not re.search(r"Smallville|\d[.]125", page.text)
    assert report(*arguments, "--disclose").row("1", "N1")[3] == "dose is -5000; the reference has 100.125 to 299.125"


def test_an_audit_shows_its_rows_values_only_if_they_are_disclosed(tmp_path):
    rows = [[f"P{i:03}", 98765.5 if i == 7 else i + 0.5] for i in range(100)]
    arguments = (tmp_path / "r.html", "score", write_csv(tmp_path / "t.csv", ["id", "dose"], rows))
    page = report(*arguments)
    assert page.row("8")[2] == "a value of dose far beyond the range of the other rows"
    assert not re.search("P007|98,?765", page.text)
    assert "98765.5" in report(*arguments, "--disclose").row("8", "P007")[3].replace(",", "")
