"""Formulas in disjunctive normal form: an OR of terms, each an AND of literals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.rules.terms import Term, absorb, conjoin, is_satisfiable, merge, normal, read_formula
from unseen.rules.trees import check_tree, leaves, splits
from unseen.tables.bits import Bits
from unseen.tables.labels import position_of, read_labels

MAX_TERMS = 10_000


@dataclass(frozen=True, repr=False)
class DNF:
    """A formula over `width` bits. Each term is a tuple of literals `(bit, value)`.

    No terms is the constant false, and a term with no literals is true everywhere. `names` words each bit, and
    `opposites` its negation. Two formulas are equal when they have the same terms in the same order.

    >>> formula = DNF.parse("10* or **1")
    >>> print(formula)
    (x1 and not x2) or x3
    >>> formula.evaluate(["100", "110"])
    array([ True, False])
    """

    terms: tuple[Term, ...]
    width: int
    names: tuple[str, ...] = ()
    opposites: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        terms = tuple(normal(term) for term in self.terms)
        for bit, value in (literal for term in terms for literal in term):
            if not 0 <= bit < self.width or value not in (0, 1):
                raise InputError(f"({bit}, {value}) is no literal of a formula over {self.width} bits.")
        for words in (self.names, self.opposites):
            if len(words) not in (0, self.width):
                raise InputError(f"The formula has {self.width} bits, but {len(words)} names.")
        object.__setattr__(self, "terms", tuple(term for term in terms if is_satisfiable(term)))

    @classmethod
    def parse(
        cls,
        text: str | Iterable[str],
        *,
        width: int | None = None,
        names: Sequence[str] = (),
        opposites: Sequence[str] = (),
    ) -> Self:
        """Reads a formula, or a list of its terms.

        A term is a pattern such as `10*`, or literals joined by `and`, such as `x1 and not x2`. Bits are called by
        their `names`, or else x1, x2, ... Any other words name bits in the order in which they first appear.
        """
        terms, width, names = read_formula(text, width, tuple(names), tuple(opposites))
        return cls(terms, width, names, tuple(opposites))

    @classmethod
    def from_tree(cls, tree: Any, label: Any = None, *, names: Sequence[str] = ()) -> Self:
        """Where a decision tree that was fitted on bits gives `label`, by default its last class."""
        check_tree(tree)
        if not all(0 <= cut < 1 for _, cut in splits(tree)):
            raise InputError("The tree was not fitted on bits. DNFClassifier.from_tree reads a tree on numbers.")
        classes, class_of = read_labels(tree.classes_, len(tree.classes_))
        wanted = class_of[-1] if label is None else position_of(label, classes)
        terms = tuple(term for term, answer in leaves(tree, lambda column, _: column) if class_of[answer] == wanted)
        return cls(terms, tree.n_features_in_, tuple(names) or tuple(getattr(tree, "feature_names_in_", ())))

    @property
    def k(self) -> int:
        """The number of terms."""
        return len(self.terms)

    @property
    def l(self) -> int:  # noqa: E743
        """The length of the longest term."""
        return max(map(len, self.terms), default=0)

    @property
    def patterns(self) -> list[str]:
        """The terms written as `10*`."""
        return ["".join(str(fixed.get(bit, "*")) for bit in range(self.width)) for fixed in map(dict, self.terms)]

    def evaluate(self, rows: object) -> NDArray[np.bool_]:
        """The formula's value on each of `rows`, which are bit strings or rows of 0 and 1."""
        cells = self._cells(rows)
        values = np.zeros(len(cells), dtype=bool)
        for term in self.terms:
            values |= (cells[:, [bit for bit, _ in term]] == [value for _, value in term]).all(axis=1)
        return values

    def simplify(self) -> Self:
        """The same function, with no literal and no term that could be left out. A shorter formula may exist."""
        return replace(self, terms=merge(self.terms))

    def negate(self, *, max_terms: int = MAX_TERMS) -> Self:
        """The formula with its outputs swapped (**negation-size**). Refuses to write more than `max_terms` terms."""
        return replace(self, terms=tuple(self._outside([()], max_terms)))

    def disagreement(self, other: "DNF", *, max_terms: int = MAX_TERMS) -> Self:
        """The formula that is true where this one and `other` differ (**error-width**)."""
        if other.width != self.width or (self.names and other.names and self.names != other.names):
            raise InputError("The two formulas are over different bits. Parse both with the same width or names.")
        terms = other._outside(self.terms, max_terms) + self._outside(other.terms, max_terms)
        return replace(self, terms=tuple(absorb(terms)))

    def global_threshold(self, terms: int, length: int) -> int:
        """The similarity from which this hypothesis is right, given the promise (**global-certificate**)."""
        return max(self.k + length, terms + self.l)

    def error_count(self, terms: int, length: int) -> int:
        """The fewest points on which this hypothesis errs if it errs at all, given the promise (**error-count**)."""
        return 1 << max(0, self.width - self.global_threshold(terms, length))

    def __str__(self) -> str:
        def words(term: Term) -> str:
            text = " and ".join(self._literal(*literal) for literal in term) or "true"
            return f"({text})" if len(term) > 1 and self.k > 1 else text

        return " or ".join(map(words, self.terms)) or "false"

    def __repr__(self) -> str:
        return f"<DNF over {self.width} bits: {self}>"

    def _literal(self, bit: int, value: int) -> str:
        name = self.names[bit] if self.names else f"x{bit + 1}"
        if value:
            return name
        return self.opposites[bit] if self.opposites else f"not {name}"

    def _outside(self, within: Iterable[Term], max_terms: int) -> list[Term]:
        """The part of the terms `within` where this formula is false."""
        found = list(within)
        for term in sorted(self.terms, key=len):
            failing = {(bit, 1 - value) for bit, value in term}
            kept = [old for old in found if not failing.isdisjoint(old)]
            growing = [old for old in found if failing.isdisjoint(old)]
            if len(kept) + len(growing) * len(failing) > max_terms:
                raise InputError(
                    f"Writing out the negation of this {self.k}-term formula takes more than {max_terms:,} terms. "
                    "Negate the result of evaluate() instead, or raise max_terms."
                )
            grown = (conjoin(old, literal) for old in growing for literal in sorted(failing))
            found = absorb([*kept, *filter(is_satisfiable, grown)])
        return found

    def _cells(self, rows: object) -> NDArray[np.generic]:
        cells = np.asarray([rows] if isinstance(rows, str) else rows)
        if cells.ndim == 1 and all(isinstance(row, str) and len(row) == self.width for row in cells):
            digits = [["01".find(cell) for cell in row] for row in cells]
            cells = np.array(digits, dtype=int).reshape(len(digits), self.width)
        if cells.ndim != 2 or cells.shape[1] != self.width or not ((cells == 0) | (cells == 1)).all():
            raise InputError(f"This formula takes a list of rows of {self.width} bits, each bit 0 or 1.")
        return cells


def formula_over(bits: Bits, terms: Iterable[Term]) -> DNF:
    """The formula of these terms, worded as the bits' conditions."""
    return DNF(tuple(terms), len(bits), bits.names, tuple(bits.words(bit, 0) for bit in bits.each))
