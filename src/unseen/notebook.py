"""Small HTML displays, with which result objects show themselves in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

ROWS_SHOWN = 15


def html_table(
    lines: Iterable[str], headers: Sequence[str], rows: Iterable[Iterable[object]], total: int | None = None
) -> str:
    """Some lines of text above a table. If there are `total` rows, only the first are shown."""
    shown = list(rows if total is None else islice(rows, ROWS_SHOWN))
    head = "".join(_element("th", header) for header in headers)
    body = "".join(f"<tr>{''.join(_element('td', cell) for cell in row)}</tr>" for row in shown)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if shown else ""
    more = _element("p", f"and {total - len(shown):,} more") if total is not None and total > len(shown) else ""
    # The classes keep MathJax from taking $x$ for a formula.
    text = "".join(_element("p", line) for line in lines)
    return f'<div class="tex2jax_ignore mathjax_ignore">{text}{table}{more}</div>'


def _element(tag: str, text: object) -> str:
    # JupyterLab's MathJax heeds no class, but finds no formula across elements.
    inert = escape(str(text)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
    return f'<{tag} style="text-align: left">{inert}</{tag}>'
