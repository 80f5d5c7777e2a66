"""A column from an Arrow array of text, with the cells that `text_column` gives and no Python step for each row."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unseen.tables.buffers import from_mask, from_texts, to_bytes, to_cells, to_mask, to_numpy, to_packed
from unseen.tables.cells import MISSING_MARKERS, category_text
from unseen.tables.column import Column, narrow, text_column
from unseen.tables.digits import EXPONENT, UNREAD, as_strings
from unseen.tables.locale import Locale
from unseen.tables.long_text import LongText
from unseen.tables.plain_numbers import read_plain

# What `str.strip` removes.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))

_PROBE = 256
# Python is as quick as Arrow for this many cells.
_FEW_CELLS = 64
_LIKE_A_NUMBER = re.compile(r"-?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?")
# Only a cell that starts like a date with its year last, or like a number with a mark, can tell a locale.
_MAY_TELL = r"^\p{Nd}\p{Nd}?[-/]\p{Nd}\p{Nd}?[-/]|^[^A-Za-z:.,]*[.,][^A-DF-Za-df-z]*$"


def arrow_column(
    array: pa.Array | pa.ChunkedArray, locale: Locale, markers: Collection[str] = MISSING_MARKERS
) -> Column:
    """A column from strings, or from a dictionary of strings. Nulls are missing. Its `long` text is not copied."""
    if isinstance(array, pa.ChunkedArray):
        if pa.types.is_string(array.type) and array.nbytes >> 31:
            array = array.cast(pa.large_string())
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if not len(array):
        return text_column([], locale, markers)
    if pa.types.is_dictionary(array.type):
        # Encoding the indices drops the values that no row holds, and orders the rest as they appear.
        used = pc.dictionary_encode(array.indices, null_encoding="encode")
        return _repeating(_filled(_filled(array.dictionary).take(used.dictionary)), used.indices, locale, markers)
    texts = _filled(array)
    probe = texts.slice(0, _PROBE)
    distinct = len(pc.unique(probe))
    if 2 * distinct <= len(probe) or len(texts) <= _FEW_CELLS:
        encoded = pc.dictionary_encode(texts)
        return _repeating(encoded.dictionary, encoded.indices, locale, markers)
    column = _cell_by_cell(texts, locale, markers, as_numbers=True)
    if column.digits or not _may_repeat(texts):
        return column
    # Text that repeats only at a distance is still worth holding once.
    encoded = pc.dictionary_encode(texts)
    if 2 * len(encoded.dictionary) > len(texts):
        return column
    return _repeating(encoded.dictionary, encoded.indices, locale, markers)


def _may_repeat(texts: pa.Array) -> bool:
    """Whether half the texts may be repeats. If so, 8 √n of the n, drawn at random, hold some 32 pairs or more."""
    if len(texts) < 4 * _PROBE:
        return True
    chosen = np.zeros(len(texts), bool)
    chosen[np.random.default_rng(0).integers(len(texts), size=int(8 * len(texts) ** 0.5))] = True
    sample = texts.filter(from_mask(chosen))
    return len(sample) - len(pc.unique(sample)) >= 8


def _filled(texts: pa.Array) -> pa.Array:
    """The texts in a type that every kernel takes, and empty where they are null."""
    if texts.type not in (pa.string(), pa.large_string()):
        texts = texts.cast(pa.large_string())
    return pc.coalesce(texts, _empty(texts.type)) if texts.null_count else texts


@cache
def _empty(kind: pa.DataType) -> pa.Scalar:
    return from_texts([""]).cast(kind)[0]


def _repeating(distinct: pa.Array, indices: pa.Array, locale: Locale, markers: Collection[str]) -> Column:
    index = to_numpy(indices, np.int32)
    if len(distinct) <= _FEW_CELLS:
        column = text_column(distinct.to_pylist(), locale, markers)
    else:
        column = _cell_by_cell(distinct, locale, markers, as_numbers=8 * len(distinct) > len(index))
    column = column if column.digits else column.spelled_out()
    if column.index is not None:
        index = column.index[index]
    if column.digits or 2 * len(column.cells) > len(index):
        return replace(column, index=None).take(index.astype(np.intp))
    return replace(column, index=narrow(index, len(column.cells)).copy())


def _cell_by_cell(texts: pa.Array, locale: Locale, markers: Collection[str], *, as_numbers: bool) -> Column:
    data, offsets = to_bytes(texts)
    if not len(data) or (data.max() > 127 and not unicodedata.is_normalized("NFC", str(data.data, "utf-8"))):
        return text_column(texts.to_pylist(), locale, markers)
    firsts, lasts = data.take(offsets[:-1], mode="clip"), data.take(offsets[1:] - 1, mode="clip")
    if min(firsts.view(np.int8).min(), lasts.view(np.int8).min()) <= ord(" "):  # Beyond ASCII, a byte is negative.
        texts = pc.utf8_trim(texts, SPACES)
        firsts = data[:0]
        offsets = to_bytes(texts)[1]
    marks = frozenset([""] if (offsets[1:] == offsets[:-1]).any() else [])
    texts, found = _without_markers(texts, firsts.tobytes(), frozenset(markers))
    column = _held(texts, locale, as_numbers=as_numbers)
    column.marks = marks.union(found)
    return column


def _held(texts: pa.Array, locale: Locale, *, as_numbers: bool) -> Column:
    """Tidy texts, in the form that takes least memory."""
    sample = texts.slice(0, 16).to_pylist()
    if as_numbers and any(map(_LIKE_A_NUMBER.fullmatch, sample)):
        mark = locale.decimal or ("," if any("," in text for text in sample) else ".")
        numbers, digits = read_plain(texts, mark)
        column = Column(numbers, None, locale, digits=digits)
        if 2 * np.count_nonzero(digits.unread() != b"") < np.count_nonzero(digits.places != UNREAD):
            column.locale = _locale_of_numbers(column, texts)
            return column
    locale, packed = _locale_of_text(texts, locale), to_packed(texts)
    if packed is not None:
        return Column(packed, None, locale)
    return Column.of_long(LongText((texts,)), locale)


def _without_markers(texts: pa.Array, firsts: bytes, markers: frozenset[str]) -> tuple[pa.Array, list[str]]:
    """Empties the cells that are markers, and lists those. `firsts` holds every cell's first byte, if that is known."""
    spellings, initials = _spellings(markers)
    if firsts and not any(initial in firsts for initial in initials):
        return texts, []
    marked = pc.is_in(texts, value_set=spellings.cast(texts.type))
    return pc.if_else(marked, _empty(texts.type), texts), pc.unique(texts.filter(marked)).to_pylist()


@cache
def _spellings(markers: frozenset[str]) -> tuple[pa.Array, set[bytes]]:
    ways = (way for marker in markers for way in (marker, f"{marker}.0", f"'{marker}"))
    spellings = [way for way in ways if way in markers or category_text(way) in markers]
    return from_texts(spellings), {way.encode()[:1] for way in spellings}


def _locale_of_numbers(column: Column, texts: pa.Array) -> Locale:
    """Shows `Locale.inferred` the cells with no plain number, and the first plain one that tells its mark."""
    assert column.digits
    places, size = column.digits.places, np.abs(column.cells)
    tells = (places > 0) & ((places != 3) | (size < 1) | (size >= 1000))
    first = int(tells.argmax()) if tells.any() else len(places)
    if not len(column.digits.kept):
        return column.locale.then(Locale(column.digits.mark if tells.any() else None))
    shown = places < 0
    shown[first:] &= places[first:] != EXPONENT
    shown[first : first + 1] = True
    return _locale_of_text(texts.filter(from_mask(shown)), column.locale)


def _locale_of_text(texts: pa.Array, locale: Locale) -> Locale:
    data, offsets = to_bytes(texts)
    if not len(data):
        return locale
    # No word tells a locale.
    lower_case = data.take(offsets[:-1], mode="clip") | 32
    telling = ((lower_case < ord("a")) | (lower_case > ord("z"))) & (offsets[1:] > offsets[:-1])
    if texts[0].as_py()[4:5] == "-":  # Nor does a date that starts with its year.
        year_first = data.take(offsets[:-1] + 4, mode="clip") == ord("-")
        for place in range(4):
            year_first &= data.take(offsets[:-1] + place, mode="clip") - np.uint8(ord("0")) < 10
        telling &= ~year_first
    if telling.any() and not (data - np.uint8(ord(",")) < 4).any():  # Nor does text with none of , - . and /.
        return locale
    if np.count_nonzero(telling) > _FEW_CELLS:  # Arrow compiles its pattern anew for each call.
        telling[telling] = to_mask(pc.match_substring_regex(texts.filter(from_mask(telling)), _MAY_TELL))
    if not telling.any():
        return locale
    return locale.inferred("\n".join(as_strings(to_cells(texts.filter(from_mask(telling))))))
