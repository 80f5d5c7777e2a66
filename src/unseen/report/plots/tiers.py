"""The plot of rows per tier."""

from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator

from unseen.privacy import FEWEST, Privacy
from unseen.report.plots.style import BLUE, GREY, in_percent, legend, name_ticks, prepared
from unseen.report.tiers import Tiered, tier_counts

_MOST_TICKS = 14


def rows_per_tier(result: Tiered, ax: Axes | None = None, *, disclose: bool = False) -> Axes:
    """Bars for the share of rows at each similarity.

    Args:
        result: `Scores`, drawn beside the reference's own rows; or a profile, drawn beside shuffled columns.
        disclose: Draw counts of fewer than 5 reference rows as they are, and not as a mark.
    """
    ax = prepared(ax, "Similarity (higher is more familiar)", "Share of rows")
    names, series = tier_counts(result, Privacy(disclose))
    width, marked = 0.8 / len(series), []
    styles = ({"color": BLUE}, {"color": "white", "edgecolor": GREY, "hatch": "////"})
    for number, (each, style) in enumerate(zip(series, styles, strict=False)):
        places = [place - 0.4 + width * (number + 0.5) for place in range(len(names))]
        heights = [0 if count.small else sum(count.shares(each.total)) / 2 for count in each.counts]
        ax.bar(places, heights, width, label=each.name, **style)  # type: ignore[arg-type]
        marked += [place for place, count in zip(places, each.counts, strict=True) if count.small]
    if marked:
        ax.plot(marked, [0] * len(marked), "o", color=GREY, markersize=5, clip_on=False, label=f"Fewer than {FEWEST}")
    if len(names) <= _MOST_TICKS:
        name_ticks(ax, "x", names)
    else:
        ax.xaxis.set_major_locator(FixedLocator(range(len(names)), nbins=_MOST_TICKS // 2))
        ax.xaxis.set_major_formatter(lambda place, _: names[int(place)])
    in_percent(ax)
    legend(ax, 3)
    return ax
