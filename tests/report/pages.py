"""Making reports, and reading them as a person would."""

import csv
from html.parser import HTMLParser
from pathlib import Path

from click.testing import CliRunner

from unseen.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
TRAIN, NEW = EXAMPLES / "train.csv", EXAMPLES / "new.csv"
HOSTILE = (
    "</script><script>window.hit=1</script>",
    '"><img src=x onerror=window.hit=1>',
    r"$\nosuch{x$",
    "$x$ {{7*7}}",
)


def run(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


def write_csv(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def report(path, *args):
    result = run(*args, "--report", path)
    assert result.exit_code == 0, result.output
    return Page(path)


class Page(HTMLParser):
    """A report's text, and its table rows and list items as lists of their parts' text."""

    def __init__(self, path):
        super().__init__()
        self.path, self.html = path, Path(path).read_text(encoding="utf-8")
        self.text, self.rows, self.steps, self.tags, self._open = "", [], [], [], []
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag in ("tr", "li"):
            (self.rows if tag == "tr" else self.steps).append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
        if tag in ("span", "b") and "li" in self._open:
            self.steps[-1].append("")
        if tag in ("td", "th", "li", "script", "style"):
            self._open.append(tag)

    def handle_endtag(self, tag):
        if self._open[-1:] == [tag]:
            self._open.pop()

    def handle_data(self, data):
        inside = self._open[-1] if self._open else None
        if inside in ("td", "th", "li"):
            (self.steps if inside == "li" else self.rows)[-1][-1] += data
        if inside not in ("script", "style"):
            self.text += data

    def row(self, *start):
        """The first row that starts with these cells."""
        return next(row for row in self.rows if tuple(row[: len(start)]) == start)
