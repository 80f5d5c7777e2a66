"""The result of `unseen demo`: the three main jobs, on made-up patients with planted faults."""

from dataclasses import dataclass
from typing import Self

from unseen.estimators.assessment import Assessment
from unseen.measures.drift.comparing import drift
from unseen.measures.drift.result import Drift
from unseen.search import Reference
from unseen.search.summary import Combinations, Summary
from unseen.tables import Table, as_table
from unseen.workflows.clinic import Patient, badly_joined, patients
from unseen.workflows.training import Training, fit_rules

PLANTED: dict[int, Patient] = {
    7: {"age": 31, "sex": "male", "pregnant": "yes"},
    23: {"cholesterol": 0},
    41: {"age": 74, "sex": "female", "pregnant": "yes"},
}
"""The cells that are overwritten, by the number of their new row."""

BADLY_JOINED = "pregnant"
MAX_ERROR = 0.05
_LABEL = "diagnosis"
_REFERENCE_ROWS = 800
_NEW_ROWS = 60
_LATER_ROWS = 400


@dataclass(frozen=True, eq=False)
class Demonstration:
    """What the jobs found. None of them is told what was planted.

    Attributes:
        summary: The scores of the new rows.
        change: The drift of a later batch, in which one column is badly joined.
        assessed: The predictions of rules for the new rows, under an error bound.
    """

    summary: Summary
    change: Drift
    assessed: Assessment

    @classmethod
    def run(cls) -> Self:
        records = patients(_REFERENCE_ROWS + _NEW_ROWS + _LATER_ROWS)
        train = _table(records[:_REFERENCE_ROWS])
        arrived = enumerate(records[_REFERENCE_ROWS:-_LATER_ROWS], 1)
        new = _table([record | PLANTED.get(row, {}) for row, record in arrived])
        later = _table(badly_joined(records[-_LATER_ROWS:], BADLY_JOINED))

        reference = Reference(train, label=_LABEL)
        summary = Summary(reference, keep=len(new), combinations=Combinations())
        summary.add(reference.score(new))
        model = fit_rules(Training.of(train, _LABEL, bounded=True), max_error=MAX_ERROR)
        return cls(summary, drift(train, later, label=_LABEL), model.assess(new))


def _table(records: list[Patient]) -> Table:
    return as_table({name: [record[name] for record in records] for name in records[0]})
