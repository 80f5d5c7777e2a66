"""What a table's scores come to, gathered block by block in bounded memory."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.coding.bits import code_columns
from unseen.records import renumbered
from unseen.scoring.broken import Cause
from unseen.scoring.calibration import UNUSUAL, ranking
from unseen.scoring.reasons import Reason
from unseen.scoring.reference import Reference
from unseen.scoring.scores import BatchVerdict, Scores
from unseen.search.answers import Items
from unseen.search.hierarchy import Hierarchy
from unseen.search.witness import RarePair, Witness

_MOST_KEPT = 20_000


@dataclass
class Combination:
    """A witness, how many new rows have it, and whether all of them are unusual."""

    witness: Witness
    items: Items
    unusual: bool
    rows: int


@dataclass
class Combinations:
    """Combinations by their witness.

    Attributes:
        complete: False once some were dropped to save memory. A count of rows is then a lower bound.
    """

    kept: dict[Witness, Combination] = field(default_factory=dict)
    complete: bool = True

    @classmethod
    def of(cls, scores: Scores, unusual: NDArray[np.bool_]) -> Self:
        combinations = cls()
        combinations._add(
            Combination(scores.witness(row), scores.answers.witness(row), bool(unusual[row]), 1)
            for row in np.flatnonzero(scores.answers.witnesses.per_row).tolist()
        )
        return combinations

    def merge(self, later: "Combinations") -> None:
        self.complete &= later.complete
        self._add(later.kept.values())

    def ranked(self) -> list[Combination]:
        """The unusual ones first; then by the rows that they cover, and by how little chance explains them."""
        return sorted(
            self.kept.values(),
            key=lambda each: (not each.unusual, -each.rows, len(each.witness), -each.witness.expected),
        )

    def _add(self, combinations: Iterable[Combination]) -> None:
        for each in combinations:
            if (known := self.kept.setdefault(each.witness, each)) is not each:
                known.rows += each.rows
                known.unusual &= each.unusual
        if len(self.kept) > _MOST_KEPT:
            self.kept = {each.witness: each for each in self.ranked()[: _MOST_KEPT // 2]}
            self.complete = False


class HeldValues(dict[int, set[int]]):
    """By a column's position, the codes of the reference's values that new rows hold too. A report may show those."""

    @classmethod
    def of(cls, scores: Scores) -> Self:
        rows = scores.rows
        if rows.own is not None:
            return cls()
        columns = enumerate(zip(rows.coding.columns, code_columns(rows.codes), strict=True))
        return cls({place: set(np.unique(codes).tolist()) for place, (column, codes) in columns if not column.is_cut})

    def merge(self, later: "HeldValues") -> None:
        for place, codes in later.items():
            self.setdefault(place, set()).update(codes)


@dataclass(frozen=True)
class ScoredRow:
    """One row's result. `row` counts from 1, and `items` is the witness in codes.

    Attributes:
        reason: None for a row that is known to be ordinary.
        measured: False if the clock kept its surprise from being measured in full, so that it may be too low.
    """

    row: int
    identifiers: dict[str, str]
    similarity: int
    upper: int
    exact: bool
    p_value: float
    witness: Witness
    items: Items
    surprise: float
    reason: Reason | None
    measured: bool
    broken: bool

    @property
    def unusual(self) -> bool:
        return self.p_value <= UNUSUAL


@dataclass(frozen=True)
class LeastSimilar:
    """The row that fails a gate on similarity first. `row` counts from 1."""

    row: int
    similarity: int
    witness: Witness

    @classmethod
    def of(cls, scores: Scores) -> Self:
        row = int(scores.similarity.argmin())
        return cls(row + 1, int(scores.similarity[row]), scores.witness(row))


@dataclass(frozen=True)
class BrokenRow:
    """A row that stands for those of its cause. `row` counts from 1."""

    row: int
    reason: Reason


@dataclass(kw_only=True)
class Totals:
    """Sums over the scores of some rows. They hold nothing of the reference, and so are cheap to send.

    Attributes:
        keep: How many of the most surprising rows to keep.
        unmeasured: The rows whose surprise the clock kept from being measured in full.
        verdict: How many rows there are, and what the unusual ones come to.
        tiers: The new rows in each tier.
        own_tiers: The same for a sample of the reference's own rows, each left out.
        apart: By a column that is behind most of a block's unusual rows, the most unusual rows without that column.
        first_broken: By cause, the first row that it breaks. The verdict has their counts.
        least_similar: The first row of the least similarity, which may well be an ordinary one.
        seldom_pairs: How many rows have each pair that the reference holds ten times too seldom.
        combinations: The witnesses that rows share. They are gathered only if this starts as an empty `Combinations`.
        held: Gathered only with the combinations.
        notes: What is said once, whichever block gave cause for it.
    """

    keep: int = 10
    verdict: BatchVerdict = field(default_factory=BatchVerdict)
    unmeasured: int = 0
    tiers: Hierarchy = field(default_factory=Hierarchy)
    own_tiers: Hierarchy = field(default_factory=Hierarchy)
    least_familiar: list[ScoredRow] = field(default_factory=list)
    apart: dict[str, list[ScoredRow]] = field(default_factory=dict)
    first_broken: dict[Cause, BrokenRow] = field(default_factory=dict)
    least_similar: LeastSimilar | None = None
    seldom_pairs: Counter[RarePair] = field(default_factory=Counter)
    combinations: Combinations | None = None
    held: HeldValues = field(default_factory=HeldValues)
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return self.verdict.rows

    @property
    def inexact(self) -> int:
        return self.tiers.inexact

    def causes(self) -> list[tuple[Cause, int, BrokenRow]]:
        """Each cause of broken rows with their number and the first of them, the commonest first."""
        found = ((cause, count, self.first_broken[cause]) for cause, count in self.verdict.causes.items())
        return sorted(found, key=lambda each: (-each[1], each[2].row))

    def add(self, scores: Scores) -> None:
        """Takes in the next block of rows."""
        block = Totals(
            verdict=scores.verdict,
            unmeasured=int((~scores.surprises.measured).sum()),
            tiers=Hierarchy.of(scores.answers),
            own_tiers=self.own_tiers if self.own_tiers.sample else Hierarchy.of(scores.own_answers()),
            least_familiar=list(_least_familiar(scores, self.keep)),
            apart=_apart(scores, self.keep),
            first_broken=_first_broken(scores, self.first_broken),
            least_similar=LeastSimilar.of(scores) if len(scores) else None,
            seldom_pairs=Counter(scores.seldom_pairs.objects),
            combinations=self.combinations and Combinations.of(scores, scores.p_value <= UNUSUAL),
            held=HeldValues.of(scores) if self.combinations else HeldValues(),
            notes=tuple(scores.rows.later_notes),
        )
        self.merge(block)

    def merge(self, later: "Totals") -> None:
        """Takes in the totals of the next rows."""
        self.least_familiar = self._most_surprising(self.least_familiar, later.least_familiar)
        for name, rows in later.apart.items():
            self.apart[name] = self._most_surprising(self.apart.get(name, []), rows)
        for cause, first in later.first_broken.items():
            self.first_broken.setdefault(cause, replace(first, row=self.rows + first.row))
        known, found = self.least_similar, later.least_similar
        if found is not None and (known is None or found.similarity < known.similarity):
            self.least_similar = replace(found, row=self.rows + found.row)
        self.notes = tuple(sorted({*self.notes, *later.notes}))
        self.verdict += later.verdict
        self.unmeasured += later.unmeasured
        self.own_tiers = self.own_tiers if self.own_tiers.sample else later.own_tiers
        self.tiers += later.tiers
        self.seldom_pairs.update(later.seldom_pairs)
        self.held.merge(later.held)
        if self.combinations and later.combinations:
            self.combinations.merge(later.combinations)

    def _most_surprising(self, earlier: list[ScoredRow], later: list[ScoredRow]) -> list[ScoredRow]:
        kept = earlier + renumbered(later, self.rows)
        return [kept[position] for position in ranking(np.array([each.surprise for each in kept]), self.keep)]


@dataclass
class Summary(Totals):
    """The scores of a whole table.

    Attributes:
        is_audit: Whether the rows are the reference's own, each against the others.
    """

    reference: Reference
    is_audit: bool = False

    def rows_under(self, similarity: int) -> int:
        """How many rows are not proven to have at least this similarity."""
        width = len(self.reference.coding.names)
        return sum(self.tiers[tier] for tier in self.tiers.tiers if (width if tier is None else tier) < similarity)


def _first_broken(scores: Scores, known: Container[Cause]) -> dict[Cause, BrokenRow]:
    first = {cause: row for row, cause in reversed(scores.causes.items()) if cause not in known}
    return {
        cause: BrokenRow(row + 1, reason)
        for (cause, row), reason in zip(first.items(), scores.surprises.reasons(first.values()), strict=True)
    }


def _apart(scores: Scores, keep: int) -> dict[str, list[ScoredRow]]:
    """A column that is new in every row would hide each row's own finding, so the rows are measured without it too."""
    verdict = scores.verdict
    if not keep or not verdict.columns or scores.rows.own is not None or len(scores.rows.coding.names) < 2:
        return {}
    [(name, named)] = verdict.columns.most_common(1)
    if verdict.suspect is None and 2 * named <= verdict.rows:  # The last block may be too short to have a suspect.
        return {}
    without = replace(scores, surprises=scores.surprises.apart_from(name))
    return {name: [row for row in _least_familiar(without, keep) if row.unusual]}


def _least_familiar(scores: Scores, keep: int) -> Iterator[ScoredRow]:
    identifiers = scores.rows.identifiers()
    kept = ranking(scores.surprise, keep)
    explained = kept[(scores.p_value[kept] <= UNUSUAL) | scores.broken[kept]] if scores.verdict.can_flag else kept
    reasons = dict(zip(explained.tolist(), scores.surprises.reasons(explained), strict=True))
    for row in kept.tolist():
        own = {name: cells[row] for name, cells in identifiers.items()}
        yield ScoredRow(
            row=row + 1,
            identifiers=own,
            similarity=int(scores.similarity[row]),
            upper=int(scores.upper[row]),
            exact=bool(scores.exact[row]),
            p_value=float(scores.p_value[row]),
            witness=scores.witness(row),
            items=scores.answers.witness(row),
            surprise=float(scores.surprise[row]),
            reason=reasons.get(row),
            measured=bool(scores.surprises.measured[row]),
            broken=bool(scores.broken[row]),
        )
