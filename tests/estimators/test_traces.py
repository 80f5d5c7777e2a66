"""A fitted model that only half remembers its training rows is refused them, and takes any others."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import unseen
from unseen.estimators.traces import trace_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NEAR = KNeighborsClassifier(3)
MODELS = [
    NEAR,
    KNeighborsClassifier(3, algorithm="brute"),
    make_pipeline(StandardScaler(), SVC()),
    GridSearchCV(make_pipeline(StandardScaler(), NEAR), {}, cv=2),
    CalibratedClassifierCV(SVC(), cv=2),
    BaggingClassifier(NEAR, 2, max_features=4, random_state=0),
    VotingClassifier([("stump", DecisionTreeClassifier(max_depth=1)), ("near", NEAR)]),
    DecisionTreeClassifier(max_depth=5),
    RandomForestClassifier(3, max_depth=5, random_state=0),
    GradientBoostingClassifier(n_estimators=3),
]


def halves(levels=None):
    """Two tables with the same number of rows of each class."""
    random = np.random.default_rng(0)
    y = np.arange(800) % 2
    cells = random.normal(size=(800, 6)) + y[:, None] / 2
    X = pd.DataFrame(cells if levels is None else cells.round() % levels, columns=list("abcdef"))
    return X[:400], X[400:], y[:400]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_only_the_training_rows_leave_a_trace(model):
    own, other, y = halves()
    assert trace_of(model.fit(own, y), own)
    assert not trace_of(model, other)
    for levels in (2, 3, 5):  # New rows then equal training rows by chance.
        own, other, y = halves(levels)
        assert not trace_of(model.fit(own, y), other)


@pytest.mark.parametrize(("library", "name"), [("lightgbm", "LGBMClassifier"), ("xgboost", "XGBClassifier")])
def test_boosted_trees_count_their_rows_too(library, name):
    own, other, y = halves()
    model = getattr(pytest.importorskip(library), name)(n_estimators=2, n_jobs=1).fit(own, y)
    assert trace_of(model, own)
    assert not trace_of(model, other)


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: CalibratedClassifierCV(FrozenEstimator(model))])
def test_no_bound_rests_on_a_models_own_neighbours(wrap):
    own, other, y = halves()
    model = unseen.SelectiveClassifier(wrap(NEAR.fit(own, y)), max_error=0.05, cv=2, second_opinion=False, n_jobs=1)
    with pytest.raises(unseen.InputError, match="these very rows as its neighbours"):
        model.fit(own[:300], y[:300], trained_on=False)
    model.fit(other, y, trained_on=False)
