"""The SAT encoding of "a k-term l-DNF fits these rows" (**exact-certificate**)."""

from itertools import pairwise

import numpy as np
from pysat.solvers import Minicard

from unseen.rules.rowsets import NEITHER, UNKNOWN, Cells
from unseen.rules.sample import Sample
from unseen.rules.terms import Term, is_satisfiable, normal
from unseen.search.limits import Limits
from unseen.search.solver import Stoppable


class Encoding(Stoppable):
    """A solver that holds the formula's variables, and the clauses of the rows added so far.

    It is Minicard, which has "at most l" built in, and which stops at once when told to.
    """

    def __init__(self, sample: Sample, terms: int, length: int) -> None:
        super().__init__(Minicard())
        self._sample = sample
        self._variables = 0
        self._on = self._new(terms)
        self._uses = np.array(self._new(terms * sample.width * 2), dtype=int).reshape(terms, sample.width, 2)
        self._begun: list[int] = []  # For each term, whether one of the positive rows so far is assigned to it.
        if length < 2 * sample.width:
            for uses in self._uses:
                self._solver.add_atmost(uses.ravel().tolist(), length)

    @property
    def conflicts(self) -> int:
        """The work done so far."""
        return int(self._solver.accum_stats()["conflicts"])

    def add(self, row: int) -> None:
        """Requires the formula to give this row its label, for some filling of its missing cells."""
        cells = self._sample.cells[row]
        bits, values = np.nonzero((cells[:, None] == (1, 0)) | (cells[:, None] == NEITHER))
        failing = self._uses[:, bits, values].tolist()
        # For each literal on a missing cell: its bit, its value, and what is true when the filling makes it hold.
        open_ = [(bit, value, cell if value else -cell) for bit, cell in self._filling(cells) for value in (0, 1)]
        if self._sample.positive[row]:
            for term, covers in enumerate(self._assignment()):
                self._solver.append_formula([-covers, -uses] for uses in failing[term])
                self._solver.append_formula([-covers, -int(self._uses[term, b, v]), holds] for b, v, holds in open_)
            return
        for term, on in enumerate(self._on):
            excuses = self._new(len(open_))
            for excuse, (bit, value, holds) in zip(excuses, open_, strict=True):
                self._solver.append_formula([[-excuse, int(self._uses[term, bit, value])], [-excuse, -holds]])
            self._solver.add_clause([-on, *failing[term], *excuses])

    def solve(self, conflicts: int, limits: Limits) -> bool | None:
        """Whether a formula fits the rows added, or None if the conflicts or the time run out first."""
        self._solver.conf_budget(conflicts)
        return self._solve_until(lambda: limits.expired)

    def terms(self) -> list[Term]:
        """The terms of the formula that `solve` found."""
        model = np.array(self._solver.get_model(), dtype=int)
        true = np.zeros(self._variables + 1, dtype=bool)
        true[model[model > 0]] = True
        terms = (normal(np.argwhere(uses).tolist()) for uses in true[self._uses[true[self._on]]])
        return list(filter(is_satisfiable, terms))

    def _new(self, count: int) -> list[int]:
        self._variables += count
        return list(range(self._variables - count + 1, self._variables + 1))

    def _filling(self, cells: Cells) -> list[tuple[int, int]]:
        """A variable for each unknown bit, such that the bits of one column describe one value."""
        bits = np.flatnonzero(cells == UNKNOWN).tolist()
        filling = list(zip(bits, self._new(len(bits)), strict=True))
        columns: dict[tuple[int, bool], list[int]] = {}
        for bit, cell in filling:
            columns.setdefault((self._sample.families[bit], self._sample.ordered[bit]), []).append(cell)
        for (_, ordered), variables in columns.items():
            if ordered:
                self._solver.append_formula([lower, -higher] for lower, higher in pairwise(variables))
            elif len(variables) > 1:
                self._solver.add_atmost(variables, 1)
        return filling

    def _assignment(self) -> list[int]:
        """Variables that assign a new positive row to a term that is on.

        Terms may be listed in any order, so list them by the first row assigned to each: a row can then begin a term
        only if an earlier row began the one before. This spares a refutation from trying all k! orders.
        """
        covers = self._new(min(len(self._on), len(self._begun) + 1))
        self._solver.add_clause(covers)
        begun = self._new(len(covers))
        for term, assigned in enumerate(covers):
            self._solver.add_clause([-assigned, self._on[term]])
            self._solver.add_clause([-begun[term], assigned, *self._begun[term : term + 1]])
            if term:
                self._solver.add_clause([-assigned, self._begun[term - 1]])
        self._begun = begun
        return covers
