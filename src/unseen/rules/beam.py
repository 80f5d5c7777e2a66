"""Beam search for the one term that best tells some rows from others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unseen.rules.rowsets import LiteralRows, RowSet, size
from unseen.rules.terms import Term, conjoin

_SHORTLIST = 256  # How many candidates are ranked to fill a beam.
_OPENING = 3  # For how many steps candidates are compared with all the rows, and not with their parents.
_PATIENCE = 3  # After how many steps without a better term the search ends.


@dataclass(frozen=True)
class Goal:
    """What a term gains: 1 for each wanted row that it covers, less `penalty` for each unwanted one, less `price`
    for each bit of its description."""

    wanted: RowSet
    unwanted: RowSet
    penalty: float
    price: float

    def without(self, rows: RowSet) -> "Goal":
        """The goal for a further term, once other terms cover `rows`."""
        return Goal(self.wanted & ~rows, self.unwanted & ~rows, self.penalty, self.price)

    def rate(self, rows: RowSet) -> float:
        """The wanted share of these rows, kept above 0."""
        return (size(rows & self.wanted) + 0.5) / (size(rows & (self.wanted | self.unwanted)) + 1)


class TermSearch:
    """Finds terms over the given rows. `families[bit]` is the same for bits that are variations of one test."""

    def __init__(self, rows: LiteralRows, families: NDArray[np.intp], max_length: int | None = None) -> None:
        self.rows = rows
        self.max_length = 2 * len(families) if max_length is None else max_length
        self._family = np.repeat(families, 2)
        # To describe a literal, name its family and then its place there. So a column with many cut points, which
        # has many chances to fit noise, pays more.
        literals = np.bincount(self._family)
        self._bits = np.log2(np.count_nonzero(literals) * literals[self._family])

    def description(self, term: Term) -> float:
        """How many bits it takes to write the term down."""
        return 1 + sum(1 + float(self._bits[2 * bit + value]) for bit, value in term)

    def gain(self, term: Term, goal: Goal) -> float:
        """What the term gains."""
        covered = self.rows.where(term)
        cost = goal.penalty * size(covered & goal.unwanted) + goal.price * self.description(term)
        return size(covered & goal.wanted) - cost

    def best(self, goal: Goal, width: int, starts: Sequence[Term] = ((),)) -> Term | None:
        """The term with the highest gain found by adding literals to `starts`, or None if none gains anything.

        The search follows `width` terms at a time. With a width of 0 it only compares the starts.
        """
        record, best = 0.0, None
        for term in starts:
            if (gain := self.gain(term, goal)) > record:
                record, best = gain, term
        step = improved = 0
        beam = list(starts) if width and len(self._bits) else []
        while beam := [term for term in beam if len(term) < self.max_length]:
            step += 1
            covered = [self.rows.where(term) for term in beam]
            hits = np.array([self.rows.counts(rows & goal.wanted) for rows in covered])
            errors = np.array([self.rows.counts(rows & goal.unwanted) for rows in covered])
            cost = goal.price * (np.array([[self.description(term)] for term in beam]) + 1 + self._bits)
            gains = hits - goal.penalty * errors - cost
            top = int(gains.argmax())
            if gains.flat[top] > record + 1e-9:
                record, best, improved = float(gains.flat[top]), self._child(beam, top), step
            if best is not None and step - improved >= _PATIENCE:
                break
            # A longer term covers no more wanted rows, so it is only worth trying if these could still beat the record.
            narrower = errors < np.array([[size(rows & goal.unwanted)] for rows in covered])
            hopeful = np.flatnonzero(narrower & (errors > 0) & (hits - cost > record))
            kept = hits.ravel()[hopeful]
            # Against all the rows, a broad term can lead for ever by shedding a few errors with each literal.
            rates = np.array([goal.rate(self.rows.all if step <= _OPENING else rows) for rows in covered])
            information = kept * np.log2(kept / (kept + errors.ravel()[hopeful]) / rates[hopeful // len(self._bits)])
            beam = self._next_beam(beam, hopeful, information, width)
        return best

    def _child(self, beam: Sequence[Term], candidate: int) -> Term:
        parent, literal = divmod(candidate, len(self._bits))
        return conjoin(beam[parent], divmod(literal, 2))

    def _next_beam(
        self, beam: Sequence[Term], candidates: NDArray[np.intp], merit: NDArray[np.float64], width: int
    ) -> list[Term]:
        """The best candidates, with one for each parent and family, or neighbouring cut points would fill the beam."""
        if len(candidates) > _SHORTLIST:
            leading = merit >= np.partition(merit, -_SHORTLIST)[-_SHORTLIST]
            candidates, merit = candidates[leading], merit[leading]
        chosen: dict[tuple[int, int], Term] = {}
        # Rounding keeps the last digit of a logarithm, which varies between machines, from breaking ties.
        for candidate in candidates[np.argsort(-merit.round(6), kind="stable")].tolist():
            parent, literal = divmod(candidate, len(self._bits))
            key = parent, int(self._family[literal])
            if key not in chosen and (child := self._child(beam, candidate)) not in chosen.values():
                chosen[key] = child
                if len(chosen) == width:
                    break
        return list(chosen.values())
