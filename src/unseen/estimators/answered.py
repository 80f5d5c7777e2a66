"""How some thresholds did on rows whose truth is known: by predicted class, and by true class."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

from numpy.typing import NDArray

from unseen.estimators.bound import Predicted, Thresholds
from unseen.estimators.error_counts import ErrorCount, Errors, shown_errors
from unseen.files.archive import require
from unseen.privacy import DISCLOSED, Privacy
from unseen.text import listed


@dataclass(frozen=True)
class Answered:
    """How some thresholds did on `rows` rows.

    Attributes:
        errors: Among the rows that were answered, overall and by predicted class.
        missed: By true label, all its rows and how many were answered wrongly. It is empty in format 1.
    """

    rows: int
    errors: Errors
    missed: dict[Any, ErrorCount]

    @classmethod
    def of(cls, rows: Predicted, thresholds: Thresholds, classes: NDArray[Any]) -> Self:
        answered = rows.answered(thresholds)
        errors = Errors.of(rows.wrong[answered], rows.predicted[answered], classes)
        return cls(len(answered), errors, Errors.of(rows.wrong & answered, rows.truth, classes).by_class)

    @property
    def share(self) -> float:
        """The share of the rows that was answered."""
        return self.errors.overall.rows / self.rows

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, without the labels."""
        return {
            "rows": self.rows,
            "by_class": list(map(asdict, self.errors.by_class.values())),
            "by_true_class": list(map(asdict, self.missed.values())),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any], classes: list[Any]) -> Self:
        """The inverse of `to_dict`. Raises ValueError if the counts contradict each other."""
        by_class = _counts(data["by_class"], classes)
        missed = _counts(data["by_true_class"], classes) if data.get("by_true_class") else {}
        counts = by_class.values()
        overall = ErrorCount(sum(each.rows for each in counts), sum(each.errors for each in counts))
        require(data["rows"] >= max(overall.rows, 1), "counts")
        return cls(int(data["rows"]), Errors(overall, by_class), missed)

    def text(self, privacy: Privacy) -> str:
        rows, answered = privacy.count(self.rows), privacy.part(self.errors.overall.rows, self.rows)
        if self.share == 1:
            return f"the error was {self.errors.text(privacy)}"
        if not self.share:
            return f"none of {rows.of('row')} was answered"
        if not answered.exact:  # The counts of errors would give away how many rows were not answered.
            wrong = privacy.count(self.errors.overall.errors)
            return f"{answered} of {rows} rows were answered, with {wrong.of('error')}"
        return f"{self.share:.1%} of {rows} rows were answered, with an error of {self.errors.text(privacy)}"

    def by_true_class(self, privacy: Privacy) -> Iterator[str]:
        """Sentences on the rows that were missed, and on any class that was never the right answer."""
        if not self.missed or not self.share:
            return
        # With these counts beside them, the hidden counts by predicted class could be had by subtraction.
        right = {label: count.rows - count.errors for label, count in self.errors.by_class.items()}
        if not any(map(privacy.hides, [*right.values(), *(count.rows for count in self.errors.by_class.values())])):
            shown = shown_errors(list(self.missed.values()), privacy)
            classes = ", ".join(f"{label}: {count}" for label, count in zip(self.missed, shown, strict=True))
            yield f"By true class, the share that was answered wrongly: {classes}."
        if unfound := [label for label, count in self.missed.items() if count.rows and not right[label]]:
            yield f"No row whose true class is {listed(unfound)} was answered rightly: that class is never found."

    def __str__(self) -> str:
        return self.text(DISCLOSED)


def _counts(data: list[dict[str, Any]], classes: list[Any]) -> dict[Any, ErrorCount]:
    counts = [ErrorCount(int(each["rows"]), int(each["errors"])) for each in data]
    require(all(0 <= each.errors <= each.rows for each in counts), "counts")
    return dict(zip(classes, counts, strict=True))
