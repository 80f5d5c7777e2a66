"""unseen demo."""

import click

from unseen.cli.console import show
from unseen.report.terminal.score import view
from unseen.search import Reference
from unseen.search.summary import Summary


@click.command("demo")
def command() -> None:
    """Try it on scikit-learn's breast cancer table."""
    from sklearn.datasets import load_breast_cancer

    bundled = load_breast_cancer()
    rows = [dict(zip(bundled.feature_names.tolist(), row, strict=True)) for row in bundled.data.tolist()]
    reference = Reference([row for number, row in enumerate(rows) if number % 5])
    summary = Summary(reference)
    summary.add(reference.score(rows[::5]))
    show(view(summary))
