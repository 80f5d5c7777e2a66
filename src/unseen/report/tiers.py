"""Rows per tier, in the one form that a plot and a table both draw."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from unseen.measures.profile import Profile, Tiers
from unseen.privacy import DISCLOSED, Count, Privacy
from unseen.search.scores import Scores
from unseen.search.summary import Tier, Totals, tiers_of

if TYPE_CHECKING:
    from unseen.workflows.prediction import Predictions

Tiered: TypeAlias = "Scores | Totals | Profile | Predictions"


@dataclass(frozen=True)
class Series:
    """One table's rows in each tier."""

    name: str
    counts: list[Count]
    total: Count


def tier_counts(result: Tiered, privacy: Privacy) -> tuple[list[str], list[Series]]:
    """The tiers' names, and the series to compare. New rows are counted exactly, and reference rows with discretion."""
    tables: list[tuple[str, Counter[Tier], Privacy]]
    if isinstance(result, Profile):
        tables = [("This table", _counter(result.left_out), privacy)]
        tables += [("Columns shuffled", _counter(result.shuffled), privacy)]
    elif isinstance(result, Scores):
        tables = [("New rows", tiers_of(result.found), DISCLOSED)]
        tables += [("Reference rows", tiers_of(result.calibration().found), privacy)]
    else:
        tables = [("New rows", result.tiers, DISCLOSED)]
        tables += [("Reference rows", result.own_tiers, privacy)] if isinstance(result, Totals) else []
    tiers = sorted({tier for _, counts, _ in tables for tier in +counts}, key=lambda tier: (tier is None, tier))
    series = [
        Series(name, telling.parts([counts[tier] for tier in tiers]), telling.count(counts.total()))
        for name, counts, telling in tables
    ]
    return ["seen" if tier is None else str(tier) for tier in tiers], series


def _counter(tiers: Tiers) -> Counter[Tier]:
    counts: Counter[Tier] = Counter({None: tiers.seen})
    counts.update(tiers.rows)
    return counts
