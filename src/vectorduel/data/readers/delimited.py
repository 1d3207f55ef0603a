"""CSV and its relatives. ``csv`` parses the rows. A whole file has one separator and one way to quote."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from vectorduel.data.limits import MAX_TEXT, check_length, check_width
from vectorduel.data.readers.header import TITLE_ROWS, from_grid, known_names
from vectorduel.data.table import SAMPLE, Row, Table, filled, listed
from vectorduel.utils.errors import InputError

SEPARATORS = "\t;|,"  # On equal evidence the first wins: a comma is the likeliest to be part of a text.
NO_SEPARATOR = "\x1f"
_BACKSLASH = re.compile(r"\\(.)", re.DOTALL)

Lines = Callable[[], Iterator[str]]
"""Gives the lines of a file, from its start."""


class _Unsound(InputError):
    """Quotes that do not pair up."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int = 1
    spaced: bool = False
    """A space follows each separator."""
    quotes: Literal["doubled", "escaped", "text"] = "doubled"
    """A quote in a cell is doubled as in RFC 4180, follows a backslash as in Spark, or is mere text."""

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str], str]]:
        """Each row's number, its cells, and the text that they were read from."""
        taken: list[str] = []

        def given() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield _BACKSLASH.sub(self._escape, line) if self.quotes == "escaped" else line

        reader = csv.reader(
            given(),
            delimiter=self.separator,
            skipinitialspace=self.spaced,
            escapechar="\\" if self.quotes == "escaped" else None,
            quoting=csv.QUOTE_NONE if self.quotes == "text" else csv.QUOTE_MINIMAL,
            strict=True,
        )
        number = 0
        try:
            for number, cells in enumerate(reader, 1):
                written = "".join(taken)
                taken.clear()
                yield number, cells if written.strip(" \r\n") else [], written
        except csv.Error:
            check_length(sum(map(len, taken)), f"The quoted text that starts in row {number + 1}")
            raise _Unsound(
                f"The quotes of row {number + 1} do not pair up: {taken[0][:60].strip()!r}. Put a text that "
                'holds a quote between quotes, and double each one inside it: "a 5"" disk".'
            ) from None

    def _escape(self, match: re.Match[str]) -> str:
        """Other backslashes, as in C:\\data, stay."""
        return match[0] if match[1] in f'"\\\r\n{self.separator}' else f"\\{match[0]}"

    def fits(self, lines: Iterable[str]) -> bool:
        """Whether a writer of this dialect could have written every line."""
        with suppress(_Unsound):
            return all(
                self._is_sound(cells, written) for _, cells, written in self.rows(lines) if '"' in written
            )
        return False

    def _is_sound(self, cells: list[str], written: str) -> bool:
        if self.quotes == "text":  # Or this is part of a quoted text, or a row in which all is quoted.
            is_whole = len(cells) == self.width or (len(cells) < self.width and written.count('"') % 2 == 0)
            return is_whole and (len(cells) < 2 or not all(text[:1] == '"' == text[-1:] for text in cells))
        quoted = ('"' + text.replace('"', '""') + '"' for text in cells if '"' in text)
        return self.quotes == "escaped" or all(text in written for text in quoted)


def read_delimited(lines: Lines, suffix: str, wanted: Collection[str], notices: list[str]) -> Table:
    """A file that is valid CSV is read as such, and is never repaired."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_TEXT))
    hint = re.fullmatch(r"(?i)sep=(.)\r?\n?", next(lines(), ""))  # Excel's.

    def body() -> Iterator[str]:
        return islice(lines(), 1 if hint else 0, None)

    dialect = _find_separator(body, hint[1] if hint else SEPARATORS, suffix, wanted)
    if dialect.width == 1 and suffix not in (".csv", ".tsv"):  # Lines of prose have no quoting.
        dialect = replace(dialect, quotes="text")
    elif not dialect.fits(body()):
        escapes = ["escaped"] if any('\\"' in line for line in body()) else []
        others = (replace(dialect, quotes=quotes) for quotes in (*escapes, "text"))  # type: ignore[arg-type]
        dialect = next((other for other in others if other.fits(body())), dialect)
    return replace(from_grid(_rows(dialect, body(), notices), wanted, notices), separator=dialect.separator)


def _find_separator(lines: Lines, separators: str, suffix: str, wanted: Collection[str]) -> Dialect:
    """The separator that gives a valid table; else a header of known names; else most rows of one width."""
    top = [line for line in islice(lines(), SAMPLE) if line.strip()]
    best, best_score = Dialect(NO_SEPARATOR), (False, 0, 0.6, True)
    is_one_cell = top and not set(separators) & set(top[0])
    lone_name = is_one_cell and known_names([top[0].strip().strip('"')], wanted)
    for separator in separators:
        holding = [line for line in top if separator in line]
        spaced = separator != "\t" and all(f"{separator} " in line for line in holding[:TITLE_ROWS])
        grid, is_valid = _sample(Dialect(separator, spaced=spaced), lines) if holding else ([], False)
        widths = Counter(len(cells) for cells in grid if len(cells) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        header = max(grid[:TITLE_ROWS], key=lambda cells: known_names(cells, wanted) * (len(cells) > 1))
        names = known_names(header, wanted) * (len(header) > 1)
        if lone_name and not (is_valid and count > len(grid) * 0.6):  # Not a title, but the only column.
            continue
        if names >= 2 or (names and header is grid[0] and not spaced):
            width = len(header)
        elif lone_name or (spaced and suffix != ".csv"):  # One column of prose, with its commas.
            continue
        else:
            names = 0
        if (score := (is_valid and count == len(grid), names, count / len(grid), is_valid)) > best_score:
            check_width(width)
            best, best_score = Dialect(separator, width, spaced), score
    return best


def _sample(dialect: Dialect, lines: Lines) -> tuple[list[list[str]], bool]:
    """The first rows, and whether their quotes pair up. If not, quotes count as text."""
    for quotes in ("doubled", "escaped", "text"):
        with suppress(_Unsound):
            rows = islice(replace(dialect, quotes=quotes).rows(lines()), SAMPLE)
            return [cells for _, cells, _ in rows if filled(cells)], quotes != "text"
    return [], False


def _rows(dialect: Dialect, lines: Iterator[str], notices: list[str]) -> Iterator[Row]:
    """Two stray quotes can make valid CSV of several rows. That is read as it stands, and named."""
    doubtful = []
    recent: set[tuple[int, str]] = set()
    for number, cells, written in dialect.rows(lines):
        if written.find("\n") not in (-1, len(written) - 1):
            inner = (line.split(dialect.separator) for line in re.split(r"\r?\n", written.strip("\r\n")))
            if all(len(row) == dialect.width > 1 and recent.intersection(enumerate(row)) for row in inner):
                doubtful.append(number)
        elif len(recent) < 10 * SAMPLE:
            recent.update((j, text) for j, text in enumerate(cells) if 0 < len(text) < 40)
        yield number, cells
    if doubtful:
        notices.append(
            f"The quoted text in row {listed(doubtful)} has lines that look like rows. If they are, remove "
            "the quote at its start."
        )
