"""A bound is told whose row each is, and the columns are guessed once for all its folds."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.neighbors import KNeighborsClassifier

import unseen
from unseen import InputError, Schema
from unseen.cli import main
from unseen.coding.guess import columns
from unseen.trust import forest

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PATIENTS = 130


def visits(key="account", each=3):
    """Shuffled visits, whose label is a coin toss for each patient."""
    random = np.random.default_rng(0)
    who = random.permutation(np.arange(PATIENTS).repeat(each))
    X = pd.DataFrame(random.normal(50, 9, (PATIENTS, 2))[who] + random.normal(0, 0.01, (len(who), 2)))
    X = X.set_axis(["height", "weight"], axis=1)
    return X.assign(**{key: [f"P{number:04}" for number in who]} if key else {}), random.integers(2, size=PATIENTS)[who]


def bounded(estimator=None, **parameters):
    estimator = estimator or KNeighborsClassifier(1)
    return unseen.SelectiveClassifier(estimator, max_error=0.2, second_opinion=False, cv=2, n_jobs=1, **parameters)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(forest, "_TREES", 2)
    X, y = visits()
    X.assign(y=y, said=y ^ (np.arange(len(y)) % 3 == 0)).to_csv("visits.csv", index=False)
    return lambda command: CliRunner().invoke(main, [*command.split(), "visits.csv", "--label", "y"])


@pytest.mark.parametrize(
    ("X", "words"),
    [
        (visits(None)[0], "no column plainly says so"),
        (visits(None)[0].assign(pulse=50 + np.arange(390) % 60), "no column plainly says so"),
        (visits(None)[0].to_numpy(), "no column plainly says so"),
        (visits(None)[0].assign(student=["yes", "no"] * 195), "needs to know whose row"),
        (visits()[0], "'account' may say so.*groups='account'"),
        (visits("patient_id")[0].assign(customer_id=range(390)), "'patient_id', 'customer_id' may each"),
    ],
)
def test_a_bound_stops_unless_it_is_told(X, words):
    with pytest.raises(InputError, match=f"{words}.*independent=True"):
        bounded().fit(X, visits()[1])
    assert not bounded(guarantee=False).fit(X, visits()[1]).policy_.proven


def test_each_way_to_tell_it_keeps_a_coin_toss_from_being_proven(tmp_path):
    (X, y), named = visits(), visits("patient_id")[0]
    (tmp_path / "schema.toml").write_text('[columns.account]\nrole = "group"\n')
    for model in (
        bounded().fit(X, y, groups="account"),
        bounded().fit(X.drop(columns="account"), y, groups=X["account"]),
        bounded(schema=tmp_path / "schema.toml").fit(X, y),
        bounded().fit(named, y),
        bounded(ignore="patient_id").fit(named, y),
        bounded().fit(named.set_index("patient_id"), y),
    ):
        assert (model.policy_.groups, model.policy_.proven) == (PATIENTS, False)
        assert model.reference_.coding.names == ("height", "weight")
    with pytest.raises(InputError, match="needs to know whose row"):
        bounded(schema=Schema.guess(X)).fit(X, y)


@pytest.mark.parametrize("ignore", [None, "patient_id"])
def test_without_a_bound_a_few_named_patients_are_groups_too(ignore):
    X, y = visits(None)
    model = bounded(ignore=ignore).set_params(max_error=None).fit(X.assign(patient_id=np.arange(len(X)) % 12), y)
    assert model.policy_.groups == 12


def test_the_bound_says_whether_it_is_for_new_groups():
    for each in (1, 3):
        X, _ = visits("patient_id", each)
        policy = bounded().fit(X, X["height"] > 50).policy_
        assert (policy.proven, policy.groups, "for new groups" in str(policy)) == (True, PATIENTS, each > 1)


@pytest.mark.parametrize("ignore", [None, "household_id"])
def test_a_patient_number_that_does_not_repeat_says_nothing_of_households(ignore):
    X, y = visits("household_id")
    X["patient_id"] = np.arange(len(X))
    with pytest.raises(InputError, match=r"'patient_id' does not repeat, but 'household_id'.*groups='household_id'"):
        bounded(ignore=ignore).fit(X, y)
    assert bounded(ignore=ignore).fit(X, y, groups="household_id").policy_.groups == PATIENTS
    assert bounded(ignore=ignore).fit(X, y, groups="patient_id").policy_.groups == len(X)


def test_a_key_with_large_groups_is_asked_about_unless_it_is_declared_a_feature():
    X, y = visits(None)
    X = X.assign(patient_id=np.arange(len(X)), family_id=np.arange(len(X)) % 30)
    with pytest.raises(InputError, match="'patient_id' does not repeat, but 'family_id' does"):
        bounded().fit(X, y)
    assert bounded(kinds={"family_id": "category"}).fit(X, y).policy_.groups == len(X)


@pytest.mark.parametrize(("key", "groups"), [("patient_id", None), ("account", "account")])
def test_a_patient_is_one_group_however_their_key_is_spelled(key, groups):
    X, y = visits(key)
    X[key] = [name.lower() if row % 2 else name for row, name in enumerate(X[key])]
    assert bounded().fit(X, y, groups=groups).policy_.groups == PATIENTS


def test_a_row_without_a_group_stops_a_bound():
    X, y = visits("patient_id")
    X.loc[4, "patient_id"] = None
    with pytest.raises(InputError, match=r"row 5.*the group is missing"):
        bounded().fit(X, y)


@pytest.mark.parametrize(("key", "options"), [("account", {}), ("patient_id", {"ignore": "patient_id"})])
def test_an_identifier_that_repeats_contradicts_independence(key, options):
    X, y = visits(key)
    with pytest.raises(InputError, match=f"'{key}' is an identifier that repeats.*really a feature"):
        bounded(independent=True, **options).fit(X, y)
    with pytest.raises(InputError, match="not both"):
        bounded(independent=True).fit(X, y, groups=key)
    assert bounded(independent=True, kinds={key: "category"}).fit(X, y).policy_.groups == len(X)


def test_copies_and_runs_stay_rows_of_their_own():
    X, y = visits(None)
    X[:150] = 0
    assert bounded(independent=True).fit(X, y).policy_.groups == len(X)


@pytest.mark.parametrize(
    "command", ["fit -o model.json", "evaluate --folds 2", "evaluate --folds 2 --predictions said"]
)
def test_the_commands_ask_too(run, command):
    command += " --max-error 0.9"
    assert "--group account" in run(command).stderr
    assert "contradicts --no-group" in run(f"{command} --no-group").stderr
    assert "new group" in " ".join(run(f"{command} --group account").stdout.split())


@pytest.fixture
def guesses(monkeypatch):
    """By column, how often it was read while its role or kind was still open."""
    counts, summarize = Counter(), columns.summarize

    def counting(table, column):
        counts[column.name] += column.kind is None
        return summarize(table, column)

    monkeypatch.setattr(columns, "summarize", counting)
    return counts


@pytest.mark.parametrize("command", ["fit -o model.json", "evaluate --folds 2", "evaluate --folds 2 --model tree"])
def test_a_command_guesses_each_column_once(run, guesses, command):
    assert run(f"{command} --max-error 0.2 --group account").exit_code == 0
    assert +guesses == {"height": 1, "weight": 1, "said": 1}


def test_a_fit_guesses_each_column_once_and_its_folds_learn_their_own_cuts(guesses):
    X, y = visits("patient_id")
    model = bounded(unseen.DNFClassifier()).fit(X.set_index("patient_id"), y)
    assert +guesses == {"height": 1, "weight": 1}
    learned, whole = (each.coding.columns[0] for each in (model.confidence_model_.reference.whole, model.reference_))
    assert learned.cuts != whole.cuts


def test_every_estimator_takes_a_schema_that_may_describe_the_labels_too():
    X, _ = visits(None)
    y, schema = X["height"] > 47, Schema.guess(X.assign(y=0), label="y", ignore="weight", cuts={"height": [50]})
    assert unseen.Binarizer(schema=schema).fit(X).get_feature_names_out().tolist() == ["height > 50"]
    assert unseen.NoveltyDetector(schema=schema).fit(X).reference_.coding.names == ("height",)
    assert bounded(schema=schema, independent=True).fit(X, y).reference_.coding.names == ("height",)
    rules = unseen.DNFClassifier(schema=schema).fit(X, y)
    assert "50" in rules.rules_[0].conditions[0]
    assert unseen.DNFClassifier.from_dict(rules.to_dict()).rules_ == rules.rules_
