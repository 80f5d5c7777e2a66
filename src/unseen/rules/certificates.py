"""Labels that follow from the promise "the truth is a k-term l-DNF"."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import distinct_rows
from unseen.errors import InputError, option, whole_number
from unseen.limits import Limits
from unseen.records import Fields, Tabular
from unseen.rules import proofs
from unseen.rules.dnf import DNF, formula_over
from unseen.rules.promise import Labelled
from unseen.rules.sample import Sample
from unseen.rules.sat import ROW_CONFLICTS, TABLE_CONFLICTS, Fit, fit
from unseen.tables import Codes, Coding, ColumnOptions, Condition, Table, TableLike, as_table
from unseen.tables.bits import Cells
from unseen.tables.labels import LabelsLike
from unseen.tables.options import Cuts, Kinds, Names
from unseen.text import html_table, listed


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


@dataclass(frozen=True)
class Promise:
    """The label is `positive` exactly where a DNF over `bits` is true, with at most `terms` terms of `length`.

    Attributes:
        terms: The most terms of the DNF.
        length: The most literals in a term.
        positive: The label on which it is true.
        bits: The name of each bit.
        tests: For each bit, the condition under which it is set.

    >>> print(certify(["00"], ["01", "10"], [0, 1], terms=1, length=2).promise)
    the label is 1 exactly where a 1-term 2-DNF is true, over the bits 'x1 = 1', 'x2 = 1'
    """

    terms: int
    length: int
    positive: Any
    bits: tuple[str, ...]
    tests: tuple[Condition, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return (
            f"the label is {self.positive!r} exactly where a {self.terms}-term {self.length}-DNF is true, "
            f"over the bits {listed(self.bits, 6)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Certificates(Tabular):
    """The labels that follow from a promise. They are only as good as the promise, which data can never confirm.

    Attributes:
        label: Each row's proved label, and None where there is none.
        test: The name of the test that proved it, or None.
        outcome: Each row's `Outcome`, which compares equal to its text.
        promise: What was promised, and over which bits.
        consistent: Whether some formula of the promised size fits the reference; None if that was not decided.
        formula: One that does, if any was found.
        notes: The guesses made about the columns, and the rows left out.

    >>> result = certify(["000"], ["100", "010", "001", "111"], [1, 1, 1, 0], terms=2, length=1, tests="exact")
    >>> list(result.records())
    [{'outcome': 'certain', 'certain': True, 'label': 1, 'test': 'exact'}]
    """

    label: NDArray[np.object_]
    test: NDArray[np.object_]
    outcome: NDArray[np.object_]
    promise: Promise
    consistent: bool | None
    formula: DNF | None
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def certain(self) -> NDArray[np.bool_]:
        """Whether each row's label follows from the promise."""
        return np.array([outcome in (Outcome.CERTAIN, Outcome.CONDITIONAL) for outcome in self.outcome], dtype=bool)

    def fields(self) -> Fields:
        """For each row, its `outcome`, whether it is `certain`, its `label` and its `test`."""
        outcomes = list(map(str, self.outcome))
        return {"outcome": outcomes, "certain": self.certain, "label": self.label, "test": self.test}

    def _repr_html_(self) -> str:
        lines = [*repr(self).splitlines(), "A certificate is only as good as its promise."]
        cells = zip(range(len(self)), self.outcome, self.label, self.test, strict=True)
        rows = (["" if cell is None else cell for cell in row] for row in cells)
        return html_table(lines, ("position", "outcome", "label", "test"), rows, len(self))

    def __repr__(self) -> str:
        fits = {
            True: "Such a formula fits the reference.",
            False: "No such formula fits the reference, so the promise is false.",
            None: "Whether such a formula fits the reference was not decided within the budget.",
        }
        refuted = Outcome.REFUTED in self.outcome.tolist()
        lines = [f"Promise: {self.promise}.", fits[False if refuted else self.consistent]]
        for outcome in Outcome:
            tests = Counter(self.test[self.outcome == outcome])
            if tests:
                by = "" if None in tests else f" ({', '.join(f'{name} {n:,}' for name, n in tests.most_common())})"
                lines.append(f"{outcome}: {tests.total():,} of {len(self):,}{by}")
        return "\n".join([*lines, *self.notes])


TESTS = ("global", "subcube", "class", "forced-term", "exact")
_TABLE_SHARE = TABLE_CONFLICTS // ROW_CONFLICTS
_GLANCE_STEPS = 200_000  # For each reference row, in the search for a quick refutation.

_Verdict = tuple[Outcome, int | None, str | None]  # With the formula's proved value, and the test that proved it.


def certify(
    rows: TableLike,
    reference: TableLike,
    labels: LabelsLike | str,
    *,
    terms: int,
    length: int,
    positive: object = None,
    tests: str | Iterable[str] = TESTS,
    hypothesis: DNF | str | None = None,
    conflicts: int = ROW_CONFLICTS,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    identifier: Names | None = "auto",
    kinds: Kinds | None = None,
    cuts: Cuts | None = None,
    bins: int = 4,
) -> Certificates:
    """Proves the labels of new rows, given that a DNF of at most `terms` terms of `length` literals is the truth.

    The DNF is over the reference's bits, which the result lists in `.promise.bits`: a column of 0 and 1 is one bit,
    a category has one for each value, and a column that is cut has one for each cut point.

    Args:
        rows: The rows to label.
        reference: The rows whose labels are known.
        labels: One of two labels for each reference row, or the name of the column that holds them.
        terms: The most terms that the true DNF has.
        length: The most literals in one of its terms.
        positive: The label on which the DNF is true. By default it is the greater: 1, True, "yes".
        tests: Which of "global", "subcube", "class", "forced-term" and "exact" to try. They run in that order.
        hypothesis: The formula for the first two tests. By default it is one found to fit the reference.
        conflicts: The SAT solver's budget for each question about a row. Fitting the reference gets ten times that.
        time_limit: Seconds for the whole call.
        n_jobs: Threads for the witness searches.
        columns: The only columns to use.
        ignore: Columns to leave out.
        identifier: The identifier columns, "auto" to guess them, or None for none.
        kinds: By column, "category" to compare it by value, or "number" or "date" to cut it.
        cuts: By column, its cut points.
        bins: How many intervals the other number and date columns get.

    Returns:
        For each row, what was settled, and its label if that was proved.

    >>> result = certify(["000"], ["100", "010", "001", "111"], [1, 1, 1, 0], terms=2, length=1)
    >>> result.certain.tolist(), result.label.tolist()
    ([True], [1])
    """
    options = ColumnOptions.among(locals())
    limits = Limits(time_limit, n_jobs)
    rows, reference = as_table(rows), as_table(reference)
    if not reference.names and not len(reference):
        reference = rows.take([])
    labelled = Labelled.from_table(reference, labels, positive, options)
    return _certify(rows, labelled, terms, length, tests, hypothesis, conflicts, limits)


def certify_coded(
    rows: TableLike,
    coding: Coding,
    codes: Codes,
    labels: LabelsLike,
    *,
    terms: int,
    length: int,
    positive: object = None,
    limits: Limits | None = None,
) -> Certificates:
    """`certify` against a reference that is already coded, such as the one in a saved model. `rows` are raw."""
    labelled = Labelled.from_codes(coding, codes, labels, positive)
    return _certify(as_table(rows), labelled, terms, length, TESTS, None, ROW_CONFLICTS, limits or Limits())


def _certify(
    table: Table,
    reference: Labelled,
    terms: int,
    length: int,
    tests: str | Iterable[str],
    hypothesis: DNF | str | None,
    conflicts: int,
    limits: Limits,
) -> Certificates:
    terms, length, bits = whole_number("terms", terms, 0), whole_number("length", length, 0), reference.bits
    promise = Promise(terms, length, reference.classes[1], bits.names, tuple(map(bits.condition, bits.each)))
    tests = frozenset([tests] if isinstance(tests, str) else tests)
    if not tests or not tests <= set(TESTS):
        raise InputError(f"{option('tests')} must be some of {', '.join(TESTS)}, not {sorted(tests)}.")
    conflicts = whole_number("conflicts", conflicts, 0)
    hypothesis = None if hypothesis is None else _over_bits(hypothesis, reference)
    notes = (*reference.bits.coding.mismatches(table), *reference.notes)
    progress, limits = limits.progress, limits.without_progress()

    fitted = _fit_reference(reference.sample, promise, hypothesis, _TABLE_SHARE * conflicts, limits)
    formula = formula_over(reference.bits, fitted.terms) if fitted.exists else None
    # Where the reference alone was too hard, a row is unlikely to be easier, and does not get a long try.
    row_conflicts = conflicts if fitted.exists else conflicts // _TABLE_SHARE
    prover = _Prover(promise.terms, promise.length, tests, hypothesis or formula, fitted, row_conflicts, limits)

    outcome, label, test = (np.full(len(table), None, dtype=object) for _ in range(3))
    done = 0
    for members, cells, sample in reference.groups(table):
        distinct = distinct_rows(cells)
        firsts, numbers = distinct.in_order, distinct.rank
        verdicts = []
        for verdict, repeats in zip(prover.verdicts(cells[firsts], sample), np.bincount(numbers), strict=True):
            verdicts.append(verdict)
            done += int(repeats)
            if progress is not None:
                progress(done, len(table))
        for row, number in zip(members, numbers, strict=True):
            outcome[row], value, test[row] = verdicts[number]
            label[row] = None if value is None else reference.classes[value]
    return Certificates(label, test, outcome, promise, fitted.exists, formula, notes)


def _over_bits(hypothesis: DNF | str, reference: Labelled) -> DNF:
    """The hypothesis over the reference's bits, which it gives by their conditions or by their positions."""
    bits = formula_over(reference.bits, ())
    if isinstance(hypothesis, DNF) and not hypothesis.names:
        return DNF.parse(hypothesis.patterns, names=bits.names, opposites=bits.opposites)
    return DNF.parse(str(hypothesis), names=bits.names, opposites=bits.opposites)


def _fit_reference(sample: Sample, promise: Promise, hypothesis: DNF | None, conflicts: int, limits: Limits) -> Fit:
    """Whether the promise fits the reference. It does not if it certifies a reference row with the wrong label."""
    glance = limits.with_budget(_GLANCE_STEPS)
    proved = proofs.class_certificate(sample.cells, sample, promise.terms, promise.length, glance)
    if proved[sample.positive, 0].any() or proved[~sample.positive, 1].any():
        return Fit(False)
    return fit(sample, promise.terms, promise.length, conflicts, limits, hypothesis.terms if hypothesis else ())


@dataclass(frozen=True)
class _Prover:
    terms: int
    length: int
    tests: frozenset[str]
    hypothesis: DNF | None
    fitted: Fit
    conflicts: int
    limits: Limits

    def verdicts(self, rows: Cells, sample: Sample) -> Iterable[_Verdict]:
        """Tries the cheap tests on all the rows, and then the exact one on each row that is left."""
        if self.fitted.exists is False:
            return [(Outcome.REFUTED, None, None)] * len(rows)
        settled: dict[int, _Verdict] = {}
        left = np.arange(len(rows))
        for name, test in self._cheap_tests(sample).items():
            if name in self.tests and len(left):
                proved = test(rows[left])
                for row, (negative, positive) in zip(left.tolist(), proved.tolist(), strict=True):
                    if negative or positive:
                        settled[row] = self._proved(negative, positive, name, fits=bool(self.fitted.exists))
                left = left[~proved.any(axis=1)]
        return (settled.get(number) or self._exact(row, sample) for number, row in enumerate(rows))

    def _cheap_tests(self, sample: Sample) -> dict[str, Callable[[Cells], proofs.Proved]]:
        terms, length, hypothesis, limits = self.terms, self.length, self.hypothesis, self.limits
        tests: dict[str, Callable[[Cells], proofs.Proved]] = {}
        if hypothesis is not None:
            tests["global"] = lambda rows: proofs.global_certificate(rows, sample, terms, length, hypothesis, limits)
            tests["subcube"] = lambda rows: proofs.subcube_certificate(rows, sample, terms, length, hypothesis, limits)
        tests["class"] = lambda rows: proofs.class_certificate(rows, sample, terms, length, limits)
        tests["forced-term"] = lambda rows: proofs.forced_term(rows, sample, length, limits)
        return tests

    def _exact(self, row: Cells, sample: Sample) -> _Verdict:
        """**exact-certificate**. Each question gets a new solver, so that no row learns from the rest of its batch."""
        if self.limits.expired:
            return Outcome.UNDECIDED, None, None
        if "exact" not in self.tests:
            return Outcome.UNPROVED, None, None
        given = proofs.values(self.fitted.terms, row[None])[0] & bool(self.fitted.exists)
        negative, positive = (True if given[label] else self._fits(sample, row, bool(label)) for label in (0, 1))
        if negative is False or positive is False:
            fits = bool(self.fitted.exists or negative or positive)
            return self._proved(positive is False, negative is False, "exact", fits=fits)
        return Outcome.OPEN if negative and positive else Outcome.UNDECIDED, None, None

    def _fits(self, sample: Sample, row: Cells, label: bool) -> bool | None:
        added = sample.with_row(row, label)
        return fit(added, self.terms, self.length, self.conflicts, self.limits, self.fitted.terms).exists

    @staticmethod
    def _proved(negative: bool, positive: bool, test: str, *, fits: bool) -> _Verdict:
        if negative and positive:
            return Outcome.REFUTED, None, None
        return Outcome.CERTAIN if fits else Outcome.CONDITIONAL, int(positive), test
