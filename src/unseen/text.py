"""Text for people to read: the user's own text made inert, numbers in words, and small tables for a notebook."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

# Control characters, line separators, the marks that reorder the text around them, and what are no characters.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

ROWS_SHOWN = 15


def printable(text: object) -> str:
    """The text with each character that a terminal would act on spelled out, as JSON spells it."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", str(text))


def clipped(text: object, longest: int) -> str:
    """The printable text, with its middle left out if it is too long. Long names often differ only at their end."""
    whole, end = printable(text), longest // 3
    return whole if len(whole) <= longest else f"{whole[: longest - end - 1]}…{whole[-end:]}"


def capitalized(text: str) -> str:
    """With a capital first, and the other letters as they are."""
    return text[:1].upper() + text[1:]


def listed(items: Sequence[object], most: int = 12) -> str:
    """The first few items, quoted, for a message."""
    shown = ", ".join(repr(str(item)[:60]) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def named(names: Sequence[str], most: int = 12) -> str:
    """The first few names, unquoted, for a result."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(part: float, whole: float = 1) -> str:
    """A share, which reads 0% or 100% only when it is."""
    if not whole:
        return "–"
    if part in (0, whole):
        return f"{part / whole:.0%}"
    share = part / whole
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def show_count(expected: float) -> str:
    """An expected count with as many digits as matter."""
    return f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"


def show_confidence(confidence: float) -> str:
    """Two decimals, or three where it is high. It never reads as certainty."""
    return f"{confidence:.2f}" if confidence < 0.99 else f"{min(confidence, 0.999):.3f}"


def p_equals(p_value: float) -> str:
    """A p-value within a sentence, such as "p = 0.0012"."""
    return f"p = {p_value:.2g}"


def show_p_value(p_value: float) -> str:
    """A p-value for a column of them."""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}" if p_value < 0.1 else f"{p_value:.2f}"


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
