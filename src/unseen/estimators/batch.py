"""Whether a batch is plainly not drawn as the rows were on which a bound was proven.

This is a statement about the whole batch, so it adds up over blocks, and it changes no row's own result.
"""

import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from unseen.estimators.policy import Policy
from unseen.search.calibration import UNUSUAL
from unseen.search.surprise import Surprises
from unseen.search.verdict import BatchVerdict
from unseen.text import counted, listed, percent

_BY_CHANCE = 0.005  # How often a batch that is drawn rightly may be taken for one that is not.
_FAR_MORE = 1.5  # Times the usual share. In a huge batch, any excess at all would be beyond chance.
_MOST_DRAWS = 4096  # More independent draws than this sharpen nothing, so groups may share that many counters.
_COLUMNS_NAMED = 3


class BoundWarning(UserWarning):
    """A batch is plainly not drawn as the training rows were, so the bound does not cover it.

    `accept` and `assess` give this warning, and `Assessment.bound_applies` is then false.

    >>> import warnings
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> import unseen
    >>> model = unseen.SelectiveClassifier(DecisionTreeClassifier(), max_error=0.05, second_opinion=False)
    >>> model = model.fit({"fever": ["yes", "no"] * 100}, ["ill", "well"] * 100)
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     answered = model.accept({"fever": ["yes", "high"] * 10})
    >>> caught[0].category is unseen.BoundWarning
    True
    """


@dataclass(frozen=True)
class Batch:
    """What is counted of some new rows.

    Attributes:
        verdict: The rows, the unusual ones, and the columns behind those.
        group_sizes: By a hash of its key, the rows of each group. None if the rows do not say whose they are.
    """

    policy: Policy
    verdict: BatchVerdict
    group_sizes: Counter[int] | None

    @classmethod
    def of(cls, policy: Policy, surprises: Surprises) -> Self:
        table, name, sizes = surprises.rows.table, policy.group_column, None
        if table is not None and name is not None and table.locate(name) is not None:
            keys = filter(None, table.text(name).tolist())
            sizes = Counter(zlib.crc32(key.encode(errors="replace")) % _MOST_DRAWS for key in keys)
        return cls(policy, BatchVerdict.of(surprises), sizes)

    def __add__(self, later: "Batch") -> "Batch":
        sizes = None if self.group_sizes is None or later.group_sizes is None else self.group_sizes + later.group_sizes
        return Batch(self.policy, self.verdict + later.verdict, sizes)

    @property
    def objection(self) -> str | None:
        """Why the rows are not like those that the model was tested on, if they plainly are not."""
        verdict = self.verdict
        if not verdict.unusual or not all(self._is_far_above(*usual) for usual in self._usual_counts()):
            return None
        usual = max(unusual / (unusual + ordinary) for unusual, ordinary in self._usual_counts())
        columns = [name for name, _ in sorted(verdict.columns.items(), key=lambda each: (-each[1], each[0]))]
        named = [verdict.suspect] if verdict.suspect else columns[:_COLUMNS_NAMED]
        return (
            f"{verdict.unusual:,} of {counted(verdict.rows, 'row')} ({percent(verdict.unusual, verdict.rows)}) are "
            f"unusual, where chance explains about {usual:.0%}" + (f", most often in {listed(named)}" if named else "")
        )

    def sentence(self) -> str | None:
        """What to say in place of the bound, if there is an objection."""
        if (objection := self.objection) is None:
            return None
        if self.policy.proven:
            return f"The bound does not cover these rows: {objection}. Even the answered rows may often be wrong."
        return f"The model's estimated error does not cover these rows: {objection}."

    def warn(self) -> None:
        """Tells the caller's caller, if rows are answered under a limit on the error that does not cover them."""
        if self.policy.target.limits_errors and self.policy.answers_some_rows and (sentence := self.sentence()):
            warnings.warn(sentence, BoundWarning, stacklevel=3)

    def _usual_counts(self) -> Iterator[tuple[int, int]]:
        """What is known of the chance that a row is unusual, as the two parameters of a beta distribution."""
        # A row is unusual when it passes the sample's k-th most surprising row.
        k = max(int(UNUSUAL * (self.verdict.sample + 1)), 1)
        yield k, self.verdict.sample + 1 - k
        # Rows that the caller chose to hold out, such as the latest, may be unusual more often than the others.
        if self.policy.chosen and self.policy.held_out is not None:
            yield self.policy.held_out_unusual + 1, self.policy.held_out.rows - self.policy.held_out_unusual + 1

    def _is_far_above(self, unusual: int, ordinary: int) -> bool:
        from scipy.stats import betabinom

        share, draws = self.verdict.unusual / self.verdict.rows, self._draws
        if share < _FAR_MORE * unusual / (unusual + ordinary):
            return False
        return bool(betabinom.sf(round(share * draws) - 1, draws, unusual, ordinary) < _BY_CHANCE)

    @property
    def _draws(self) -> int:
        """How many independent rows the batch is worth, if the rows of a group are unusual together."""
        rows, policy = self.verdict.rows, self.policy
        if self.group_sizes is None:
            draws = rows * max(policy.groups, 1) / max(policy.rows, 1)
        else:
            alone = rows - self.group_sizes.total()
            draws = rows**2 / (alone + sum(size**2 for size in self.group_sizes.values()))
        return min(max(round(draws), 1), _MOST_DRAWS)
