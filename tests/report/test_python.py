"""Plots and notebook displays."""

import io
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier

import unseen
from tests.report.pages import HOSTILE, NEW, TRAIN
from unseen import Evaluation, plots


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def assessed():
    train, new = unseen.read_table(TRAIN), unseen.read_table(NEW)
    model = unseen.SelectiveClassifier(DecisionTreeClassifier(), second_opinion=False)
    return model.fit(train.drop(["diagnosis"]), train["diagnosis"]).assess(new.drop(["diagnosis"])), new["diagnosis"]


def test_bars_are_the_shares_of_the_tiers(ax):
    scores = unseen.Reference([["x", "x"], ["y", "y"]] * 5).score([["x", "x"], ["x", "y"], ["y", "x"], ["z", "x"]])
    assert plots.rows_per_tier(scores, ax) is ax
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "1", "seen"]
    assert [list(bars.datavalues) for bars in ax.containers] == [[0.25, 0.5, 0.25], [0, 0, 1]]


def test_a_small_count_of_reference_rows_gets_a_mark_and_no_bar():
    scores = unseen.Reference([["x"]] * 19 + [["y"]]).score([["x"]])
    for disclose, height in ((False, 0), (True, 0.05)):
        assert (
            plots.rows_per_tier(scores, Figure().add_subplot(), disclose=disclose).containers[1][0].get_height()
            == height
        )


def test_errors_are_drawn_where_they_were_counted(assessed, ax):
    assessment, truth = assessed
    evaluation, wrong = Evaluation.of(*assessed), assessment.label != truth
    assert plots.error_by_tier(evaluation, ax).lines[0].get_ydata()[-1] == wrong[assessment.scores.seen].mean()
    lines = plots.error_by_share(evaluation, Figure().add_subplot()).lines
    assert {"Confidence", "Hamming distance"} < {line.get_label() for line in lines}
    assert [line.get_ydata()[-1] for line in lines] == pytest.approx([wrong.mean()] * len(lines))
    with pytest.raises(unseen.InputError, match="None of the true labels"):
        Evaluation.of(assessment, np.zeros(len(truth)))


def test_growth_is_drawn_under_its_bounds(ax):
    plots.growth(unseen.profile(["000", "100", "010", "001"]), ax)
    assert [list(line.get_ydata()) for line in ax.lines] == [[1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 4, 8]]


def test_the_map_has_each_pair_once_and_takes_no_name_for_a_formula(ax):
    rows = [dict(zip(HOSTILE[1:], bits, strict=True)) for bits in ((0, 0, 0), (1, 1, 0), (0, 0, 1), (1, 1, 1))]
    plots.pair_coverage(unseen.coverage(rows), ax)
    assert ax.collections[0].get_array().tolist() == [[0.5, None], [1, 1]]
    ax.figure.savefig(io.BytesIO(), format="png")


def test_the_pairs_of_some_columns_are_those_of_all():
    result, chosen = unseen.coverage(np.random.default_rng(0).integers(0, 3, (12, 9))), [0, 3, 4, 8]
    np.testing.assert_array_equal(result.pairs(chosen), result.pairs()[np.ix_(chosen, chosen)])


def test_a_plot_makes_its_own_axes():
    from matplotlib import pyplot

    ax = plots.growth(unseen.profile(["00", "01"]))
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_notebook_displays_keep_the_user_s_text_inert(assessed):
    table = [{HOSTILE[0]: value, HOSTILE[3]: value} for value in HOSTILE[:2]] * 3
    new = [{HOSTILE[0]: HOSTILE[0], HOSTILE[3]: HOSTILE[1]}]
    shown = {
        unseen.Reference(table).score(new): f"{HOSTILE[3]} = {HOSTILE[1]}",
        unseen.coverage(table): f"{HOSTILE[0]}, {HOSTILE[3]}",
        unseen.profile(table): "VC dimension1",
        unseen.uniques(table): "0 of 6 rows are unique",
        unseen.pervasiveness(table): HOSTILE[0],
        unseen.certify(["11"], ["00", "01", "10"], [0, 0, 1], terms=1, length=1): "only as good as its promise",
        assessed[0]: "and 45 more",
        Evaluation.of(*assessed): "Tested the model on 60 rows",
    }
    for result, text in shown.items():
        parser, tags, texts = HTMLParser(), set(), []
        parser.handle_starttag, parser.handle_data = lambda tag, _, tags=tags: tags.add(tag), texts.append
        parser.feed(result._repr_html_())
        assert text in "".join(texts)
        assert tags <= {"div", "p", "span", "table", "thead", "tbody", "tr", "th", "td"}
        assert all(each == "$" or "$" not in each for each in texts)
