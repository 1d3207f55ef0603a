"""Compressed files, and zip archives of one file."""

import bz2
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from vectorduel.data.limits import check_unpacked
from vectorduel.data.readers.decoding import BLOCK
from vectorduel.data.table import listed
from vectorduel.utils.errors import InputError

_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_DAMAGE = (OSError, EOFError, RuntimeError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def _zstandard(file: IO[bytes]) -> Any:
    import pyarrow as pa

    return pa.input_stream(file, compression="zstd")


_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": _zstandard,
}


def unpacked_name(path: Path) -> Path:
    """``a.csv`` for ``a.csv.gz``."""
    return Path(path.stem) if path.suffix.lower() in _PACKED_SUFFIXES else path


def unpacked(path: Path, stack: ExitStack) -> tuple[IO[bytes], str]:
    """The file and its name or, if it is compressed, a temporary file of its content and the name of that."""
    file = stack.enter_context(path.open("rb"))
    start = file.peek(8)
    unpack = next((opener for magic, opener in _UNPACKERS.items() if re.match(magic, start)), None)
    if not unpack and not start.startswith(b"PK\x03\x04"):
        return file, path.name
    with _intact():
        if unpack:
            packed, name = unpack(file), unpacked_name(path).name
        else:
            archive = stack.enter_context(zipfile.ZipFile(file))
            if "xl/workbook.xml" in archive.namelist():
                file.seek(0)
                return file, path.name
            name = _only_member(archive)
            packed = archive.open(name)
    stack.enter_context(packed)
    content = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while True:
        with _intact():
            block = packed.read(BLOCK)
        if not block:
            content.seek(0)
            return content, name
        content.write(block)
        check_unpacked(content.tell(), file.tell())


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"It cannot be unpacked ({error}). Save or download it again.") from error


def check_archive(file: IO[bytes], path: Path) -> None:
    with _intact(), zipfile.ZipFile(file) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path.stat().st_size)


def _only_member(archive: zipfile.ZipFile) -> str:
    members = [name for name in archive.namelist() if not name.endswith("/") and is_visible(Path(name))]
    if "mimetype" in members:
        raise InputError("It is an OpenDocument file. Save it as .xlsx or CSV.")
    if len(members) != 1:
        raise InputError(f"It holds {len(members)} files ({listed(members, 4)}). Unpack it and name one.")
    return members[0]


def is_visible(path: Path) -> bool:
    return not any(
        part.startswith(".") or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in path.parts
    )
