"""Reading the columns that a model needs from a file of any size, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from vectorduel.data.columns import Columns, Name, Names, as_columns
from vectorduel.data.readers.sources import Source, open_table
from vectorduel.data.reading import joined_texts, resolved
from vectorduel.data.roles import NamedColumns, text_columns, whole_rows
from vectorduel.data.table import SAMPLE, Row, Table, size_of
from vectorduel.utils.errors import InputError

BATCH_ROWS = 2_000
BATCH_CHARACTERS = 20_000_000
_TEXT_FLAGS = ("--text", "--text-pair")


@dataclass(frozen=True)
class Wanted:
    """A column that a model reads."""

    flag: str
    """The one that names it, such as ``--text``."""
    trained_on: Name
    """What the training data called it. If that is not known, the column is found as ``compare`` finds it."""
    given: Name = None
    """What the user calls it now."""


@dataclass(frozen=True)
class Batch:
    columns: Columns
    """The whole rows, under the header as far as it is known."""
    positions: list[int]
    """Of the wanted columns."""
    cells: list[list[str]]
    """Those of each wanted column."""
    notices: list[str]
    """Of the whole table, and complete after the last batch."""


def read_batches(source: Source, wanted: Sequence[Wanted], encoding: str | None) -> Iterator[list[list[str]]]:
    """For each batch, the cells of each wanted column. Every row is there, empty ones too."""
    for batch in read_whole_batches(source, wanted, encoding):
        yield batch.cells


def read_whole_batches(
    source: Source, wanted: Sequence[Wanted], encoding: str | None, also: Sequence[str] = ()
) -> Iterator[Batch]:
    """``also`` has the names of more columns, which help to find the header."""
    names = [column.trained_on if column.given is None else column.given for column in wanted]
    known = [name for name in (*names, *also) if isinstance(name, str)]
    with open_table(resolved(source)[0], encoding, known) as table:
        columns = Columns(table.header, list(islice(table.rows, SAMPLE)))
        positions = [_position(columns, column, wanted) for column in wanted]
        texts = [j for j, column in zip(positions, wanted, strict=True) if column.flag in _TEXT_FLAGS]
        yield from _batches(table, columns, positions, texts or positions[:1])


def read_rows(
    source: Source, text: Names = None, encoding: str | None = None, *, text_pair: Name = None
) -> Iterator[list[str] | list[tuple[str, str]]]:
    """Batches with the text, or the pair of texts, of every row, empty ones too. Labels are not needed."""
    request = NamedColumns(as_columns(text), pair=text_pair)
    with open_table(resolved(source)[0], encoding, request.names) as table:
        columns = Columns(table.header, list(islice(table.rows, SAMPLE)))
        parts, pair = text_columns(columns, request.texts, text_pair, set())
        positions = parts if pair is None else [*parts, pair]
        for batch in _batches(table, columns, positions, positions):
            texts = joined_texts(batch.cells[: len(parts)])
            yield texts if pair is None else list(zip(texts, batch.cells[-1], strict=True))


def _batches(table: Table, head: Columns, positions: list[int], texts: list[int]) -> Iterator[Batch]:
    """``head`` has the first rows, and ``table`` the rest. A list in one of ``texts`` is an error."""

    def batch_of(rows: list[Row]) -> Batch:
        columns = Columns(table.header, rows)
        cells = [columns.strings(j) if j in texts else list(map(str, columns.values(j))) for j in positions]
        return Batch(columns, positions, cells, table.notices)

    rows: list[Row] = []
    size = 0
    for row in whole_rows(chain(head.rows, table.rows), table, max(texts)):
        rows.append(row)
        size += size_of(row)
        if len(rows) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield batch_of(rows)
            rows, size = [], 0
    if rows:
        yield batch_of(rows)


def _position(columns: Columns, column: Wanted, wanted: Sequence[Wanted]) -> int:
    if column.given is not None:
        return columns.given(column.given, column.flag)
    name = column.trained_on
    if isinstance(name, str) and (found := columns.find_field(name)) is not None:
        return found
    unnamed = columns.header is None or isinstance(name, int)
    worded = [j for j in range(columns.width) if columns.words(j) >= 2]
    is_only_text = column.flag == "--text" and sum(other.flag in _TEXT_FLAGS for other in wanted) == 1
    if name is not None and not (is_only_text and (columns.width == 1 or (unnamed and len(worded) < 2))):
        raise InputError(
            f"The model was trained on the column {name!r}, which is not here. {columns.describe()} "
            f"Name the one to read with {column.flag}."
        )
    given = {other.flag: other.given for other in wanted}
    (first, *_), second = text_columns(columns, as_columns(given["--text"]), given.get("--text-pair"), set())
    if column.flag == "--text":
        return first
    if second is None:
        raise InputError("This model takes pairs of texts. Name the second column with --text-pair.")
    return second
