"""A limit of 0 is always over and one of a day never is, so nothing here depends on the machine's speed."""

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import binom
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeClassifier

import unseen
from unseen.cli import main
from unseen.limits import Limits, TimePlan
from unseen.tables import as_table
from unseen.workflows.validation import evaluate

DAY = 86_400


def labelled(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.integers(4, size=(rows, 5))
    return X, ((X[:, 0] > 1) ^ (random.random(rows) < 0.02)).astype(int)


def test_an_ample_limit_and_progress_change_nothing():
    X, y = labelled(1200)
    told = []
    plain = unseen.SelectiveClassifier(unseen.DNFClassifier(), max_error=0.1, independent=True, cv=2).fit(X, y)
    timed = unseen.SelectiveClassifier(unseen.DNFClassifier(), max_error=0.1, independent=True, cv=2, time_limit=DAY)
    timed.fit(X, y, progress=lambda *step: told.append(step))
    assert timed.is_complete_
    assert timed.estimator_.time_limit is None
    assert timed.policy_.to_dict() == plain.policy_.to_dict()
    assert np.array_equal(timed.confidence(X[:50]), plain.confidence(X[:50]))
    assert told == sorted(told)
    assert (told[0], told[-1]) == ((0, 100), (100, 100))
    assert len(set(told)) > 20


def test_a_fit_that_is_cut_short_says_so_and_proves_its_bound_on_the_rows_that_it_tested():
    model = unseen.SelectiveClassifier(
        DecisionTreeClassifier(max_depth=1), max_error=0.1, independent=True, time_limit=0
    )
    with pytest.warns(ConvergenceWarning, match="10 of 100 trees"):
        model.fit(*labelled(1200))
    assert not model.is_complete_
    assert "200 of 600 held-out rows" in model.notes_[-1]
    assert model.policy_.proven
    tested = model.policy_.held_out
    assert tested.rows == 200
    assert binom.cdf(tested.errors.overall.errors, tested.errors.overall.rows, 0.1) <= 0.05


def test_as_many_rows_are_examined_as_there_is_time_for():
    time_plan = TimePlan(seconds_per_row=DAY / 1000.5)
    assert [time_plan.affordable(rows, 200, Limits(DAY)) for rows in (50, 1000, 5000)] == [50, 1000, 1000]
    assert [time_plan.affordable(rows, 200, Limits(0)) for rows in (50, 5000)] == [50, 200]
    assert time_plan.affordable(5000, 200, Limits()) == 5000


def test_progress_can_stop_a_fit():
    def stop(done, _):
        if done > 30:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        unseen.SelectiveClassifier(unseen.DNFClassifier()).fit(*labelled(100), progress=stop)


def test_evaluate_counts_only_the_folds_that_it_had_time_for():
    X, y = labelled(200)
    table = as_table({"a": X[:, 0], "b": X[:, 1], "y": y})
    result = evaluate(table, None, "y", model="tree", time_limit=0)
    assert len(result.outcomes.row) == len(list(result.records())) == 40
    assert "Only 1 of 5 folds (40 of 200 rows) could be tested within `time_limit`." in result.notes


def test_the_commands_say_what_was_cut_short(tmp_path):
    train, saved = tmp_path / "train.csv", tmp_path / "model.json"
    X, y = labelled(200)
    np.savetxt(train, np.column_stack([X, y]), "%d", ",", header="a,b,c,d,e,y", comments="")
    for line in (["fit", "-o", saved], ["evaluate", "--report", tmp_path / "page.html"], ["evaluate", train]):
        result = CliRunner().invoke(main, list(map(str, [*line, train, "--label", "y", "--time-limit", 0])))
        assert result.exit_code == 0, result.stderr
        assert result.stderr.count("cut short by --time-limit") == 1
    assert not unseen.load_model(saved).is_complete_


@pytest.mark.parametrize("has_test_table", [False, True])
def test_evaluate_tests_a_random_part_of_rows_that_are_too_many(has_test_table):
    X, y = labelled(1500)
    table = as_table({"a": X[:, 0], "b": X[:, 1], "y": y})
    result = evaluate(table, table if has_test_table else None, "y", model="tree", time_limit=0)
    rows = result.outcomes.row
    assert len(set(rows)) == len(list(result.records())) == 200
    assert (np.diff(rows) > 0).all()
    assert 600 < np.median(rows) < 900
    assert np.array_equal(result.outcomes.wrong, (X[rows, 0] > 1) != y[rows])
    assert "Only a random 200 of 1,500 rows could be tested within `time_limit`." in result.notes


def test_an_ample_limit_changes_no_evaluation():
    X, y = labelled(500)
    table = as_table({"a": X[:, 0], "b": X[:, 1], "y": y})
    plain, timed = (evaluate(table, None, "y", model="tree", fold_count=2, time_limit=limit) for limit in (None, DAY))
    assert list(timed.records()) == list(plain.records())
    assert timed.notes == plain.notes
