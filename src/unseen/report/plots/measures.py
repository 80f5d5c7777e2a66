"""The plots of a table's measures."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter

from unseen.errors import InputError
from unseen.measures.coverage import Coverage
from unseen.measures.profile import Profile
from unseen.report.plots.style import BLUE, GREY, INK, ORANGE, legend, name_ticks, prepared

MOST_COLUMNS = 30
_MOST_LABELLED = 10


def pair_coverage(result: Coverage | Profile, ax: Axes | None = None) -> Axes:
    """A map of the share of each two columns' pairs of values that the table holds. Darker cells lack more.

    Of a wide table it draws the 30 columns that missing combinations name most.
    """
    coverage = result.pairs if isinstance(result, Profile) else result
    if coverage is None or len(coverage.names) < 2:
        raise InputError("A map of pairwise coverage takes at least two columns.")
    chosen = set(list(dict.fromkeys([*coverage.missing_by_column, *coverage.names]))[:MOST_COLUMNS])
    names = [name for name in coverage.names if name in chosen]
    # Each pair is drawn once, below the diagonal.
    shares = np.ma.masked_where(~np.tri(len(names) - 1, dtype=bool), coverage.pairs(names)[1:, :-1])
    least = min(np.floor(shares.min() * 10) / 10, 0.9)

    ax = prepared(ax, "", "")
    edges = np.arange(len(names)) - 0.5
    lightest = 1 + (1 - least) / 8  # So that a complete pair still shows on white paper.
    mesh = ax.pcolormesh(edges, edges, shares, cmap="Blues_r", vmin=least, vmax=lightest, edgecolor="white", lw=0.5)
    if len(names) <= _MOST_LABELLED:
        for row, column in zip(*np.tril_indices(len(names) - 1), strict=True):
            share = shares[row, column]
            colour = "white" if share < (least + lightest) / 2 else INK
            text = f"{int(round(100 * share, 6))}"  # Rounded down, so that 100 means complete.
            ax.text(float(column), float(row), text, ha="center", va="center", color=colour, fontsize=8)
    size = 9 if len(names) <= MOST_COLUMNS // 2 else 7
    name_ticks(ax, "x", names[:-1], rotation=60, ha="right", rotation_mode="anchor", fontsize=size)
    name_ticks(ax, "y", names[1:], fontsize=size)
    ax.set_ylim(edges[-1], edges[0])
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    bar = ax.figure.colorbar(
        mesh, ax.inset_axes((0.62, 0.93, 0.36, 0.035)), orientation="horizontal", boundaries=np.linspace(least, 1, 21)
    )
    bar.set_ticks([least, 1])
    bar.ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    bar.ax.set_title("Pairs of values held", fontsize=9)
    return ax


def growth(profile: Profile, ax: Axes | None = None) -> Axes:
    """The growth function against Sauer's bound and 2^m. Where it is not exact, a band joins its proven bounds."""
    ax = prepared(ax, "m, the number of bits", "Most patterns on m bits")
    curve, m = profile.growth, [each.m for each in profile.growth]
    lower, upper = [each.patterns.lower for each in curve], [each.patterns.upper for each in curve]
    ax.plot(m, lower, "o-", color=BLUE, markersize=4, zorder=3, label="Growth function")
    if lower != upper:
        ax.fill_between(m, lower, upper, color=BLUE, alpha=0.2, linewidth=0, label="Not exact: proven range")
    ax.plot(m, [each.sauer_bound for each in curve], "--", color=ORANGE, label="Sauer's bound")
    ax.plot(m, [each.all_patterns for each in curve], ":", color=GREY, label="2^m")
    ax.set_yscale("log", base=10 if m[-1] > 7 else 2)
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax, 3 if lower == upper else 2)
    return ax
