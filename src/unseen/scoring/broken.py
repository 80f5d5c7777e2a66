"""Broken rows: those that do what the reference all but never does."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions
from unseen.scoring.calibration import NEW_VALUE, PAIR, RELATION, UNUSUAL, EvidenceMatrix
from unseen.scoring.evidence import Evidence, EvidenceFinder

SOUND = -1

BrokenKind = Literal["relation", "far value", "new value", "absent pair"]

_RAREST_SOUND_VALUE = 1000  # A new value is broken in a column where under one row in so many has a value of its own.
_PLAINLY_FAR = 3.0  # Evidence beyond that of a value at the end of the range. A closed column's new value has more.
# How many times chance would give a pair for each time that it is seen: at least, and enough in any table.
_LEAST_SHORTFALL, _PLAIN_SHORTFALL = 10.0, 100.0
# The most extreme of the reference's own rows, which may be wrong too, need not be passed: this share, or so many.
_SOUND_SHARE, _FEW_ROWS = 0.002, 3


class Cause(NamedTuple):
    """What breaks a row, from `Scores.causes`.

    Attributes:
        kind: "relation", "far value", "new value" or "absent pair".
        columns: The columns at fault.
        relation: The relation as a schema has it, or None.

    >>> import unseen
    >>> unseen.Reference({"ward": ["a", "b"] * 20}).score({"ward": ["a", "c"]}).causes
    {1: Cause(kind='new value', columns=('ward',), relation=None)}
    """

    kind: BrokenKind
    columns: tuple[str, ...]
    relation: str | None = None

    def __str__(self) -> str:
        if self.relation is not None:
            return f"a breach of {self.relation}"
        return f"{'an' if self.kind == 'absent pair' else 'a'} {self.kind} of {' and '.join(self.columns)}"


def breaking_kinds(finder: EvidenceFinder, evidence: Evidence, sample: EvidenceMatrix) -> Positions:
    """For each row, the kind of evidence that breaks it, or SOUND. `sample` is the evidence of reference rows.

    A value comes last, so that a column that is new in every row hides no other cause. But a far or new value breaks
    the relations of its own column too, and it is then the cause.
    """
    height, amounts, names = len(finder.contents), evidence.amounts, finder.contents.coding.names
    # Among too few rows for any to be unusual, a new value says nothing.
    least = math.log(min(height + 1, _RAREST_SOUND_VALUE)) if height + 1 >= 1 / UNUSUAL else math.inf
    is_new = _stands_out(amounts[:, NEW_VALUE], sample[:, NEW_VALUE], least, math.log(height + 1) + _PLAINLY_FAR)
    is_absent = _stands_out(amounts[:, PAIR], sample[:, PAIR], _LEAST_SHORTFALL, _PLAIN_SHORTFALL)
    kinds = np.select([is_absent, is_new], [PAIR, NEW_VALUE], SOUND)
    if len(at := np.flatnonzero(evidence.is_breach)):
        holds = np.array([np.isin(names, each.columns) for each in finder.breaches.relations])
        kinds[at] = np.where(is_new[at] & holds[evidence.relation[at], evidence.cell[at]], NEW_VALUE, RELATION)
    return kinds


def _stands_out(
    evidence: NDArray[np.float64], sample: NDArray[np.float64], least: float, plain: float
) -> NDArray[np.bool_]:
    """In a wide table, many sound rows have the `least` evidence somewhere, so a row must also pass nearly all of them.

    What is `plain` need not, so that dirty reference rows hide nothing.
    """
    passed = np.sort(sample)[: len(sample) - max(_FEW_ROWS, int(_SOUND_SHARE * len(sample)))].max(initial=0)
    return np.asarray((evidence >= least) & ((evidence > passed) | (evidence >= plain)))
