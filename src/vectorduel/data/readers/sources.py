"""From a path or data in memory to a table. A file's format is told by its content."""

import csv
import os
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

from vectorduel.data import limits
from vectorduel.data.limits import MAX_TEXT, check_size
from vectorduel.data.readers.decoding import BLOCK, ENCODING_HINT, decoded, lines_of
from vectorduel.data.readers.delimited import read_delimited
from vectorduel.data.readers.folders import read_folder
from vectorduel.data.readers.header import known_names
from vectorduel.data.readers.lines import (
    is_at_separated,
    is_fasttext,
    is_rasa,
    read_at_separated,
    read_fasttext,
    read_rasa,
)
from vectorduel.data.readers.objects import read_object
from vectorduel.data.readers.records import read_json, read_json_lines
from vectorduel.data.readers.typed import read_arrow, read_excel, read_parquet
from vectorduel.data.readers.unpacking import check_archive, unpacked
from vectorduel.data.table import SAMPLE, Table
from vectorduel.utils.errors import InputError

Source: TypeAlias = "str | os.PathLike[str] | Any"
"""A path, or data in memory: a frame, a Hugging Face data set, or lists."""

_BY_PANDAS = "Convert it in Python: pandas.{}(FILE).to_csv('data.csv')"
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as plain .xlsx or CSV.",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "not a table. Give CSV, TSV, JSON, Parquet, Excel or a folder.",
    rb"(?s:.{257})ustar[\0 ]": "a tar archive, and not a table. Unpack it, and name the folder or a file.",
    rb"\x80[\x02-\x05]": f"a pickle. {_BY_PANDAS.format('read_pickle')}",
    rb"SQLite format": "an SQLite database. Export a table: sqlite3 -header -csv FILE 'select * from TABLE'",
    rb"\$FL[23]@": "an SPSS file. In SPSS, save it as CSV, with value labels.",
    rb"<stata_dta>": f"a Stata file. {_BY_PANDAS.format('read_stata')}",
    rb"\x89HDF\r\n": f"an HDF5 file. {_BY_PANDAS.format('read_hdf')}",
    rb"ORC[\0-\x1f](?s:.*)\0": f"an ORC file. {_BY_PANDAS.format('read_orc')}",
    rb"Obj\x01": "an Avro file. Convert it in Python: polars.read_avro(FILE).write_parquet('data.parquet')",
    rb"(RDX\d\n)?X\n\0\0\0": "an R data file. Load it in R, and save it with write.csv.",
    rb"x\x9c": "packed with zlib, as spaCy's DocBin is. Save each doc.text and doc.cats as JSON Lines.",
    rb"(\xef\xbb\xbf)?\s*<\?xml ": f"an XML file. {_BY_PANDAS.format('read_xml')}",
    rb"(?i)(\xef\xbb\xbf)?(\s*+%.*\n)*+\s*@relation\s(?s:.*)@attribute\s": (
        "an ARFF file of Weka. Convert it in Python, with the package liac-arff: "
        "pandas.DataFrame(arff.load(open(FILE))['data']).to_csv('data.csv')"
    ),
}


@contextmanager
def naming(source: Source) -> Iterator[None]:
    """An error in the block gains the file's name."""
    prefix = f"{source}: " if isinstance(source, str | os.PathLike) else ""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}{error}") from error.__cause__
    except UnicodeError as error:
        raise InputError(f"{prefix}Part of it cannot be decoded. {ENCODING_HINT}") from error
    except PermissionError as error:
        raise InputError(f"No permission to read {error.filename}.") from error


@contextmanager
def open_table(
    source: Source, encoding: str | None, wanted: Collection[str], labelled: bool = False
) -> Iterator[Table]:
    """``wanted`` holds the columns that the user named. A ``labelled`` table is about to be read whole."""
    open_file = partial(_open_file, encoding=encoding, wanted=wanted, labelled=labelled)
    with naming(source), ExitStack() as stack:
        if not isinstance(source, str | os.PathLike):
            table = read_object(source)
        elif (path := Path(source).expanduser()).is_dir():
            table = read_folder(path, encoding, labelled, open_file)
        else:
            table = stack.enter_context(open_file(path))
        if close := getattr(table.rows, "close", None):  # Rows that are left unread may hold a file.
            stack.callback(close)
        yield table


@contextmanager
def _open_file(path: Path, encoding: str | None, wanted: Collection[str], labelled: bool) -> Iterator[Table]:
    if not path.is_file():
        raise InputError("It is not a regular file. Save the data to one first.")
    with ExitStack() as stack:
        file, name = unpacked(path, stack)
        start = file.read(1 << 16)
        file.seek(0)
        for pattern, advice in _OTHER_FORMATS.items():
            if re.match(pattern, start):
                raise InputError(f"It is {advice}")
        notices: list[str] = []
        if start.startswith(b"PK\x03\x04"):
            check_archive(file, path)
            yield read_excel(file, wanted, notices)
        elif start.startswith(b"PAR1\x15"):
            yield read_parquet(path, file)
        elif start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
            yield read_arrow(path, file)
        else:
            may_be_too_long = labelled and _line_ends(file) > limits.MAX_ROWS
            text, suffix = stack.enter_context(decoded(file, encoding, notices)), Path(name).suffix.lower()
            if may_be_too_long:
                _check_rows(text, _read_lines(text, suffix, wanted, []))
            yield _read_lines(text, suffix, wanted, notices)


def _line_ends(file: IO[bytes]) -> int:
    count = sum(block.count(b"\n") or block.count(b"\r") for block in iter(lambda: file.read(BLOCK), b""))
    file.seek(0)
    return count


def _check_rows(text: IO[str], table: Table) -> None:
    """Refuse too many rows by counting them, which is far quicker than reading them."""
    text.seek(0)
    lines = filter(str.strip, iter(partial(text.readline, MAX_TEXT), ""))
    rows = csv.reader(lines, delimiter=table.separator) if table.separator else lines
    with suppress(csv.Error):
        if table.length is None and next(islice(rows, limits.MAX_ROWS + SAMPLE, None), None) is not None:
            check_size(0, limits.MAX_ROWS + 1)


def _read_lines(text: IO[str], suffix: str, wanted: Collection[str], notices: list[str]) -> Table:
    text.seek(0)
    start = text.read(4096).lstrip("\ufeff \t\r\n")
    text.seek(0)
    if start.count("\0") > len(start) / 4:
        raise InputError("It is full of zero bytes. If it is text, try --encoding utf-16-le.")
    is_json = suffix in (".json", ".jsonl", ".ndjson") or re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', start)
    if is_json:
        one_a_line = re.match(
            r"\{.*\}\s*[\r\n]\s*\{|\[.*\]\s*[\r\n]\s*\[", text.read(MAX_TEXT).lstrip("\ufeff \t\r\n")
        )
        check_size(0 if one_a_line else os.fstat(text.fileno()).st_size)
        text.seek(0)
        if not one_a_line and (suffix == ".json" or re.match(r"\[\s*\{|\{\s*\n", start)):
            return read_json(text.read().lstrip("\ufeff"), notices)
        return read_json_lines(lines_of(text), notices)
    head = list(islice(lines_of(text), 200))
    first = "".join(head[:1]).strip('"\r\n')
    is_header = "__label__" not in first and known_names(re.split(r'"?[,;|\t]"?', first), wanted) > 1
    if not is_header and is_fasttext(head):
        return read_fasttext(lines_of(text))
    if suffix in (".yml", ".yaml") or (suffix not in (".csv", ".tsv") and not is_header and is_rasa(head)):
        return read_rasa("".join(lines_of(text)))
    if head and not is_header and is_at_separated(head):
        return read_at_separated(lines_of(text))
    return read_delimited(partial(lines_of, text), suffix, wanted, notices)
