"""The result of `unseen fit` in words."""

from unseen.estimators.selective import SelectiveClassifier
from unseen.report.blocks import Page, Section, TerminalOnly
from unseen.text import counted


def page(model: SelectiveClassifier) -> Page:
    """The rules and when they answer. It hides nothing, and so is for a terminal."""
    rules = model.estimator_
    fewest = ", proved to be the fewest" if rules.minimal_ else ""
    lines = list(map(str, rules.rules_)) if len(rules.rules_) > 1 else [rules.describe()]
    learned = Section(f"Rules from {counted(len(model.confidence_model_.reference.whole), 'row')}{fewest}", lines)
    answering = Section("When they answer", list(model.policy_.sentences()))
    return Page("What did the model learn?", [], [TerminalOnly(learned, answering)])
