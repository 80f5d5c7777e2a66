"""A reason in words for a page, which tells nothing of a single reference row unless that is disclosed."""

from dataclasses import replace

from unseen.report.wording import Wording, short
from unseen.search.calibration import LEAST_SHORTFALL
from unseen.search.reason import Instead, Reason
from unseen.tables import Condition
from unseen.tables.cells import Value, show
from unseen.text import show_count

_KINDS = {
    "value": "a value of {} that the other rows lack",
    "range": "a value of {} far beyond the range of the other rows",
    "pair": "a rare combination of {}",
    "distance": "far from the other rows, above all in {}",
}


def reason_in_words(reason: Reason, wording: Wording) -> str:
    """The row's own values are told, unless it is a reference row itself."""
    if not reason.conditions:
        return str(reason)
    if wording.privacy.disclose:
        return str(_shortened(reason))
    if reason.left_out:
        return _KINDS[reason.kind].format(" and ".join(short(each.column) for each in reason.conditions))
    if reason.kind in ("value", "range"):
        return _cell(reason, wording)
    return _box(reason, wording)


def _cell(reason: Reason, wording: Wording) -> str:
    [condition], [value] = reason.conditions, reason.values
    cell = wording.of_new_row(condition) if value is None else f"{short(condition.column)} is {short(show(value))}"
    if reason.kind == "range" and condition.equals is None and value is not None:
        return f"{cell}, far {'below' if condition.above is None else 'above'} the reference's range"
    usual = [short(show(each.equals)) for each in _common(reason.instead, wording) if each.equals is not None]
    instead = f"; the reference most often has {', '.join(usual)}" if usual else ""
    return f"{cell}, as in {_rows(reason.count, wording)}{instead}"


def _box(reason: Reason, wording: Wording) -> str:
    tests = [_test(each, value, wording) for each, value in zip(reason.conditions, reason.values, strict=True)]
    sentence = f"{' and '.join(tests)}: {_rows(reason.count, wording)}"
    fewest = wording.privacy.fewest
    if len(tests) > 1:
        # No condition has fewer rows than are expected to pass them all, so a large number rests on no small count.
        sentence += f", {show_count(reason.expected) if reason.expected >= fewest else f'under {fewest:,}'} expected"
        # Which column is told of would say how small a hidden count is.
        for usual in [] if wording.privacy.hides(reason.count) else _common(reason.instead, wording)[:1]:
            given = (test for test, each in zip(tests, reason.conditions, strict=True) if each.column != usual.column)
            sentence += f"; with {' and '.join(given)}, the commonest is {wording.of_new_row(usual)}"
    is_pair = reason.kind == "pair"
    if wording.privacy.hides(reason.count):  # Which evidence was the strongest would tell the count.
        is_pair = len(tests) > 1 and reason.expected > LEAST_SHORTFALL * fewest
    return sentence if is_pair else f"the row as a whole; for example, {sentence}"


def _test(condition: Condition, value: Value | None, wording: Wording) -> str:
    """An interval is widened up to the next reference row, so its ends would tell that row's value."""
    if value is None or condition.equals is not None:
        return wording.of_new_row(condition)
    if wording.hides_bound(condition):
        return f"{short(condition.column)} near {show(value)}"
    return f"{wording.of_new_row(condition)} (it is {show(value)})"


def _rows(count: int, wording: Wording) -> str:
    return wording.privacy.count(count).of("reference row") if count else "no reference row"


def _common(instead: Instead | None, wording: Wording) -> list[Condition]:
    """What enough reference rows have instead."""
    commonest = () if instead is None else instead.commonest
    common = (each for each, rows in commonest if not wording.privacy.hides(rows))
    return [each for each in common if not wording.hides_bound(each) and not wording.if_rare(each)]


def _shortened(reason: Reason) -> Reason:
    """With names and values at a length that fits a page."""

    def value(given: Value | None) -> Value | None:
        return short(given) if isinstance(given, str) else given

    def condition(given: Condition) -> Condition:
        return replace(given, column=short(given.column), equals=value(given.equals))

    instead = reason.instead
    if instead is not None:
        commonest = tuple((condition(each), rows) for each, rows in instead.commonest)
        instead = replace(instead, column=short(instead.column), commonest=commonest)
    conditions, values = tuple(map(condition, reason.conditions)), tuple(map(value, reason.values))
    return replace(reason, conditions=conditions, values=values, instead=instead)
