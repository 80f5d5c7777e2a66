"""Support sets, as in Logical Analysis of Data: few bits that still tell the classes apart.

Choosing them is a set cover whose elements are the pairs of rows from different classes. The pairs are too many to
list. So cover a sample of the pairs that still lack bits, and look for more, until none is left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unseen.rules.sample import distinct_rows

Choice = tuple[int, int]  # A family, and a bit of that family.
_Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]
_SAMPLE_CELLS = 1 << 20  # Pairs times families in one sample.


@dataclass(frozen=True)
class Candidates:
    """A family of `count` bits. Bit i is set on the rows where `codes > i` if `ordered`, and else `codes == i`."""

    codes: NDArray[np.int32]
    count: int
    ordered: bool

    def bit(self, index: int) -> NDArray[np.bool_]:
        """The bit's value on each row."""
        return self.codes > index if self.ordered else np.equal(self.codes, index)

    def distances(self, pairs: _Pairs) -> NDArray[np.int32]:
        """For each pair, how many of the bits separate it."""
        first, second = self.codes[pairs[0]], self.codes[pairs[1]]
        if self.ordered:
            return np.asarray(np.abs(first - second))
        return np.where(first != second, (first >= 0).astype(np.int32) + (second >= 0), 0)

    def separated(self, pairs: _Pairs) -> NDArray[np.intp]:
        """For each bit, how many of the pairs it separates."""
        first, second = self.codes[pairs[0]], self.codes[pairs[1]]
        if self.ordered:
            begin = np.bincount(np.minimum(first, second), minlength=self.count + 1)
            end = np.bincount(np.maximum(first, second), minlength=self.count + 1)
            return np.cumsum(begin - end)[:-1]
        differ = first != second
        return np.bincount(np.append(first[differ], second[differ]) + 1, minlength=self.count + 1)[1:]


def support_set(families: Sequence[Candidates], labels: NDArray[np.intp], separation: int = 1) -> list[Choice]:
    """Bits on which rows of different classes differ `separation` times, or as often as all the candidates allow.

    None of the bits can be left out, though a smaller set may exist.
    """
    rows, _ = distinct_rows(np.column_stack([labels.astype(np.int32), *(family.codes for family in families)]))
    families = [Candidates(family.codes[rows], family.count, family.ordered) for family in families]
    cover = _Cover(families, labels[rows], separation)
    while cover.extend():
        pass
    cover.prune()
    return sorted(cover.chosen)


class _Cover:
    def __init__(self, families: Sequence[Candidates], labels: NDArray[np.intp], separation: int) -> None:
        self.families, self.labels, self.separation = families, labels, separation
        self.chosen: dict[Choice, NDArray[np.uint8]] = {}  # With the bit's value on each row.
        self.sample_size = max(1024, _SAMPLE_CELLS // max(1, len(families)))

    def extend(self) -> bool:
        """Adds bits greedily until a sample of the pairs that lack some has enough. False if no pair lacks any."""
        sample, found = [], 0
        for block in self._lacking():
            sample.append(block)
            found += block.shape[1]
            if found >= self.sample_size // 2:
                break
        if not found:
            return False
        first, second, lack = np.concatenate(sample, axis=1)
        # The last few pairs of a sample say little about the others, so a full sample is replaced early.
        enough = found // 16 if found >= self.sample_size // 2 else 0
        while len(lack) > enough:
            gains = [family.separated((first, second)) for family in self.families]
            for family, index in self.chosen:
                gains[family][index] = 0
            family = int(np.argmax([gain.max(initial=0) for gain in gains]))
            index = int(gains[family].argmax())
            bit = self.chosen[family, index] = self.families[family].bit(index).view(np.uint8)
            lack = lack - (bit[first] != bit[second])
            first, second, lack = first[lack > 0], second[lack > 0], lack[lack > 0]
        return True

    def prune(self) -> None:
        """Drops the bits that later choices made needless."""
        for choice in list(self.chosen):
            bit = self.chosen.pop(choice)
            if any(block.size for block in self._lacking()):
                self.chosen[choice] = bit

    def _lacking(self) -> Iterator[NDArray[np.intp]]:
        """Blocks of the pairs that lack bits: their first rows, their second rows, and how many bits they lack."""
        bits = np.array(list(self.chosen.values()), dtype=np.uint8).reshape(-1, len(self.labels))
        # Split the bits into `separation` parts. Rows that differ on fewer bits than that agree on a whole part.
        count = min(self.separation, len(bits) + 1)
        parts = [_packed(bits[start::count]) for start in range(count)]
        whole = np.hstack(parts)
        for part in parts:
            for first, second in _pairs_within(distinct_rows(part)[1], self.labels, self.sample_size):
                have = np.bitwise_count(whole[first] ^ whole[second]).sum(axis=1, dtype=np.intp)
                close = have < self.separation
                pairs = first[close], second[close]
                possible = sum(family.distances(pairs) for family in self.families)
                lack = np.minimum(possible, self.separation) - have[close]
                yield np.array([*pairs, lack])[:, lack > 0]


def _packed(bits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """From bits by rows to rows by bytes."""
    octets = np.zeros((-(-len(bits) // 8), bits.shape[1]), dtype=np.uint8)
    for place in range(8):  # np.packbits is slow along this axis.
        octets[: len(bits[place::8])] |= bits[place::8] << place
    return np.ascontiguousarray(octets.T)


def _pairs_within(groups: NDArray[np.intp], labels: NDArray[np.intp], block: int) -> Iterator[_Pairs]:
    """The pairs of rows with one group and different labels, in blocks that each spread over all the groups."""
    classes = int(labels.max(initial=0)) + 1
    keys = groups * classes + labels
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    # In this order a row's partners are one run: from the end of its class to the end of its group.
    begin = np.searchsorted(keys, keys, side="right")
    partners = np.searchsorted(keys, (keys // classes + 1) * classes) - begin
    ends = np.cumsum(partners)
    total = int(partners.sum())
    stride = -(-total // block)
    for offset in range(stride):
        numbers = np.arange(offset, total, stride)
        first = np.searchsorted(ends, numbers, side="right")
        yield order[first], order[begin[first] + ends[first] - 1 - numbers]
