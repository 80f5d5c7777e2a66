"""What the unusual rows of a batch come to. Unlike a row's own result, this depends on the rows beside it."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from unseen.search.calibration import UNUSUAL
from unseen.search.surprise import Surprises
from unseen.tables.groups import groups_of

_BEYOND_CHANCE = 0.01
# Two columns that are named about as often, as those of one impossible pair are, leave no single suspect.
_LEAD = 1.5


@dataclass(frozen=True)
class BatchVerdict:
    """Whether a batch has too many unusual rows, and the column behind them, from `Scores.verdict`.

    It speaks of unusual rows alone. A batch can shift a long way and hold none.

    Attributes:
        rows, unusual: How many rows the batch has, and how many of them have a p-value of at most 0.05.
        sample: How many reference rows, or groups if there are any, the p-values rest on.
        columns: By column, how many unusual rows have a reason that names it.
        pairs_in_groups: How many ordered pairs of the batch's rows share a group.
        can_flag: Whether the sample is large enough for any row to be unusual.
        beyond_chance: Whether rows like the reference's would give so many less than 1 time in 100.
        suspect: The one column behind most of them if they are beyond chance, and otherwise None.

    >>> import unseen
    >>> reference = unseen.Reference({"site": ["a", "b"] * 50, "ward": ["x", "x", "y", "y"] * 25})
    >>> verdict = reference.score({"site": ["c"] * 10, "ward": ["x", "y"] * 5}).verdict
    >>> verdict.unusual, verdict.beyond_chance, verdict.suspect
    (10, True, 'site')
    """

    rows: int = 0
    unusual: int = 0
    sample: int = 0
    columns: Counter[str] = field(default_factory=Counter)
    pairs_in_groups: float = 0

    @classmethod
    def of(cls, surprises: Surprises) -> Self:
        unusual, names = np.flatnonzero(surprises.p_value <= UNUSUAL), surprises.rows.coding.names
        columns = Counter(names[column] for named in surprises.columns(unusual) for column in named)
        return cls(
            len(surprises.p_value), len(unusual), len(surprises.calibration), columns, _pairs_in_groups(surprises)
        )

    def __add__(self, later: "BatchVerdict") -> "BatchVerdict":
        rows, unusual, sample = self.rows + later.rows, self.unusual + later.unusual, self.sample or later.sample
        return BatchVerdict(
            rows, unusual, sample, self.columns + later.columns, self.pairs_in_groups + later.pairs_in_groups
        )

    @property
    def can_flag(self) -> bool:
        return 1 / (self.sample + 1) <= UNUSUAL

    @property
    def beyond_chance(self) -> bool:
        """A row is unusual when it passes the sample's k-th most surprising row, so their number is beta-binomial.

        The rows of one group tend to be unusual together, so they count as one.
        """
        if not self.unusual:
            return False
        size = 1 + self.pairs_in_groups / self.rows
        rows, unusual = max(round(self.rows / size), 1), max(round(self.unusual / size), 1)
        return beta_binomial_tail(unusual, rows, *self.usual_counts) < _BEYOND_CHANCE

    @property
    def usual_counts(self) -> tuple[int, int]:
        """The chance that a row is unusual, as the two parameters of a beta distribution."""
        k = max(math.floor(UNUSUAL * (self.sample + 1)), 1)
        return k, self.sample + 1 - k

    @property
    def suspect(self) -> str | None:
        (name, most), (_, second) = [*self.columns.most_common(2), ("", 0), ("", 0)][:2]
        return name if 2 * most > self.unusual and most >= _LEAD * second and self.beyond_chance else None


def beta_binomial_tail(least: int, draws: int, a: int, b: int) -> float:
    """The chance of at least so many hits in `draws`, if the chance of each is one draw from Beta(a, b).

    Importing SciPy's would hold up the first unusual row for a second.
    """
    hits = np.arange(least - 1)
    none = math.lgamma(draws + b) - math.lgamma(draws + b + a) + math.lgamma(b + a) - math.lgamma(b)
    steps = np.log((draws - hits) / (hits + 1) * (hits + a) / (draws - hits - 1 + b))  # From k hits to k + 1.
    return float(1 - np.exp(none + np.append(0, steps.cumsum()))[:least].sum())


def _pairs_in_groups(surprises: Surprises) -> float:
    """Rows that do not say whose they are may have groups as large as the reference's."""
    rows, contents = surprises.rows, surprises.finder.contents
    height = len(surprises.p_value)
    if contents.index.groups is None or not height:
        return 0
    table, names = rows.table, rows.coding.groups
    if rows.own is not None:
        groups = contents.groups(rows.own)
    elif table is not None and names and all(table.locate(name) is not None for name in names):
        groups = groups_of(table, rows.coding, None)[0].astype(np.int32)
    else:
        return height * (min(float(surprises.calibration.sizes.mean()), height) - 1)
    sizes = np.bincount(groups)
    return float(sizes @ (sizes - 1))
