"""Rows between the names and the data: a survey's questions, units, types, or a rule."""

import re

from unseen.errors import InputError, option
from unseen.files.first_row import SAMPLED_COLUMNS, Sample, filled, is_datum, is_rule
from unseen.files.records import Layout, Record
from unseen.tables.cells import name_key
from unseen.tables.parsing import NO_VALUE

_MOST_ROWS = 3
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ORANGE_ROLES = {"", "class", "c", "meta", "m", "ignore", "i", "weight", "w"}
_ALSO_NAMES = {"year", "month", "week", "day", "hour", "count", "unit", "point"}
_QUALTRICS = re.compile(r"""\{\s*["']ImportId["']\s*:""")
_SURVEY_MONKEY = {"Response", "Open-Ended Response", "Other (please specify)"}
_QUESTION = re.compile(r"\?$|^(?:What|Which|How|Where|When|Why|Please|(?:Do|Did|Are|Have|Would) you) \w")
_TYPE = re.compile(
    r"""
    <?(?: u?int(?:eger)?\d* | (?:big|small|tiny)int | float\d* | [iuf](?:8|16|32|64) | double | dbl | real | long
      | num(?:ber|eric)? | decimal | str(?:ing)? | text | n?(?:var)?char(?:acter)? | chr | object | factor | fct
      | categor(?:y|ical) | nominal | ordinal | continuous | discrete | binary | bool(?:ean)? | logical | lgl
      | date(?:time\d*)? | dttm | time(?:stamp)? | \d+[sdn](?=$) )(?:[(\[][\w, ]+[)\]])?>?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MEASURE = r"""
    (?: (?:[kcdmnpuµμhM]|G)?(?:m|g|l|L|s|mol|Pa|Hz|W|Wh|V|A|J|N|S|B|bar|cal|Eq|IU|U)(?:\^?-?[123]|[²³])?
      | (?i: °\ ?[CF]? | deg(?:rees?)?[\ _]?(?:[CF]|north|east)? | celsius | [CFK] | % | ‰ | percent | pct | pp[mbt]
        | mm\ ?Hg | bpm | rpm | psi | mph | kph | knots | dB | ha | t | ft | in | mi | lbs? | oz | h | d | hrs? | yrs?
        | (?:sec|second|min|minute|hour|day|week|month|year|metre|meter|gram|count|unit|point|dollar|euro)s?
        | x?10[\^*e]?[0-9³⁶⁹]+ | cells | USD | EUR | GBP | [$€£] | UTC
        | (?:yy|yyyy|mm|dd|hh)(?:[-/.:\ ](?:yy|yyyy|mm|dd|hh|ss))+ ) )
"""
_UNIT = re.compile(rf"\[[^\]]*\] | \([^)]*\) | (?:1/)?{_MEASURE}(?:[/\ ·*]{_MEASURE})*", re.VERBOSE)


def orange_rows(head: list[Record]) -> int:
    """Orange follows the names with a row of types and a row of roles, which may be blank. How many are here?"""
    if len(head) < 3 or not all(cell in _ORANGE_TYPES or " " in cell for cell in filter(None, head[1][1])):
        return 0
    if any(head[2][1]) and set(head[2][1]) <= _ORANGE_ROLES:
        return 2
    return 1 if head[2][0] == head[1][0] + 2 else 0


def survey_rows(head: list[Record]) -> int:
    """How many rows under the first are part of the header that Qualtrics or SurveyMonkey writes."""
    rows = [cells for _, cells in head]
    for count, cells in enumerate(rows[1:_MOST_ROWS], 1):
        if all(map(_QUALTRICS.match, filled(cells) or [""])):
            return count
    if len(rows) < 2 or rows[1][0] or any(map(is_datum, rows[0][:1])):
        return 0
    marks = _SURVEY_MONKEY.intersection(rows[1]).difference(*rows[2:])
    # Every respondent has a number, so a row without one is no answer.
    numbered = name_key(rows[0][0]) == "respondentid" and (marks or "" in rows[0]) and all(row[0] for row in rows[2:])
    return 1 if numbered or marks - {"Other (please specify)"} else 0


def with_choices(questions: list[str], choices: list[str]) -> list[str]:
    """Names the columns of a question that has several, where only the first has a name, after their choices."""
    names = list(questions)
    question = ""
    for position, (name, choice) in enumerate(zip(questions, choices, strict=False)):
        question = name or question
        spreads = not name or questions[position + 1 : position + 2] == [""]
        if spreads and question and choice and choice != "Response":
            names[position] = f"{question} - {choice}"
    return names


def describing_rows(head: list[Record], layout: Layout) -> int:
    """How many rows under the first describe the columns. One that may as well be data is refused."""
    names, *rows = [cells for _, cells in head]
    count = 0
    while count < min(_MOST_ROWS, len(rows)) and len(layout.names) > 1 and rows[count] != names:
        if not is_rule(rows[count]):
            verdict = _describes(rows[count], names, rows[count + 1 :])
            if verdict is None:
                raise InputError(
                    f"{layout.source}, {layout.unit} {head[count + 1][0]}: cannot tell whether this is part of the "
                    f"header or a row of data. Pass {option('skip_after_header', count + 1)} or "
                    f"{option('skip_after_header', count)}, or {option('skip')} if a title stands above it."
                )
            if not verdict:
                break
        count += 1
    return count


def _describes(cells: list[str], names: list[str], below: list[list[str]]) -> bool | None:
    """Whether the row tells of the columns, or None if it could as well be data."""
    cells = cells[:SAMPLED_COLUMNS]
    if not below or len(cells) < len(names[:SAMPLED_COLUMNS]):
        return False
    if numbers := sum(map(is_datum, cells)):  # A ratio has the unit 1, and a count may have 1000.
        return sum(_is_unit_of(cell, below, position) for position, cell in enumerate(cells)) >= max(numbers, 2)
    # Further rows of the same sort may follow, and say nothing of the data.
    start = next((index for index, row in enumerate(below[:_MOST_ROWS]) if any(map(is_datum, row))), 0)
    columns = [Sample.of(below[start:], position) for position in range(len(cells))]
    said = [(cell, column) for cell, column in zip(cells, columns, strict=True) if _says_something(cell)]
    if set(filled(cells)) == {"-"}:  # The unit of numbers that have none.
        return all(
            column.is_data and cell not in column.cells for cell, column in zip(cells, columns, strict=True) if cell
        )
    if not said or any(cell in column.cells for cell, column in said):
        return False
    over_data = [cell for cell, column in said if column.is_data]
    if all(_TYPE.fullmatch(cell) for cell, _ in said) and (over_data or len(said) == len(cells)):
        return True
    if over_data and all(_UNIT.fullmatch(cell) or _TYPE.fullmatch(cell) for cell, _ in said):
        return True
    all_words = len(over_data) == sum(column.is_data for column in columns)
    if not all_words:
        return False
    units = [cell for cell in over_data if _UNIT.fullmatch(cell) and cell.lower() not in _ALSO_NAMES]
    if len(units) == len(over_data) > 1 or (over_data and _spells_out(names, cells)):
        return True
    if _asks(said, over_data=bool(over_data), rows=len(below)):
        return True
    labels = [cell for cell in over_data if cell[0].isalpha()]
    wordy = len(said) == len(cells) and all(len(cell.split()) > column.most_words + 2 for cell, column in said)
    # Above a few short answers that repeat, each cell is a longer one that never returns.
    odd = len(said) == len(cells) and all(
        0 < 2 * len(column.cells) <= len(below) and len(cell.split()) > column.most_words for cell, column in said
    )
    return None if units or wordy or odd or len(labels) > 1 or len(labels) == len(said) else False


def _is_unit_of(cell: str, below: list[list[str]], position: int) -> bool:
    """Whether the cell is a unit, above a column of numbers that does not hold it again."""
    if not _UNIT.fullmatch(cell) or is_datum(cell) or not _says_something(cell):
        return False
    column = Sample.of(below, position)
    return column.is_data and cell not in column.cells


def _spells_out(names: list[str], cells: list[str]) -> bool:
    """Whether a cell is its column's name again, as Start Date is StartDate, or each cell holds its name."""
    keys = [(name_key(name), name_key(cell)) for name, cell in zip(names, cells, strict=False)]
    return any(name == cell for name, cell in keys if len(name) > 2) or all(
        len(name) > 2 and name in cell for name, cell in keys
    )


def _asks(said: list[tuple[str, Sample]], *, over_data: bool, rows: int) -> bool:
    """Whether the cells are a survey's questions, above answers that are short, or numbers, or that repeat."""
    if any(answer.endswith("?") for _, column in said for answer in column.cells):
        return False
    questions = sum(bool(_QUESTION.search(cell)) and len(cell.split()) > column.most_words for cell, column in said)
    repeating = all(0 < 2 * len(column.cells) <= rows for _, column in said)
    return questions > 0 and (over_data or repeating or 2 * questions > len(said) > 1)


def _says_something(cell: str) -> bool:
    """Whether the cell is more than a mark for a missing value."""
    if cell in NO_VALUE or cell.startswith(("#", "\\")):
        return False
    return any(map(str.isalpha, cell)) or bool(_UNIT.fullmatch(cell))
