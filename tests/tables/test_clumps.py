"""Visits that differ by noise stay together under a bound, though no column names their owner."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.tree import DecisionTreeClassifier

import unseen
from unseen.tables import Coding, as_table
from unseen.tables.data_frames import unnamed_index
from unseen.tables.groups import groups_of

OWNERS = np.repeat(np.arange(120), 4)
SHUFFLED = np.random.default_rng(0).permutation(OWNERS)


def visits(owners, noise):
    random = np.random.default_rng(1)
    cells = random.normal(size=(owners.max() + 1, 6))[owners] + noise * random.normal(size=(len(owners), 6))
    return pd.DataFrame(cells, columns=list("abcdef"))


def found(X):
    table = as_table(X)
    return groups_of(table, Coding.learn(table), None, careful=True, bounded=True, index=unnamed_index(X))[0]


@pytest.mark.parametrize(
    ("X", "owners"),
    [
        (visits(SHUFFLED, 0.5).assign(site=SHUFFLED // 10, n=SHUFFLED % 10), SHUFFLED),
        (visits(SHUFFLED, 0.5).set_axis(SHUFFLED), SHUFFLED),
        (visits(np.arange(480) % 120, 0.5).set_axis(np.arange(480) % 120), np.arange(480) % 120),
        (visits(OWNERS, 0.3), OWNERS),
        (visits(SHUFFLED, 0.05), SHUFFLED),
    ],
    ids=["two parts", "index", "stacked visits", "runs", "clumps"],
)
def test_no_owner_is_split(X, owners):
    groups = found(X)
    assert len(set(zip(groups, owners, strict=True))) == 120
    assert len(set(groups)) >= 40


def test_rows_that_are_only_sorted_related_or_stacked_stand_alone():
    alone = visits(np.arange(480), 0)
    related = alone.add(3 * alone["a"], axis=0)
    stacked = alone.set_axis(np.arange(480) % 240)
    for X in (related.sort_values("a"), related.round(1), stacked, load_iris().data, load_breast_cancer().data):
        assert len(set(found(X))) >= len(X) - 2


def test_labels_that_are_each_owners_coin_prove_no_bound():
    y = np.random.default_rng(2).integers(2, size=120)[SHUFFLED]
    model = unseen.SelectiveClassifier(DecisionTreeClassifier(), max_error=0.2, cv=2, n_jobs=1)
    with pytest.warns(UserWarning, match="answered"):
        model.fit(visits(SHUFFLED, 0.1).set_axis(SHUFFLED), y)
    assert any("The index repeats" in note for note in model.notes_)
