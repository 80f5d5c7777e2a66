"""What a user is told under a bound is true: of missed cases, of odd rows and batches, and of the training table."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unseen import BoundWarning, DNFClassifier, InputError, SelectiveClassifier, load_model, save_model
from unseen.privacy import Privacy

pytestmark = pytest.mark.filterwarnings("error::unseen.BoundWarning")


def quick(estimator=None, **parameters):
    estimator = estimator or LogisticRegression(max_iter=500)
    parameters = {"independent": True} | parameters
    return SelectiveClassifier(estimator, second_opinion=False, cv=2, n_jobs=1, **parameters)


def patients(rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"glucose": random.normal(110, 25, rows).round(), "sex": random.choice(["f", "m"], rows)})
    X["bmi"] = (X["glucose"] / 8 + random.normal(13, 1, rows)).round(1)
    return X, np.where(X["glucose"] + random.normal(0, 5, rows) > 115, "yes", "no")


def rare(rows, seed=0):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.03
    return random.normal(size=(rows, 2)) + 0.7 * y[:, None], np.where(y, "ill", "well")


@pytest.fixture(scope="module")
def model():
    return quick(max_error=0.05).fit(*patients(600))


def test_a_rare_class_that_is_never_found_is_pointed_out_and_max_missed_protects_it():
    (X, y), (new, truth) = rare(3000), rare(4000, 1)
    overall = quick(max_error=0.05).fit(X, y)
    assert "No row whose true class is 'ill' was answered rightly" in str(overall.policy_)
    with warnings.catch_warnings(action="ignore"):
        careful = quick(max_error=0.05, max_missed=0.2).fit(X, y)
    missed = [(each.accept(new) & (each.predict(new) != truth))[truth == "ill"].mean() for each in (overall, careful)]
    assert missed[0] > 0.7
    assert 0 < missed[1] < 0.2
    assert "at most 5%, and at most 20% of each true class is answered wrongly" in str(careful.policy_)
    assert "By true class" in " ".join(careful.policy_.sentences(Privacy(disclose=False)))


def test_too_few_rows_of_a_class_never_let_it_be_missed():
    X, y = rare(600)
    with pytest.warns(UserWarning, match="29 held-out rows of each true class"):
        model = quick(max_missed=0.1).fit(X, y)
    assert "well" in model.policy_.refused


def test_max_missed_as_an_estimate():
    policy = quick(max_missed=0.01, guarantee=False).fit(*patients(400)).policy_
    assert all(count.error <= 0.01 for count in policy.estimate.missed.values())
    assert 0.5 < policy.estimate.share < 0.95
    assert "estimated, not proven" in str(policy)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"glucose": 9999}, "glucose is 9999"), ({"sex": "F2"}, "sex is F2"), ({"bmi": np.nan}, "bmi is missing")],
)
def test_an_absurd_row_is_abstained_from_and_leaves_the_bound_standing(model, change, words):
    assessed = model.assess(patients(1, 3)[0].assign(**change))
    assert (assessed.accept[0], assessed.bound_applies) == (False, True)
    assert assessed.reason(0).startswith("Abstained, because the row")
    assert assessed.reason(0).count(words) == 1


def test_the_far_ends_of_many_ranges_do_not_hide_a_new_category():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.standard_t(2, (200, 25))).add_prefix("x").assign(ward=random.choice(["a", "b"], 200))
    model = quick(DNFClassifier(), max_error=0.3).fit(X, (X["ward"] == "a") ^ (random.random(200) < 0.05))
    assessed = model.assess(pd.DataFrame(np.zeros((2, 25))).add_prefix("x").assign(ward=["a", "c"]))
    assert (assessed.accept.tolist(), assessed.scores.p_value[1] > 0.05) == ([True, False], True)
    assert assessed.reason(1).endswith("ward is c; the reference has only a and b.")


def test_an_unusual_row_is_answered_unless_it_is_broken_or_beyond_all_others(model):
    new = patients(500, 1)[0]
    assessed = model.assess(new)
    unusual = assessed.scores.p_value <= 0.05
    beyond = assessed.scores.p_value <= 1 / len(assessed.decisions.surprises.calibration)
    assert assessed.accept[unusual].any()
    assert beyond.any()
    assert not assessed.accept[beyond | assessed.decisions.surprises.broken].any()
    assert assessed.accept.tolist() == model.accept(new).tolist()
    assert assessed.bound_applies
    assert assessed.to_frame()["reason"][:40].tolist() == list(map(assessed.reason, range(40)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda X: X.assign(glucose=X["glucose"] / 18), "are unusual, .* most often in 'glucose'"),
        (lambda X: X[X["sex"] == "f"], "rows: they differ from the training rows in 'sex'"),
        (lambda X: X[:4].assign(bmi=0), "4 of 4 rows"),
    ],
)
def test_a_batch_that_is_drawn_otherwise_is_not_covered(model, change, words):
    new = change(patients(200, 1)[0])
    with pytest.warns(BoundWarning, match=words):
        assert not model.assess(new).bound_applies
    with pytest.warns(BoundWarning, match=words):
        model.accept(new)


def visits(count, seed, each=6):
    """The label is a coin toss for each patient."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(50, 9, (count, 2)).round(1).repeat(each, axis=0), columns=["height", "weight"])
    X["pulse"] = random.normal(70, 5, len(X)).round()
    X.insert(0, "v1", np.repeat([f"{key:x}q" for key in random.choice(10**7, count, replace=False)], each))
    return X, random.integers(2, size=count).repeat(each)


@pytest.mark.parametrize("has_key", [True, False])
def test_the_visits_of_one_odd_patient_are_one_odd_row(has_key):
    X, _ = visits(140, 0)
    X, keys = X.drop(columns="v1").assign(**{"patient_id": X["v1"]} if has_key else {}), X["v1"]
    model = quick(max_error=0.2, independent=False).fit(X[:780], X["height"][:780] > 50, groups=keys[:780])
    new = X[780:810].copy()
    new.loc[780:785, "weight"] = 500
    assessed = model.assess(new)
    assert (assessed.bound_applies, assessed.accept[:6].any()) == (True, False)
    assert model.policy_.group_column == ("patient_id" if has_key else None)


def test_what_is_printed_is_true_of_every_row_given_to_fit():
    random = np.random.default_rng(0)
    X, new = (pd.DataFrame({name: random.choice(list("abcd"), rows) for name in "pqrst"}) for rows in (300, 80))
    y = X["p"].isin(["a", "b"]).to_numpy()
    assessed = quick(max_error=0.1).fit(X, y).assess(new)

    def count(conditions, rows):
        return np.all([each.holds(rows) for each in conditions], axis=0).sum()

    witnesses = [(assessed.witness(row), X) for row in range(80)]
    witnesses += [(assessed.class_witness(row, label), X[y == label]) for row in range(80) for label in (False, True)]
    assert {count(witness, rows) for witness, rows in witnesses if witness} == {0}
    assert all(count(each.conditions, X) == each.count for each in map(assessed.scores.reason, range(80)))


def test_an_answered_row_never_shows_too_little_similarity():
    assessed = quick(max_error=0.2, min_similarity=3).fit(*patients(200)).assess(patients(300, 1)[0])
    assert assessed.similarity[assessed.accept].min() == 3 > assessed.similarity.min()


def test_the_latest_rows_test_the_bound_and_are_what_a_batch_is_compared_with(tmp_path):
    X, y = patients(600)
    is_recent = np.arange(600) >= 400
    X.loc[is_recent, "sex"] = "f"
    model = quick(DNFClassifier(), max_error=0.15, max_missed=0.2).fit(X, y, held_out=is_recent)
    assert model.policy_.held_out.rows == 200
    assert "drawn as the held-out rows were" in str(model.policy_)
    save_model(model, tmp_path / "model.json")
    new = patients(200, 1)[0]
    for each in (model, load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (str(each.policy_), len(each.reference_)) == (str(model.policy_), 600)
        assert each.assess(new.assign(sex="f")).bound_applies
        with pytest.warns(BoundWarning, match="differ from the held-out rows in 'sex'"):
            each.accept(new)


@pytest.mark.parametrize("wrap", [lambda last: last, lambda last: make_pipeline(StandardScaler(), last)])
def test_weights_reach_the_model_and_the_bound_says_what_it_counts(wrap):
    X, y = patients(300)
    X, weights = X[["glucose", "bmi"]], np.where(y == "yes", 20.0, 1.0)
    predicted = quick(wrap(LogisticRegression())).fit(X, y, sample_weight=weights).predict(X)
    assert (predicted == "yes").sum() > (quick(wrap(LogisticRegression())).fit(X, y).predict(X) == "yes").sum() + 10
    assert "the bound counts rows" in str(quick(max_error=0.2).fit(X, y, sample_weight=weights).policy_)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"max_missed": 10}, {}, "`max_missed` must be a number between 0 and 1"),
        ({}, {"held_out": [True, False] * 2}, "goes with `max_error`"),
        ({"max_error": 0.1}, {"held_out": [0, 1, 2, 3]}, "one boolean for each"),
        ({"max_error": 0.1}, {"held_out": [False] * 4}, "No row"),
        (
            {"max_error": 0.1, "independent": False},
            {"held_out": [True, False] * 2, "groups": list("aabb")},
            "Every row is held out",
        ),
        ({"max_error": 0.1, "holdout": 0.5}, {"held_out": [True, False] * 2}, "not both"),
        ({}, {"sample_weight": [1, -1, 1, 1]}, "at least 0"),
        ({}, {"sample_weight": [1, 1]}, "one `sample_weight` for each"),
        ({"estimator": DNFClassifier()}, {"sample_weight": [1] * 4}, "DNFClassifier takes no `sample_weight`"),
    ],
)
def test_bad_input_gets_a_message(parameters, arguments, message):
    with pytest.raises(InputError, match=message):
        quick(**parameters).fit([[0], [1], [0], [1]], list("abab"), **arguments)


def test_a_batch_is_worth_its_groups_however_it_is_cut_into_blocks():
    X, _ = visits(140, 0)
    X = X.rename(columns={"v1": "patient_id"})
    model = quick(max_error=0.2, independent=False).fit(X[:780], X["height"][:780] > 50)
    new = X[780:].sample(frac=1, random_state=0)
    assert model.assess(new).batch.verdict.draws == model.reference_.score(new).verdict.draws == 10
    assert (model.assess(new[:30]).batch + model.assess(new[30:]).batch).verdict.draws == 10
    assert model.assess(new.drop(columns="patient_id")).batch.verdict.draws == 10


def test_a_column_that_is_named_as_the_groups_is_no_feature():
    X = pd.DataFrame({"site": np.repeat([*"abcdefghij"], 20), "fever": ["yes", "no", "mild", "no"] * 50})
    model = quick(max_error=0.5, independent=False).fit(X, ["ill", "well"] * 100, groups="site")
    assert (model.reference_.coding.names, model.policy_.group_column) == (("fever",), "site")
    assert model.accept(X[:4].assign(site="z")).all()
