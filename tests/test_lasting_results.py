"""A result outlasts a change to the caller's data, and the program may end while one is being made."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

import unseen


def numbers(rows, scale=1):
    random = np.random.default_rng(rows)
    return np.column_stack([random.integers(0, 2, rows), random.integers(0, 3, rows), random.normal(size=rows)]) * scale


FORMS = {
    "array": lambda cells: (cells, cells),
    "dict": lambda cells: ({f"c{i}": column for i, column in enumerate(cells.T)}, cells),
    "frame": lambda cells: (pd.DataFrame(cells, columns=list("abc"), copy=False), cells),
    "table": lambda cells: (unseen.tables.as_table(cells), cells),
    "sparse": lambda cells: (matrix := sparse.csr_array(cells), matrix.data),
}


def model():
    return unseen.SelectiveClassifier(DecisionTreeClassifier(random_state=0), second_opinion=False, cv=2)


def scored(old, new, labels):
    reference = unseen.Reference(old)
    scores = reference.score(new)
    return lambda: (scores.to_frame().to_csv(), str(scores.reason(0)), reference.leave_one_out().to_frame().to_csv())


def assessed(old, new, labels):
    assessment = model().fit(old, labels).assess(new)
    return lambda: assessment.to_frame().to_csv()


def fitted(old, new, labels):
    classifier, detector = model().fit(old, labels), unseen.NoveltyDetector().fit(old)
    return lambda: (classifier.confidence(numbers(9)).tolist(), detector.score_samples(numbers(9)).tolist())


def measured(old, new, labels):
    results = unseen.coverage(old, 3), unseen.uniques(old)
    return lambda: [each.to_frame().to_csv() for each in results]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("make", [scored, assessed, fitted, measured])
def test_no_result_changes_when_the_caller_edits_its_data(form, make):
    def result(edit):
        (old, old_cells), (new, new_cells) = FORMS[form](numbers(40)), FORMS[form](numbers(8, scale=9))
        labels = np.arange(40) % 2
        read = make(old, new, labels)
        if edit:
            old_cells[...], new_cells[...], labels[...] = 1, 1, 0
        return read()

    assert result(edit=True) == result(edit=False)


def test_a_table_that_shares_nothing_is_not_copied():
    table = unseen.tables.as_table(sparse.csr_array(numbers(8)))
    assert unseen.Reference(table).score(table).rows.table is table


@pytest.mark.parametrize("rows", [{"a": ["x"], "b": [None]}, {"a": [None], "b": [None]}])
def test_an_unknown_cell_in_a_column_that_the_reference_never_filled_is_a_new_value(rows):
    reference = unseen.Reference({"a": ["x", "y"], "b": [None, None]}, missing="unknown")
    scores = reference.score(rows)
    assert scores.similarity.tolist() == reference.score({"a": ["x"], "b": ["q"]}).similarity.tolist() == [0]
    assert str(scores.witness(0)) == "b has a value (assumed)"
    assert reference.leave_one_out().similarity.tolist() == [0, 0]


@pytest.mark.parametrize("progress", ["None", "functools.partial(print, end='', file=io.StringIO())"])
def test_the_program_may_end_while_a_daemon_thread_searches(progress):
    code = f"""
import functools, io, threading, time, numpy, unseen
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.4)  # The thread asks for the GIL while Python shuts down.
slow, bits = Slow(), numpy.random.default_rng(0).integers(0, 2, (2300, 200))
options = dict(new=bits[2000:], n_jobs=1, budget=None, progress={progress})
threading.Thread(target=unseen.Reference(bits[:2000]).score, kwargs=options, daemon=True).start()
time.sleep(0.3)
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
