"""A labelled file, taken apart for `SelectiveClassifier`, and the models that the commands offer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from unseen.errors import InputError
from unseen.estimators.dnf_classifier import DNFClassifier
from unseen.estimators.jobs.label_column import LabelColumn
from unseen.estimators.selective.splits import Positions, groups_of
from unseen.estimators.selective_classifier import SelectiveClassifier
from unseen.tables import MISSING, Coding, Table


def labelled_rows(table: Table, codes: NDArray[np.int32]) -> tuple[Positions, list[str]]:
    """The rows that have a label, and a note if some have none."""
    rows = np.flatnonzero(codes != MISSING)
    if not len(rows):
        raise InputError(f"No row of {table.source} has a label.")
    absent = len(table) - len(rows)
    return rows, [f"{table.source}: rows without a label are left out ({absent:,} of {len(table):,})."] * bool(absent)


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of a file that have a label.

    Attributes:
        table: Those rows, without the label column.
        rows: Their positions in the file.
        labels: Their positions among `label.classes`.
        coding: Learned from the whole file, to choose the columns and to show. Each fit learns its own.
        options: The column options for a `SelectiveClassifier`.
    """

    table: Table
    rows: Positions
    labels: Positions
    groups: Positions
    label: LabelColumn
    coding: Coding
    options: dict[str, Any]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, table: Table, label: str, *, group: str | None = None, guess_groups: bool = True, **options: Any
    ) -> Self:
        """Takes a file apart. `group` names the column of groups, and `options` are those of `Coding.learn`."""
        column = LabelColumn.learn(table, label)
        codes = column.read(table, label)
        rows, notes = labelled_rows(table, codes)
        carried = [] if group is None else [table.find(group)]
        if column.name in carried:
            raise InputError(f"Column {column.name!r} cannot be both the label and the group.")
        options["ignore"] = [*options.get("ignore", ()), *carried]
        coding = Coding.learn(table, label=label, **options)
        kept = table.take(rows)
        given = kept.text(group) if group is not None else None if guess_groups else np.arange(len(rows))
        groups, group_notes = groups_of(kept, coding, given)
        identifiers = [name for name in dict.fromkeys([*coding.identifiers, *carried]) if name != column.name]
        coding = replace(coding, identifiers=tuple(identifiers))
        settled = {"columns": coding.names, "identifier": identifiers, "bins": options.get("bins", 4)}
        settled |= {key: _in_use(options.get(key, {}), table, coding) for key in ("kinds", "cuts")}
        all_notes = (*table.notes, *coding.notes, *column.notes, *notes, *group_notes)
        return cls(kept.drop([label]), rows, codes[rows].astype(np.intp), groups, column, coding, settled, all_notes)

    def model(self, name: str, **rule_options: Any) -> Any:
        """An unfitted "rules", "tree", "forest" or "logistic" model."""
        if name == "rules":
            columns = {key: self.options[key] for key in ("identifier", "kinds", "cuts")}
            return DNFClassifier(**columns, **rule_options)
        if name == "logistic":
            return make_pipeline(StandardScaler(with_mean=not self.table.is_sparse), LogisticRegression(max_iter=1000))
        return {"tree": DecisionTreeClassifier, "forest": RandomForestClassifier}[name]()

    def fit(
        self, estimator: Any, rows: Positions | slice = slice(None), *, trained_on: Any = None, **parameters: Any
    ) -> SelectiveClassifier:
        """A `SelectiveClassifier` with these parameters, fitted on some of the rows."""
        model = SelectiveClassifier(estimator, **self.options, **parameters)
        return model.fit(self.table.take(rows), self.label.classes[self.labels[rows]], self.groups[rows], trained_on)


def _in_use(by_column: Mapping[str, Any], table: Table, coding: Coding) -> dict[str, Any] | None:
    return {table.find(name): value for name, value in by_column.items() if table.find(name) in coding.names} or None
