"""Telling an identifier, which would be a witness for every row, from a measurement."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .column import Column, Reading
from .values import FEW_VALUES, Values

_NEARLY_ALL = 0.9
# In fewer rows, categories may all differ, and a measurement may run 1, 2, 3, by chance.
_ROWS_FOR_TEXT = 20
_ROWS_FOR_COUNTER = 10
_ROWS_FOR_NAME = 3

_PEOPLE = "client|customer|employee|member|participant|passenger|patient|person|respondent|student|user"
_THINGS = f"{_PEOPLE}|account|case|encounter|invoice|order|record|row|sample|serial|subject|transaction"
_SURE_NAME = re.compile(rf"(?:.* )?(?:id|identifier|uuid|guid|mrn|ssn)|id .*|(?:{_THINGS}) ?(?:id|no|nr|nbr|number)")
_LIKELY_NAME = re.compile(rf"(?:.* )?(?:code|key)|(?:{_THINGS})(?: .*number| num)?|index|no|nr|unnamed \d+|")
_COUNTER_NAME = re.compile(r"test(?: case)?|run|trial|concept")
_QUANTITY = re.compile(r"[-+<>~]?[0-9]+(?:[.,][0-9]+ ?| )[^\W\d]{1,5}|[0-9]+ ?(?:[kmµ]?g|[ckm]?m|ml|lbs?|°[CF]?)")


def is_identifier(
    name: str, column: Column, reading: Reading, values: Values, distinct: NDArray[Any], rows: int
) -> bool:
    """Whether a column names its rows. `distinct` holds its values, and `rows` counts the cells that have one."""
    if reading not in ("text", "number") or len(distinct) < _ROWS_FOR_NAME:
        return False
    nearly_all = len(distinct) >= _NEARLY_ALL * rows
    if reading == "number" and not (distinct.dtype.kind != "f" or np.all(distinct == np.rint(distinct))):
        return False
    if has_identifier_name(name) and (nearly_all or len(distinct) > FEW_VALUES):
        return True
    words = _words(name)
    if len(distinct) > FEW_VALUES and _names_people(words, distinct):
        return True
    if not nearly_all:
        return False
    likely = _LIKELY_NAME.fullmatch(words)
    if (likely and rows >= _ROWS_FOR_COUNTER) or words in ("unnamed 0", "unnamed 1"):
        return True
    if reading == "text":
        if rows >= _ROWS_FOR_TEXT:
            return not are_quantities(distinct)
        return rows > _ROWS_FOR_NAME and _are_serial(column.spread(values.data, "").tolist())
    numbers = column.spread(values.data, -1)
    counts = numbers[0] in (0, 1) and bool(np.all(np.diff(numbers) == 1))
    return counts and bool(rows >= _ROWS_FOR_COUNTER or likely or _COUNTER_NAME.fullmatch(words))


def _names_people(words: str, distinct: NDArray[Any]) -> bool:
    """Whether a column says whose row each is, though a person may have many. A subject may also be taught."""
    if words == "subject":
        return all(re.search("[0-9]", str(value)) for value in distinct)
    return bool(re.fullmatch(_PEOPLE, words))


def _are_serial(texts: list[str]) -> bool:
    """Whether the texts run T1, T2, T3 or case-00, case-01, case-02."""
    stem = texts[0].rstrip("0123456789")
    start = int(texts[0].endswith("1"))
    return all(re.fullmatch(rf"{re.escape(stem)}0*{number}", text) for number, text in enumerate(texts, start))


def has_identifier_name(name: str) -> bool:
    """Whether the name is one such as `patient_id`, which no measurement bears."""
    return bool(_SURE_NAME.fullmatch(_words(name)))


def are_quantities(texts: NDArray[Any]) -> bool:
    """Whether the texts are numbers with a unit, such as `71.5 kg`."""
    return len(texts) > FEW_VALUES and all(map(_QUANTITY.fullmatch, texts))


def _words(name: str) -> str:
    """`PatientID` and `patient_id` as `patient id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
