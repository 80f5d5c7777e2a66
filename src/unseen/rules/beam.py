"""Learning the terms of a formula, one at a time, by beam search.

With noise, the aim is the shortest description: the bits that write down the terms, plus those that name the rows
which they get wrong. So an exception is dear in clean data and cheap in noisy data, and there is nothing to set.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import row_sets
from unseen.limits import Limits
from unseen.rules.sample import LiteralRows, RowSet, Sample, size
from unseen.rules.terms import Term, conjoin

_SHORTLIST = 256  # How many candidates are ranked to fill a beam.
_OPENING = 3  # For how many steps candidates are compared with all the rows, and not with their parents.
_PATIENCE = 3  # After how many steps without a better term the search ends.

_BEAM = 6
_ROUNDS = 4
# Many terms say much the same, so their plain description overstates what they can fit. RIPPER halves it too.
_TERM_WEIGHT = 0.5
# The penalty and the share of the price for each first draft. Drafts that punish errors hard find the narrow terms
# of an exact concept, which a broad and nearly right term would otherwise hide.
_DRAFTS = ((1.0, 1.0), (4.0, 1.0), (16.0, 0.5))
# An exact fit with more terms than this is listing noise, and is no longer worth a wide search.
READABLE = 100


@dataclass(frozen=True)
class TermObjective:
    """What a term gains: 1 for each wanted row that it covers, less `penalty` for each unwanted one, less `price`
    for each bit of its description."""

    wanted: RowSet
    unwanted: RowSet
    penalty: float
    price: float

    def without(self, rows: RowSet) -> "TermObjective":
        """The goal for a further term, once other terms cover `rows`."""
        return TermObjective(self.wanted & ~rows, self.unwanted & ~rows, self.penalty, self.price)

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

    def gain(self, term: Term, goal: TermObjective) -> float:
        """What the term gains."""
        covered = self.rows.where(term)
        cost = goal.penalty * size(covered & goal.unwanted) + goal.price * self.description(term)
        return size(covered & goal.wanted) - cost

    def best(self, goal: TermObjective, width: int, starts: Sequence[Term] = ((),)) -> Term | None:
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


@dataclass(frozen=True)
class Learner:
    """Learns formulas that are true on the rows `wanted` and false on the rows `unwanted`."""

    search: TermSearch
    wanted: RowSet
    unwanted: RowSet

    def tolerant(self) -> list[Term]:
        """Terms with a short description, which may get some rows wrong."""
        fewest_errors = min(size(self.wanted), size(self.unwanted))
        results = []
        for penalty, share in _DRAFTS:
            terms = list(self._cover(self._goal(penalty, share * self._price(fewest_errors)), []))
            for _ in range(_ROUNDS):
                goal = self._goal(1, self._price(min(fewest_errors, self._errors(terms))))
                before, terms = terms, self._revise(goal, terms)
                terms += self._cover(goal, terms)
                if terms == before:
                    break
            fewest_errors = min(fewest_errors, self._errors(terms))
            results.append(terms)
        return min(results, key=self.description)

    def pure_terms(self, given: Sequence[Term] = ()) -> Iterator[Term]:
        """Terms that cover no unwanted row, one by one, until with `given` they cover the wanted ones.

        With a limit on length the search may give up early. Without one it covers every row that can be told apart.
        """
        return self._cover(self._exact_goal(), given)

    def tidy(self, terms: Sequence[Term], limits: Limits) -> list[Term]:
        """Fewer and shorter terms that fit exactly, as `terms` do, so far as the clock allows."""
        goal, tidied = self._exact_goal(), list(terms)
        for _ in range(_ROUNDS if len(terms) <= READABLE else 1):
            before, tidied = tidied, self._revise(goal, tidied, limits)
            if tidied == before:
                break
        return tidied

    def description(self, terms: Sequence[Term]) -> float:
        """How many bits it takes to write down the terms and their exceptions."""
        rows = size(self.wanted | self.unwanted)
        errors = min(self._errors(terms), rows // 2)
        choices = math.lgamma(rows + 1) - math.lgamma(errors + 1) - math.lgamma(rows - errors + 1)
        return round(choices / math.log(2) + _TERM_WEIGHT * sum(map(self.search.description, terms)), 6)

    def _errors(self, terms: Sequence[Term]) -> int:
        covered = self.search.rows.where_any(terms)
        return size(self.wanted & ~covered) + size(self.unwanted & covered)

    def _price(self, errors: int) -> float:
        """What a bit of a term is worth in errors, where there are this many already."""
        share = min((errors + 1) / (size(self.wanted | self.unwanted) + 1), 0.25)
        return _TERM_WEIGHT / math.log2((1 - share) / share)

    def _goal(self, penalty: float, price: float) -> TermObjective:
        return TermObjective(self.wanted, self.unwanted, penalty, price)

    def _exact_goal(self) -> TermObjective:
        """No number of wanted rows makes up for an unwanted one, and length only breaks ties."""
        return self._goal(size(self.wanted) + 1, 1e-6)

    def _cover(self, goal: TermObjective, given: Sequence[Term]) -> Iterator[Term]:
        """Adds terms for as long as one gains anything."""
        goal = goal.without(self.search.rows.where_any(given))
        for found in count(len(given)):
            term = self.search.best(goal, _BEAM if found < READABLE else 1)
            if term is None:
                return
            yield term
            goal = goal.without(self.search.rows.where(term))

    def _revise(self, goal: TermObjective, terms: Sequence[Term], limits: Limits | None = None) -> list[Term]:
        """Drops each term in turn or puts a better one in its place, for the rows that the others leave."""
        rows = self.search.rows
        later = [np.zeros_like(rows.all)]
        for term in terms[:0:-1]:
            later.append(later[-1] | rows.where(term))
        kept, earlier = [], np.zeros_like(rows.all)
        for term in terms:
            rest = goal.without(earlier | later.pop())
            starts = list(dict.fromkeys([term, *(term[:i] + term[i + 1 :] for i in range(len(term))), ()]))
            hurried = len(terms) > READABLE or (limits is not None and limits.expired)
            if (better := self.search.best(rest, 0 if hurried else _BEAM, starts)) is not None:
                kept.append(better)
                earlier |= rows.where(better)
        return kept


def learner_for(sample: Sample, length: int) -> Learner:
    """A learner of terms up to this length, which must fit however the sample's missing cells are filled in."""
    search = TermSearch(sample.worst_case, sample.families, length)
    return Learner(search, row_sets(sample.positive), row_sets(~sample.positive))
