"""What the plots have in common. Series differ in pattern or marker as well as in colour."""

from matplotlib.axes import Axes
from matplotlib.container import BarContainer

from unseen.text import clipped

# From Okabe and Ito's palette for colour-blind readers.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
INK, GREY, PALE = "#1c2530", "#66707b", "#e3e7eb"

SIZE = (4.8, 3.3)
_LONGEST_LABEL = 20


def prepared(ax: Axes | None, x: str, y: str) -> Axes:
    """The axes, or new ones, in the house style."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.set(xlabel=x, ylabel=y, axisbelow=True)
    ax.grid(axis="y", color=PALE)
    return ax


def in_percent(ax: Axes) -> None:
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def legend(ax: Axes, columns: int) -> None:
    """A legend above the axes, where it covers nothing."""
    # matplotlib lists lines before bars, which are the main thing where there are any.
    handles = sorted(ax.get_legend_handles_labels()[0], key=lambda handle: not isinstance(handle, BarContainer))
    spacing = {"borderaxespad": 0.2, "borderpad": 0.1, "columnspacing": 1, "handletextpad": 0.5, "handlelength": 1.8}
    ax.legend(
        handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, fontsize=9, **spacing
    )


def name_ticks(ax: Axes, axis: str, names: list[str], **style: object) -> None:
    """Labels the positions 0, 1... with the user's text, which is never read as a formula."""
    labels = [clipped(name, _LONGEST_LABEL) for name in names]
    getattr(ax, f"set_{axis}ticks")(range(len(names)), labels, parse_math=False, usetex=False, **style)
