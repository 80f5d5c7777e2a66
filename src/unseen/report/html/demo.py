"""The report of `unseen demo`."""

from itertools import islice

from unseen.privacy import Privacy
from unseen.report.html import evaluate, score
from unseen.report.html.blocks import Page
from unseen.report.html.words import NO_PROBABILITY
from unseen.workflows.demo import Demonstration


def page(demo: Demonstration, privacy: Privacy) -> Page:
    view, evaluation = score.ScoreView(demo.summary, privacy), demo.evaluation
    finding = [
        "Every fifth patient in scikit-learn's breast cancer table plays a new row, and the others the reference.",
        *view.finding(),
        " ".join(islice(evaluation.findings(privacy, by_class=False), 3)),
    ]
    sections = [*view.sections(), *evaluate.sections(evaluation, privacy), view.values.section()]
    words = list(dict.fromkeys(score.WORDS + evaluate.WORDS))
    return Page("What is new in these patients?", finding, NO_PROBABILITY, sections, words)
