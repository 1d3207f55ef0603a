"""Rows of strings, which is what every format becomes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from typing import Any, Self

from vectorduel.data import names
from vectorduel.data.cells import cell
from vectorduel.data.limits import MAX_NESTING, TOO_DEEP, check_width
from vectorduel.utils.errors import InputError

Row = tuple[int, list[str]]
"""The number that a spreadsheet shows beside a row, and its cells. Cells at the end may be missing."""

SAMPLE = 1_000  # Rows from which a file's layout is judged.


class RowNumber(int):
    """The number of a row in one of several files. A message shows it with the file's name."""

    file: str

    @classmethod
    def of(cls, file: str, number: int) -> Self:
        placed = cls(number)
        placed.file = file
        return placed

    def __str__(self) -> str:
        return f"{int(self)} of {self.file}"


@dataclass
class Table:
    header: list[str] | None
    """None when the file has none. It grows while JSON records bring new keys."""
    rows: Iterator[Row]
    notices: list[str] = field(default_factory=list)
    """Complete once ``rows`` has been read."""
    separator: str | None = None
    length: int | None = None
    """The number of rows, where that is known before they are read."""


Part = tuple[str, Table, Mapping[str, str | None]]
"""One of several tables: its name, itself, and cells to add to each of its rows."""


def from_records(records: Iterable[tuple[int, Any]], notices: list[str]) -> Table:
    """The table of numbered records. A record is a mapping, a list of cells or a lone text."""
    header: list[str] = []

    def rows() -> Iterator[Row]:
        known: set[str] = set()
        for number, record in records:
            fields = dict(_fields(as_record(record)))
            header.extend(name for name in fields if name not in known)
            known.update(fields)
            check_width(len(header))
            yield number, [fields.get(name, "") for name in header]

    return Table(header, rows(), notices)


def stacked(parts: Iterable[Part]) -> Table:
    """Tables one under the other, with their columns matched by name."""
    notices: list[str] = []
    spellings: dict[str, str] = {}

    @cache
    def titles(header: tuple[str, ...], width: int) -> list[str]:
        """A column is spelt as in the first table that has it. One whose name is taken gets its position."""
        found: list[str] = []
        for j in range(width):
            title = at(header, j) or str(j)
            title = spellings.setdefault(names.plain(title), title)
            found.append(f"{title} {j}" if title in found else title)
        return found

    def records() -> Iterator[tuple[int, Any]]:
        for name, table, added in parts:
            added = {key: value for key, value in added.items() if value}
            for number, cells in table.rows:
                record = dict(zip(titles(tuple(table.header or ()), len(cells)), cells, strict=True))
                yield RowNumber.of(name, number), record | {spellings.get(k, k): v for k, v in added.items()}
            notices.extend(f"{name}: {notice}" for notice in table.notices)

    return from_records(records(), notices)


def as_record(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else {"text": value}


def _fields(record: Mapping[Any, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    """``{"user": {"name": "x"}}`` has the field ``user.name``."""
    if depth > MAX_NESTING:
        raise InputError(TOO_DEEP)
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.", depth + 1)
        elif depth == 1 or not isinstance(value, bytes):  # Not the content of an image.
            yield f"{prefix}{key}", cell(value)


def at(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def size_of(row: Row) -> int:
    """Roughly the bytes that a row takes in memory."""
    return sum(map(len, row[1])) + 8 * len(row[1])


def filled(cells: Iterable[str]) -> int:
    return sum(1 for value in cells if value.strip())


def shared_start(sequences: Sequence[Sequence[str]]) -> int:
    """How many items at the start are the same in all."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))


def listed(values: Sequence[object], most: int = 8) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(str, values[:most])) + more


def counted(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def places(numbers: Sequence[int], most: int = 8) -> str:
    """``row 2, 5`` or, for rows of several files, ``row 2, 5 of train.csv, 3 of test.csv``."""
    files = [getattr(number, "file", None) for number in numbers[:most]]
    shown = [int(n) if files[i + 1 : i + 2] == [files[i]] else n for i, n in enumerate(numbers[:most])]
    return f"row {listed([*shown, *numbers[most:]], most)}"
