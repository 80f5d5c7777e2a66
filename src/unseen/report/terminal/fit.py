"""The terminal view of `unseen fit`."""

from rich.console import Group, RenderableType

from unseen.estimators.selective import SelectiveClassifier
from unseen.report.terminal import plain
from unseen.text import counted


def view(model: SelectiveClassifier) -> RenderableType:
    rules = model.estimator_
    fewest = ", proved to be the fewest" if rules.minimal_ else ""
    lines = map(str, rules.rules_) if len(rules.rules_) > 1 else [rules.describe()]
    return Group(
        plain(f"Rules from {counted(len(model.reference_), 'row')}{fewest}", "bold"),
        *map(plain, lines),
        "",
        plain("When they answer", "bold"),
        *map(plain, model.policy_.sentences()),
    )
