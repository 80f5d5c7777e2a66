import pickle
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests import oracle
from unseen import InputError, SelectiveClassifier, read_table
from unseen.limits import Limits
from unseen.tables import as_table
from unseen.trust import forest
from unseen.trust.confidence import ModelRows

EXAMPLES = Path(__file__).parents[2] / "examples"
TREE = DecisionTreeClassifier(random_state=0)


def quick(estimator=TREE, **parameters):
    return SelectiveClassifier(
        estimator, second_opinion=False, cv=2, independent="max_error" in parameters, **parameters
    )


@pytest.fixture(scope="module")
def clinic():
    frame = pd.read_csv(EXAMPLES / "train.csv", keep_default_na=False, na_values=["", "?"])
    X, y = frame.drop(columns="diagnosis"), frame["diagnosis"]
    return X[:700], y[:700], X[700:], y[700:]


@pytest.fixture(scope="module")
def bounded(clinic):
    return SelectiveClassifier(RandomForestClassifier(20), max_error=0.05, cv=3).fit(*clinic[:2])


def noisy(rows, seed=0, noise=0.1):
    random = np.random.default_rng(seed)
    X = random.integers(0, 3, (rows, 6))
    return X, (X[:, 0] + X[:, 1] > 2) ^ (random.random(rows) < noise)


@parametrize_with_checks([quick()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_raw_table_with_text_gaps_and_an_identifier(clinic, bounded):
    X, _, new, truth = clinic
    assert X.isna().any(axis=None)
    assert "patient_id" not in bounded.reference_.coding.names
    wrong, accept = bounded.predict(new) != truth, bounded.accept(new)
    assert bounded.policy_.proven
    assert 0.5 < accept.mean() < 1
    assert wrong[accept].mean() < wrong[~accept].mean()
    assert "by predicted class, healthy: " in str(bounded.policy_)


def test_a_row_does_not_depend_on_its_batch_the_threads_or_the_column_order(clinic, bounded):
    new = clinic[2]
    whole = bounded.assess(new)
    other = pickle.loads(pickle.dumps(bounded)).set_params(n_jobs=1)
    for row in range(0, 100, 20):
        alone = other.assess(new.iloc[[row], ::-1].assign(extra=1))
        assert (alone.confidence[0], alone.reason(0)) == (whole.confidence[row], whole.reason(row))
    assert clone(bounded).fit(*clinic[:2]).confidence(new).tolist() == whole.confidence.tolist()
    assert [len(method(new[:0])) for method in (bounded.predict, bounded.accept, bounded.assess)] == [0, 0, 0]


def test_witnesses_hold_on_the_raw_rows_of_each_class(clinic):
    X, y, new, _ = clinic
    assessed = quick().fit(X, y).assess(new[:15])
    checked = 0
    for row in range(15):
        for label in ("healthy", "ill"):
            if witness := assessed.class_witness(row, label):
                assert all(condition.holds(new)[row] for condition in witness)
                assert not np.all([condition.holds(X[y == label]) for condition in witness], axis=0).any()
                checked += 1
    assert checked > 10


def test_tiers_and_min_similarity_follow_the_definition():
    (X, _), (new, _) = noisy(120), noisy(40, seed=1)
    y = X[:, 0]
    model = quick(min_similarity=3).fit(X, y)
    assessed = model.assess(new)
    by_class = np.array([[oracle.similarity(row, X[y == each]) for each in range(3)] for row in new])
    margins = [row[own] - np.delete(row, own).max() for row, own in zip(by_class, assessed.label, strict=True)]
    assert assessed.similarity.tolist() == [oracle.similarity(row, X) for row in new]
    assert (assessed.class_similarity.tolist(), assessed.margin.tolist()) == (by_class.tolist(), margins)
    assert model.accept(new).tolist() == (assessed.similarity >= 3).tolist() != [True] * 40
    assert "an answer takes 3" in assessed.reason(int(assessed.accept.argmin()))


def test_by_default_the_model_learns_from_every_row_and_the_confidence_spots_its_errors():
    X, new, y, truth = train_test_split(*load_breast_cancer(return_X_y=True), test_size=0.5, random_state=0)
    model = SelectiveClassifier(TREE).fit(X, y)
    assert model.predict(new).tolist() == clone(TREE).fit(X, y).predict(new).tolist()
    assert model.accept(new).all()
    assert roc_auc_score(model.predict(new) == truth, model.confidence(new)) > 0.85
    assert roc_auc_score(model.predict(new) == truth, quick().fit(X, y).confidence(new)) > 0.8


class Spy(ClassifierMixin, BaseEstimator):
    """Logs the rows, by their first cell, that each fit learned from and was asked about."""

    calls = []  # noqa: RUF012

    def fit(self, X, y):
        self.classes_, self.learned_ = np.unique(y), set(X[:, 0].tolist())
        return self

    def predict(self, X):
        self.calls.append((self, set(X[:, 0].tolist())))
        return X[:, 1]


def test_the_rows_that_prove_the_bound_touch_nothing_else():
    Spy.calls.clear()
    ids = np.repeat(np.arange(200), 3)
    X = np.column_stack([ids, ids % 2])
    model = (
        quick(Spy(), max_error=0.05, kinds={0: "category"}, columns=[0, 1])
        .set_params(independent=False)
        .fit(X, ids % 2, groups=ids)
    )
    *folds, (final, tested) = Spy.calls
    assert final is model.estimator_
    assert len(tested) == model.policy_.held_out.rows == 118
    assert all(not spy.learned_ & (asked | tested) and not asked & tested for spy, asked in folds)
    assert set(model.confidence_model_.reference.whole.coding.columns[0].values) == final.learned_ == set(ids) - tested
    assert "each counting alike" in str(model.policy_)


@pytest.mark.filterwarnings("ignore:The 400 held-out rows do not prove")
def test_the_bound_holds_on_a_known_population():
    population = noisy(3000, seed=99, noise=0)[0]
    clean = population[:, 0] + population[:, 1] > 2
    noise = np.where(population[:, 2] == 0, 0.4, 0.03)
    distinct, place = np.unique(population, axis=0, return_inverse=True)
    exceeded, shares = [], []
    for seed in range(100):
        random = np.random.default_rng(seed)
        rows = random.integers(3000, size=800)
        labels = clean[rows] ^ (random.random(800) < noise[rows])
        model = quick(DecisionTreeClassifier(min_samples_leaf=10), max_error=0.12, confidence_level=0.9, n_jobs=1)
        decided = model.fit(population[rows], labels).fitted_.decide(ModelRows(as_table(distinct), distinct), Limits())
        error = np.where(decided.signals.predicted[place] == clean, noise, 1 - noise)[decided.accept[place]]
        exceeded.append(error.sum() > 0.12 * len(error))
        shares.append(len(error) / len(population))
    assert np.mean(exceeded) <= 0.1
    assert np.mean(shares) > 0.3


def test_a_bound_for_each_class_refuses_the_class_that_cannot_meet_it():
    random = np.random.default_rng(0)
    X = random.random((1500, 1)) < 0.1
    y = np.where(X[:, 0] & (random.random(1500) < 0.7), "rare", "common")
    assert quick(max_error=0.06).fit(X, y).accept([[True], [False]]).tolist() == [True, True]
    with pytest.warns(UserWarning, match="Predictions of 'rare' are never answered"):
        model = quick(max_error=0.06, per_class=True).fit(X, y)
    assert model.accept([[True], [False]]).tolist() == [False, True]


def test_too_few_rows_promise_nothing_and_offer_an_estimate():
    X, y = noisy(100, noise=0)
    with pytest.warns(UserWarning, match="(?s)Too few rows.* 59 held-out.* 118 rows.*estimate, which is no guarantee"):
        model = quick(max_error=0.05).fit(X, y)
    assert (model.accept(X).any(), model.policy_.proven, len(model.reference_)) == (False, False, 100)
    model.set_params(guarantee=False).fit(X, y)
    assert model.accept(X).any()
    assert "estimated, not proven" in str(model.policy_)


def test_a_bound_that_the_rows_do_not_prove_answers_nothing():
    X, y = noisy(300, noise=0.4)
    with pytest.warns(UserWarning, match="150 held-out rows do not prove"):
        assert not quick(max_error=0.05).fit(X, y).accept(X).any()


@pytest.mark.parametrize("frame", [lambda frame: frame, lambda frame: pl.DataFrame(frame.to_dict("list"))])
def test_a_pipeline_for_raw_rows_gets_them(clinic, frame):
    X, y, new, _ = clinic
    X, new = frame(X[["patient_id", "sex", "age"]]), frame(new[["age", "sex", "patient_id"]])
    steps = make_column_transformer((OneHotEncoder(), ["sex"]), (StandardScaler(), ["age"]))
    pipeline = make_pipeline(steps, LogisticRegression())
    assert quick(pipeline).fit(X, y).predict(new).tolist() == pipeline.fit(X, y).predict(new).tolist()


@pytest.mark.parametrize("last", [LogisticRegression(), LinearSVC()])
def test_a_pipeline_for_numbers_gets_numbers(last):
    table = read_table(EXAMPLES / "train.csv")
    X, y = table.drop(["diagnosis"]), table["diagnosis"]
    model = quick(make_pipeline(StandardScaler(), last)).fit(X[:400], y[:400])
    assert roc_auc_score(model.predict(X[400:]) == y[400:], model.confidence(X[400:])) > 0.75


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()])
def test_a_strict_encoder_survives_a_value_that_a_fold_lacks(encoder):
    model = quick(make_pipeline(encoder, TREE), random_state=None).fit([["a"], ["b"]] * 5 + [["c"]], [0, 1] * 5 + [1])
    assert model.assess([["b"], ["z"]]).similarity.tolist() == [1, 0]
    assert encoder.handle_unknown == "error"


def test_dates_gaps_and_new_values_as_numbers():
    days = pd.date_range("2024-01-01", periods=60)
    X = pd.DataFrame({"day": days, "size": [None, *range(59)], "kind": ["a", "b"] * 30})
    model = quick().fit(X, days > "2024-02-01")
    new = pd.DataFrame({"day": ["2023-05-01", "2025-01-01", None], "size": [0, np.inf, None], "kind": ["z", None, "a"]})
    assert model.predict(new).tolist() == [False, True, False]


@pytest.mark.parametrize("wrap", [lambda model: model, FrozenEstimator])
def test_a_fitted_model_is_used_as_it_is(wrap):
    (old, old_labels), (X, y) = noisy(200), noisy(200, seed=1)
    fitted = clone(TREE).fit(old, old_labels)
    predicted = fitted.predict(X).tolist()
    assert quick(wrap(fitted)).fit(X, y).predict(X).tolist() == predicted
    both = np.vstack([old, X]), np.append(old_labels, y)
    model = quick(wrap(fitted), max_error=0.4).fit(*both, trained_on=np.arange(400) < 200)
    assert (model.policy_.held_out.rows, len(model.reference_), model.predict(X).tolist()) == (100, 400, predicted)
    assert model.policy_.proven


def test_a_fitted_model_is_not_tested_on_rows_that_it_remembers():
    random = np.random.default_rng(0)
    X, y = random.random((200, 4)), random.integers(2, size=200)
    with pytest.raises(InputError, match="rows that it has not seen"):
        quick(clone(TREE).fit(X, y), max_error=0.05).fit(X, y, trained_on=False)


def test_a_fitted_model_may_know_more_classes():
    X, y = load_iris(return_X_y=True)
    fitted = clone(TREE).fit(X[::2], y[::2])
    assessed = quick(fitted).fit(X[51::2], y[51::2]).assess(X[:1])
    assert (assessed.label[0], assessed.classes.tolist()) == (0, [0, 1, 2])
    assert "But the row is unusual: x" in assessed.reason(0)
    with pytest.raises(InputError, match="was fitted on"):
        quick(fitted).fit(X, y + 10)


@pytest.mark.parametrize("classes", [["abstain", "None"], [False, True], [-1, 1], [1, 2, 3], [0.0, 2.0]])
def test_labels_come_back_as_given(classes):
    y = classes * 10
    X = [[classes.index(label)] for label in y]
    predicted = quick().fit(X, y).predict(X).tolist()
    assert (predicted, list(map(type, predicted))) == (y, list(map(type, y)))


@pytest.mark.parametrize("y", [list("aaaaaaab"), list("aaaabbbc"), list("abababab")])
def test_a_class_of_one_row_and_equal_rows_with_different_labels(y):
    X = [[0], [0], [1], [1], [2], [2], [3], [3]]
    model = SelectiveClassifier(LogisticRegression(), cv=2).fit(X, y)
    assert model.classes_.tolist() == sorted(set(y))
    assert np.isfinite(model.confidence(X)).all()


def test_an_identifier_that_repeats_gives_the_groups(clinic):
    X, y = (pd.concat([part[:100]] * 2) for part in clinic[:2])
    model = quick().fit(X, y)
    assert (model.policy_.rows, model.policy_.groups) == (200, 100)
    assert "'patient_id' repeats" in model.notes_[-1]
    assert quick().fit(X, y, groups=range(200)).policy_.groups == 200


def test_sparse_rows_give_what_dense_ones_do():
    X, y = noisy(80)
    X = np.where(np.random.default_rng(1).random(X.shape) < 0.02, np.nan, X)
    model = quick(LogisticRegression(), kinds={2: "category"}).fit(sparse.csr_array(X), y)
    assert model.confidence(sparse.coo_array(X)) == pytest.approx(model.confidence(X))


@pytest.mark.parametrize(("root", "column", "right"), [(3, 0, 2), (0, 1, 2), (0, 0, 0), (0, 0, 3)])
def test_a_tree_that_leads_nowhere_is_refused(root, column, right):
    trees = forest.Forest(np.int32([root]), np.int32([column, -1, -1]), np.float32([0, 0, 0]), np.int32([right, 0, 1]))
    with pytest.raises(ValueError, match="do not fit"):
        trees.support(np.ones((1, 1)), np.array([1]))


def test_the_plain_forest_votes_as_scikit_learn_does():
    X, y = load_iris(return_X_y=True)
    new = X + np.random.default_rng(0).normal(0, 0.5, X.shape)
    bags = forest.Bags.draw(np.arange(150), X.size, 3)
    votes = [tree.predict(new) for tree in forest.grown_trees(X, y, bags)]
    assert forest.Forest.grow(X, y + 1, bags).support(new, y + 1).tolist() == (votes == y).mean(axis=0).tolist()


@pytest.mark.parametrize("size", [1, 6, 60])
def test_a_row_gets_the_votes_of_trees_that_never_met_its_group(size):
    groups = np.arange(6000) // size
    bags = forest.Bags.draw(groups, 6000, 0)
    asked = np.arange(0, 6000, 7)
    lacking = bags.lacking(asked)
    for (rows, _), lacks in zip(bags, lacking, strict=True):
        assert len(rows) <= 4000
        assert not set(groups[rows]) & set(groups[asked[lacks]])
    assert lacking.sum(axis=0).min() > 15


def test_the_second_opinion_earns_no_weight_by_remembering_a_group():
    random = np.random.default_rng(0)
    X, y = random.random((60, 3)).repeat(6, axis=0), random.integers(2, size=60).repeat(6)
    model = SelectiveClassifier(LogisticRegression(), cv=2).fit(X, y, groups=np.arange(60).repeat(6))
    assert model.confidence_model_.weights.to_dict()["second opinion"] < 0.5


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"max_error": 5}, {}, "`max_error` must be a number between 0 and 1"),
        ({"confidence_level": 95}, {}, "confidence_level"),
        ({"min_similarity": -1}, {}, "min_similarity"),
        ({"model_input": "frame"}, {}, "model_input"),
        ({"estimator": "tree"}, {}, "scikit-learn classifier"),
        ({}, {"y": ["a"] * 4}, "only one class, 'a'"),
        ({}, {"y": ["a", "b", None, "a"]}, "label of row 3 is missing"),
        ({}, {"groups": [1, 2]}, "one group for each"),
        ({}, {"groups": [1, None, 2, 2]}, "row 2.*the group is missing"),
        ({}, {"trained_on": [True] * 4}, "comes fitted"),
    ],
)
def test_bad_input_gets_a_message(parameters, arguments, message):
    with pytest.raises(InputError, match=message):
        quick(**parameters).fit([[0], [1], [0], [1]], **{"y": list("abab")} | arguments)


def test_scorers_that_need_probabilities_get_the_estimators_own():
    X, y = load_iris(return_X_y=True)
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    wrapped, bare = (cross_val_score(each, X, y, cv=2, scoring="roc_auc_ovr") for each in (quick(tree), tree))
    assert wrapped.tolist() == bare.tolist()
    assert not hasattr(quick(LinearSVC()), "predict_proba")


@pytest.mark.parametrize("setting", [{"categorical_features": [0]}, {"categorical_features": ["ward"]}])
def test_a_setting_for_certain_columns_falls_on_those_columns(setting):
    X = pd.DataFrame({"ward": list("abc") * 20, "age": np.arange(60) % 17 + 0.5})
    boosted = HistGradientBoostingClassifier(max_iter=2, **setting)
    assert quick(boosted).fit(X, X["ward"] == "b").estimator_.is_categorical_.tolist() == [True, False]


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier, DecisionTreeRegressor()])
def test_a_class_or_a_regressor_is_no_classifier(estimator):
    with pytest.raises(InputError, match="must be a scikit-learn classifier"):
        quick(estimator).fit([[0], [1]] * 5, [0, 1] * 5)


@pytest.mark.parametrize("rows", [1, 7, 60])
def test_each_of_many_classes_gets_its_own_distance_and_witness(rows):
    random = np.random.default_rng(0)
    cells, y = random.integers(3, size=(260, 4)), np.arange(200) % 40
    X = pd.DataFrame(np.array(list("xyz"))[cells], columns=list("abcd"))
    # A date later than all the others is left out for that row, so the batch is searched in two parts.
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.append(np.arange(200), [400, 100] * 30), "D")
    model = quick().fit(X[:200], y)
    new = X[200 : 200 + rows]
    assessed, codes = model.assess(new), model.reference_.coding.encode(as_table(X))
    for row, own in enumerate(codes[200 : 200 + rows]):
        differs = (codes[:200] != own)[:, : 4 + row % 2]
        sets = [list(each) for size in range(1, 6) for each in combinations(range(differs.shape[1]), size)]
        for label in range(40):
            smallest = next((len(each) for each in sets if differs[y == label][:, each].any(axis=1).all()), 0)
            assert len(assessed.class_witness(row, label)) == smallest
            assert assessed.closeness.distance[row, label] == differs[y == label].sum(axis=1).min()
