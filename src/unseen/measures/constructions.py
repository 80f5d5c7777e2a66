"""Covering arrays with an algebraic structure. Where one is short, it is a better start than a greedy suite."""

import math
from collections.abc import Sequence
from itertools import combinations, count, islice, product

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int32]

# Shrinking takes about this share off a greedy suite, so a starter that saves less is not worth seeking.
_SHRUNK = 0.87
_STARTER_VALUES = range(5, 17)
_STARTER_LENGTHS, _STARTER_MOVES, _STARTER_REST = 3, 400, 3


def known_array(levels: Sequence[int], strength: int, most_rows: int) -> Rows | None:
    """Rows that hold every combination of this strength, if a construction needs no more than `most_rows`."""
    width, values = len(levels), max(levels)
    if strength < 2 or values**strength > most_rows:
        return None
    if width <= strength + 1:
        rows = _with_check_digit(values, strength)
    elif strength == 2 and values == 2:
        rows = _binary_pairs(width)
    else:
        orders = [order for order in range(values, int(most_rows ** (1 / strength)) + 2) if _prime_of(order)]
        order = min(orders, key=lambda order: _rows_over(order, strength, width), default=0)
        height = _rows_over(order, strength, width) if order else math.inf
        if strength == 2 and (cyclic := _cyclic(values, width, min(height, _SHRUNK * most_rows))) is not None:
            rows = cyclic
        elif height > most_rows:
            return None
        else:
            rows = _orthogonal(order, strength, width) if width <= order + 1 else _product(order, width)
    # A column with fewer values than the array may have any of them in place of those that it lacks.
    return (rows[:, :width] % np.array(levels)).astype(np.int32) if len(rows) <= most_rows else None


def fewest_for_pairs(width: int) -> int:
    """The fewest rows that hold all pairs of this many columns of two values or more (Kleitman and Spencer; Katona)."""
    return next(rows for rows in count(4) if math.comb(rows - 1, (rows + 1) // 2) >= width)


def _binary_pairs(width: int) -> NDArray[np.int64]:
    """Under a row of zeros, each column is another set of over half the rows, so any two meet and neither is inside."""
    height = fewest_for_pairs(width)
    rows = np.zeros((height, width), np.int64)
    for column, ones in enumerate(islice(combinations(range(1, height), (height + 1) // 2), width)):
        rows[list(ones), column] = 1
    return rows


def _with_check_digit(values: int, strength: int) -> NDArray[np.int64]:
    digits = _digits(values, strength)
    return np.column_stack([digits, digits.sum(axis=1) % values])


def _rows_over(order: int, strength: int, width: int) -> float:
    if width <= order + 1:
        return float(order**strength)
    return order + _places(order, width) * (order * order - order) if strength == 2 else math.inf


def _orthogonal(order: int, strength: int, width: int) -> NDArray[np.int64]:
    """Bush's array: a row is a polynomial's value at each point of a field, and then its leading coefficient."""
    plus, times = _field(order)
    coefficients = _digits(order, strength)
    points = np.arange(min(width, order))
    rows = np.zeros((len(coefficients), len(points)), np.int64)
    for coefficient in coefficients.T:
        rows = plus[times[rows, points], coefficient[:, None]]
    return np.column_stack([rows, coefficients[:, 0]])


def _product(order: int, width: int) -> NDArray[np.int64]:
    """Two columns differ in some digit of their numbers, and each digit has a copy of Bush's array for pairs.

    The copies share their first rows, which are constant.
    """
    lines = _orthogonal(order, 2, order)
    digits = _digits(order, _places(order, width))[:width]
    copies = [lines[order:, digit] for digit in digits.T]
    return np.vstack([lines[:order, digits[:, 0]], *copies])


def _cyclic(values: int, width: int, most_rows: float) -> NDArray[np.int64] | None:
    """Meagher and Stevens' array: one row, with its columns rotated and all its values but the last cycled every way.

    The last value stands once in that row, and alone in one more.
    """
    cycle = values - 1
    shortest = max(width, values + values // 3)
    for length in range(shortest, shortest + _STARTER_LENGTHS):
        if values not in _STARTER_VALUES or length * cycle + 1 >= most_rows or length > 3 * values:
            break
        if (starter := _starter(cycle, length)) is not None:
            cycled = np.column_stack([np.full(cycle, cycle), (starter + np.arange(cycle)[:, None]) % cycle])
            return np.vstack([*(np.roll(cycled, turn, axis=1) for turn in range(length)), np.full(length, cycle)])
    return None


def _starter(cycle: int, length: int) -> NDArray[np.int64] | None:
    """All but the first cell of a row in which, at each distance around it, the cells differ by every amount.

    A tabu search makes the change of one cell that leaves the fewest amounts lacking.
    """
    random = np.random.RandomState(0)  # Its stream, unlike a Generator's, is the same in every version of NumPy.
    partners = (np.arange(length) + np.arange(1, length // 2 + 1)[:, None]) % length
    counted = (partners > 0) & (np.arange(length) > 0)
    bits = (1 << np.arange(2 * cycle) % cycle).astype(np.uint16)
    cells, codes = np.divmod(np.arange(cycle, length * cycle), cycle)
    row, changed = random.randint(cycle, size=length).astype(np.int8), np.full(length, -_STARTER_REST)
    for move in range(_STARTER_MOVES):
        rows = np.tile(row[:, None], len(cells))
        rows[cells, np.arange(len(cells))] = codes
        amounts = np.bitwise_or.reduce(bits.take(rows[partners] - rows + cycle) * counted[..., None], axis=1)
        lacking = len(partners) * cycle - np.bitwise_count(amounts).sum(axis=0, dtype=np.int64)
        if not lacking.all():
            return np.asarray(rows[1:, lacking.argmin()], np.int64)
        is_tabu = (codes == row[cells]) | (changed[cells] > move - _STARTER_REST)
        best = np.argmin(lacking + random.random_sample(len(cells)) + is_tabu * length * cycle)
        row[cells[best]], changed[cells[best]] = codes[best], move
    return None


def _places(base: int, numbers: int) -> int:
    return next(places for places in count(1) if base**places >= numbers)


def _digits(base: int, places: int) -> NDArray[np.int64]:
    """Every number of this many places, in order, with its highest digit first."""
    return np.indices((base,) * places).reshape(places, -1).T


def _prime_of(order: int) -> int | None:
    """The prime of which this is a power, if it is one."""
    prime = next((factor for factor in range(2, order + 1) if order % factor == 0), None)
    return prime if prime and prime ** _places(prime, order) == order else None


def _field(order: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The tables of sums and products. An element's digits are a polynomial, modulo the first one that is prime."""
    prime = _prime_of(order) or order
    degree = _places(prime, order)
    digits, worth = _digits(prime, degree), prime ** np.arange(degree)[::-1]
    plus = (digits[:, None] + digits) % prime @ worth
    for modulus in product(range(prime), repeat=degree):
        products = np.zeros((order, order, degree), np.int64)
        for digit in digits.T:
            overflow = products[..., :1] * np.array(modulus)
            products = np.concatenate([products[..., 1:], np.zeros_like(products[..., :1])], axis=2)
            products = (products + overflow + digit[:, None, None] * digits) % prime
        times = products @ worth
        if times[1:, 1:].all():
            return plus, times
    raise AssertionError("Every prime power has a field.")
