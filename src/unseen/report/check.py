"""The result of `unseen check` in words: for one batch, and for the replay of a history."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unseen.changes.history.findings import CheckResult, Finding
from unseen.changes.history.watch import Watch
from unseen.coding import Coding, ColumnSchema, Schema
from unseen.errors import option
from unseen.privacy import DISCLOSED, Privacy
from unseen.report.blocks import Aside, Block, Grid, Page, PageOnly, Section, Verbatim
from unseen.report.check_pictures import finding_figure, replay_figure
from unseen.report.values import allowing
from unseen.tables import Table
from unseen.text import capitalized, clipped, counted, named, percent

_MOST_FINDINGS, _MOST_EFFECTS, _MOST_PERIODS = 12, 3, 200
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 3, 6, 40
_CAVEAT = "A finding says that the batch is unlike the past ones. A real event can do that, as well as a broken load."


def page(
    result: CheckResult, sample: Table | None, watch: Watch, privacy: Privacy = DISCLOSED, *, accepted: bool = False
) -> Page:
    """`sample` holds rows of the batch, of which a few that are at fault are shown."""
    result = _discreet(result, _allowing(privacy, watch))
    findings = result.findings[:_MOST_FINDINGS]
    sections = [
        Section(_title(each), list(_about(each, result, sample, is_first=not place)), None if place else "")
        for place, each in enumerate(findings)
    ]
    left = len(result.findings) - len(findings)
    judged = f"Compared {counted(result.rows, 'row')} with the last {result.batches} {result.periods}"
    closing: list[Block] = [f"And {counted(left, 'more finding')}."] * bool(left)
    closing.append(Aside(f"{judged}, on {counted(result.metrics, 'metric')}."))
    if not result.passed and result.rows and (accepted or findings[0].kind != "replay"):  # Neither is a new normal.
        advice = f"If this is the new normal, add the batch to a saved history with {option('accept')}."
        closing.append(Aside("The batch was accepted as the new normal." if accepted else advice))
    sections.append(Section("What was checked", closing, heading=""))
    return Page("Is this batch broken?", [str(result)], sections, _CAVEAT, ("History", "Usual range"), result.notes)


def replay_page(results: Sequence[CheckResult], watch: Watch, privacy: Privacy = DISCLOSED) -> Page:
    """Which periods would have failed, and why."""
    privacy = _allowing(privacy, watch)
    found = [_discreet(each, privacy) for each in results if each.findings]
    failed, periods = sum(not each.passed for each in found), results[-1].periods
    finding = f"{failed:,} of {len(results):,} {periods} would have failed ({percent(failed, len(results))})."
    rows = [(each.label, ("warns", "fails")[not each.passed], each.findings[0]) for each in found[-_MOST_PERIODS:]]
    headers = ("batch", "result", "cause")
    listing: list[Block] = [Grid(headers, rows, headers)] if rows else []
    listing += [f"And {len(found) - len(rows):,} earlier ones."] * (len(found) > len(rows))
    how = "Each was checked against those before it and then accepted, so a lasting change fails once."
    pictures = PageOnly(lambda: [block for each in found[-_MOST_FINDINGS:] for block in _pictured(each)])
    sections = [
        Section("Over time", [PageOnly(partial(replay_figure, results))]),
        Section("The batches with a finding", listing, heading=""),
        Section("The latest causes", [pictures]),
        Section("What was checked", [Aside(f"{how} The first {results[0].batches} only start the history.")], ""),
    ]
    return Page("What would the gate have done?", [finding], sections, _CAVEAT, ("History", "Usual range"))


def _pictured(result: CheckResult) -> list[Block]:
    first = result.findings[0]
    return [f"{result.label}: {first}.", finding_figure(first, result.label)] if first.past else []


def _title(finding: Finding) -> str:
    about = f": {named(finding.columns, 4)}" if finding.columns else ""
    return f"{capitalized(finding.kind)}{about}{'' if finding.fails else ' (a warning)'}"


def _about(finding: Finding, result: CheckResult, sample: Table | None, *, is_first: bool) -> Iterator[Block]:
    sentence = re.sub("^the ", "The ", f"{finding}.")  # A column's name keeps its own case.
    yield PageOnly(sentence) if is_first else sentence
    if finding.past:
        yield PageOnly(partial(finding_figure, finding, result.label))
    if sample is not None and (marks := finding.marks()) and len(rows := np.flatnonzero(marks(sample))[:_MOST_ROWS]):
        yield _some_rows(sample.rows_at(rows), finding.columns)
    effects = finding.effects()
    for each in effects[:_MOST_EFFECTS]:
        yield Aside(f"Probably for the same reason, {each}.")
    if len(effects) > _MOST_EFFECTS:
        yield Aside(f"And {counted(len(effects) - _MOST_EFFECTS, 'more metric')} moved with it.")


def _some_rows(table: Table, columns: Sequence[str]) -> Grid:
    """The first column, which often names the row, then those of the finding, then others."""
    names = list(dict.fromkeys([table.names[0], *filter(table.names.__contains__, columns), *table.names]))
    headers = [table.unit, *map(Verbatim, names[:_MOST_COLUMNS])]
    cells = [[clipped(text, _LONGEST_CELL) for text in table.text(name)] for name in headers[1:]]
    return Grid(headers, list(zip(table.lines.tolist(), *cells, strict=True)), headers[1:])


def _allowing(privacy: Privacy, watch: Watch) -> Privacy:
    schema = Schema(tuple(ColumnSchema(each.name, show=each.show) for each in watch.columns.values()))
    return allowing(privacy, Coding((), tuple(watch.columns), described=schema))


def _discreet(result: CheckResult, privacy: Privacy) -> CheckResult:
    """The result without the values that only the past holds, and without its small counts."""

    def told(finding: Finding) -> Finding:
        finding, metric = replace(finding, also=tuple(map(told, finding.also))), finding.metric
        if metric is None:
            return finding
        if not all(map(privacy.allows, metric.columns)) and metric.private:
            finding = replace(finding, says=finding.says.replace(metric.says[0], metric.private))
        if not all(map(privacy.allows, metric.columns)) and metric.is_of_one_value:
            return replace(finding, usual=None, past=(), against="its past values are hidden")
        if metric.unit != "share" or finding.usual is None:
            return finding
        # A small count is drawn, and told, as the least that is not small.
        raised = {
            each.figure: min(privacy.fewest / each.rows, 1)
            for each in finding.past
            if each.figure and privacy.hides(round(each.figure * each.rows))
        }
        past = tuple(each._replace(figure=raised.get(each.figure or 0, each.figure)) for each in finding.past)
        low, high = finding.usual
        against = f"{finding.against}, with small counts rounded up," if raised else finding.against
        return replace(finding, past=past, against=against, usual=(0 if low in raised else low, raised.get(high, high)))

    return replace(result, findings=tuple(map(told, result.findings)))
