"""Learns the terms of a formula that tells wanted rows from unwanted ones.

With noise, the aim is the shortest description: the bits that write down the terms, plus those that name the rows
which they get wrong. So an exception is dear in clean data and cheap in noisy data, and there is nothing to set.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from unseen.rules.beam import Goal, TermSearch
from unseen.rules.rowsets import RowSet, size
from unseen.rules.terms import Term
from unseen.search.limits import Limits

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

    def _goal(self, penalty: float, price: float) -> Goal:
        return Goal(self.wanted, self.unwanted, penalty, price)

    def _exact_goal(self) -> Goal:
        """No number of wanted rows makes up for an unwanted one, and length only breaks ties."""
        return self._goal(size(self.wanted) + 1, 1e-6)

    def _cover(self, goal: Goal, given: Sequence[Term]) -> Iterator[Term]:
        """Adds terms for as long as one gains anything."""
        goal = goal.without(self.search.rows.where_any(given))
        for found in count(len(given)):
            term = self.search.best(goal, _BEAM if found < READABLE else 1)
            if term is None:
                return
            yield term
            goal = goal.without(self.search.rows.where(term))

    def _revise(self, goal: Goal, terms: Sequence[Term], limits: Limits | None = None) -> list[Term]:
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
