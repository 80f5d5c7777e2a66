"""The terminal view of `unseen demo`."""

from rich.console import Group, RenderableType

from unseen.report.terminal import plain, score
from unseen.report.terminal.evaluate import tier_table
from unseen.workflows.demo import Demonstration


def view(demo: Demonstration) -> RenderableType:
    evaluation, assessed, planted = demo.evaluation, demo.assessed, demo.planted
    caught = f"Caught (p = {planted.p_value:.2g}): {planted.reason}." if planted.reason else "It was not caught."
    alarms = planted.false_alarms
    return Group(
        plain("1. What is new? Every fifth row of scikit-learn's breast cancer table, against the others.", "bold"),
        score.view(demo.summary, top=3),
        "",
        plain("2. Where does a model go wrong?", "bold"),
        *map(plain, evaluation.findings()),
        "",
        tier_table("similarity", evaluation.similarity_tiers),
        "",
        tier_table("margin", evaluation.margin_tiers),
        plain("Margin: similarity to the predicted class minus that to the best other class.", "dim"),
        "",
        plain("3. When should it abstain?", "bold"),
        *map(plain, assessed.policy.sentences()),
        plain(f"It answers {assessed.accept.sum()} of the {len(assessed)} new rows."),
        plain(f"Row {demo.abstention + 1}: {assessed.reason(demo.abstention)}"),
        "",
        plain("4. Is an impossible record caught?", "bold"),
        plain(f"Planted for this demo: {planted.fault}. Each value alone is ordinary."),
        plain(caught),
        plain(f"At a false-alarm rate of 5%, {alarms} of the {len(assessed)} real new rows are flagged too."),
    )
