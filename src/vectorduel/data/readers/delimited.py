"""CSV and its relatives. ``csv`` parses a row; this decides the separator and what a quote means."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from vectorduel.data.limits import MAX_TEXT, check_length, check_width
from vectorduel.data.readers.header import TITLE_ROWS, from_grid, known_names
from vectorduel.data.table import SAMPLE, Row, Table, filled, listed

SEPARATORS = "\t;|,"  # On equal evidence the first wins: a comma is the likeliest to be part of a text.
NO_SEPARATOR = "\x1f"
_BACKSLASH = re.compile(r"\\(.)", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int = 0
    spaced: bool = False
    """A space follows each separator."""
    quoting: int = 0
    """Sampled rows that quote as RFC 4180 does, less those with a bare quote. Below 0, quotes are text."""
    repeated: frozenset[tuple[int, str]] = frozenset()
    """Columns, with the values that recur in them as labels do."""
    escaped: bool = False
    """A backslash stands before a quote in a text, as Spark and MySQL write it."""

    def literal(self, line: str) -> list[str]:
        cells = line.rstrip("\r\n").split(self.separator)
        return [value.lstrip(" ") for value in cells] if self.spaced else cells

    def quoted(self, lines: Iterable[str]) -> list[str] | None:
        """The first row of ``lines``, or None if its quotes do not pair up."""
        escape = "\\" if self.escaped else None
        if escape:  # Other backslashes, as in C:\data, stay.
            lines = (
                _BACKSLASH.sub(lambda m: m[0] if m[1] in f'"\\\r\n{self.separator}' else f"\\{m[0]}", line)
                for line in lines
            )
        reader = csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.spaced, escapechar=escape, strict=True
        )
        try:
            return next(reader)
        except csv.Error:
            return None

    def is_row(self, line: str, above: Sequence[str] = ()) -> bool:
        """Whether a line has a row's width, and a value that is usual in its column or stands above it."""
        cells = self.literal(line)
        if self.width == 1:
            return self.quoting < 0
        marks = _marks(cells)
        return len(cells) == self.width and bool(marks & self.repeated or marks & _marks(above))


def _marks(cells: Sequence[str]) -> set[tuple[int, str]]:
    """The values of a row by column. All whole numbers count as one value, so that ids recur too."""
    return {(j, "0" if value.isdigit() else value) for j, value in enumerate(cells) if value.strip()}


def read_delimited(lines: Iterator[str], suffix: str, wanted: Collection[str], notices: list[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_TEXT))
    head = _sample(lines)
    separators = SEPARATORS
    if head and head[0].lower().startswith("sep=") and len(head[0].rstrip("\r\n")) == 5:  # Excel's hint.
        separators = head.pop(0)[4]
    layout = _find_layout(head, separators, suffix, wanted, escaped=False)
    if any('\\"' in line for line in head):
        escaped = replace(_find_layout(head, separators, suffix, wanted, escaped=True), quoting=1)
        if escaped.width > 1 or (layout.width == 1 and layout.quoting > 0):  # Lines of prose have no quoting.
            layout = min(layout, escaped, key=lambda choice: _faults(head, choice))
    table = from_grid(_rows(chain(head, lines), layout, notices), wanted, notices)
    return replace(table, separator=layout.separator)


def _faults(head: list[str], layout: Layout) -> int:
    """How many rows do not come out whole, or keep both their opening quote and an escaped one."""
    notices: list[str] = []
    grid = [cells for _, cells in _rows(iter(head), layout, notices) if filled(cells)]
    are_wrapped = any('\\"' in "".join(cells) and any(value[:1] == '"' for value in cells) for cells in grid)
    return len(notices) + are_wrapped + sum(len(cells) != layout.width for cells in grid)


def _sample(lines: Iterator[str]) -> list[str]:
    """The first lines, up to the end of a quoted text: the lines of a cut one would pass for rows."""
    head: list[str] = []
    quotes = length = 0
    for line in lines:
        head.append(line)
        quotes, length = quotes + line.count('"'), length + len(line)
        if (len(head) >= SAMPLE and quotes % 2 == 0) or length > MAX_TEXT:
            break
    return head


def _find_layout(
    head: list[str], separators: str, suffix: str, wanted: Collection[str], escaped: bool
) -> Layout:
    """The separator that splits a header into known names, or else most rows into equally many cells."""
    best, best_score = Layout(NO_SEPARATOR, 1, escaped=escaped), (0, 0.6)
    lone_name = known_names([next(filter(str.strip, head), "").strip().strip('"')], wanted)
    for separator in separators:
        holding = [line for line in head if separator in line]
        spaced = separator != "\t" and all(f"{separator} " in line for line in holding[:TITLE_ROWS])
        layout = Layout(separator, spaced=spaced, escaped=escaped)
        grid = [cells for _, cells in _rows(iter(head), layout, []) if filled(cells)] if holding else []
        widths = Counter(len(cells) for cells in grid if len(cells) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        header = max(grid[:TITLE_ROWS], key=lambda cells: known_names(cells, wanted) * (len(cells) > 1))
        names = known_names(header, wanted) * (len(header) > 1)
        if names >= 2 or (names and header is grid[0] and not spaced):
            width = len(header)
        elif lone_name or (spaced and suffix != ".csv"):  # One column of prose, with its commas.
            continue
        else:
            names = 0
        if (score := (names, count / len(grid))) > best_score:
            check_width(width)
            seen = Counter(mark for cells in grid for mark in _marks(cells))
            repeated = frozenset(mark for mark, times in seen.items() if times > 1)
            best, best_score = Layout(separator, width, spaced, 0, repeated, escaped), score
    if best.width == 1:  # Only the file's name tells a column of a table from lines of prose.
        return replace(best, quoting=1 if suffix in (".csv", ".tsv") else -1)
    return replace(best, quoting=sum(_quoting_votes(head, best)))


def _quoting_votes(head: list[str], layout: Layout) -> Iterator[int]:
    """1 for each row that shows a writer who quotes, and -1 for each that shows one who does not."""
    end = 0
    for start, line in enumerate(head):
        if start < end or '"' not in line:
            continue
        rest = iter(range(start, len(head)))
        cells, literal = layout.quoted(head[i] for i in rest), layout.literal(line)
        lines = head[start : next(rest, len(head))]
        if cells is None or cells == literal or len(cells) != layout.width:
            yield -(cells == literal or (layout.is_row(line) and line.count('"') % 2 == 0))
        elif len(lines) == 1:
            yield len(literal) != layout.width or '""' in line or all(c.startswith('"') for c in literal)
        elif not _swallows(lines, cells, [], layout):
            end = start + len(lines)
            yield 1


def _rows(lines: Iterator[str], layout: Layout, notices: list[str]) -> Iterator[Row]:
    """Each row, read with quotes where that gives a sound row, and else with its quotes as text.

    Quotes are text if one is never closed, or if the lines between two each look like a row of the table.
    """
    ahead: deque[str] = deque()  # Lines that were read in search of a closing quote, and given back.
    stray = []
    above: list[str] = []
    number = 0

    def following(taken: list[str]) -> Iterator[str]:
        yield taken[0]
        length = 0
        while line := ahead.popleft() if ahead else next(lines, ""):
            taken.append(line)
            length += len(line)
            if length > MAX_TEXT and not layout.is_row(taken[0], above):
                check_length(length, f"The quoted text that starts in row {number}")
            yield line

    while line := ahead.popleft() if ahead else next(lines, ""):
        number += 1
        is_plain = '"' not in line and not (layout.escaped and "\\" in line)
        if is_plain or (layout.quoting < 0 and layout.is_row(line, above)):
            above = layout.literal(line) if line.strip() else []
            yield number, above
            continue
        taken = [line]
        cells = layout.quoted(following(taken))
        if cells is None or _swallows(taken, cells, above, layout):
            ahead.extendleft(reversed(taken[1:]))
            cells = _mended(line, layout)
            stray.append(number)
        above = cells
        yield number, cells
    if stray:
        notices.append(f"Quotes that do not pair up were kept as text, in row {listed(stray)}.")


def _mended(line: str, layout: Layout) -> list[str]:
    """A line whose quotes are unsound, as one row. In ``"a 5" disk, broken",disks`` the outer ones count."""
    cells = layout.literal(line)
    opens = [j for j, value in enumerate(cells) if value.startswith('"')]
    extra = len(cells) - layout.width
    if layout.width and opens and extra > 0 and opens[0] + extra < len(cells):
        start, end = opens[0], opens[0] + extra + 1
        if cells[end - 1].endswith('"'):
            return [*cells[:start], layout.separator.join(cells[start:end])[1:-1], *cells[end:]]
    return cells


def _swallows(lines: list[str], cells: list[str], above: list[str], layout: Layout) -> bool:
    """Whether what parses as one row is really several, between two stray quotes."""
    if len(lines) == 1:
        return len(cells) < layout.width and layout.is_row(lines[0], above)
    if len(cells) != layout.width and layout.is_row(lines[0], above):
        return True
    lines = [line for line in lines if line.strip()]
    rows = sum(layout.is_row(line, above) for line in lines)
    whole = all(len(layout.literal(line)) == layout.width for line in lines)
    return whole and rows > len(lines) / 2 and (len(lines) > 2 or layout.quoting <= 0)
