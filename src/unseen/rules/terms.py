"""The algebra of terms."""

from collections import Counter
from collections.abc import Iterable, Sequence

Literal = tuple[int, int]  # A bit and the value that it must have.
Term = tuple[Literal, ...]  # In the order of the bits.


def normal(literals: Iterable[Sequence[int]]) -> Term:
    """The term of these literals."""
    return tuple(sorted({(int(bit), int(value)) for bit, value in literals}))


def conjoin(term: Term, literal: Literal) -> Term:
    """The term with one more literal."""
    return tuple(sorted({*term, literal}))


def is_satisfiable(term: Term) -> bool:
    """False if the term asks for both values of a bit."""
    return len(dict(term)) == len(term)


def absorb(terms: Iterable[Term]) -> list[Term]:
    """The terms, in their order, without repeats and without those that contain another."""
    distinct = list(dict.fromkeys(terms))
    # Bit i of a literal's mask says that term i has the literal, so the terms that contain a term are one AND away.
    having: dict[Literal, int] = {}
    for position, term in enumerate(distinct):
        for literal in term:
            having[literal] = having.get(literal, 0) | 1 << position
    absorbed = 0
    for position, term in enumerate(distinct):
        containing = (1 << len(distinct)) - 1
        for literal in term:
            containing &= having[literal]
        absorbed |= containing ^ 1 << position
    return [term for position, term in enumerate(distinct) if not absorbed >> position & 1]


def merge(terms: Sequence[Term]) -> tuple[Term, ...]:
    """Terms of the same function, from which no literal and no term can be dropped."""
    kept = absorb(terms)
    for position, term in enumerate(kept):
        for literal in term:
            shorter = tuple(other for other in kept[position] if other != literal)
            if _implies(shorter, kept):
                kept[position] = shorter
    kept = absorb(kept)
    for term in sorted(kept, key=len, reverse=True):
        others = [other for other in kept if other != term]
        if _implies(term, others):
            kept = others
    return tuple(kept)


def _implies(term: Term, terms: Sequence[Term]) -> bool:
    """Whether one of `terms` is true wherever `term` is."""
    cases = [_given(terms, term)]
    while cases:
        rest = cases.pop()
        if () in rest:
            continue
        uses = Counter(literal for other in rest for literal in other)
        contested = [bit for (bit, value), _ in uses.most_common() if (bit, 1 - value) in uses]
        if not contested:  # Then one point fails every literal.
            return False
        cases += [_given(rest, ((contested[0], value),)) for value in (0, 1)]
    return True


def _given(terms: Sequence[Term], fixed: Term) -> list[Term]:
    """What is left of the terms where the literals `fixed` hold."""
    holding, failing = set(fixed), {(bit, 1 - value) for bit, value in fixed}
    return [tuple(part for part in term if part not in holding) for term in terms if failing.isdisjoint(term)]
