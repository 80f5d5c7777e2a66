"""A page as one HTML file, which fetches nothing and has a bounded size."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.metadata import version
from importlib.resources import files
from itertools import count
from typing import Any

import jinja2
from markupsafe import Markup

from unseen.privacy import FEWEST
from unseen.report.html.blocks import Conditions, Page, Rows
from unseen.report.html.svg import svg
from unseen.report.html.words import MEANINGS
from unseen.text import clipped

# All else on a page is bounded by counts, and by the length of one text.
_ROW_BYTES = 3_000_000
_LONGEST_TEXT = 1_200
_MOST_NOTES = 30


def render(page: Page, command: str, settings: Mapping[str, str], *, disclose: bool) -> str:
    """The HTML. `settings` are those of the command, and `disclose` is what the page was made with."""
    assets = files(__package__) / "assets"
    script, style = ((assets / name).read_text(encoding="utf-8") for name in ("page.js", "page.css"))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else clipped(value, _LONGEST_TEXT),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["conditions"] = lambda cell: isinstance(cell, Conditions)
    macros: Any = environment.get_template("rows.html").module
    plots = count()

    def row_table(table: Rows) -> Markup:
        bodies, tags, size = [], set[str](), 0
        for row in table.rows:
            body = macros.row(table, row)
            if (size := size + len(body.encode())) > _ROW_BYTES:
                break
            bodies.append(body)
            tags.update(row.tags)
        return Markup(macros.table(table, bodies, sorted(tags, key=lambda tag: (":" in tag, len(tag), tag))))

    return environment.get_template("page.html").render(
        page=page,
        command=command,
        settings=settings,
        disclose=disclose,
        notes=list(dict.fromkeys(page.notes))[:_MOST_NOTES],
        fewest=FEWEST,
        meanings=MEANINGS,
        version=version("unseen"),
        style=Markup(style),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        svg=lambda figure: svg(figure, next(plots)),
        row_table=row_table,
    )
