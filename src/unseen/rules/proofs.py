"""The tests that prove a label from the promise "the truth is a k-term l-DNF", short of a SAT solver.

Each takes rows of bits, and returns for each row whether the label 0 and the label 1 follow. If the promise is false
both may. Only lower bounds on witness sizes are used, so a search that is cut short proves less and never wrongly.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import members_of
from unseen.limits import Limits
from unseen.rules.dnf import DNF
from unseen.rules.sample import LiteralRows, Sample
from unseen.rules.terms import Term, normal
from unseen.search.index import Index
from unseen.tables.bits import UNKNOWN, Cells

Proved = NDArray[np.bool_]  # Rows by the labels 0 and 1.
_FIRST_STEPS = 100_000
_POSITIVES_AT_ONCE = 64  # One row may have very many minimal witnesses.


def global_certificate(rows: Cells, sample: Sample, terms: int, length: int, hypothesis: DNF, limits: Limits) -> Proved:
    """**global-certificate**: the hypothesis is right on a row that is similar enough to rows that it gets right."""
    right = values(hypothesis.terms, sample.cells)[np.arange(len(sample.cells)), sample.positive.astype(int)]
    similar = _no_witness_within(hypothesis.global_threshold(terms, length), rows, sample.cells[right], limits)
    return values(hypothesis.terms, rows) & similar[:, None]


def subcube_certificate(
    rows: Cells, sample: Sample, terms: int, length: int, hypothesis: DNF, limits: Limits
) -> Proved:
    """**subcube-certificate**: the class certificate, within a term of the hypothesis or of its negation."""
    proved = np.zeros((len(rows), 2), dtype=bool)
    reference = LiteralRows(sample.cells)
    for term, inside in _subcubes(hypothesis, rows).items():
        members = sample.take(members_of(reference.where(term), len(sample.cells)))
        if limits.expired:
            break
        if len(members.cells) and members.positive.all():
            proved[inside, 1] |= _no_witness_within(terms, rows[inside], members.cells, limits)
        elif len(members.cells) and not members.positive.any():
            proved[inside, 0] |= _no_witness_within(length, rows[inside], members.cells, limits)
    return proved


def class_certificate(rows: Cells, sample: Sample, terms: int, length: int, limits: Limits) -> Proved:
    """**class-certificate**: a row with no short witness against a class belongs to it."""
    negative = _no_witness_within(length, rows, sample.cells[~sample.positive], limits)
    return np.column_stack([negative, _no_witness_within(terms, rows, sample.cells[sample.positive], limits)])


def contradicts_itself(sample: Sample, terms: int, length: int, every: int, limits: Limits) -> bool:
    """Whether the class certificate gives one of the sample's own rows the other label. One in `every` is tried."""
    negatives, positives = sample.cells[~sample.positive], sample.cells[sample.positive]
    sides = (length, positives[::every], negatives), (terms, negatives[::every], positives)
    return any(len(rows) and _no_witness_within(size, rows, other, limits).any() for size, rows, other in sides)


def forced_term(rows: Cells, sample: Sample, length: int, limits: Limits) -> Proved:
    """**forced-term**: a row is positive if every admissible term of some positive row is true on it."""
    forced = set(_forced_terms(sample, length, limits))
    positive = members_of(LiteralRows(rows).where_any(forced), len(rows))
    return np.column_stack([np.zeros(len(rows), dtype=bool), positive])


def values(terms: Sequence[Term], rows: Cells) -> Proved:
    """Whether a formula is known to be false on each row, and known to be true, whatever its missing cells hold."""
    literals = LiteralRows(rows)
    return np.column_stack([members_of(known(terms), len(rows)) for known in (literals.where_none, literals.where_any)])


def _index(reference: Cells) -> Index:
    return Index(reference, np.full(reference.shape[1], 2), missing="unknown")


def _no_witness_within(size: int, rows: Cells, reference: Cells, limits: Limits) -> NDArray[np.bool_]:
    """Whether w > size is proved for each row, however the missing cells are filled in (**missing-values**)."""
    proved = np.zeros(len(rows), dtype=bool)
    if limits.expired or not len(reference):
        return proved
    index, size = _index(reference), min(size, rows.shape[1])
    # Bounds on w settle most rows long before the search would end, so only the others get more of the budget.
    left, steps = np.arange(len(rows)), min(_FIRST_STEPS, limits.steps)
    while True:
        found = index.search(rows[left], limits=limits.with_budget(steps))
        proved[left] = found.lower > size
        left = left[(found.lower <= size) & (found.upper > size)]
        if not len(left) or steps == limits.steps or limits.expired:
            return proved
        steps = min(8 * steps, limits.steps)


def _subcubes(hypothesis: DNF, rows: Cells) -> dict[Term, list[int]]:
    """Terms of the hypothesis or its negation, with the rows on which each is true."""
    inside: dict[Term, list[int]] = {}
    for number, row in enumerate(rows.tolist()):
        true = [term for term in hypothesis.terms if all(row[bit] == value for bit, value in term)]
        # One failing literal from each term makes a term of the negation, without writing all of that out.
        failing = [[(bit, row[bit]) for bit, value in term if row[bit] == 1 - value] for term in hypothesis.terms]
        for term in [normal(literals[0] for literals in failing)] if all(failing) else true:
            inside.setdefault(term, []).append(number)
    return inside


def _forced_terms(sample: Sample, length: int, limits: Limits) -> Iterator[Term]:
    """For each positive row, the literals that its admissible terms use between them.

    Those terms are the row's witnesses against the negative rows, up to `length`. If one is shorter it has room for
    any literal of the row. So all of them count then, as they do when the list of witnesses may be incomplete.
    """
    index, positives = _index(sample.cells[~sample.positive]), sample.cells[sample.positive]
    for first in range(0, len(positives), _POSITIVES_AT_ONCE):
        if limits.expired:
            return
        rows = positives[first : first + _POSITIVES_AT_ONCE]
        usable = (rows[:, :, None] == (0, 1)) | (rows[:, :, None] == UNKNOWN)
        tight = np.flatnonzero(index.search(rows, limits=limits).lower >= min(length, sample.width + 1))
        found = index.minimal_witnesses(rows[tight], length, limits=limits)
        witnesses = found.witnesses
        used = np.zeros_like(usable)
        used[tight.repeat(witnesses.per_row).repeat(witnesses.sizes), witnesses.columns, witnesses.codes] = True
        usable[tight[found.finished]] = used[tight[found.finished]]
        yield from (normal(np.argwhere(literals).tolist()) for literals in usable)
