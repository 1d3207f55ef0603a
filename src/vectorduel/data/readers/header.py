"""Finding the header among the rows of a CSV file or a sheet, and what above or under it is not data."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

from vectorduel.data import names
from vectorduel.data.limits import MAX_COLUMNS
from vectorduel.data.table import SAMPLE, Row, Table, at, filled, listed
from vectorduel.utils.errors import InputError

TITLE_ROWS = 20  # How far down a header may be.
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,:/ -]*")
_TYPE = re.compile(
    r"str(ing)?|(u?int|float)\d*|integer|bigint|double|numeric|bool(ean)?|object|(n?var)?char(\(\d+\))?|character"
    r"|discrete|continuous|nominal|categorical|factor|<\w{3,4}>|:?-{3,}:?"
)
_ID = re.compile(r"[A-Za-z_]+\d+\w*")
_ALSO_TYPES = names.vocabulary("text category number date datetime time timestamp choice d c s t")
_ROLES = names.vocabulary("class meta ignore weight c m i w")  # Orange writes them under the types.


def known_names(cells: Sequence[str], wanted: Collection[str]) -> int:
    """How many cells name a text or a label. The user's names, ``text`` and ``label`` count double."""
    cells = cells[:MAX_COLUMNS]
    sure = {"text", "label", *names.PAIRS, *(names.plain(name) for name in wanted if not name.isdigit())}
    likely = names.TEXT | names.LABEL
    if filled(cells) == 1:  # Alone in its row, "bad review" is a text and "Ticket text" may be a title.
        cells = [value for value in cells if " " not in value.strip() or names.plain(value) in sure]
    short = [value for value in cells if len(value) <= 200]
    return sum(2 if names.plain(value) in sure else names.is_one_of(value, likely) for value in short)


def from_grid(rows: Iterator[Row], wanted: Collection[str], notices: list[str]) -> Table:
    """The table in the cells of a CSV file or a sheet, without title, empty or repeated header rows."""
    head = list(islice(rows, SAMPLE))
    sample = [row for row in head if filled(row[1])]
    if not sample:
        raise InputError("It is empty.")
    extra = _rows_of_types(sample[:TITLE_ROWS], wanted)
    sample = [row for row in sample if row[0] not in extra]
    grid = [cells for _, cells in sample]
    if choices := _row_of_choices(grid[:TITLE_ROWS]):
        extra.add(sample.pop(choices)[0])
        start, has_header = choices - 1, True
        grid[start : choices + 1] = [_with_tick_boxes(grid[start], grid[choices], grid[choices + 1 :])]
    else:
        start, has_header = _find_start(grid, wanted)
    # A wording that repeats its column's name makes the header look like data.
    if not has_header and grid[1:] and set(grid[0]) & set(grid[1]) - {""}:
        has_header = _is_wording(grid[0], grid[1], grid[3:])
        start = 0 if has_header else start
    number, first = sample[start][0], grid[start]
    for below, cells in sample[start + 1 : start + 3] if has_header else ():
        if not _is_wording(first, cells, grid[start + 3 :]):
            break
        extra.add(below)
    if under := sorted(extra - set(range(number))):
        notices.append(f"Skipped what describes the columns under the header: row {listed(under)}.")
    if start:
        notices.append(f"Skipped what stands above the table, which starts in row {number}.")
    header = [name.replace("\ufeff", "").strip() for name in first] if has_header else None
    body = (row for row in chain(head, rows) if row[0] >= number + has_header and row[0] not in extra)
    if all(len(cells) == 1 for _, cells in sample[start:]):
        return Table(header, _without_last_blanks(body), notices)
    return Table(header, (row for row in body if any(map(str.strip, row[1])) and row[1] != header), notices)


def _rows_of_types(top: list[Row], wanted: Collection[str]) -> set[int]:
    """The numbers of the rows that give each column's type, its role or its id in Qualtrics."""
    found: set[int] = set()
    for position, (number, cells) in enumerate(top[1:], 1):
        values = [value.strip().lower() for value in cells if value.strip()]
        if all(re.match(r"\{.importid.:", value) for value in values):
            found |= {number, number - 1} - {top[0][0]}  # With the wordings, which stand above the ids.
        elif number - 1 in found and set(values) <= _ROLES:
            found.add(number)
        elif position < 3 and len(values) > 1 and all(_TYPE.fullmatch(v) or v in _ALSO_TYPES for v in values):
            # "text,category" may as well be the header, under a title.
            first = top[0][1]
            is_under_header = filled(first) == len(values) and (
                len(values) > 2 or known_names(first, wanted) > 2
            )
            if any(map(_TYPE.fullmatch, values)) or (is_under_header and not set(cells) & set(wanted)):
                found.add(number)
    return found


def _row_of_choices(top: list[list[str]]) -> int | None:
    """The position of SurveyMonkey's second header row, with each column's choice or kind of answer."""
    for position, cells in enumerate(top[1:], 1):
        is_placed = len(cells) > 1 and (position == 1 or not cells[0])
        if is_placed and any(value.strip().lower() == "open-ended response" for value in cells):
            return position
    return None


def _with_tick_boxes(header: list[str], choices: list[str], answers: list[list[str]]) -> list[str]:
    """SurveyMonkey writes a question over its first box only. Here each of its boxes gets that name."""
    named, question = [], ""
    for j in range(max(len(header), len(choices))):
        is_box = at(choices, j) and all(at(cells, j) in ("", choices[j]) for cells in answers)
        question = (at(header, j) or question) if is_box else ""
        named.append(at(header, j) or question)
    return named


def _is_wording(header: list[str], row: list[str], answers: list[list[str]]) -> bool:
    """Whether a row words or numbers the questions of a survey: it breaks each pattern of the answers."""
    if len(header) < 2 or len(answers) < 3:
        return False
    signs = 2 * (
        all(map(_ID.fullmatch, row)) and not any(all(map(_ID.fullmatch, cells)) for cells in answers)
    )
    for j, value in enumerate(map(str.strip, row)):
        others = Counter(at(cells, j).strip() for cells in answers if at(cells, j).strip())
        if not value or not others:
            continue
        words = max(len(other.split()) for other in others)
        are_numbers = all(map(_NUMBER.match, others))
        if not are_numbers and (len(others) - 1 > others.total() * 0.5 or words > 5):
            continue  # Free text has no pattern.
        if value in others or (are_numbers and _NUMBER.match(value)):
            return False
        is_name = names.plain(value).replace("_", "") == names.plain(at(header, j)).replace("_", "")
        is_question = value.endswith(("?", ":")) and " " in value
        signs += (
            are_numbers + (len(value.split()) > words + 1) + 2 * (is_question or (is_name and are_numbers))
        )
    return signs >= 2


def _without_last_blanks(rows: Iterator[Row]) -> Iterator[Row]:
    """In a single column, a blank line between others is an empty text."""
    blanks = 0
    for number, cells in rows:
        if cells:
            yield from ((blank, []) for blank in range(number - blanks, number))
            yield number, cells
        blanks = 0 if cells else blanks + 1


def _find_start(grid: list[list[str]], wanted: Collection[str]) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header.

    A row is data if it repeats a value of a column whose values mostly repeat, as labels do. The header
    comes before any data. It is the row with the most known names or, failing that, a row of names.
    """
    width = max(map(len, grid))
    if width == 1:
        return 0, known_names(grid[0], wanted) > 0
    distinct = list(dict.fromkeys(tuple(value.strip() for value in cells) for cells in grid))
    columns = [Counter(at(cells, j) for cells in distinct if at(cells, j)) for j in range(width)]
    repeating = [j for j, seen in enumerate(columns) if len(seen) - 1 <= seen.total() * 0.6]

    def is_data(cells: list[str]) -> bool:
        return filled(cells) > 1 and any(columns[j][at(cells, j).strip()] > 1 for j in repeating)

    top = grid[:TITLE_ROWS]
    data = next((i for i, cells in enumerate(top) if is_data(cells)), len(top))
    scores = [known_names(cells, wanted) for cells in top[: data + 1]]
    if data < len(top) and scores[data] < 3:  # "question" may be a class, but not beside "text".
        scores.pop()
    if any(scores):
        return max(range(len(scores)), key=lambda i: (scores[i], filled(top[i]))), True

    usual = min(Counter(map(filled, grid)).most_common(1)[0][0], max(map(filled, top[: data + 1])))
    start = next(i for i, cells in enumerate(top) if i == data or filled(cells) >= usual - (not cells[0]))
    first, rest = grid[start], grid[start + 1 :]
    numeric = any(all(_NUMBER.fullmatch(at(cells, j)) for cells in rest) for j in range(len(first)))
    like_names = all(len(value.split()) <= 4 and not _NUMBER.fullmatch(value) for value in first)
    over_prose = any(
        " " not in value and all(len(at(cells, j).split()) >= 3 for cells in rest)
        for j, value in enumerate(first)
    )
    if start != data and like_names and rest and (numeric or over_prose or data < len(top)):
        return start, True
    return (0 if usual == 1 else start), False
