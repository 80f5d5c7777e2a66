"""The share of rows answered, and their error, within each value of a column."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.estimators.answered import Answered
from unseen.records import Fields, Tabular
from unseen.tables import Coding, Table
from unseen.tables.cells import show
from unseen.text import percent

_MOST_SUBGROUPS = 200


def subgroup_rows(column: Table) -> dict[str, NDArray[np.bool_]]:
    """The rows of each value of a table of one column or, if it holds measurements, of each interval."""
    coding = Coding.learn(column, identifier=None)
    [read] = coding.columns
    codes = read.encode(column.column(0))
    levels = sorted(np.unique(codes).tolist(), key=lambda level: (level < 0, level))
    if len(levels) > _MOST_SUBGROUPS:
        raise InputError(f"Column {read.name!r} has {len(levels):,} values, which is too many for subgroups.")
    conditions = map(read.condition, levels)
    names = [str(each) if each.equals is None else show(each.equals) for each in conditions]
    return {name: codes == level for name, level in zip(names, levels, strict=True)}


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups(Tabular):
    """A model's results by subgroup, from `Evaluation.by`. `to_frame()` gives a row for each.

    Attributes:
        column: The column whose values make the subgroups.
        results: By value or interval, its `rows`, the `share` answered, their `errors`, and the rows `missed` by class.

    >>> import unseen
    >>> model = unseen.SelectiveClassifier(unseen.DNFClassifier(), second_opinion=False)
    >>> model = model.fit({"fever": ["yes", "no"] * 10}, ["ill", "well"] * 10)
    >>> unseen.Evaluation.of(model.assess({"fever": ["yes", "no", "no"]}), ["ill", "well", "ill"]).by("fever")
    no: 100% of 2 answered, with an error of 50.0% (1 of 2)
    yes: 100% of 1 answered, with an error of 0.0% (0 of 1)
    """

    column: str
    results: dict[str, Answered]

    def fields(self) -> Fields:
        """For each subgroup, its rows, how many were answered and wrongly so, and the error with its 95% interval."""
        counts = [each.errors.overall for each in self.results.values()]
        return {
            "subgroup": list(self.results),
            "rows": [each.rows for each in self.results.values()],
            "answered": [each.rows for each in counts],
            "share_answered": [each.share for each in self.results.values()],
            "errors": [each.errors for each in counts],
            "error": [each.error for each in counts],
            "error_low": [each.interval[0] for each in counts],
            "error_high": [each.interval[1] for each in counts],
        }

    def __repr__(self) -> str:
        return "\n".join(
            f"{name}: {percent(each.share)} of {each.rows:,} answered, with an error of {each.errors.overall}"
            for name, each in self.results.items()
        )
