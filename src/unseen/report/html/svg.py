"""A plot as an SVG element."""

import io
import re
import warnings

import matplotlib.figure
import matplotlib.style
from markupsafe import Markup

from unseen.report.html.blocks import Figure

# Text stays text, for the browser to set in a font that has its characters.
_STYLE = {"svg.fonttype": "none", "font.sans-serif": ["DejaVu Sans"]}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def svg(figure: Figure, number: int) -> Markup:
    """`number` keeps the element's identifiers apart from those of the page's other plots."""
    text = io.StringIO()
    with matplotlib.style.context(["default", _STYLE | {"svg.hashsalt": str(number)}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        canvas = matplotlib.figure.Figure(figsize=figure.size, layout="constrained")
        figure.draw(canvas.add_subplot())
        canvas.savefig(text, format="svg", metadata=_NO_METADATA)
    # In a page, the prologue and namespaces are needless, and the groups' names would repeat.
    body = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().partition("<svg")[2].partition(">")[2])
    width, height = (72 * inches for inches in figure.size)
    start = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    return start.format(width, height, figure.description) + Markup(body)
