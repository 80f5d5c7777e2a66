"""A rule's conditions, checked on the raw data."""

import numpy as np
import pytest

from unseen import Condition, DNFClassifier, coverage


def mixed_table(seed, wards):
    random = np.random.default_rng(seed)
    choices = {"ward": wards, "sex": ["f", "m", None], "age": [*range(20, 80), None], "code": [1, 2, 3, None]}
    return {name: random.choice(np.array(values, object), 80).tolist() for name, values in choices.items()}


@pytest.mark.parametrize("seed", range(3))
def test_the_first_rule_whose_tests_hold_is_the_one_that_fires(seed):
    train, new = mixed_table(seed, ["a", "b", "c", None]), mixed_table(seed + 9, ["a", "A", "b", "c", "z", None])
    labels = [ward in ("b", "c") and (age or 0) > 40 for ward, age in zip(train["ward"], train["age"], strict=True)]
    model = DNFClassifier(consistent=True, positive=True).fit(train, labels)
    holding = [np.all([np.ones(80, bool), *(test.holds(new) for test in rule.tests)], axis=0) for rule in model.rules_]
    assert np.argmax(holding, axis=0).tolist() == model.apply(new).tolist()
    assert any(test.differs == "a" for rule in model.rules_ for test in rule.tests)


def test_a_value_that_differs_is_present_and_need_not_be_of_the_same_kind():
    differs = Condition("code", differs=0)
    assert str(differs) == "code ≠ 0"
    assert differs.to_dict() == {"column": "code", "differs": 0}
    assert differs.holds({"code": ["0", "2", "other", None]}).tolist() == [False, True, True, False]


def test_a_value_that_differs_can_be_declared_impossible():
    table = {"ward": ["a", "b", "c", None], "sex": ["f", "m", "m", "m"]}
    result = coverage(table, 2, impossible=[[Condition("ward", differs="a"), Condition("sex", equals="f")]])
    assert (result.present, result.possible) == (4, 6)
