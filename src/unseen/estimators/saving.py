"""A fitted `SelectiveClassifier` around rules, to and from plain data. Loading runs no code from the file."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from unseen.errors import InputError, option
from unseen.estimators.adapter import Model
from unseen.estimators.base import record_columns
from unseen.estimators.confidence import ClassReference, ConfidenceModel
from unseen.estimators.dnf_classifier import DNFClassifier
from unseen.estimators.policy import Policy
from unseen.estimators.selective import SelectiveClassifier
from unseen.files.archive import MODEL, checking, read_content, require, write_content
from unseen.files.write import StrPath
from unseen.search import Reference
from unseen.tables.cells import plain

_SETTINGS = ("second_opinion", "cv", "bins", "random_state")


def save_model(model: SelectiveClassifier, path: StrPath, *, inputs: Iterable[StrPath | None] = ()) -> None:
    """Saves a fitted `SelectiveClassifier(DNFClassifier())`. The file contains the coded training rows.

    Args:
        model: The fitted model. Any other kind can only be pickled, and a pickle lasts within one version.
        path: The JSON file to write, whole or not at all.
        inputs: Files that `path` must not overwrite.

    >>> import pathlib, tempfile
    >>> model = SelectiveClassifier(DNFClassifier(), second_opinion=False)
    >>> model = model.fit({"fever": ["yes", "no"] * 10}, ["ill", "well"] * 10)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(model, pathlib.Path(folder, "model.json"))
    ...     print(load_model(pathlib.Path(folder, "model.json")).predict({"fever": ["no"]}))
    ['well']
    """
    check_is_fitted(model)
    if not isinstance(model, SelectiveClassifier) or type(model.estimator_) is not DNFClassifier:
        raise InputError("Only a SelectiveClassifier around a DNFClassifier is plain data. Pickle any other model.")
    if not model.confidence_model_.model.raw:
        numeric = option("model_input", "numeric")
        raise InputError(f"Rules can be saved only if they read the raw rows, not with {numeric}.")
    settings = {name: plain(getattr(model, name)) for name in _SETTINGS} | {"random_state": model.reference_.seed}
    content = {
        "rules": model.estimator_.to_dict(),
        "classes": model.classes_.tolist(),
        "settings": settings | {"cv": settings["cv"] if isinstance(settings["cv"], int) else 5},  # No splitter is data.
        "notes": list(model.notes_),
        "policy": model.policy_.to_dict(),
        **model.confidence_model_.to_dict(),
    }
    if model.class_reference_ is not model.confidence_model_.reference:
        content |= {"learned": content["reference"], "reference": model.class_reference_.to_dict()}
    if model.baseline_ is not model.reference_:
        content["baseline"] = model.baseline_.to_dict()
    write_content(content, path, inputs)


def load_model(path: StrPath) -> SelectiveClassifier:
    """Reads a saved model, without running any code from the file.

    Args:
        path: A file that `save_model` or `unseen fit` wrote, in this version or an earlier one.

    Returns:
        The fitted model. It gives the labels, confidences and reasons that it gave before it was saved.

    Raises:
        InputError: If the file is no saved model, is damaged, or has a newer format.

    >>> load_model("examples/train.csv")
    Traceback (most recent call last):
    unseen.errors.InputError: examples/train.csv is not a saved model. Make one with: unseen fit TRAIN ...
    """
    content = read_content(path)
    with checking(path, MODEL):
        return _model(content)


def _model(data: dict[str, Any]) -> SelectiveClassifier:
    rules = DNFClassifier.from_dict(data["rules"])
    classes = np.array(data["classes"])
    are_labels = classes.dtype.kind in "biufU" and len(classes) > 1
    require(are_labels and np.array_equal(classes, np.unique(classes)), "classes")
    require(set(rules.classes_.tolist()) <= set(classes.tolist()), "rules' classes")
    settings = {name: data["settings"][name] for name in _SETTINGS}
    policy = Policy.from_dict(data["policy"], classes.tolist())
    seed, learned = settings["random_state"], {"reference": data.get("learned", data["reference"])}
    fitted = ConfidenceModel.from_dict(data | learned, Model(rules, raw=True, classes=classes), seed)
    everything = ClassReference.from_dict(data["reference"], len(classes), seed) if "learned" in data else None
    coding = fitted.reference.whole.coding
    require(everything is None or everything.whole.coding.names == coding.names, "references' columns")

    model = SelectiveClassifier(
        clone(rules), columns=coding.names, identifier=coding.identifiers, **asdict(policy.target), **settings
    )
    record_columns(model, coding.header, coding.named)
    model.confidence_model_ = fitted
    model.class_reference_ = everything or fitted.reference
    model.baseline_ = Reference.from_dict(data["baseline"]) if "baseline" in data else model.reference_
    require(model.baseline_.coding.names == coding.names, "references' columns")
    model.policy_ = policy
    model.notes_ = tuple(map(str, data["notes"]))
    model.confidence({name: [None] for name in coding.header})  # Whatever does not fit together fails here, not later.
    return model
