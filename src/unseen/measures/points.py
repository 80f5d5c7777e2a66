"""A SAT solver that finds a point which holds none of the combinations ruled out so far."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from pysat.solvers import Minisat22

from unseen.measures.allowance import Allowance
from unseen.search.solver import Stoppable

_STEPS_PER_LITERAL = 1_000
_STEPS_PER_PROPAGATION = 2_000
_STEPS_PER_SOLVE = 300_000


class Points(Stoppable):
    """A column of two values is one variable. Any other has a variable for each value, of which at least one is true.

    Several may be: every other clause only rules values out, so any choice among them is a solution.
    """

    def __init__(self, levels: Sequence[int], allowance: Allowance) -> None:
        super().__init__(Minisat22())
        self._allowance = allowance
        self._propagations = 0
        literals: list[int] = []
        variables = 0
        for count in levels:
            own = list(range(variables + 1, variables + 1 + (1 if count == 2 else count)))
            literals += [-own[0], own[0]] if count == 2 else own
            self._solver.add_clause(literals[-count:])
            variables += len(own)
        self._literals = np.array(literals)
        self._starts = np.cumsum([0, *levels[:-1]])
        self._variables = variables

    @staticmethod
    def cost(literals: int) -> int:
        """The steps that it takes to rule out combinations of this total size."""
        return _STEPS_PER_LITERAL * literals

    def rule_out(self, columns: NDArray[np.integer], codes: NDArray[np.int32], sizes: Iterable[int]) -> None:
        """Rules out combinations, given one after another."""
        literals = iter((-self._literals[self._starts[columns] + codes]).tolist())
        for size in sizes:
            self._solver.add_clause(list(islice(literals, size)))
        self._allowance.spend(self.cost(len(codes)))

    def prefer(self, point: NDArray[np.int32]) -> None:
        """Makes the solver try this point's values first."""
        phases = -np.arange(1, self._variables + 1)
        chosen = self._literals[self._starts + point]
        phases[np.abs(chosen) - 1] = chosen
        self._solver.set_phases(phases.tolist())

    def solve(self) -> bool | None:
        """Whether a point is left, or None if the allowance runs out first."""
        self._solver.prop_budget(min(self._allowance.left // _STEPS_PER_PROPAGATION + 1, 2**31 - 1))
        answer = self._solve_until(lambda: self._allowance.exhausted)
        before, self._propagations = self._propagations, self._solver.accum_stats()["propagations"]
        self._allowance.spend(_STEPS_PER_SOLVE + _STEPS_PER_PROPAGATION * (self._propagations - before))
        return answer

    def point(self) -> NDArray[np.int32]:
        """The codes of the point that `solve` found."""
        true = np.flatnonzero(np.isin(self._literals, self._solver.get_model()))
        return np.asarray(true[np.searchsorted(true, self._starts)] - self._starts, np.int32)
