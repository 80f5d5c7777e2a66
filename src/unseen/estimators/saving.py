"""A fitted `SelectiveClassifier` around rules, to and from plain data. Loading runs no code from the file."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from unseen.errors import InputError
from unseen.estimators.adapter import Model, NumericCoding
from unseen.estimators.base import record_columns
from unseen.estimators.confidence import SIGNALS, ClassReference, ConfidenceModel, Weights
from unseen.estimators.dnf_classifier import DNFClassifier
from unseen.estimators.error_counts import ErrorCount, Errors
from unseen.estimators.forest import Forest
from unseen.estimators.policy import Answered, ErrorTarget, Policy
from unseen.estimators.selective import SelectiveClassifier
from unseen.files.archive import packed, read_content, unpacked, write_content
from unseen.files.write import StrPath
from unseen.search import Reference
from unseen.tables import MISSING, Codes, Coding
from unseen.tables.cells import plain, to_json
from unseen.tables.ends import ColumnEnds

_SETTINGS = ("second_opinion", "cv", "bins", "random_state")


def save_model(model: SelectiveClassifier, path: StrPath, *, inputs: Iterable[StrPath | None] = ()) -> None:
    """Saves a fitted `SelectiveClassifier(DNFClassifier())`. The file contains the coded training rows.

    Args:
        inputs: Files that `path` must not overwrite.
    """
    check_is_fitted(model)
    if not isinstance(model, SelectiveClassifier) or type(model.estimator_) is not DNFClassifier:
        raise InputError("Only a SelectiveClassifier around a DNFClassifier is plain data. Pickle any other model.")
    panel = model.panel_
    if not panel.model.raw:
        raise InputError('Rules can be saved only if they read the raw rows, not with model_input="numeric".')
    content = {
        "rules": model.estimator_.to_dict(),
        "classes": model.classes_.tolist(),
        "settings": {name: plain(getattr(model, name)) for name in _SETTINGS} | {"random_state": model.reference_.seed},
        "notes": list(model.notes_),
        "policy": _policy_data(model.policy_),
        "weights": dict(zip(SIGNALS, model.stack_.weights.tolist(), strict=True)),
        "reference": _reference_data(panel.reference),
        "numeric": {"fills": packed(panel.numeric.fills, "<f8"), "indicators": packed(panel.numeric.indicators, "<i4")},
        "forest": panel.forest and {name: packed(getattr(panel.forest, name), kind) for name, kind in _FOREST.items()},
    }
    write_content(content, path, inputs)


def load_model(path: StrPath) -> SelectiveClassifier:
    """The model that `save_model` or `unseen fit` wrote. Any other file raises `InputError`."""
    content = read_content(path)
    try:
        return _model(content)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}). Fit the model again.") from None


def _model(data: dict[str, Any]) -> SelectiveClassifier:
    rules, classes = DNFClassifier.from_dict(data["rules"]), np.array(data["classes"])
    _require(
        classes.dtype.kind in "biufU" and len(classes) > 1 and np.array_equal(classes, np.unique(classes)), "classes"
    )
    _require(set(rules.classes_.tolist()) <= set(classes.tolist()), "rules' classes")
    settings = {name: data["settings"][name] for name in _SETTINGS}
    reference = _reference(data["reference"], len(classes), settings["random_state"])
    coding, policy = reference.whole.coding, _policy(data["policy"], classes.tolist())
    numeric = _numeric(data["numeric"], coding)
    forest = None if data["forest"] is None else _forest(data["forest"], numeric.width)
    weights = np.array([data["weights"][name] for name in SIGNALS], np.float64)
    _require(np.isfinite(weights).all(), "weights")

    columns: dict[str, Any] = {"columns": coding.names, "identifier": coding.identifiers}
    model = SelectiveClassifier(clone(rules), **asdict(policy.target), **settings, **columns)
    record_columns(model, coding.header, coding.named)
    model.panel_ = ConfidenceModel(Model(rules, True, classes), reference, numeric, forest)
    model.stack_, model.policy_, model.notes_ = Weights(weights), policy, tuple(map(str, data["notes"]))
    model.confidence({name: [None] for name in coding.header})  # Whatever does not fit together fails here, not later.
    return model


def _require(holds: Any, part: str) -> None:
    if not holds:
        raise ValueError(f"the {part} are not valid")


def _within(numbers: NDArray[Any], least: Any, limit: Any) -> bool:
    return bool(((least <= numbers) & (numbers < limit)).all())


def _reference_data(reference: ClassReference) -> dict[str, Any]:
    whole, ends = reference.whole, reference.whole.extremes.ends
    return {
        "coding": whole.coding.to_dict(),
        "extremes": [[column, rows.tolist(), values.tolist()] for column, (rows, values) in ends.items()],
        "labels": packed(reference.labels, "<i4"),
        "codes": {name: packed(getattr(whole.codes, name), "<i4") for name in ("data", "indices", "indptr")}
        if sparse.issparse(whole.codes)
        else packed(whole.codes, "<i4"),
    }


def _reference(data: dict[str, Any], classes: int, seed: int) -> ClassReference:
    coding, labels = Coding.from_dict(data["coding"]), unpacked(data["labels"], "<i4", (None,))
    _require(len(labels) and _within(labels, 0, classes), "labels")
    ends = {column: (np.array(rows, np.int64), np.array(values, float)) for column, rows, values in data["extremes"]}
    for column, (rows, values) in ends.items():
        _require(
            coding.columns[column].is_cut and _within(rows, 0, len(labels)) and rows.shape == values.shape, "ranges"
        )
    codes = _codes(data["codes"], len(labels), coding.levels)
    reference = Reference.from_codes(coding, codes, seed=seed, extremes=ColumnEnds(ends))
    return ClassReference(reference, labels.astype(np.intp), classes)


def _codes(data: dict[str, Any], rows: int, levels: NDArray[np.int32]) -> Codes:
    if "indptr" not in data:
        dense = unpacked(data, "<i4", (rows, len(levels)))
        _require(_within(dense, MISSING, levels), "codes")
        return dense
    parts = tuple(unpacked(data[name], "<i4", (None,)) for name in ("data", "indices", "indptr"))
    codes = sparse.csr_array(parts, (rows, len(levels)))
    codes.check_format()
    _require(codes.has_canonical_format and _within(codes.data, MISSING, levels[codes.indices]), "codes")
    return codes


def _numeric(data: dict[str, Any], coding: Coding) -> NumericCoding:
    fills = unpacked(data["fills"], "<f8", (sum(column.kind != "category" for column in coding.columns),))
    indicators = unpacked(data["indicators"], "<i4", (None, 2))
    _require(np.isfinite(fills).all() and _within(indicators[:, 0], 0, len(coding.columns)), "forest's columns")
    return NumericCoding(coding, fills, indicators)


_FOREST = {"roots": "<i4", "column": "<i4", "threshold": "<f4", "right": "<i4"}


def _forest(data: dict[str, Any], width: int) -> Forest:
    nodes = data["column"]["shape"][0]
    forest = Forest(*(unpacked(data[n], kind, (None if n == "roots" else nodes,)) for n, kind in _FOREST.items()))
    inner = np.flatnonzero(forest.column >= 0)
    # Every step goes forward, so every walk ends.
    walks = _within(forest.roots, 0, nodes) and _within(forest.right[inner], inner + 1, nodes)
    _require(len(forest.roots) and walks and _within(forest.column, -1, width), "trees")
    return forest


def _policy_data(policy: Policy) -> dict[str, Any]:
    def answers(given: Answered | None) -> dict[str, Any] | None:
        if given is None:
            return None
        return {"rows": given.rows, "by_class": list(map(asdict, given.errors.by_class.values()))}

    return {
        "goal": {name: plain(value) for name, value in asdict(policy.target).items()},
        "thresholds": list(map(to_json, policy.thresholds.values())),
        "rows": policy.rows,
        "groups": policy.groups,
        "held_out": answers(policy.held_out),
        "estimate": answers(policy.estimate),
    }


def _policy(data: dict[str, Any], classes: list[Any]) -> Policy:
    def answers(given: dict[str, Any] | None) -> Answered | None:
        if given is None:
            return None
        tallies = [ErrorCount(int(each["rows"]), int(each["errors"])) for each in given["by_class"]]
        overall = ErrorCount(sum(each.rows for each in tallies), sum(each.errors for each in tallies))
        _require(given["rows"] >= max(overall.rows, 1) and all(0 <= t.errors <= t.rows for t in tallies), "counts")
        return Answered(int(given["rows"]), Errors(overall, dict(zip(classes, tallies, strict=True))))

    target = ErrorTarget(**{each.name: data["goal"][each.name] for each in fields(ErrorTarget)})
    thresholds = dict(zip(classes, map(float, data["thresholds"]), strict=True))
    return Policy(
        target, thresholds, int(data["rows"]), int(data["groups"]), *map(answers, (data["held_out"], data["estimate"]))
    )
