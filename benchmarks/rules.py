"""Rules beside wittgenstein's RIPPER, and the cost of a large table: `python -m benchmarks.rules FOLDER`.

Each table has its label in the last column. Both learners get the raw columns of the same stratified 5 folds.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold

import unseen
from benchmarks.timing import hardware, peak_megabytes, timed

_TABLES = "vote breast-w heart-cleveland pima-diabetes hepatitis ionosphere german-credit tic-tac-toe kr-vs-kp"
_LARGE_FITS = {
    "Binarizer(method='labels')": lambda: unseen.Binarizer(method="labels"),
    "Binarizer(method='labels', separation=3)": lambda: unseen.Binarizer(method="labels", separation=3),
    "DNFClassifier()": lambda: unseen.DNFClassifier(),
    "RandomForestClassifier()": lambda: RandomForestClassifier(random_state=0),
}


def load(folder, name):
    paths = sorted(folder.glob(f"{name}.csv*"))
    if not paths:
        raise SystemExit(f"{folder} has no {name}.csv")
    table = unseen.read_table(paths[0])
    return table.drop(table.names[-1:]), table[table.names[-1]]


def ours(table, labels, train, test):
    model = unseen.DNFClassifier().fit(table[train], labels[train])
    return model.predict(table[test]) == labels[test], len(model.rules_) - 1


def ripper(table, labels, train, test):
    """With its defaults, and rules for the rarer class, as RIPPER prescribes."""
    import wittgenstein

    frame = table.to_pandas()
    text = frame.select_dtypes(exclude="number").columns
    frame[text] = frame[text].fillna("?").astype(object)
    classes, counts = np.unique(labels[train], return_counts=True)
    rare = labels == classes[counts.argmin()]
    model = wittgenstein.RIPPER(random_state=0)
    with warnings.catch_warnings(action="ignore"):
        model.fit(frame.iloc[train].reset_index(drop=True), rare[train].astype(int), pos_class=1)
        said = np.array(model.predict(frame.iloc[test].reset_index(drop=True)), dtype=bool)
    return said == rare[test], len(model.ruleset_.rules)


def cross_validate(learner, table, labels):
    """Accuracy in percent over the pooled folds, the mean number of rules, and processor seconds."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels)
    results, seconds = timed(lambda: [learner(table, labels, *fold) for fold in folds])
    right, rules = zip(*results, strict=True)
    return 100 * np.concatenate(right).mean(), np.mean(rules), seconds


def compare(folder, names):
    print(f"{'':24}{'DNFClassifier':>24}{'RIPPER':>24}\n{'':24}" + f"{'%':>8}{'rules':>8}{'seconds':>8}" * 2)
    rows = {}
    for name in [*names, "mean"]:
        if name == "mean":
            figures = np.mean(list(rows.values()), axis=0)
        else:
            table, labels = load(folder, name)
            figures = rows[name] = [*cross_validate(ours, table, labels), *cross_validate(ripper, table, labels)]
        print(f"{name:24}" + "".join(f"{figure:8.1f}" for figure in figures), flush=True)


def as_numbers(table):
    """Text as one column of codes, on which a forest is quicker than on a column for each value."""
    frame = table.to_pandas()
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].factorize()[0]
    return frame


def fit_alone(folder, name, estimator):
    """Runs in a new process, whose peak memory then counts the imports, the table and the fit."""
    table, labels = load(folder, name)
    model = _LARGE_FITS[estimator]()
    if isinstance(model, RandomForestClassifier):
        table = as_numbers(table)
    _, seconds = timed(model.fit, table, labels)
    size = f"{len(model.bits_)} bits" if hasattr(model, "bits_") else ""
    size += f"{len(model.rules_) - 1} rules" if hasattr(model, "rules_") else ""
    return f"{size:>12}{seconds:8.2f} s{peak_megabytes():8.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="*", default=_TABLES.split(), help="the two-class tables to compare on")
    parser.add_argument("--large", nargs="*", default=["adult-train"], help="the tables to measure memory on (Linux)")
    arguments = parser.parse_args()
    print(hardware())
    if arguments.tables:
        compare(arguments.folder, arguments.tables)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in arguments.large:
            for estimator in _LARGE_FITS:
                print(f"{name}: {estimator:42}{pool.submit(fit_alone, arguments.folder, name, estimator).result()}")


if __name__ == "__main__":
    main()
