"""The result of `unseen demo`: the main job, on scikit-learn's bundled breast cancer table."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.datasets import load_breast_cancer

from unseen.estimators.assessment import Assessment
from unseen.estimators.evaluation import Evaluation
from unseen.estimators.novelty_detector import NoveltyDetector
from unseen.estimators.selective import SelectiveClassifier
from unseen.search import Reason, Reference
from unseen.search.summary import Combinations, Summary
from unseen.tables import as_table
from unseen.workflows.training import Training
from unseen.workflows.validation import cross_validate

_LABEL = "diagnosis"
_NEW_EVERY = 5
_MAX_ERROR = 0.05


@dataclass(frozen=True)
class Planted:
    """A record that was made impossible on purpose.

    Attributes:
        fault: What was done to it, in words.
        reason: Why it was flagged; None if it was not.
        false_alarms: How many of the real new rows were flagged too.
    """

    fault: str
    reason: Reason | None
    p_value: float
    false_alarms: int


@dataclass(frozen=True, eq=False)
class Demonstration:
    """Every fifth patient plays the new rows, and the others the reference.

    Attributes:
        summary: The new rows' scores.
        evaluation: A tree, cross-validated on all the rows.
        assessed: A tree's predictions for the new rows, under an error bound.
        abstention: The position of the least confident new row.
    """

    summary: Summary
    evaluation: Evaluation
    assessed: Assessment
    abstention: int
    planted: Planted

    @classmethod
    def run(cls) -> Self:
        bundled = load_breast_cancer()
        columns = dict(zip(bundled.feature_names.tolist(), bundled.data.T, strict=True))
        table = as_table(columns | {_LABEL: bundled.target_names[bundled.target]})
        training = Training.of(table, _LABEL)
        is_new = np.arange(len(table)) % _NEW_EVERY == 0
        old, new = training.table.take(~is_new), training.table.take(is_new)

        summary = Summary(Reference(old), keep=int(is_new.sum()), combinations=Combinations())
        summary.add(summary.reference.score(new))
        model = SelectiveClassifier(training.model("tree"), max_error=_MAX_ERROR)
        assessed = training.fit(model, np.flatnonzero(~is_new)).assess(new)

        # Each of the two values is ordinary, but no nucleus so wide has so small an area.
        largest, area = int(np.argsort(new["mean radius"])[-len(new) // 10]), float(np.sort(old["mean area"])[50])
        record = {name: new[name][[largest]] for name in new.names} | {"mean area": np.array([area])}
        fault = f"a real row with a mean radius of {record['mean radius'][0]:g}, given a mean area of {area:g}"
        detector = NoveltyDetector().fit(old)
        alarms = int((detector.predict(new) < 0).sum())
        planted = Planted(fault, detector.explain(record)[0], float(detector.score_samples(record)[0]), alarms)
        evaluation = cross_validate(table, training, "tree")
        return cls(summary, evaluation, assessed, int(assessed.confidence.argmin()), planted)
