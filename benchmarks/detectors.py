"""NoveltyDetector and its peers, all with their default settings.

The peers get one-hot categories and standardized numbers, and no dates.
"""

from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import unseen

NAMES = ("NoveltyDetector", "nearest neighbours", "LOF", "IsolationForest")


class NearestRows(BaseEstimator):
    """Minus the mean distance to the five nearest rows."""

    def fit(self, X, y=None):
        self.neighbours_ = NearestNeighbors(n_neighbors=5, algorithm="brute").fit(X)
        return self

    def score_samples(self, X):
        return -self.neighbours_.kneighbors(X)[0].mean(axis=1)


def peer(detector, frame):
    numbers = list(frame.select_dtypes("number"))
    coding = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        ("drop", list(frame.select_dtypes("datetime"))),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=100),
    )
    return make_pipeline(coding, detector)


def fitted_detectors(train):
    """In the order of NAMES. Each has `score_samples`, which is lower for a stranger row."""
    peers = (NearestRows(), LocalOutlierFactor(novelty=True), IsolationForest(random_state=0))
    return [each.fit(train) for each in (unseen.NoveltyDetector(), *(peer(each, train) for each in peers))]
