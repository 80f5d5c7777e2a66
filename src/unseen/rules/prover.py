"""What a promise settles for one row of bits: its label and the test that proves it, or why there is none."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from unseen.limits import Limits
from unseen.rules import proofs
from unseen.rules.dnf import DNF
from unseen.rules.promise import Labelled
from unseen.rules.sample import Sample
from unseen.rules.sat import Fit, fit
from unseen.rules.terms import Term
from unseen.tables import UNSEEN
from unseen.tables.bits import UNKNOWN, Bits, Cells
from unseen.text import listed

TESTS = ("global", "subcube", "class", "forced-term", "exact")
_GLANCE_STEPS = 200_000  # For each reference row, in the search for a quick refutation.
_GLANCE_CELLS = 1 << 22


class Outcome(StrEnum):
    """What was settled for one row. Each outcome compares equal to its text.

    >>> Outcome.OPEN == "open"
    True
    """

    CERTAIN = "certain"
    CONDITIONAL = "certain if the promise fits"  # Whether any formula fits the reference was not decided.
    OPEN = "open"  # Formulas that fit give the row either label.
    UNPROVED = "not proved by these tests"  # The exact test was not asked for.
    UNDECIDED = "not decided within the budget"
    REFUTED = "promise refuted"


class Verdict(NamedTuple):
    """A row's outcome, with the formula's proved value and the test that proved it, or else why it has none."""

    outcome: Outcome
    value: int | None = None
    test: str | None = None
    cause: str | None = None
    why_open: str | None = None


_REFUTED = Verdict(Outcome.REFUTED)
OUT_OF_TIME = Verdict(Outcome.UNDECIDED, cause="time limit", why_open="The time limit ran out.")
_OUT_OF_BUDGET = Verdict(Outcome.UNDECIDED, cause="budget", why_open="The solver used up its budget of conflicts.")
_NOT_ASKED = Verdict(Outcome.UNPROVED, cause="tests", why_open="The exact test was left out.")
_BOTH_FIT = "Both labels fit the promise and the training rows"


def fit_reference(
    reference: Labelled, terms: int, length: int, near: DNF | None, conflicts: int, limits: Limits
) -> Fit:
    """Whether the promise fits the reference. It does not if it certifies a reference row with the wrong label."""
    if (sample := reference.sample(limits)) is None:
        return Fit(None)
    glance = limits.with_budget(_GLANCE_STEPS)
    # Of a large table only some rows are tried first, since the search for a formula usually settles it sooner.
    every = sample.cells.size // _GLANCE_CELLS + 1
    if proofs.contradicts_itself(sample, terms, length, every, glance):
        return Fit(False)
    if limits.expired:
        return Fit(None)
    found = fit(sample, terms, length, conflicts, limits, near.terms if near else ())
    if found.exists is None and every > 1 and not limits.expired:
        return Fit(False) if proofs.contradicts_itself(sample, terms, length, 1, glance) else found
    return found


@dataclass(frozen=True)
class Prover:
    """The tests of one promise. `fitted` is what is known of its fit to the reference alone."""

    terms: int
    length: int
    tests: frozenset[str]
    hypothesis: DNF | None
    fitted: Fit
    conflicts: int

    def verdicts(self, rows: Cells, reference: Labelled, limits: Limits) -> Iterable[Verdict]:
        """Tries the cheap tests on all the rows, and then the exact one on each row that is left."""
        if self.fitted.exists is False:
            return [_REFUTED] * len(rows)
        if limits.expired or (sample := reference.sample(limits)) is None:
            return [OUT_OF_TIME] * len(rows)
        settled: dict[int, Verdict] = {}
        left = np.arange(len(rows))
        for name, test in self._cheap_tests(sample, limits).items():
            if name in self.tests and len(left) and not limits.expired:
                proved = test(rows[left])
                for row, (negative, positive) in zip(left.tolist(), proved.tolist(), strict=True):
                    if negative or positive:
                        settled[row] = _proved(negative, positive, name, fits=bool(self.fitted.exists))
                left = left[~proved.any(axis=1)]
        return (
            settled.get(number) or self._exact(row, sample, reference.bits, limits) for number, row in enumerate(rows)
        )

    def _cheap_tests(self, sample: Sample, limits: Limits) -> dict[str, Callable[[Cells], proofs.Proved]]:
        terms, length, hypothesis = self.terms, self.length, self.hypothesis
        tests: dict[str, Callable[[Cells], proofs.Proved]] = {}
        if hypothesis is not None:
            tests["global"] = lambda rows: proofs.global_certificate(rows, sample, terms, length, hypothesis, limits)
            tests["subcube"] = lambda rows: proofs.subcube_certificate(rows, sample, terms, length, hypothesis, limits)
        tests["class"] = lambda rows: proofs.class_certificate(rows, sample, terms, length, limits)
        tests["forced-term"] = lambda rows: proofs.forced_term(rows, sample, length, limits)
        return tests

    def _exact(self, row: Cells, sample: Sample, bits: Bits, limits: Limits) -> Verdict:
        """**exact-certificate**. Each question gets a new solver, so that no row learns from the rest of its batch."""
        if limits.expired:
            return OUT_OF_TIME
        if "exact" not in self.tests:
            return _NOT_ASKED
        given = proofs.values(self.fitted.terms, row[None])[0] & bool(self.fitted.exists)

        def fit_with(label: int) -> Fit:
            if given[label]:
                return self.fitted
            added = sample.with_row(row, bool(label))
            return fit(added, self.terms, self.length, self.conflicts, limits, self.fitted.terms)

        negative, positive = fit_with(0), fit_with(1)
        if negative.exists is False or positive.exists is False:
            fits = bool(self.fitted.exists or negative.exists or positive.exists)
            return _proved(positive.exists is False, negative.exists is False, "exact", fits=fits)
        if negative.exists and positive.exists:
            return _left_open(row, bits, (negative.terms, positive.terms))
        return OUT_OF_TIME if limits.expired else _OUT_OF_BUDGET


def _proved(negative: bool, positive: bool, test: str, *, fits: bool) -> Verdict:
    if negative and positive:
        return _REFUTED
    return Verdict(Outcome.CERTAIN if fits else Outcome.CONDITIONAL, int(positive), test)


def _left_open(row: Cells, bits: Bits, formulas: Iterable[Sequence[Term]]) -> Verdict:
    """Names the missing cells and new values on which the two formulas, one for each label, turn.

    Where they turn on none, they give both labels whatever those cells hold, so filling them in would settle nothing.
    """
    missing = set(bits.columns[row == UNKNOWN].tolist())
    held = (bits.each[place] for place in np.flatnonzero(row == 1))
    new = {bit.column for bit in held if bit.test == "equals" and bit.point == UNSEEN}
    doubtful = np.where(np.isin(bits.columns, [*missing, *new]), UNKNOWN, row).tolist()
    deciding = {int(bits.columns[bit]) for terms in formulas for bit in _deciding_bits(terms, doubtful)}
    missing_names, new_names = ([bits.coding.names[j] for j in sorted(each & deciding)] for each in (missing, new))
    clauses = [f"no value in {listed(missing_names)}"] if missing_names else []
    clauses += [f"a value in {listed(new_names)} that no training row has"] if new_names else []
    if not clauses:
        whatever = ", whatever its missing cells hold" if missing else ""
        return Verdict(Outcome.OPEN, cause="both labels fit", why_open=f"{_BOTH_FIT}{whatever}.")
    cause = "missing cell" if missing_names else "new value"
    why_open = f"The row has {' and '.join(clauses)}, and a formula that fits turns on that."
    return Verdict(Outcome.OPEN, cause=cause, why_open=why_open)


def _deciding_bits(terms: Sequence[Term], row: list[int]) -> list[int]:
    """The unknown bits of the terms that may hold on the row; none if some term is known to hold."""
    possible = [term for term in terms if all(row[bit] != 1 - value for bit, value in term)]
    unknown = [[bit for bit, _ in term if row[bit] == UNKNOWN] for term in possible]
    return [bit for bits in unknown for bit in bits] if all(unknown) else []
