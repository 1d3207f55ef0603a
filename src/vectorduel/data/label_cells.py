"""The labels of each row, in a layout that is known. No row's reading depends on another row."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from vectorduel.data.cells import MISSING, Nested, plain_value
from vectorduel.data.columns import Columns
from vectorduel.data.lists import NO, YES, Labels, NotLabels, agreed, labels_in, parsed
from vectorduel.data.paths import STEP
from vectorduel.data.schema import LabelFormat
from vectorduel.utils.errors import InputError

Value = str | Labels | None
"""A plain cell, the labels of a list or of several columns, or None for a text that nobody has labelled."""

UNKNOWN = (MISSING | {"-1", "-1.0", "unknown", "unsure"}) - {""}
"""What a flag holds where nobody knew the answer."""
# Lists without quotes: [a, b], PostgreSQL's {a,b} and Stack Exchange's <a><b>.
BARE_LIST = re.compile(r"""\[[^][{'"]*\]|\{[^{}:'"]*\}|(<[^<>,]+>)+""")
_BITS = {"0": False, "false": False, "1": True, "true": True, "-1": None}


@dataclass(frozen=True)
class LabelColumn:
    """The labels of a table, before they are split and spelt as classes."""

    format: LabelFormat
    values: list[Value]
    positions: Sequence[int] = ()
    """Empty for the labels that the shape of a tool gave."""


def read_labels(spelling: LabelFormat, columns: Columns, positions: Sequence[int]) -> LabelColumn:
    """The labels in these columns."""
    if spelling.layout == "flags":
        values = _flags(spelling, columns, positions)
    elif spelling.layout == "levels":
        values = _paths(columns, positions)
    elif spelling.layout in ("slots", "votes"):
        rows = [tuple(filter(None, row)) for row in zip(*map(columns.trimmed, positions), strict=True)]
        values = list(map(_majority, rows)) if spelling.layout == "votes" else list(rows)
    else:
        values = _each_cell(columns, positions[0], cache(lambda text: _in_cell(spelling, text)))
    return LabelColumn(spelling, values, positions)


def bits_in(text: str) -> list[bool | None] | None:
    """The flags of ``[0, 1, 1]``, ``0,1,1`` or ``0 1 1``, with None for -1. None for any other cell."""
    value = parsed(text)
    if value == ["0", "1"]:  # The names of two classes.
        return None
    items = list(map(str, value)) if isinstance(value, list) else re.split(r"[\s,;|]+", text.strip("[]{}() "))
    words = list(map(plain_value, items))
    return [_BITS[word] for word in words] if len(words) > 1 and set(words) <= set(_BITS) else None


def _in_cell(spelling: LabelFormat, text: str) -> Value:
    plain = text.replace("\ufeff", "").strip()
    if plain in spelling.classes:
        return plain
    if (spelling.several or spelling.layout == "vector") and (bits := bits_in(plain)):
        if len(bits) == spelling.width:
            return None if None in bits else tuple(str(at) for at, bit in enumerate(bits) if bit)
        if len(set(bits)) < len(bits):  # No list of classes would name one twice.
            raise NotLabels(f"{spelling.width} flags, as the other rows have" if spelling.width else "")
    if spelling.layout == "brackets" and BARE_LIST.fullmatch(plain):
        return labels_in(re.split(",|><", plain[1:-1]))
    value = parsed(plain)
    if value is None and isinstance(text, Nested):
        raise NotLabels
    return plain if value is None else labels_in(value)


def _each_cell(columns: Columns, column: int, read: Callable[[str], Value]) -> list[Value]:
    values = []
    for (number, _), text in zip(columns.rows, columns.values(column), strict=True):
        try:
            values.append(read(text))
        except (NotLabels, RecursionError) as error:
            wanted = str(error) if isinstance(error, NotLabels) else ""
            raise InputError(
                f"Row {number} has {text[:60]} in column {columns.name(column)!r}, and not "
                f"{wanted or 'labels of the whole text'}. Mend it, or name another column with --label."
            ) from None
    return values


def _flags(spelling: LabelFormat, columns: Columns, positions: Sequence[int]) -> list[Value]:
    """A row in which a flag is not known has no labels that could be learnt from or scored."""
    titles = list(map(columns.title, positions))
    values: list[Value] = []
    for (number, _), *row in zip(columns.rows, *map(columns.trimmed, positions), strict=True):
        labels, is_known = [], any(row) or not spelling.no
        for title, text in zip(titles, row, strict=True):
            flag = text.lower()
            if flag in YES or flag == title.lower():  # A survey says yes with the column's own name.
                labels.append(title[len(spelling.prefix) :])
            elif flag in UNKNOWN:
                is_known &= flag == spelling.no
            elif flag not in NO:
                raise InputError(
                    f"Row {number} has {text[:60]!r} in column {title!r}, which is a class and takes 1 or 0. "
                    "Mend the cell, or write ? there to leave the row out."
                )
        values.append(tuple(labels) if is_known else None)
    return values


def _paths(columns: Columns, positions: Sequence[int]) -> list[Value]:
    """One column a level. A row may stop early, but not skip a level."""
    values: list[Value] = []
    for (number, _), *row in zip(columns.rows, *map(columns.trimmed, positions), strict=True):
        for level, name in enumerate(row):
            if STEP in name:
                cause = f"but {STEP!r} stands between levels. Write the name without it"
            elif name and level and not row[level - 1]:
                cause = f"and nothing above it in {columns.name(positions[level - 1])!r}. Fill that in"
            else:
                continue
            raise InputError(
                f"Row {number} has {name[:60]!r} in {columns.name(positions[level])!r}, {cause}."
            )
        values.append(STEP.join(filter(None, row)))
    return values


def _majority(votes: Labels) -> Value:
    spelt = {plain_value(vote): vote for vote in votes}
    abstaining = ("nan", "na", "<na>", "#n/a", "null", "?")
    winner = agreed((vote,) for vote in map(plain_value, votes) if vote not in abstaining)
    return winner and spelt[winner[0]]
