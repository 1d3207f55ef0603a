"""Paragraphs and tables as lines for a terminal. A name is never broken, and no number is cut."""

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from vectorduel.utils.escaping import for_terminal

WIDEST_TEXT = 110
_GUTTER = "  "
_QUOTED = r"(?<!\w)'[^']{1,60}'(?!\w)"

Paragraph = tuple[str, str, str]
"""A heading, its style, and the text that stands beside it."""


def print_lines(console: Console, *blocks: Sequence[Text]) -> None:
    """Print the blocks that have any lines, each after an empty line. Rich neither wraps nor crops them."""
    for block in filter(None, blocks):
        console.print(Text("\n").join([Text(), *block]), soft_wrap=True)


def plain(text: str, style: str = "") -> Text:
    """One line in which neither Rich's markup nor the terminal's control codes take effect."""
    return Text(for_terminal(text).replace("\n", " "), style)


def wrapped(text: str, width: int, names: Iterable[str] = ()) -> list[str]:
    """The text in lines. Whatever is in quotes, and each of ``names`` that a line can hold, stays whole."""
    whole = sorted((name for name in names if cell_len(name) < width and name in text), key=len, reverse=True)
    word = "|".join([*map(re.escape, whole), _QUOTED, r"\S"])
    lines: list[str] = []
    for part in re.findall(f"(?:{word})+", for_terminal(text).replace("\n", " ")):
        if lines and cell_len(f"{lines[-1]} {part}") <= min(width, WIDEST_TEXT):
            lines[-1] += f" {part}"
        else:
            lines.append(part)
    return lines


def paragraphs(
    items: Sequence[Paragraph], width: int, names: Sequence[str] = (), gutter: int = 2
) -> list[Text]:
    """Each text beside its heading."""
    indent = max((len(heading) for heading, _, _ in items), default=0) + gutter
    lines = []
    for heading, style, text in items:
        for number, line in enumerate(wrapped(text, width - indent, names)):
            margin = min(indent, max(width - cell_len(line), 0))  # A very long name may use the margin.
            lines.append(
                Text.assemble((("" if number else heading).ljust(margin if number else indent), style), line)
            )
    return lines


def natural_width(rows: Sequence[Sequence[str]]) -> int:
    """The width at which each of these rows of a table takes one line."""
    return sum(width + len(_GUTTER) for width in _widths(rows)) - len(_GUTTER)


def table(
    rows: Sequence[Sequence[str]], styles: Sequence[str], numbers: Sequence[bool], width: int
) -> list[Text]:
    """Rows in columns, with the ``numbers`` set right. A first cell without room gets its own line."""
    widths = _widths(rows)
    if (room := widths[0] + width - natural_width(rows)) < widths[0]:
        widths[0] = max((own for row in rows if (own := cell_len(row[0])) <= room), default=0)
    lines = []
    for row, style in zip(rows, styles, strict=True):
        cells = list(row)
        if cell_len(cells[0]) > widths[0]:
            lines.append(plain(cells[0], style))
            cells[0] = ""
        for column, cell in enumerate(cells):
            padding = " " * (widths[column] - cell_len(cell))
            cells[column] = padding + cell if numbers[column] else cell + padding
        lines.append(plain(_GUTTER.join(cells).rstrip(), style))
    return lines


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
