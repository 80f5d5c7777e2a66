"""Terms: their algebra, and reading them from the text of a formula."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from unseen.errors import InputError

Literal = tuple[int, int]  # A bit and the value that it must have.
Term = tuple[Literal, ...]  # In the order of the bits.

MAX_BIT = 1_000_000

_OR = re.compile(r"\s*(?:\bor\b|\|\|?|∨)\s*", re.IGNORECASE)  # noqa: RUF001
_AND = re.compile(r"\s*(?:\band\b|&&?|∧)\s*", re.IGNORECASE)
_NOT = re.compile(r"(?:not\b|[~!¬])\s*", re.IGNORECASE)
_PATTERN = re.compile(r"[01*]+")
_NUMBERED = re.compile(r"x(\d+)")
_WORD = re.compile(r"[^\W\d]\w*")
# Stands for a known name while the text is taken apart, since a name may hold brackets, "and" or "or".
_KNOWN = re.compile("\0(\\d+),([01])\0")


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


def read_formula(
    text: str | Iterable[str], width: int | None, names: tuple[str, ...], opposites: tuple[str, ...]
) -> tuple[tuple[Term, ...], int, tuple[str, ...]]:
    """The terms of a formula, the number of its bits and their names."""
    whole = text if isinstance(text, str) else " or ".join(part or "true" for part in text) or "false"
    if names and width is None:
        width = len(names)
    parts = [_unwrap(part) for part in _OR.split(_unwrap(_hide(whole, names, opposites)))]
    words: list[str] = []
    terms: list[Term] = []
    for part in parts:
        if part.lower() == "true":
            terms.append(())
        elif _PATTERN.fullmatch(part):
            width = len(part) if width is None else width
            if len(part) != width:
                raise InputError(f"The term {part} has {len(part)} places, but the formula has {width} bits.")
            terms.append(tuple((bit, int(cell)) for bit, cell in enumerate(part) if cell != "*"))
        elif part.lower() != "false":
            terms.append(tuple(_literal(piece, None if names else words, whole) for piece in _AND.split(part)))
    if words:
        if any(_PATTERN.fullmatch(part) for part in parts) or re.search(rf"\b{_NUMBERED.pattern}\b", whole):
            raise InputError(f"The formula {whole!r} calls some bits by name and some by position. Pass their names.")
        names = tuple(words)
    if width is None:
        width = 1 + max((bit for term in terms for bit, _ in term), default=-1)
    return tuple(terms), width, names


def _hide(text: str, names: tuple[str, ...], opposites: tuple[str, ...]) -> str:
    known = {word: f"\0{bit},0\0" for bit, word in enumerate(opposites)}
    known |= {word: f"\0{bit},1\0" for bit, word in enumerate(names)}
    present = sorted((word for word in known if word and word in text), key=len, reverse=True)
    if not present:
        return text
    return re.sub(rf"(?<![\w*.])(?:{'|'.join(map(re.escape, present))})(?![\w*.])", lambda word: known[word[0]], text)


def _unwrap(text: str) -> str:
    """The text without brackets that enclose all of it."""
    text = text.strip()
    if not (text.startswith("(") and text.endswith(")")):
        return text
    depth = 0
    for character in text[:-1]:
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return text
    return _unwrap(text[1:-1])


def _literal(text: str, words: list[str] | None, whole: str) -> Literal:
    """Reads one literal. A new word is added to `words`, unless that is None."""
    text = _unwrap(text)
    if negation := _NOT.match(text):
        bit, value = _literal(text[negation.end() :], words, whole)
        return bit, 1 - value
    if known := _KNOWN.fullmatch(text):
        return int(known[1]), int(known[2])
    if numbered := _NUMBERED.fullmatch(text):
        number = float(numbered[1])  # int() refuses thousands of digits.
        if not number:
            raise InputError(f"The formula {whole!r} has x0, but bits without names are called x1, x2 and so on.")
        if number > MAX_BIT:
            raise InputError(f"The formula {whole!r} has a bit past the limit of x{MAX_BIT}.")
        return int(number) - 1, 1
    if words is not None and _WORD.fullmatch(text) and text.lower() not in ("true", "false"):
        if text not in words:
            words.append(text)
        return words.index(text), 1
    raise InputError(
        f"Cannot read {_KNOWN.sub('…', text)!r} as a bit in the formula {whole!r}. "
        "Write an OR of ANDs of the bits' names, such as '(x1 and not x2) or x3', or patterns, such as '10* or **1'."
    )
