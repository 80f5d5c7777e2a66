"""The plots of an evaluation."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.privacy import FEWEST
from unseen.report.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, in_percent, legend, name_ticks, prepared

if TYPE_CHECKING:
    from unseen.estimators.evaluation import Evaluation

_LINES = (
    {"color": BLUE, "linewidth": 2.6},
    {"color": ORANGE, "marker": "s"},
    {"color": GREEN, "marker": "^"},
    {"color": GREY, "linestyle": "--"},
    {"color": INK, "linestyle": ":"},
)


def error_by_tier(
    evaluation: "Evaluation",
    ax: Axes | None = None,
    *,
    by: Literal["similarity", "margin"] = "similarity",
    disclose: bool = False,
) -> Axes:
    """The error in each tier, with its 95% interval.

    Args:
        disclose: If the tested rows are the reference's own, draw small counts of them all the same.
    """
    from unseen.estimators.error_counts import shown_errors

    if by not in ("similarity", "margin"):
        raise InputError(f'by must be "similarity" or "margin", not {by!r}.')
    ax = prepared(ax, by.capitalize(), "Error")
    tiers = evaluation.similarity_tiers if by == "similarity" else evaluation.margin_tiers
    tallies = shown_errors([tier.errors.overall for tier in tiers], evaluation.privacy(disclose))
    drawn = {place: tally for place, tally in enumerate(tallies) if not tally.rows.small}
    lows, highs = np.array([tally.interval for tally in drawn.values()]).reshape(-1, 2).T
    ax.vlines(list(drawn), lows, highs, color=BLUE, linewidth=7, alpha=0.3, label="95% interval")
    points = {place: sum(t.errors.shares(t.rows)) / 2 for place, t in drawn.items() if not t.errors.small}
    ax.plot(list(points), list(points.values()), "o", color=BLUE, clip_on=False, label="Error")
    for place, tally in enumerate(tallies):
        if place not in points:
            text = f"fewer than {FEWEST} {'rows' if tally.rows.small else 'errors'}"
            style = {"rotation": 90, "va": "bottom", "fontsize": 8, "color": GREY}
            ax.annotate(text, (place, 0), (6, 4), textcoords="offset points", **style)  # type: ignore[arg-type]
    name_ticks(ax, "x", [tier.name for tier in tiers])
    ax.set_xlim(-0.6, len(tiers) - 0.4)
    in_percent(ax)
    legend(ax, 2)
    return ax


def error_by_share(evaluation: "Evaluation", ax: Axes | None = None, *, disclose: bool = False) -> Axes:
    """The error against the share of rows answered, safest first, for each score and baseline. Lower is better.

    Args:
        disclose: If the tested rows are the reference's own, draw the curves exactly, and not in steps of 5 errors.
    """
    from unseen.estimators.evaluation import SHARES

    ax = prepared(ax, "Share of rows answered, safest first", "Error among those rows")
    hiding, answered = not evaluation.privacy(disclose).disclose, SHARES * len(evaluation.outcomes.wrong)
    for (name, ranking), style in zip(evaluation.rankings.items(), _LINES, strict=False):
        shares, curve = _in_steps(SHARES, ranking.errors, answered) if hiding else (SHARES, ranking.errors)
        label = name[0].upper() + name[1:]
        ax.plot(shares, curve, label=label, markevery=0.12, markersize=4, **style)  # type: ignore[arg-type]
    in_percent(ax)
    if hiding:
        ax.set_ylim(0, min(max(1.15 * ax.get_ylim()[1], 2 * FEWEST / answered[-1]), 1))
        ax.fill_between(SHARES, FEWEST / answered, color=PALE, linewidth=0, label=f"Fewer than {FEWEST} errors")
    ax.set_xlim(0, 1.01)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, 2)
    return ax


def _in_steps(shares: NDArray[Any], errors: NDArray[Any], answered: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The points where a curve has met 5 more errors, and its end. An exact curve would give a small tier away."""
    counts = (errors * answered + 1e-9) // FEWEST * FEWEST
    kept = np.diff(counts, prepend=0) > 0
    kept[-1] = counts[-1] > 0
    return shares[kept], np.append((counts / answered)[:-1], errors[-1])[kept]
