"""What the unusual rows of a batch come to. Unlike a row's own result, this depends on the rows beside it."""

import math
import zlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from unseen.search.calibration import UNUSUAL
from unseen.search.surprise import Surprises

_BEYOND_CHANCE = 0.01
# Two columns that are named about as often, as those of one impossible pair are, leave no single suspect.
_LEAD = 1.5
_COUNTERS = 1 << 16  # More independent rows than this sharpen nothing, so groups may share that many counters.


@dataclass(frozen=True)
class BatchVerdict:
    """Whether a batch has too many unusual rows, and the column behind them, from `Scores.verdict`.

    It speaks of unusual rows alone. A batch can shift a long way and hold none.

    Attributes:
        rows, unusual: How many rows the batch has, and how many of them have a p-value of at most 0.05.
        sample: How many reference rows, or groups if there are any, the p-values rest on.
        columns: By column, how many unusual rows have a reason that names it.
        group_sizes: By a column that names groups and a hash of its value, how many rows have that value.
        usual_size: If the rows do not say whose they are, how many the reference has to a group; otherwise 1.
        draws: How many independent rows the batch is worth, if the rows of a group are unusual together.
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
    group_sizes: Counter[tuple[str, int]] = field(default_factory=Counter, repr=False)
    usual_size: float = 1

    @classmethod
    def of(cls, surprises: Surprises, group_column: str | None = None) -> Self:
        """`group_column` names the groups, if the reference was given them as an array."""
        unusual, names = np.flatnonzero(surprises.p_value <= UNUSUAL), surprises.rows.coding.names
        columns = Counter(names[column] for named in surprises.columns(unusual) for column in named)
        counts = len(surprises.p_value), len(unusual), len(surprises.calibration)
        return cls(*counts, columns, *_groups(surprises, group_column))

    def __add__(self, later: "BatchVerdict") -> "BatchVerdict":
        rows, unusual, sample = self.rows + later.rows, self.unusual + later.unusual, self.sample or later.sample
        groups = self.group_sizes + later.group_sizes, max(self.usual_size, later.usual_size)
        return BatchVerdict(rows, unusual, sample, self.columns + later.columns, *groups)

    @property
    def draws(self) -> int:
        pairs: Counter[str] = Counter()
        for (name, _), size in self.group_sizes.items():
            pairs[name] += size * (size - 1)
        typical = self.usual_size + max(pairs.values(), default=0) / max(self.rows, 1)
        return max(round(self.rows / typical), 1)

    @property
    def can_flag(self) -> bool:
        return 1 / (self.sample + 1) <= UNUSUAL

    @property
    def beyond_chance(self) -> bool:
        return self.chance(*self.usual_counts) < _BEYOND_CHANCE

    def chance(self, a: int, b: int) -> float:
        """How often so many rows would be unusual, if the chance of each is one draw from Beta(a, b).

        A row is unusual when it passes the sample's k-th most surprising row, so their number is beta-binomial.
        """
        if not self.unusual:
            return 1
        draws = self.draws
        return beta_binomial_tail(max(round(draws * self.unusual / self.rows), 1), draws, a, b)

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


def _groups(surprises: Surprises, given: str | None) -> tuple[Counter[tuple[str, int]], float]:
    """`group_sizes` and `usual_size`. Groups go by their keys, so that one may reach over several blocks."""
    rows, contents = surprises.rows, surprises.finder.contents
    if contents.index.groups is None:
        return Counter(), 1
    if rows.own is not None:
        return Counter(("", group % _COUNTERS) for group in contents.groups(rows.own).tolist()), 1
    table, names = rows.table, rows.coding.groups if given is None else (given,)
    if table is None or not names or any(table.locate(name) is None for name in names):
        return Counter(), float(surprises.calibration.sizes.mean())
    keys = ((name, key.encode(errors="replace")) for name in names for key in table.text(name).tolist() if key)
    return Counter((name, zlib.crc32(key) % _COUNTERS) for name, key in keys), 1
