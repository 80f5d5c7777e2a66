"""unseen demo."""

import click

from unseen.cli.console import show


@click.command("demo")
def command() -> None:
    """Try it on scikit-learn's breast cancer table."""
    from unseen.estimators.jobs.demonstration import Demonstration
    from unseen.report.terminal.demo import view

    show(view(Demonstration.run()))
