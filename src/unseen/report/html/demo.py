"""The report of `unseen demo`."""

from itertools import islice

from unseen.estimators.jobs.demonstration import Demonstration
from unseen.report.html import evaluate, score
from unseen.report.html.blocks import Page
from unseen.report.html.words import NO_PROBABILITY
from unseen.search.discretion import Discretion


def page(demo: Demonstration, discretion: Discretion) -> Page:
    view, evaluation = score.ScoreView(demo.summary, discretion), demo.evaluation
    finding = [
        "Every fifth patient in scikit-learn's breast cancer table plays a new row, and the others the reference.",
        *view.finding(),
        " ".join(islice(evaluation.findings(discretion, by_class=False), 3)),
    ]
    sections = [*view.sections(), *evaluate.sections(evaluation, discretion), view.values.section()]
    words = list(dict.fromkeys(score.WORDS + evaluate.WORDS))
    return Page("What is new in these patients?", finding, NO_PROBABILITY, sections, words)
