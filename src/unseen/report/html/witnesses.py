"""What the pages say of a witness, and of a row that has one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from unseen.privacy import FEWEST
from unseen.report.html.blocks import Conditions, Step
from unseen.report.html.values import LONGEST_VALUE, Values
from unseen.search.witness import Witness, WitnessCounts, show_count
from unseen.text import clipped, show_p_value


@dataclass(frozen=True)
class Witnesses:
    """Puts witnesses in words. `sample` is the number of reference rows that the p-values rest on."""

    values: Values
    sample: int

    def text(self, witness: Witness) -> Conditions:
        return Conditions(self._conditions(witness))

    def steps(self, narrowing: WitnessCounts) -> list[Step]:
        """The reference rows that are left, condition by condition."""
        if not narrowing.witness:
            return []
        words = enumerate(self._conditions(narrowing.witness))
        conditions = ["All reference rows", *(f"{'and' if place else 'where'} {text}" for place, text in words)]
        counts = [self.values.privacy.count(rows) for rows in (narrowing.rows, *narrowing.left)]
        return [Step(text, str(n), n.high / counts[0].high) for text, n in zip(conditions, counts, strict=True)]

    def expected(self, narrowing: WitnessCounts) -> tuple[float, str]:
        """The expected count, and its text. It is a product of counts, so where one is small, only a bound is given."""
        hides = self.values.privacy.hides
        if not any(map(hides, narrowing.alone)) or not all(narrowing.alone):
            return narrowing.witness.expected, show_count(narrowing.witness.expected)
        rows = max(narrowing.rows, FEWEST)
        bound = rows * math.prod((FEWEST if hides(count) else count) / rows for count in narrowing.alone)
        return bound, f"under {show_count(bound)}"

    def p_value(self, p_value: float) -> tuple[float, str]:
        shown, is_bound = self.values.privacy.p_value(p_value, self.sample)
        return shown, ("≤ " if is_bound and shown >= 0.001 else "") + show_p_value(shown)

    def _conditions(self, witness: Witness) -> Iterator[str]:
        for each in witness:
            assumed = each.column in witness.assumed
            yield f"{self.values.of_reference(each)} (assumed)" if assumed else self.values.of_new_row(each)


def identifier(identifiers: dict[str, str]) -> dict[str, str]:
    """The first of a row's identifiers, under a header that none of the report's own can equal."""
    return {f"{clipped(name, 24)} ": clipped(cell, LONGEST_VALUE) for name, cell in list(identifiers.items())[:1]}
