"""Splitting rows so that a group, such as one patient's visits, is never on both sides."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from unseen.errors import whole_number

Positions = NDArray[np.intp]


def seed_of(random_state: Any) -> int:
    """One seed for a whole fit, from any of the forms that scikit-learn allows."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31))
    return whole_number("random_state", random_state, 0)


def folds(labels: Positions, groups: Positions, count: int, random: np.random.Generator) -> Positions:
    """Each row's fold. Groups are dealt out class by class, so that every fold has its share of each."""
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = random.permutation(len(first_rows))
    dealt = shuffled[np.argsort(labels[first_rows[shuffled]], kind="stable")]
    return np.asarray(np.argsort(dealt) % count)[group_of]


def hold_out(groups: Positions, count: int, random: np.random.Generator) -> tuple[Positions, Positions]:
    """The rows of all but `count` random groups, and one random row from each of those.

    The bound needs independent draws. So the labels play no part in the choice, and a group gives only one row.
    """
    shuffled = random.permutation(len(groups))
    names, firsts = np.unique(groups[shuffled], return_index=True)
    chosen = random.permutation(len(names))[:count]
    return np.flatnonzero(~np.isin(groups, names[chosen])), np.sort(shuffled[firsts[chosen]])
