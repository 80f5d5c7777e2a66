"""Covering arrays that algebra gives outright. Where one is short, it is a better start than any search finds."""

import math
from collections.abc import Sequence
from itertools import combinations, count, islice, product

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int32]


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
        if not order or _rows_over(order, strength, width) > most_rows:
            return None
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
