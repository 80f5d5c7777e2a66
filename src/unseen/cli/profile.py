"""unseen profile."""

from collections.abc import Callable, Iterator
from typing import Any

import click

from unseen.cli.console import note, progress_bar, read_rows, show
from unseen.cli.options import (
    TABLE,
    budget_option,
    column_options,
    jobs_option,
    label_option,
    output_options,
    reading_options,
    report_options,
    seed_option,
    time_limit_option,
    values_option,
)
from unseen.cli.report import Report
from unseen.files.chunks import Record
from unseen.files.output import Output
from unseen.measures.measure import Measure
from unseen.measures.profile import PROFILE_BUDGET, Profile, profile
from unseen.measures.teaching import Lesson, TeachingOrder
from unseen.report.terminal.profile import evidence_text, view


@click.command("profile")
@click.argument("table_path", type=TABLE, metavar="TABLE")
@label_option()
@values_option
@output_options
@report_options
@seed_option("Chooses the sample of rows, and the shuffle.")
@time_limit_option
@budget_option(PROFILE_BUDGET)
@jobs_option
@column_options
@reading_options
def command(
    table_path: str,
    output: Output,
    report: Report | None,
    coding: dict[str, Any],
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Pervasiveness, extent, VC and teaching dimension of a table.

    Also the growth function against Sauer's bound, and the rows' similarity to one another beside that of shuffled
    columns. A measure that is too hard gets proven bounds.
    """
    with output.rows(inputs=(table_path,)) as write:
        table = read_rows(table_path, reading)
        with progress_bar("Measuring") as progress:
            result = profile(table, progress=progress, **options, **coding)
        note(result.notes)
        write(_records(result, _evidence_data if output.format == "jsonl" else evidence_text))
    if report is not None:
        from unseen.report.html.profile import page

        report.write(page(result, report.privacy))
    if output.wants_view:
        show(view(result))
    else:
        note(text for measure in result.measures for text in measure.notes)


def _records(result: Profile, evidence: Callable[[Measure[Any]], object]) -> Iterator[Record]:
    measures = [(None, each) for each in result.measures]
    for m, each in [*measures, *((growth.m, growth.patterns) for growth in result.growth)]:
        bounds = (each.lower, each.upper) if each.defined else (None, None)
        yield _record(each.name, m, each.value, *bounds, each.exact, evidence(each))
    if (pairs := result.pairs) is not None:
        yield _record("coverage", 2, pairs.share if pairs.exact else None, pairs.share, pairs.upper, pairs.exact, None)
    for name, tiers in (("mean similarity", result.left_out), ("mean similarity, shuffled", result.shuffled)):
        exact = not tiers.inexact
        yield _record(name, None, tiers.mean if exact else None, tiers.mean, tiers.mean if exact else None, exact, None)


def _evidence_data(measure: Measure[Any]) -> object:
    """Conditions, a lesson or stages of lessons, with rows counted from 1."""

    def lesson(each: Lesson) -> Record:
        return {"row": each.row + 1, "columns": each.columns}

    evidence = measure.evidence
    if isinstance(evidence, TeachingOrder):
        return [list(map(lesson, stage)) for stage in evidence.stages]
    if isinstance(evidence, Lesson):
        return lesson(evidence)
    return None if evidence is None else list(evidence)


def _record(*cells: object) -> Record:
    return dict(zip(("measure", "m", "value", "lower", "upper", "exact", "evidence"), cells, strict=True))
