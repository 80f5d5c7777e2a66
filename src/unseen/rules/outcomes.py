"""What `certify` returns."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.notebook import html_table
from unseen.rules.dnf import DNF
from unseen.tables.names import listed


class Outcome(StrEnum):
    """What was settled for one row."""

    CERTAIN = "certain"
    CONDITIONAL = "certain if the promise fits"  # Whether any formula fits the reference was not decided.
    OPEN = "open"  # Formulas that fit give the row either label.
    UNPROVED = "not proved by these tests"  # The exact test was not asked for.
    UNDECIDED = "not decided within the budget"
    REFUTED = "promise refuted"


@dataclass(frozen=True)
class Promise:
    """The label is `positive` exactly where a DNF over `bits` is true, with at most `terms` terms of `length`."""

    terms: int
    length: int
    positive: Any
    bits: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"the label is {self.positive!r} exactly where a {self.terms}-term {self.length}-DNF is true, "
            f"over the bits {listed(self.bits, 6)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Certificates:
    """The labels that follow from a promise. They are only as good as the promise, which data can never confirm.

    Attributes:
        label: Each row's proved label, and None where there is none.
        test: The name of the test that proved it, or None.
        outcome: Each row's `Outcome`, which compares equal to its text.
        consistent: Whether some formula of the promised size fits the reference; None if that was not decided.
        formula: One that does, if any was found.
        notes: The guesses made about the columns, and the rows left out.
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
