"""Writing predictions a batch at a time, as CSV, JSON Lines or Parquet."""

import io
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa

from vectorduel.data.cells import Integer
from vectorduel.model.answers import check_kept
from vectorduel.utils.errors import InputError
from vectorduel.utils.output import replacing_file
from vectorduel.utils.spreadsheet import write_csv

Copied = Sequence[tuple[str, Sequence[str]]]
"""The name and the cells of each column that is copied from the data."""
Write = Callable[[Copied, pa.Table], None]
"""Writes some rows: the copied columns, then the model's answers."""

_ROWS_A_GROUP = 50_000


def format_of(file: str | Path | None) -> str:
    """The ending of the format that a name asks for. Every other name gets CSV."""
    suffix = Path(file or "").suffix.lower()
    return {".parquet": ".parquet", ".jsonl": ".jsonl", ".ndjson": ".jsonl"}.get(suffix, ".csv")


@contextmanager
def writer(out: str | Path | None, overwrite: bool) -> Iterator[Write]:
    """Write to standard output, or to a file that appears only when it is whole."""
    if out is not None and format_of(out) == ".parquet":
        with replacing_file(Path(out), overwrite) as draft, _parquet(draft) as write:
            yield write
    else:
        with output_file(out, overwrite) as file:
            yield _json_lines(file) if format_of(out) == ".jsonl" else _csv(file)


@contextmanager
def output_file(out: str | Path | None, overwrite: bool = False) -> Iterator[TextIO]:
    """Standard output, or a file that appears only when it is whole."""
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would double the \r, and use its own encoding.
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
    elif Path(out).exists() and not Path(out).is_file():  # A pipe or a device must not be replaced.
        with open(out, "w", encoding="utf-8", newline="") as file:
            yield file
    else:
        with (
            replacing_file(Path(out), overwrite) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            yield file


def _csv(file: TextIO) -> Write:
    has_begun = False

    def write(copied: Copied, answers: pa.Table) -> None:
        nonlocal has_begun
        table: pd.DataFrame = answers.to_pandas(integer_object_nulls=True, ignore_metadata=True)
        for position, (name, cells) in enumerate(copied):
            table.insert(position, name, list(map(str, cells)), allow_duplicates=True)
        write_csv(table, file, header=not has_begun)
        has_begun = True

    return write


def _json_lines(file: TextIO) -> Write:
    def write(copied: Copied, answers: pa.Table) -> None:
        check_kept([name for name, _ in copied], answers.column_names)
        own = {
            name: [int(one) if isinstance(one, Integer) else one for one in cells] for name, cells in copied
        }
        columns = own | answers.to_pydict()
        for row in zip(*columns.values(), strict=True):
            file.write(json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False) + "\n")

    return write


@contextmanager
def _parquet(path: Path) -> Iterator[Write]:
    """A copied column holds integers if its first rows were given as integers, and else text."""
    import pyarrow.parquet as pq

    file: Any = None
    waiting: list[pa.Table] = []

    def write(copied: Copied, answers: pa.Table) -> None:
        nonlocal file
        check_kept([name for name, _ in copied], answers.column_names)
        for position, (name, cells) in enumerate(copied):
            kind = file.schema.field(name).type if file else _type_of(cells)
            answers = answers.add_column(position, name, _typed(name, cells, kind))
        file = file or stack.enter_context(pq.ParquetWriter(path, answers.schema))
        if sum(map(len, waiting)) >= _ROWS_A_GROUP:
            file.write_table(pa.concat_tables(waiting))
            waiting.clear()
        waiting.append(answers)

    with ExitStack() as stack:
        yield write
        file.write_table(pa.concat_tables(waiting))


def _type_of(cells: Sequence[str]) -> pa.DataType:
    if not any(cells) or not all(isinstance(one, Integer) for one in cells if one):
        return pa.string()
    return pa.uint64() if max(int(one) for one in cells if one) >= 2**63 else pa.int64()


def _typed(name: str, cells: Sequence[str], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        return pa.array(map(str, cells), kind)
    try:
        return pa.array([int(one) if isinstance(one, Integer) else one or None for one in cells], kind)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(
            f"The column {name!r} starts with integers, and a later value is not one of 64 bits. A Parquet "
            "column has one type, so give --out as .jsonl or .csv."
        ) from error
