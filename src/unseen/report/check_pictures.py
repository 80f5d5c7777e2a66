"""The pictures of `unseen check`: a metric over time, with its usual band and the new batch's point."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from unseen.changes.history.findings import CheckResult, Finding, in_words
from unseen.report.blocks import Figure
from unseen.report.plots import BLUE, GREY, INK, ORANGE, PALE
from unseen.text import clipped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE = (4.8, 2.7)  # The labels of a wider figure are too small to read on a phone.
_TICKS = 3
_LONGEST_LABEL = 18


def finding_figure(finding: Finding, label: str) -> Figure:
    return Figure(f"Over time: {finding}", partial(_draw_finding, finding, label or "this batch"), size=_SIZE)


def replay_figure(results: Sequence[CheckResult]) -> Figure:
    return Figure("The rows of each batch, with those that fail marked", partial(_draw_replay, results), size=_SIZE)


def _draw_finding(finding: Finding, label: str, ax: "Axes") -> None:
    if finding.metric is None or finding.figure is None or finding.usual is None:
        return
    unit, end = finding.metric.unit, len(finding.past)
    figures = np.array([each.figure for each in finding.past], float)
    ax.axhspan(*finding.usual, facecolor=PALE, edgecolor=GREY, linewidth=0.5, label="usual range")
    ax.plot(figures, color=BLUE, marker="o", markersize=3, linewidth=1.4, label="past batches")
    ax.plot([end - 1, end], [figures[-1], finding.figure], color=ORANGE, linestyle=":")
    ax.plot([end], [finding.figure], color=ORANGE, marker="D", markersize=8, linestyle="", label="this batch")

    def words(figure: float, _: object = None) -> str:
        return ("no", "yes")[int(figure)] if unit == "flag" else in_words(figure, unit)

    ax.annotate(
        words(finding.figure), (end, finding.figure), (8, 0), textcoords="offset points", va="center", color=INK
    )
    ax.yaxis.set_major_formatter(words)
    ax.margins(y=0.12)
    ax.set_xlim(-0.7, 1.12 * end)
    if unit == "flag":
        ax.set_yticks([0, 1])
    elif unit in ("share", "count"):
        low, high = ax.get_ylim()
        top = min(high, 1.001) if unit == "share" else high
        ax.set_yticks([tick for tick in ax.get_yticks() if max(low, 0) <= tick <= top])
    _finish(ax, [*(each.label or str(place - end) for place, each in enumerate(finding.past)), label])


def _draw_replay(results: Sequence[CheckResult], ax: "Axes") -> None:
    rows = np.array([each.rows for each in results])
    failed = np.flatnonzero([not each.passed for each in results])
    ax.plot(rows, color=BLUE, linewidth=1.2, label="rows in each batch")
    ax.plot(failed, rows[failed], color=ORANGE, marker="D", linestyle="", label="would have failed")
    ax.set_ylim(0, 1.1 * max(rows.max(), 1))
    _finish(ax, [each.label for each in results])


def _finish(ax: "Axes", labels: Sequence[str]) -> None:
    places = np.unique(np.linspace(0, len(labels) - 1, _TICKS).round().astype(int))
    ax.set_xticks(places, [clipped(labels[place], _LONGEST_LABEL) for place in places], parse_math=False, fontsize=9)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=9)
