"""Tables with a known truth, and every small DNF by enumeration."""

from functools import cache
from itertools import combinations, product

import numpy as np


def monks_1(rows=124, seed=0):
    """All 432 points, their labels under `a1 = a2 or a5 = 1`, and which of them are for training."""
    points = np.array(list(product(*(range(1, n + 1) for n in (3, 3, 2, 3, 4, 2)))))
    labels = ((points[:, 0] == points[:, 1]) | (points[:, 4] == 1)).astype(int)
    return points, labels, np.random.default_rng(seed).permutation(len(points)) < rows


def tic_tac_toe():
    """Every finished game, and whether x won it."""
    lines = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
    boards, finished = {"b" * 9}, {}
    for player in "xoxoxoxox":
        moves = {board[:i] + player + board[i + 1 :] for board in boards for i in range(9) if board[i] == "b"}
        won = {board for board in moves if any(all(board[i] == player for i in line) for line in lines)}
        finished |= dict.fromkeys(won, player == "x")
        boards = moves - won
    finished |= dict.fromkeys(boards, False)
    return np.array([list(board) for board in sorted(finished)]), np.array([finished[b] for b in sorted(finished)])


def formulas(points, literals, terms, length):
    """The true points of every DNF of this size. A literal is a function of a point."""
    conjunctions = {
        frozenset(x for x in points if all(literal(x) for literal in term))
        for size in range(length + 1)
        for term in combinations(literals, size)
    }
    return {frozenset().union(*chosen) for count in range(terms + 1) for chosen in combinations(conjunctions, count)}


@cache
def bit_formulas(width, terms, length):
    literals = [lambda x, i=i, v=v: x[i] == v for i in range(width) for v in "01"]
    return formulas(fillings("?" * width), literals, terms, length)


def fillings(row, values="01"):
    return ["".join(cells) for cells in product(*(values if cell == "?" else cell for cell in row))]


def fitting(candidates, rows, labels, values="01"):
    """The formulas that give each row its label, for some filling of its missing cells."""
    options = [(fillings(row, values), label) for row, label in zip(rows, labels, strict=True)]
    return [true for true in candidates if all(any((x in true) == label for x in xs) for xs, label in options)]


def possible_labels(fits, row, values="01"):
    return {int(x in true) for true in fits for x in fillings(row, values)}
