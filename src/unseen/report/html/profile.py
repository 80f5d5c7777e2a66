"""The report of `unseen profile`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from unseen.measures.measure import Measure
from unseen.measures.profile import Profile
from unseen.privacy import Privacy
from unseen.report.html.blocks import Figure, Page, Section, Table
from unseen.report.html.coverage import map_section
from unseen.report.html.tiers import tier_figure
from unseen.report.html.values import Values
from unseen.report.plots.measures import growth
from unseen.report.terminal.profile import evidence_text, finding, measure_notes
from unseen.text import clipped, counted

_CAVEAT = "These measures describe the combinations in the table, not how well a model will do on it."
_WORDS = (
    "Witness",
    "Similarity",
    "Seen",
    "Pervasiveness",
    "Extent",
    "Bit",
    "VC dimension",
    "Teaching dimension",
    "Not exact",
)
_LONGEST_EVIDENCE = 300


def page(result: Profile, privacy: Privacy) -> Page:
    values = Values.of(result.coded.coding, result.coded.codes, privacy)
    measures = [
        (each.name[0].upper() + each.name[1:], _value(each), _evidence(each, values)) for each in result.measures
    ]
    table = Table(("Measure", "Value", "Evidence"), measures, ("Measure", "Value", "Evidence"))
    sections = [
        Section("Measures", [table, *_notes(result, privacy)]),
        *([] if result.pairs is None else [map_section(result.pairs)]),
        _growth(result),
        Section("Rows per tier", [*_about_tiers(result, privacy), tier_figure(result, privacy)]),
        values.section(),
    ]
    sentences = [*finding(result, privacy), *_in_plain_words(result, values)]
    return Page("How varied is this table?", sentences, _CAVEAT, sections, _WORDS, result.notes)


def _in_plain_words(result: Profile, values: Values) -> Iterator[str]:
    pervasiveness, teaching = result.pervasiveness, result.teaching_dimension
    if pervasiveness.evidence:
        gap = values.joined(pervasiveness.evidence)
        yield f"{'A smallest' if pervasiveness.exact else 'One'} gap: no row has {gap}."
    if result.distinct > 1:
        yield f"Each distinct row can be told from all the others by at most {counted(teaching.upper, 'column')}."


def _notes(result: Profile, privacy: Privacy) -> Iterator[str]:
    if privacy.disclose:  # The measures' own notes may quote rare values.
        yield from measure_notes(result)
        return
    yield f"VC dimension, shattered sets and growth were measured on {counted(result.bits, 'bit')}."
    yield from result.teaching_dimension.notes


def _value(measure: Measure[Any]) -> str:
    return measure.text if measure.exact else f"{measure.text} (not exact)"


def _evidence(measure: Measure[Any], values: Values) -> str:
    text = evidence_text(measure)
    if measure.evidence and not values.privacy.disclose:
        match measure.name:
            case "pervasiveness":
                text = f"no row has {values.joined(measure.evidence)}"
            case "VC dimension":
                text = f"shatters {{{', '.join(values.joined(measure.evidence))}}}"
            case "extent" | "teaching dimension":  # The one is often next to a row, and the other is a row.
                text = "left out, since it points to a row"
    return clipped(text, _LONGEST_EVIDENCE)


def _growth(result: Profile) -> Section:
    rows = [(g.m, _value(g.patterns), f"{g.sauer_bound:,}", f"{g.all_patterns:,}") for g in result.growth[1:]]
    table = Table(("m", "Patterns", "Sauer's bound", "2^m"), rows)
    about = (
        "The growth function is the most patterns that the rows show on any m bits. It equals 2^m up to the "
        "VC dimension, and can never pass Sauer's bound."
    )
    figure = Figure("The growth function against Sauer's bound and 2^m", partial(growth, result), table)
    return Section("Growth", [about, figure])


def _about_tiers(result: Profile, privacy: Privacy) -> Iterator[str]:
    sample = result.left_out.sample
    yield (
        f"Each of {'' if sample == result.rows else 'a sample of '}{privacy.count(sample).of('row')} is compared "
        "with all the others. Shuffling makes the columns unrelated, so the bars differ as far as they are related."
    )
    if inexact := result.left_out.inexact + result.shuffled.inexact:
        yield f"Not exact: {privacy.count(inexact)} of the searches were cut short, and count at their lower bound."
