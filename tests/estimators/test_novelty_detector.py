import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

from unseen import InputError, NoveltyDetector, read_table

EXAMPLES = Path(__file__).parents[2] / "examples"

_OWN_MATCH = "fit_predict leaves each row out, whereas to predict a fitted row is its own best match"


@pytest.mark.filterwarnings("ignore:No row can be flagged")
@parametrize_with_checks(
    [NoveltyDetector()],
    expected_failed_checks=lambda _: {"check_outliers_fit_predict": _OWN_MATCH},
)
def test_estimator_checks(estimator, check):
    check(estimator)


def people(rows, seed):
    random = np.random.default_rng(seed)
    sex = random.choice(["female", "male"], rows)
    pregnant = np.where((sex == "female") & (random.random(rows) < 0.4), "yes", "no")
    others = {f"test{each}": random.lognormal(size=rows) for each in range(5)}
    return {"sex": sex, "pregnant": pregnant} | others


def pregnant_man():
    return people(1, 9) | {"sex": ["male"], "pregnant": ["yes"]}


@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_the_false_alarm_rate_is_met(rate):
    flagged = [
        NoveltyDetector(false_alarm_rate=rate).fit(people(500, s)).predict(people(500, s + 50)) for s in range(20)
    ]
    assert 0.7 * rate < (np.array(flagged) < 0).mean() < 1.15 * rate


def test_false_alarms_on_columns_cut_at_quantiles():
    splits = (train_test_split(load_wine().data, random_state=seed) for seed in range(30))
    assert np.mean([NoveltyDetector().fit(old).predict(new) < 0 for old, new in splits]) < 0.06


def test_an_impossible_pair_is_flagged_with_its_reason():
    detector = NoveltyDetector().fit(people(500, 0))
    [reason] = detector.explain(pregnant_man())
    assert str(reason).startswith("sex = male and pregnant = yes: no reference row, ")


def test_one_dirty_reference_row_does_not_hide_the_pair():
    dirty = {name: np.append(cells, pregnant_man()[name]) for name, cells in people(500, 0).items()}
    detector = NoveltyDetector()
    assert detector.fit_predict(dirty)[-1] == -1
    [reason] = detector.explain(pregnant_man())
    assert str(reason).startswith("sex = male and pregnant = yes: 1 reference row")


def test_the_methods_agree_and_a_row_does_not_depend_on_its_batch():
    new = read_table(EXAMPLES / "new.csv")
    detector = NoveltyDetector(ignore="diagnosis").fit(read_table(EXAMPLES / "train.csv"))
    p_values, flagged = detector.score_samples(new), detector.predict(new) == -1
    assert 0 < flagged.sum() < len(new)
    assert flagged.tolist() == (p_values <= 0.05).tolist() == (detector.decision_function(new) < 0).tolist()
    assert flagged.tolist() == [bool(reason) for reason in detector.explain(new)]
    copy = pickle.loads(pickle.dumps(detector))
    assert [copy.score_samples(new[[row]])[0] for row in range(len(new))] == p_values.tolist()
    assert clone(detector).get_params() == detector.get_params()


def test_too_few_rows_and_a_bad_rate():
    with pytest.warns(UserWarning, match="at least 19 reference rows, and there are 18"):
        assert NoveltyDetector().fit(people(18, 0)).predict(pregnant_man()).tolist() == [1]
    with pytest.raises(InputError, match="false_alarm_rate"):
        NoveltyDetector(false_alarm_rate=5).fit(people(18, 0))
