"""What `SelectiveClassifier.fit` is told about each row: its label, its weight, and its side of the split."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unseen.arrays import Positions
from unseen.errors import InputError, option
from unseen.estimators.adapter import Model
from unseen.estimators.bound import Mask, Split
from unseen.estimators.parts import Classifier, check_classifier, fitted_parts
from unseen.estimators.target import ErrorTarget
from unseen.tables import Table
from unseen.tables.labels import positions_among, with_classes
from unseen.text import counted, listed

_MOST_LOOKED_AT = 200  # Columns, in the search for the one that names the groups.
_ROWS_LOOKED_AT = 2000


def seen_rows(trained_on: ArrayLike | None, rows: int, estimator: Classifier) -> Mask:
    """True for each row that the estimator has been fitted on already."""
    name = option("trained_on")
    seen = np.asarray(False if trained_on is None else trained_on)
    if seen.shape not in ((), (rows,)) or seen.dtype != bool or (seen.any() and not fitted_parts(estimator)):
        raise InputError(f"{name} takes False or one boolean for each row, and an estimator that comes fitted.")
    return np.broadcast_to(seen, rows)


def chosen_rows(held_out: ArrayLike | None, seen: Mask, target: ErrorTarget) -> Mask | None:
    """True for each row that the caller wants held out."""
    if held_out is None:
        return None
    name, chosen = option("held_out"), np.asarray(held_out)
    if not target.needs_proof:
        raise InputError(
            f"{name} chooses the rows that prove a bound, so it goes with {option('max_error')} or "
            f"{option('max_missed')}, and not with {option('guarantee', False)}."
        )
    if target.holdout is not None:
        raise InputError(f"Give {name} or {option('holdout')}, not both.")
    if chosen.shape != seen.shape or chosen.dtype != bool:
        raise InputError(f"{name} takes one boolean for each of the {len(seen):,} rows, true where it is held out.")
    if (chosen & seen).any():
        raise InputError(f"Row {(chosen & seen).argmax() + 1} is both {name} and {option('trained_on')}.")
    return chosen


def check_chosen(split: Split, chosen: Mask) -> list[str]:
    """Refuses a choice that leaves either side empty, and notes the rows that had to follow their group."""
    if not len(split.tested):
        raise InputError(
            f"No row of a new group is held out, so none could test the bound. Check {option('held_out')}."
        )
    if not len(split.learned):
        raise InputError(f"Every row is held out, or is in a group with one that is. Check {option('held_out')}.")
    followers = int((~chosen[split.unused]).sum())
    note = f"A group is never on both sides, so {counted(followers, 'more row is', 'more rows are')} not learned from."
    return [note] if followers else []


def row_weights(sample_weight: ArrayLike | None, rows: int, model: Model) -> NDArray[np.float64] | None:
    """Each row's weight for the estimator."""
    if sample_weight is None:
        return None
    name = option("sample_weight")
    if model.came_fitted:
        raise InputError(f"{name} is for fitting the estimator, but that came fitted. The bound counts rows alike.")
    try:
        weights = np.array(np.asarray(sample_weight), np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers.") from None
    if weights.shape != (rows,):
        raise InputError(f"Expected one {name} for each of the {rows:,} rows, but they have shape {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError(f"Every {name} must be a finite number of at least 0, and not every weight may be zero.")
    return weights


def group_column(table: Table, groups: Positions, likeliest: Iterable[str]) -> str | None:
    """The column whose values are these groups, if there is one, so that a new batch can be counted in groups too."""
    if table.is_sparse or np.bincount(groups).max() == 1:
        return None
    rows = np.sort(np.argsort(groups, kind="stable")[:_ROWS_LOOKED_AT])
    some, numbers = table.take(rows), groups[rows].tolist()
    for name in list(dict.fromkeys([*likeliest, *table.names]))[:_MOST_LOOKED_AT]:
        pairs = {(key, group) for key, group in zip(some.text(name).tolist(), numbers, strict=True) if key}
        if pairs and len({key for key, _ in pairs}) == len({group for _, group in pairs}) == len(pairs):
            return name
    return None


def with_known_classes(
    estimator: Classifier, classes: NDArray[Any], labels: Positions
) -> tuple[NDArray[Any], Positions]:
    """With the classes added that only a fitted estimator has met."""
    check_classifier(estimator)
    given = classes.tolist()
    known = np.asarray(getattr(estimator, "classes_", classes)).tolist()
    if not (positions_among(known, classes) >= 0).any():
        raise InputError(f"The labels are {listed(given)}, but the estimator was fitted on {listed(known)}.")
    classes, labels = with_classes(classes, labels, known)
    if len(classes) < 2:
        raise InputError(f"The labels hold only one class, {given[0]!r}. A classifier needs at least two.")
    return classes, labels
