"""Help in choosing a promise: for each length, the fewest terms that fit."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from unseen.errors import whole_number
from unseen.rules.dnf import DNF
from unseen.rules.fitting import TABLE_CONFLICTS, any_fit, fewest
from unseen.rules.reference import Labelled
from unseen.search.limits import Limits
from unseen.tables import as_table


@dataclass(frozen=True, repr=False)
class FewestTerms:
    """Bounds on the fewest terms of one length that fit a reference.

    Attributes:
        lower: A promise of fewer terms is refuted. None if every promise of this length is.
        formula: The fit with the fewest terms that was found, or None.
    """

    length: int
    lower: int | None
    formula: DNF | None

    @property
    def upper(self) -> int | None:
        """A number of terms that fits, if one is known."""
        return None if self.formula is None else self.formula.k

    @property
    def exact(self) -> bool:
        """Whether the question is settled."""
        return self.lower == self.upper

    def __repr__(self) -> str:
        if self.lower is None:
            return f"length {self.length}: no formula fits"
        if self.upper is None:
            return f"length {self.length}: at least {self.lower} terms, and no fit found within the budget"
        count = str(self.upper) if self.exact else f"{self.lower} to {self.upper}"
        return f"length {self.length}: {count} term{'' if count == '1' else 's'}"


def fewest_terms(
    reference: Any,
    labels: Any,
    *,
    lengths: Iterable[int] = (1, 2, 3, 4),
    positive: Any = None,
    conflicts: int = TABLE_CONFLICTS,
    time_limit: float | None = None,
    **columns: Any,
) -> list[FewestTerms]:
    """For each length, the fewest terms with which a DNF fits the reference. Arguments are as for `certify`.

    These are the boldest promises that the data does not refute. The truth may well need more terms.

    >>> fewest_terms(["00", "01", "10", "11"], [0, 1, 1, 0], lengths=[1, 2])
    [length 1: no formula fits, length 2: 2 terms]
    """
    limits = Limits(time_limit)
    lengths = [whole_number("Each length", length, 0) for length in lengths]
    conflicts = whole_number("conflicts", conflicts, 0)
    labelled = Labelled.from_table(as_table(reference), labels, positive, columns)
    results = []
    for done, length in enumerate(lengths):
        # Each length gets its share of the time that is left.
        share = Limits(None if time_limit is None else max(0, limits.seconds_left) / (len(lengths) - done))
        found = fewest(labelled.sample, length, conflicts, share, any_fit(labelled.sample, length, conflicts, share))
        formula = None if found.terms is None else labelled.bits.formula(found.terms)
        results.append(FewestTerms(length, found.lower, formula))
    return results
