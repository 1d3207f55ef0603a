"""Reading the columns that a model needs from a file of any size, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from vectorduel.data.columns import Columns, Names, as_columns
from vectorduel.data.corpus import joined_texts
from vectorduel.data.readers.sources import Source, open_table
from vectorduel.data.reading import resolved
from vectorduel.data.roles import NamedColumns, text_columns, whole_rows
from vectorduel.data.schema import Field, Name
from vectorduel.data.table import SAMPLE, Row, Table, size_of
from vectorduel.utils.errors import InputError

BATCH_ROWS = 2_000
BATCH_CHARACTERS = 20_000_000


@dataclass(frozen=True)
class Wanted:
    """A column to read."""

    field: Field | None
    """As the model's schema has it. None for a column that is only copied, as it is written."""
    given: Name = None
    """What the user calls it now."""

    @property
    def is_text(self) -> bool:
        return self.field is not None and self.field.is_text


@dataclass(frozen=True)
class Batch:
    columns: Columns
    """The whole rows, under the header as far as it is known."""
    positions: list[int]
    """The position of each wanted column."""
    cells: list[list[str]]
    """The parsed cells of each wanted column."""
    notices: list[str]
    """The notices of the whole table, which are complete after the last batch."""

    def id_column(self, trained: Field | None, given: Name) -> int | None:
        """The position of the ids that the user names, or else of those of training, if they are here."""
        if given is not None:
            return self.columns.given(given, "--id")
        return self.columns.find_field(trained.name) if trained and isinstance(trained.name, str) else None


def read_batches(source: Source, wanted: Sequence[Wanted], encoding: str | None) -> Iterator[list[list[str]]]:
    """For each batch, the cells of each wanted column. Every row is there, empty ones too."""
    for batch in read_whole_batches(source, wanted, encoding):
        yield batch.cells


def read_whole_batches(
    source: Source, wanted: Sequence[Wanted], encoding: str | None, also: Sequence[str] = ()
) -> Iterator[Batch]:
    """Batches of whole rows. ``also`` has the names of more columns, which help to find the header."""
    names = [
        column.field.name if column.field and column.given is None else column.given for column in wanted
    ]
    known = [name for name in (*names, *also) if isinstance(name, str)]
    with open_table(resolved(source)[0], encoding, known) as table:
        columns = Columns(table.header, list(islice(table.rows, SAMPLE)))
        positions = [_position(columns, column, wanted) for column in wanted]
        yield from _batches(table, columns, positions, [column.field for column in wanted])


def read_rows(
    source: Source, text: Names = None, encoding: str | None = None
) -> Iterator[list[str] | list[tuple[str, str]]]:
    """Batches with the text, or the pair of texts, of every row, empty ones too. Labels are not needed."""
    with open_table(resolved(source)[0], encoding, NamedColumns(text).names) as table:
        columns = Columns(table.header, list(islice(table.rows, SAMPLE)))
        parts, pair = text_columns(columns, as_columns(text), None, set())
        positions = parts if pair is None else [*parts, pair]
        for batch in _batches(table, columns, positions, [Field("text")] * len(positions)):
            texts = list(joined_texts(batch.cells[: len(parts)]))
            yield texts if pair is None else list(zip(texts, batch.cells[-1], strict=True))


def _batches(
    table: Table, head: Columns, positions: list[int], fields: list[Field | None]
) -> Iterator[Batch]:
    """``head`` has the first rows, and ``table`` the rest. Each column is parsed by its field."""
    wanted = list(zip(positions, fields, strict=True))
    texts = [j for j, field in wanted if field and field.is_text] or positions[:1]

    def batch_of(rows: list[Row]) -> Batch:
        columns, numbers = Columns(table.header, rows), [number for number, _ in rows]
        cells = [
            field.parse(columns.strings(j), numbers) if field else list(map(str, columns.values(j)))
            for j, field in wanted
        ]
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
    """By name. Only a text whose name is not known, or that stands alone, is found as in training."""
    field = column.field
    if field is None or column.given is not None:
        return columns.given("" if column.given is None else column.given, field.flag if field else "--keep")
    if isinstance(field.name, str) and (found := columns.find_field(field.name)) is not None:
        return found
    unnamed = columns.header is None or isinstance(field.name, int)
    worded = [j for j in range(columns.width) if columns.words(j) >= 2]
    is_only_text = field.role == "text" and sum(other.is_text for other in wanted) == 1
    if field.name is not None and not (
        is_only_text and (columns.width == 1 or (unnamed and len(worded) < 2))
    ):
        raise InputError(
            f"The model was trained on the column {field.name!r}, which is not here. {columns.describe()} "
            f"Name the one to read with {field.flag}."
        )
    given = {other.field.role: other.given for other in wanted if other.field}
    (first, *_), second = text_columns(columns, as_columns(given["text"]), given.get("pair"), set())
    if field.role == "text":
        return first
    if second is None:
        raise InputError("This model takes pairs of texts. Name the second column with --text-pair.")
    return second
