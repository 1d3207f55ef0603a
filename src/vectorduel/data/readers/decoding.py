"""From bytes to lines of text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from vectorduel.data.limits import MAX_TEXT, check_length
from vectorduel.utils.errors import InputError

BLOCK = 1 << 22
ENCODING_HINT = "Name its encoding, as in --encoding cp1251, or save it as UTF-8."


def read_text(path: Path, encoding: str | None, most: int = -1, notices: list[str] | None = None) -> str:
    try:
        with path.open("rb") as file, decoded(file, encoding, [] if notices is None else notices) as text:
            return text.read(most).lstrip("\ufeff")
    except (InputError, UnicodeError) as error:
        raise InputError(f"{path} cannot be decoded. {ENCODING_HINT}") from error


def lines_of(text: IO[str]) -> Iterator[str]:
    """The lines from the start. Only CR and LF end one: U+0085 and U+2028 are text."""
    text.seek(0)
    for number, line in enumerate(iter(lambda: text.readline(MAX_TEXT + 1), ""), 1):
        if len(line) > MAX_TEXT:
            check_length(len(line), f"Line {number}")
        yield line.lstrip("\ufeff") if number == 1 else line


def decoded(file: IO[bytes], encoding: str | None, notices: list[str]) -> IO[str]:
    if encoding is None:
        encoding, sample = _detect(file)
        file.seek(0)
        if encoding != "utf_8":
            found = dict.fromkeys(word[:30] for word in sample.split() if not word.isascii())
            words = f", which gives {', '.join(map(repr, list(found)[:5]))}" if found else ""
            notices.append(f"Decoded as {encoding}{words}. If letters look wrong, use --encoding.")
    try:
        return io.TextIOWrapper(file, encoding, newline="")
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Examples: utf-8, cp1251, gbk, shift_jis.") from None


def _detect(file: IO[bytes]) -> tuple[str, str]:
    """The encoding of the first block that is not plain ASCII, and that block as text if it is not UTF-8."""
    block = next((block for block in iter(lambda: file.read(BLOCK), b"") if not block.isascii()), None)
    if block is None:
        return "utf_8", ""
    if not block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        block += file.readline(BLOCK)  # Up to the end of a character.
    with suppress(UnicodeDecodeError):  # The detector takes some short, valid UTF-8 for Windows-1252.
        block.decode()
        return "utf_8", ""
    from charset_normalizer import from_bytes

    match = from_bytes(block, cp_isolation=["utf_16", "cp1252"], preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"It is not UTF-8, UTF-16 or Windows-1252 text. {ENCODING_HINT}")
    return match.encoding, str(match)
