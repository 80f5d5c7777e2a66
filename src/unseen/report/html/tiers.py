"""The figure of rows per tier."""

from functools import partial

from unseen.privacy import Privacy
from unseen.report.html.blocks import Figure, Table
from unseen.report.plots.tiers import rows_per_tier
from unseen.report.tiers import Series, Tiered, tier_counts


def tier_figure(result: Tiered, privacy: Privacy) -> Figure:
    names, series = tier_counts(result, privacy)
    rows = list(zip(names, *map(_cells, series), strict=True))
    table = Table(["Similarity", *(each.name for each in series)], rows)
    return Figure("Rows at each similarity", partial(rows_per_tier, result, disclose=privacy.disclose), table)


def _cells(series: Series) -> list[str]:
    return [str(n) if n.small or not n.high else f"{n} ({n.share(series.total)})" for n in series.counts]
