"""The result of `unseen evaluate`: error by tier, by subgroup, and against the share of rows answered."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.coding import Coding
from unseen.coding.labels import LabelsLike, true_positions
from unseen.errors import InputError
from unseen.privacy import DISCLOSED, Privacy
from unseen.records import Fields, Tabular
from unseen.search.hierarchy import rows_by_tier, tier_name
from unseen.search.witness import WitnessCounts
from unseen.tables import Table, as_table
from unseen.tables.cells import show
from unseen.text import html_table, listed, percent
from unseen.trust.assessment import Assessment
from unseen.trust.error_counts import ErrorCount, Errors, RankedBy, Ranking, shown_errors
from unseen.trust.policy import Answered, Policy
from unseen.trust.probabilities import Probabilities
from unseen.trust.screening import positive_first

_MOST_SUBGROUPS = 200

FIELDS = ("row", "truth", "label", "wrong", "confidence", "similarity", "margin", "exact", "seen", "answered")

_LEAST_END_TIER = 20  # Rows. The outermost margins are pooled until their tier has this many.
_LEAST_ERRORS = 10
_MOST_CLASSES_NAMED = 4  # In a sentence. A page has a table of them all.


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One entry for each row tested.

    Attributes:
        row: Its position in the file.
        predicted: Its predicted class, as a position.
        probability: The model's own; NaN if it gives none.
        hamming: The logarithm of its distance to the nearest other class over that to the predicted one.
        truth: Its true class, as a position; negative if the model has no such class.
        by_class: Its probability of each class; NaN if the model gives none.
    """

    row: NDArray[np.intp]
    predicted: NDArray[np.intp]
    wrong: NDArray[np.bool_]
    confidence: NDArray[np.float64]
    similarity: NDArray[np.int64]
    margin: NDArray[np.int64]
    exact: NDArray[np.bool_]
    seen: NDArray[np.bool_]
    probability: NDArray[np.float64]
    hamming: NDArray[np.float64]
    truth: NDArray[np.intp]
    answered: NDArray[np.bool_]
    by_class: NDArray[np.float64]

    @classmethod
    def of(cls, assessed: Assessment, row: NDArray[np.intp], truth: NDArray[Any], classes: NDArray[Any]) -> Self:
        """`truth` holds positions among `classes`, which the model may order otherwise, or know only in part."""
        signals, known = assessed.evidence, classes.tolist()
        places = np.array([known.index(label) for label in assessed.classes.tolist()])
        predicted, by_class = places[signals.predicted], np.zeros((len(row), len(known)))
        by_class[:, places] = np.nan if signals.by_class is None else signals.by_class
        tiers = assessed.similarity, assessed.margin, assessed.exact, assessed.scores.seen
        baselines = signals.probability, signals.closeness.hamming_trust(signals.predicted)
        wrong = predicted != truth
        return cls(row, predicted, wrong, assessed.confidence, *tiers, *baselines, truth, assessed.accept, by_class)

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        """The rows of all the parts, in the file's order."""
        order = np.argsort(np.concatenate([part.row for part in parts]))
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts])[order] for each in fields(cls)))


def subgroup_rows(column: Table) -> dict[str, NDArray[np.bool_]]:
    """The rows of each value of a table of one column or, if it holds measurements, of each interval."""
    coding = Coding.learn(column, identifier=None)
    [read] = coding.columns
    codes = read.encode(column.column(0))
    levels = sorted(np.unique(codes).tolist(), key=lambda level: (level < 0, level))
    if len(levels) > _MOST_SUBGROUPS:
        raise InputError(f"Column {read.name!r} has {len(levels):,} values, which is too many for subgroups.")
    conditions = map(read.condition, levels)
    names = [str(each) if each.equals is None else show(each.equals) for each in conditions]
    return {name: codes == level for name, level in zip(names, levels, strict=True)}


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups(Tabular):
    """A model's results by subgroup, from `Evaluation.by`. `to_frame()` gives a row for each.

    Attributes:
        column: The column whose values make the subgroups.
        results: By value or interval, its `rows`, the `share` answered, their `errors`, and the rows `missed` by class.

    >>> import unseen
    >>> model = unseen.SelectiveClassifier(unseen.DNFClassifier(), second_opinion=False)
    >>> model = model.fit({"fever": ["yes", "no"] * 10}, ["ill", "well"] * 10)
    >>> unseen.Evaluation.of(model.assess({"fever": ["yes", "no", "no"]}), ["ill", "well", "ill"]).by("fever")
    no: 100% of 2 answered, with an error of 50.0% (1 of 2)
    yes: 100% of 1 answered, with an error of 0.0% (0 of 1)
    """

    column: str
    results: dict[str, Answered]

    def fields(self) -> Fields:
        """For each subgroup, its rows, how many were answered and wrongly so, and the error with its 95% interval."""
        counts = [each.errors.overall for each in self.results.values()]
        return {
            "subgroup": list(self.results),
            "rows": [each.rows for each in self.results.values()],
            "answered": [each.rows for each in counts],
            "share_answered": [each.share for each in self.results.values()],
            "errors": [each.errors for each in counts],
            "error": [each.error for each in counts],
            "error_low": [each.interval[0] for each in counts],
            "error_high": [each.interval[1] for each in counts],
        }

    def __repr__(self) -> str:
        return "\n".join(
            f"{name}: {percent(each.share)} of {each.rows:,} answered, with an error of {each.errors.overall}"
            for name, each in self.results.items()
        )


@dataclass(frozen=True)
class TierErrors:
    """The rows of one similarity or margin. `name` is such as "2", "≤ -1" or "seen"."""

    name: str
    errors: Errors


@dataclass(frozen=True)
class TestedRow:
    """A row that has a witness. `row` is its position in the tested file."""

    row: int
    counts: WitnessCounts
    surprise: float


@dataclass(frozen=True)
class Findings:
    """An evaluation in sentences, each None where it has nothing to say. Iterating gives the others in order.

    Attributes:
        error: What was tested, and its error.
        seen: The error on the rows that match a training row.
        similarity: Whether similarity and the margin spot errors.
        baseline: Whether they beat the best of the simpler scores.
        cut_short: How many searches were cut short.
        missed: The error by true class.
        answered: If the model abstains, the share that it answered, and the error on those rows.
        probabilities: The outcome's AUROC and the Brier score, if the model gives probabilities.
    """

    error: str
    seen: str | None
    similarity: str
    baseline: str | None
    cut_short: str | None
    missed: str | None = None
    answered: str | None = None
    probabilities: str | None = None

    def __iter__(self) -> Iterator[str]:
        results = self.error, self.missed, self.probabilities, self.answered
        return filter(None, (*results, self.seen, self.similarity, self.baseline, self.cut_short))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Tabular):
    """How a model did on rows that it had not seen. It prints as its `findings`.

    `to_frame()` gives a row for each row tested, as `unseen evaluate` writes them.

    Attributes:
        model, method: In words, such as "a decision tree" and "by 5-fold cross-validation".
        classes: The labels, in order.
        coding: How the whole training table is read. Each fold learned cut points of its own.
        outcomes: The prediction and the scores of each row tested.
        truth, identifiers: By position in the tested file, the cells as written.
        notes: The guesses that were made, and any warnings.
        reference: The training rows, if they are at hand.
        own_rows: Whether the tested rows are those, as in cross-validation.
        least_familiar: As many of the rows as were asked for.
        tested: The table that was tested, if it is at hand.
        groups: The group of each training row.
        policies: When each fitted model answers.
        breakdowns: The columns by whose values a report tells the result too.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> import unseen
    >>> model = unseen.SelectiveClassifier(DecisionTreeClassifier(), second_opinion=False)
    >>> model = model.fit({"fever": ["yes", "no"] * 10}, ["ill", "well"] * 10)
    >>> evaluation = Evaluation.of(model.assess({"fever": ["yes", "no", "no"]}), ["ill", "well", "ill"])
    >>> print(evaluation.errors.overall)
    33.3% (1 of 3)
    >>> evaluation.to_frame()["wrong"].tolist()
    [False, False, True]
    """

    model: str
    method: str
    classes: NDArray[Any]
    coding: Coding
    outcomes: Outcomes
    truth: NDArray[Any]
    identifiers: dict[str, list[str]]
    notes: tuple[str, ...]
    reference: Table | None = None
    own_rows: bool = False
    least_familiar: tuple[TestedRow, ...] = ()
    tested: Table | None = None
    groups: NDArray[np.intp] | None = None
    policies: tuple[Policy, ...] = ()
    breakdowns: tuple[str, ...] = ()

    @classmethod
    def of(cls, assessed: Assessment, truth: LabelsLike) -> Self:
        """Compares predictions with the truth.

        Args:
            assessed: The result of `SelectiveClassifier.assess` on rows that are new to the model.
            truth: Each row's true label. One that the model does not know counts as an error.

        Returns:
            The errors, overall and by tier, and how well each score spots them.
        """
        cells = np.asarray(truth)
        if cells.shape != (len(assessed),):
            raise InputError(f"There are {len(assessed):,} rows, but the true labels have the shape {cells.shape}.")
        codes = true_positions(truth, len(assessed), assessed.classes)
        if not (codes >= 0).any():
            raise InputError(
                f"None of the true labels is one of the model's classes: {listed(assessed.classes.tolist())}."
            )
        outcomes = Outcomes.of(assessed, np.arange(len(cells)), codes, assessed.classes)
        method = f"on {len(cells):,} rows"
        rows, policies = assessed.scores.rows, (assessed.policy,)
        return cls(
            "the model",
            method,
            assessed.classes,
            rows.coding,
            outcomes,
            cells,
            {},
            (),
            tested=rows.table,
            policies=policies,
        )

    def by(self, column: str | LabelsLike) -> Subgroups:
        """Tells the share answered and the error by subgroup, of which an overall bound says nothing.

        Args:
            column: The name of a column of the tested table, or a value for each of its rows. Measurements are cut.

        Returns:
            The result for each value or interval.
        """
        name, subgroups = self._subgroups(column)
        return Subgroups(name, {value: self._answered(rows) for value, rows in subgroups.items()})

    def _subgroups(self, column: str | LabelsLike) -> tuple[str, dict[str, NDArray[np.bool_]]]:
        if not isinstance(column, str):
            table = as_table({str(getattr(column, "name", None) or "subgroup"): column})
        elif self.tested is None:
            raise InputError(f"The tested rows are not at hand, so give the values of {column!r} and not its name.")
        else:
            table = self.tested.select([self.tested.find(column)])
        if len(table) != len(self.truth):
            raise InputError(f"There are {len(self.truth):,} rows, but {len(table):,} values for their subgroups.")
        return table.names[0], subgroup_rows(table.take(self.outcomes.row))

    @cached_property
    def answered(self) -> Answered:
        """The `share` of the rows that was answered, their `errors`, and by true class the rows `missed`."""
        return self._answered(np.ones(len(self.outcomes.row), bool))

    @cached_property
    def by_true_class(self) -> dict[Any, ErrorCount]:
        """The errors on all the rows of each true class, answered or not."""
        return Errors.of(self.outcomes.wrong, self.outcomes.truth, self.classes).by_class

    @property
    def abstains(self) -> bool:
        """Whether the model was to answer only some rows."""
        return any(each.target.limits_errors for each in self.policies) or not self.outcomes.answered.all()

    @cached_property
    def errors(self) -> Errors:
        """The errors on all the rows, overall and by predicted class."""
        return self._errors(slice(None))

    @cached_property
    def probabilities(self) -> Probabilities | None:
        """The outcome's `auroc`, the `brier_score` and the calibration curve; None if the model gives none."""
        outcomes, positive = self.outcomes, None
        if np.isnan(outcomes.by_class).any():
            return None
        if len(self.classes) == 2:
            sizes = {label: count.rows for label, count in self.by_true_class.items()}
            positive = list(sizes).index(positive_first(self.policies[0].target, sizes)[0])
        return Probabilities(self.classes, outcomes.by_class, outcomes.truth, outcomes.predicted, positive)

    @cached_property
    def seen(self) -> Errors:
        """The errors on rows that match a training row, which flatter any model."""
        return self._errors(self.outcomes.seen)

    @cached_property
    def unseen(self) -> Errors:
        """The errors on the other rows."""
        return self._errors(~self.outcomes.seen)

    @cached_property
    def similarity_tiers(self) -> tuple[TierErrors, ...]:
        """The hierarchy: the errors at each similarity, rising, and last on the seen rows."""
        return self._tiers(self.outcomes.similarity, self.outcomes.similarity)

    def pooled_tiers(self, most: int) -> tuple[TierErrors, ...]:
        """The `similarity_tiers`, with the outer ones pooled until at most so many are left beside the seen rows."""
        similarity = self.outcomes.similarity
        tiers, sizes = (each.tolist() for each in np.unique(similarity[~self.outcomes.seen], return_counts=True))
        while len(tiers) > most:
            end, inner = (0, 1) if sizes[0] <= sizes[-1] else (-1, -2)
            sizes[inner] += sizes[end]
            del tiers[end], sizes[end]
        return self._tiers(similarity, np.clip(similarity, tiers[0], tiers[-1]) if tiers else similarity)

    @cached_property
    def margin_tiers(self) -> tuple[TierErrors, ...]:
        """The errors at each margin. The few rows at either end are pooled."""
        return self._tiers(self.outcomes.margin, self._pooled_margins)

    @cached_property
    def _pooled_margins(self) -> NDArray[np.int64]:
        margins = np.sort(self.outcomes.margin[~self.outcomes.seen])
        lowest = min(margins[:_LEAST_END_TIER].max(initial=np.iinfo(np.int64).min), -1)
        highest = max(margins[-_LEAST_END_TIER:].min(initial=np.iinfo(np.int64).max), 1)
        return np.clip(self.outcomes.margin, lowest, highest)

    @cached_property
    def rankings(self) -> dict[RankedBy, Ranking]:
        """How well each score spots the errors. The model's probability is left out if it gives none."""
        outcomes = self.outcomes
        scores: dict[RankedBy, NDArray[Any]] = {
            RankedBy.CONFIDENCE: outcomes.confidence,
            RankedBy.MARGIN: outcomes.margin,
            RankedBy.SIMILARITY: outcomes.similarity,
            RankedBy.HAMMING: outcomes.hamming,
            RankedBy.PROBABILITY: outcomes.probability,
        }
        return {by: Ranking.of(by, each, outcomes.wrong) for by, each in scores.items() if not np.isnan(each).any()}

    def privacy(self, disclose: bool) -> Privacy:
        """How to tell counts of the tested rows, which need hiding only if they are the reference's own."""
        return DISCLOSED if disclose or not self.own_rows else self._privacy

    @cached_property
    def _privacy(self) -> Privacy:
        is_whole = self.groups is not None and len(self.groups) == len(self.outcomes.row)  # No fold was left out.
        return Privacy(disclose=False).of_groups(self.groups, self._counted() if is_whole else None)

    @property
    def curve_step(self) -> int:
        """In how many errors a curve goes if counts are hidden. So many are sure to come from enough groups."""
        return Privacy(disclose=False).of_groups(self.groups).fewest

    def findings(self, privacy: Privacy = DISCLOSED, *, by_class: bool = True) -> Findings:
        """The result in a few sentences.

        Args:
            privacy: Whether small counts are hidden.
            by_class: Give the error by predicted class too, if the classes are few.

        Returns:
            The sentences, by name.
        """
        by_class &= len(self.classes) <= _MOST_CLASSES_NAMED
        error = f"Tested {self.model} {self.method}. The error is {self.errors.text(privacy, by_class=by_class)}."
        similarity, baseline = self._on_similarity()
        missed = self._on_true_classes(privacy)
        seen, cut_short = self._on_seen_rows(privacy), self._on_cut_searches(privacy)
        scores = self._on_probabilities(privacy)
        return Findings(error, seen, similarity, baseline, cut_short, missed, self._on_answers(privacy), scores)

    def fields(self) -> Fields:
        """For each row tested, its number from 1, its identifiers and the other FIELDS."""
        outcomes = self.outcomes
        rows = outcomes.row.tolist()
        return {
            "row": outcomes.row + 1,
            **{name: [cells[row] for row in rows] for name, cells in self.identifiers.items()},
            "truth": self.truth[rows].tolist(),
            "label": self.classes[outcomes.predicted].tolist(),
            "wrong": outcomes.wrong,
            "confidence": outcomes.confidence,
            "similarity": outcomes.similarity,
            "margin": outcomes.margin,
            "exact": outcomes.exact,
            "seen": outcomes.seen,
            **({"answered": outcomes.answered} if self.abstains else {}),
        }

    def __repr__(self) -> str:
        return "\n".join(self.findings())

    def _repr_html_(self) -> str:
        rows = ((tier.name, tier.errors.overall) for tier in self.similarity_tiers)
        return html_table(self.findings(), ("similarity", "error"), rows)

    def _counted(self) -> Iterator[NDArray[np.bool_]]:
        """Every set of the tested rows whose size a page tells, or implies."""
        outcomes, seen = self.outcomes, self.outcomes.seen
        parts = [np.ones_like(seen), seen, ~seen, outcomes.exact, ~outcomes.exact]
        parts += [classes == each for classes in (outcomes.predicted, outcomes.truth) for each in np.unique(classes)]
        for tiers in (outcomes.similarity, self._pooled_margins):
            parts += [rows for _, rows in rows_by_tier(tiers, seen)]
        parts += [rows for column in self.breakdowns for rows in self._subgroups(column)[1].values()]
        right, answered = ~outcomes.wrong, outcomes.answered
        kinds = (parts[0], right, ~right, answered, ~answered, answered & right, answered & ~right, right | ~answered)
        yield from (part & kind for part in parts for kind in kinds)
        if (curve := self.probabilities) is not None:
            yield from (rows & kind for rows in curve.bins for kind in (parts[0], curve.happened, ~curve.happened))

    def tells_true_classes(self, privacy: Privacy) -> bool:
        """False if, with the counts by true class, a hidden count by predicted class could be had by subtraction."""
        counts = [*self.errors.by_class.values(), *self.by_true_class.values()]
        return not any(privacy.hides(n) for each in counts for n in (each.errors, each.rows - each.errors))

    def _on_probabilities(self, privacy: Privacy) -> str | None:
        if (scores := self.probabilities) is None:
            return None
        # Where probabilities are no more than labels, the scores are counts of errors under other names.
        are_labels = len(np.unique(scores.forecast.round(1))) <= 2
        if not self.tells_true_classes(privacy) and (are_labels or privacy.hides(self.errors.overall.errors)):
            return "The outcome's AUROC and the Brier score are not given, since they would tell a small count."
        return scores.text(with_shares=self.tells_true_classes(privacy))

    def _on_true_classes(self, privacy: Privacy) -> str | None:
        if not self.tells_true_classes(privacy):
            return None
        named, most = list(self.by_true_class.items()), ""
        if len(named) > _MOST_CLASSES_NAMED:
            named, most = (
                sorted(named, key=lambda each: -each[1].errors)[:_MOST_CLASSES_NAMED],
                ", where errors are most",
            )
        classes = ", ".join(f"{label}: {count}" for label, count in named)
        unfound = [label for label, count in self.by_true_class.items() if 0 < count.rows == count.errors]
        warning = f" No row whose true class is {listed(unfound)} is predicted rightly." if unfound else ""
        return f"By true class, the share that is predicted wrongly{most}: {classes}.{warning}"

    def _on_answers(self, privacy: Privacy) -> str | None:
        if not self.abstains:
            return None
        target = self.policies[0].target
        opening = f"Under a limit of {target.limits_text()}" if target.limits_errors else "With abstention"
        answered, are_few = self.answered, len(self.classes) <= _MOST_CLASSES_NAMED
        sentences = [f"{opening}, {answered.text(privacy, by_class=are_few)}.", *answered.as_screening(target, privacy)]
        sentences += answered.by_true_class(privacy) if are_few else ()
        if exceeded := answered.exceeded(target, privacy):
            sentences.append(f"The limit on {' and on '.join(exceeded)} is clearly exceeded.")
        if target.needs_proof and any(each.groups < each.rows for each in self.policies):
            sentences.append("The bound is for a new group, and groups count alike in it. These figures count rows.")
        if silent := sum(not each.answers_some_rows for each in self.policies):
            where = f"In {silent} of {len(self.policies)} folds the" if len(self.policies) > 1 else "The"
            sentences.append(f"{where} training rows did not prove the limit, so nothing was answered there.")
        return " ".join(sentences)

    def _answered(self, rows: NDArray[np.bool_]) -> Answered:
        outcomes = self.outcomes
        missed = Errors.of((outcomes.wrong & outcomes.answered)[rows], outcomes.truth[rows], self.classes)
        return Answered(int(rows.sum()), self._errors(rows & outcomes.answered), missed.by_class)

    def _on_seen_rows(self, privacy: Privacy) -> str | None:
        rows = self.seen.overall.rows
        if not rows:
            return None
        if privacy.hides(rows):
            return f"Of the rows, {privacy.count(rows)} match a training row."
        if not self.unseen.overall.rows:
            return "Every row is seen, which means that it matches a training row."
        unseen, seen = shown_errors([self.unseen.overall, self.seen.overall], privacy)
        subject = "the error, answered or not," if self.abstains else "the error"
        return f"On seen rows, which match a training row, {subject} is {seen}; on unseen rows, {unseen}."

    def _on_similarity(self) -> tuple[str, str | None]:
        """Whether similarity helps to spot errors on this table and, if so, whether it beats the baselines."""
        count = self.errors.overall
        if min(count.errors, count.rows - count.errors) < _LEAST_ERRORS:
            return "There are too few right or wrong predictions to tell whether similarity helps on this table.", None
        plain, margin = self.rankings[RankedBy.SIMILARITY], self.rankings[RankedBy.MARGIN]
        figures = f"AUROC {plain.auroc:.2f} for plain similarity and {margin.auroc:.2f} for the margin; chance is 0.5"
        if not plain.helps and not margin.helps:
            return f"Similarity does not help on this table: it spots errors no better than chance ({figures}).", None
        if plain.helps and margin.helps:
            helps = f"Both plain similarity and the margin spot errors better than chance ({figures})."
        elif margin.helps:
            helps = f"Plain similarity does not help on this table, but the margin does ({figures})."
        else:
            helps = f"The margin does not help on this table, but plain similarity does ({figures})."
        rival = max((each for each in self.rankings.values() if each.by.is_baseline), key=lambda each: each.auroc)
        if max(plain.interval[0], margin.interval[0]) > rival.auroc:
            return helps, f"That is better than the best baseline, the {rival.by} ({rival.auroc:.2f})."
        if max(plain.interval[1], margin.interval[1]) < rival.auroc:
            return helps, f"But the {rival.by}, which is simpler, spots them better ({rival.auroc:.2f})."
        return helps, f"Neither of them clearly beats the {rival.by} ({rival.auroc:.2f}), which is simpler."

    def _on_cut_searches(self, privacy: Privacy) -> str | None:
        inexact = int((~self.outcomes.exact).sum())
        if not inexact:
            return None
        rows = privacy.count(inexact)
        return f"A search was cut short on {rows} of the rows, whose tiers rest on proven lower bounds."

    def _errors(self, rows: NDArray[np.bool_] | slice) -> Errors:
        return Errors.of(self.outcomes.wrong[rows], self.outcomes.predicted[rows], self.classes)

    def _tiers(self, values: NDArray[np.int64], pooled: NDArray[np.int64]) -> tuple[TierErrors, ...]:
        tiers = []
        for tier, rows in rows_by_tier(pooled, self.outcomes.seen):
            sign = ""
            if tier is not None:
                sign = "≤ " if (values[rows] < tier).any() else "≥ " if (values[rows] > tier).any() else ""
            tiers.append(TierErrors(sign + tier_name(tier), self._errors(rows)))
        return tuple(tiers)
