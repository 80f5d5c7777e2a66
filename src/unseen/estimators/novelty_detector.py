"""Flagging rows that hold a combination which the reference lacks, at a chosen rate of false alarms."""

import math
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OutlierMixin

from unseen.errors import check_share
from unseen.estimators.base import RandomState, TableInput, fit_table, new_table, seed_of
from unseen.limits import DEFAULT_BUDGET, Limits
from unseen.search import RarePair, Reference, Scores, Witness
from unseen.search.calibration import familiarity
from unseen.search.scores import CodedRows
from unseen.tables import TableLike
from unseen.tables.options import ColumnOptions, Cuts, Kinds, Missing, Names

_LEAST_SAMPLE = 2000
_ALARMS_IN_SAMPLE = 50  # At a low rate the sample grows, so that the threshold rests on this many of its rows.
_BUDGET = DEFAULT_BUDGET // 10  # A novel row has a small witness, which is quick to find.


class NoveltyDetector(TableInput, OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Flags the rows that are less familiar than the reference's own rows, each left out, nearly ever are.

    A row is ranked among those in two ways: by the size, number and expected count of its smallest witnesses, and by
    its most under-represented pair of values. The worse of its two ranks counts.

    Args:
        false_alarm_rate: The share of rows like the reference's that may be flagged.
        missing, min_count, columns, ignore, identifier, kinds, cuts, bins: As for `Reference`.
        n_jobs: Threads; by default one per processor.
        random_state: The seed for the sample of reference rows.

    Attributes:
        reference_: The rows given to `fit`.
        offset_: The p-value below which a row is flagged: just above `false_alarm_rate`.

    >>> rows = [{"sex": "female", "pregnant": "yes"}, {"sex": "male", "pregnant": "no"}] * 50
    >>> NoveltyDetector().fit(rows).explain([{"sex": "male", "pregnant": "yes"}, rows[0]])
    [<Witness: sex = male and pregnant = yes>, None]
    """

    _compares_index = True

    def __init__(
        self,
        *,
        false_alarm_rate: float = 0.05,
        missing: Missing = "value",
        min_count: int = 1,
        columns: Names | None = None,
        ignore: Names | None = None,
        identifier: Names | None = "auto",
        kinds: Kinds | None = None,
        cuts: Cuts | None = None,
        bins: int = 4,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.missing = missing
        self.min_count = min_count
        self.columns = columns
        self.ignore = ignore
        self.identifier = identifier
        self.kinds = kinds
        self.cuts = cuts
        self.bins = bins
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Takes the rows as the reference. Warns if they are too few for any row to be flagged.

        Args:
            X: The reference rows.
            y: Is ignored.

        Returns:
            The detector itself.
        """
        rate = self.false_alarm_rate
        check_share("false_alarm_rate", rate)
        table = fit_table(self, X)
        seed = seed_of(self.random_state)
        columns = ColumnOptions.among(vars(self))
        self.reference_ = Reference(table, missing=self.missing, min_count=self.min_count, seed=seed, **vars(columns))
        shuffled = np.random.default_rng(seed).permutation(len(table))
        sample = np.sort(shuffled[: max(_LEAST_SAMPLE, math.ceil(_ALARMS_IN_SAMPLE / rate))])
        scores = self._leave_out(sample)
        # Rows with a new value lead both orders, or each would let an ordinary pair pass an impossible one. But where
        # they alone would use up the false alarms, the order by pair must stay free of them.
        self.new_values_lead_ = bool(np.mean(scores.answers.upper == 1) < 0.9 * rate)
        self.sample_keys_ = tuple(map(np.sort, _keys(scores, self.new_values_lead_)))
        self.sample_standing_ = np.sort(_standing(self._ranks(scores)))
        self.offset_ = math.nextafter(rate, 1)
        if 1 / (len(sample) + 1) > rate:
            warnings.warn(
                f"No row can be flagged: a false-alarm rate of {rate:g} takes at least {math.ceil(1 / rate) - 1:,} "
                f"reference rows, and there are {len(sample):,}.",
                stacklevel=2,
            )
        return self

    def score_samples(self, X: TableLike) -> NDArray[np.float64]:
        """Says how ordinary each row is. Lower is more novel.

        Args:
            X: New rows, with the fitted columns.

        Returns:
            Each row's p-value: how often a reference row, left out, is at least as novel.
        """
        return self._p_values(self._score(X))

    def decision_function(self, X: TableLike) -> NDArray[np.float64]:
        """Compares each p-value with `offset_`.

        Args:
            X: New rows, with the fitted columns.

        Returns:
            A negative number for a flagged row, and a positive one for any other.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: TableLike) -> NDArray[np.int_]:
        """Flags novel rows. It is for new rows: a reference row is its own best match.

        Args:
            X: New rows, with the fitted columns.

        Returns:
            -1 for a flagged row and 1 for any other.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: TableLike, y: object = None) -> NDArray[np.int_]:
        """Fits, and flags each of these rows against all the others.

        Args:
            X: The reference rows.
            y: Is ignored.

        Returns:
            -1 for a flagged row and 1 for any other.
        """
        scores = self.fit(X)._leave_out(np.arange(len(self.reference_)))
        return np.where(self._p_values(scores, new=False) < self.offset_, -1, 1)

    def explain(self, X: TableLike) -> list[Witness | RarePair | None]:
        """Says why rows are flagged.

        Args:
            X: New rows, with the fitted columns.

        Returns:
            For each flagged row its witness or its rare pair, whichever is more unusual; None for any other row.
        """
        scores = self._score(X)
        by_witness, by_pair = self._ranks(scores)
        reasons: list[Witness | RarePair | None] = [None] * len(scores)
        for row in np.flatnonzero(self._p_values(scores) < self.offset_).tolist():
            pair = scores.rare_pair(row) if by_pair[row] < by_witness[row] else None
            if pair is not None and pair.seen < self.min_count:  # Then the pair is a witness too.
                reasons[row] = Witness(pair.conditions, pair.expected)
            else:
                reasons[row] = pair or scores.witness(row)
        return reasons

    def _score(self, X: TableLike) -> Scores:
        table = new_table(self, X)
        self.reference_.coding.check_kinds(table)
        return self._counted(CodedRows.encode(self.reference_.coding, table), None)

    def _leave_out(self, rows: NDArray[np.intp]) -> Scores:
        # With no budget this only codes the rows as new ones would be.
        return self._counted(self.reference_.leave_one_out(rows, budget=0).rows, rows)

    def _counted(self, rows: CodedRows, without: NDArray[np.intp] | None) -> Scores:
        limits = Limits(n_jobs=self.n_jobs, budget=_BUDGET)
        found = self.reference_.index.search(rows.codes, goal="count", without=without, limits=limits)
        return self.reference_.scores(rows, found, limits, without=without)

    def _ranks(self, scores: Scores) -> NDArray[np.intp]:
        """By witness and by pair: how many rows of the sample are at least as novel."""
        pairs = zip(self.sample_keys_, _keys(scores, self.new_values_lead_), strict=True)
        return np.array([np.searchsorted(sample, keys, side="right") for sample, keys in pairs])

    def _p_values(self, scores: Scores, *, new: bool = True) -> NDArray[np.float64]:
        # A row of the sample counts itself in its ranks, so a new row must too.
        at_least = np.searchsorted(self.sample_standing_, _standing(self._ranks(scores) + new), side="right")
        return (at_least + 1) / (len(self.sample_standing_) + 1)


def _keys(scores: Scores, new_values_lead: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two ways to sort rows from the most novel."""
    # An ordinary row near a cut point has one smallest witness or two. An impossible value clashes with many columns.
    by_witness = familiarity(scores.answers.upper, scores.expected * np.maximum(scores.answers.count, 1))
    leads = new_values_lead & (scores.answers.upper == 1)
    return by_witness, np.where(leads, -np.inf, -scores.rare_pairs().shortfall)


def _standing(ranks: NDArray[np.intp]) -> NDArray[np.complex128]:
    """Keys that sort by the lower rank, and then by the other."""
    return np.asarray(ranks.min(axis=0) + 1j * ranks.max(axis=0))
