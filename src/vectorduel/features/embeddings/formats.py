"""The formats of word2vec, GloVe and fastText, told apart by their bytes and read as streams."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np

from vectorduel.features.embeddings.mapped import Block, write_vectors
from vectorduel.utils.errors import InputError

PICKLE = (
    "is a pickle, which can run code when it is read. If it is a Flair model that you trust, write "
    "flair:PATH. Export gensim's vectors with save_word2vec_format."
)
_FASTTEXT = struct.pack("<i", 793712314)
_BLOCK_BYTES = 1 << 22
_BOM = b"\xef\xbb\xbf"
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*(\d{1,12})[ \t]+([1-9]\d{0,5})[ \t\r]*\n")
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def convert(file: IO[bytes], name: str, folder: Path) -> dict[str, Any]:
    """Write the vectors of ``file`` to ``folder``, and return its manifest."""
    head = file.read(1 << 20)
    file.seek(0)
    if head.startswith(_FASTTEXT):
        return _fasttext_model(file, name, folder)
    if re.match(rb"\x80[\x02-\x05]", head):
        raise InputError(f"{name} {PICKLE}")
    header = _HEADER.match(head)
    start = header.end() if header else len(_BOM) * head.startswith(_BOM)
    file.seek(start)
    body = head[start:]
    widths = [_trailing_numbers(line) for line in body.split(b"\n", 20)[:20] if line.strip()]
    if not widths:
        raise InputError(f"{name} holds no word vectors.")
    usual = Counter(widths).most_common(1)[0][0]
    dim = int(header[2]) if header else usual
    if header and widths[0] < dim and _looks_binary(body):
        blocks = _binary(file, name, dim)
    elif not usual:
        raise InputError(
            f"{name} is not a file of word vectors. Give word2vec text or binary, GloVe text, or fastText "
            ".vec or .bin. In a text file, each line is a word and then its numbers, with spaces between."
        )
    elif usual > dim:
        raise InputError(f"The first line of {name} promises {dim} numbers a word, but words have {usual}.")
    else:
        blocks = _text(file, name, dim, first_line=2 if header else 1)
    return write_vectors(folder, name, blocks) | {"promised": int(header[1]) if header else None}


def _trailing_numbers(line: bytes) -> int:
    return len(list(takewhile(_NUMBER.fullmatch, reversed(line.split()[1:]))))


def _looks_binary(body: bytes) -> bool:
    return bool(_CONTROL.search(body)) or "\ufffd" in body[:4096].decode(errors="replace")[:-1]


def _text(file: IO[bytes], name: str, dim: int, first_line: int) -> Iterator[Block]:
    """Read the text format. A line's last ``dim`` fields are its vector, so a word may hold spaces."""
    lines = ((number, line.rstrip()) for number, line in enumerate(file, first_line) if not line.isspace())
    while batch := list(islice(lines, 1 + _BLOCK_BYTES // (10 * dim + 200))):
        words, numbers = [], []
        for _, line in batch:
            word, _, rest = line.partition(b" ")
            if rest.count(b" ") != dim - 1 or b"  " in rest or b"\t" in line:
                word, *fields = line.rsplit(None, dim)
                rest = b" ".join(fields)
            words.append(word.decode(errors="replace"))
            numbers.append(rest)
        if (vectors := _parsed(numbers, dim)) is None:
            at = next(at for at, row in enumerate(numbers) if _parsed([row], dim) is None)
            raise InputError(
                f"Line {batch[at][0]:,} of {name} is not a word and {dim} numbers. "
                "If the file was cut off, download it again. Otherwise mend or remove that line."
            )
        yield words, vectors


def _parsed(rows: list[bytes], dim: int) -> np.ndarray | None:
    try:
        vectors = np.loadtxt(rows, np.float32, comments=None, ndmin=2) if all(rows) else None
    except ValueError:
        return None
    return vectors if vectors is not None and vectors.shape == (len(rows), dim) else None


def _binary(file: IO[bytes], name: str, dim: int) -> Iterator[Block]:
    """Read word2vec's binary format: a word, a space, ``dim`` floats and perhaps a newline."""
    buffer = b""
    while chunk := file.read(_BLOCK_BYTES):
        buffer += chunk
        words, vectors, at = [], [], 0
        while (space := buffer.find(b" ", at)) >= 0 and (end := space + 1 + 4 * dim) <= len(buffer):
            words.append(buffer[at:space].lstrip(b"\n").decode(errors="replace"))
            vectors.append(buffer[space + 1 : end])
            at = end
        buffer = buffer[at:]
        yield words, np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dim)
    if buffer.strip():
        raise _cut_off(name)


def _fasttext_model(file: IO[bytes], name: str, folder: Path) -> dict[str, Any]:
    """The settings, the dictionary, and the input matrix: a row for each word, then the n-grams' buckets."""

    def read(layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, read_exactly(file, struct.calcsize(layout), name))

    _, version, dim, *_, kind, buckets, shortest, longest, _, _ = read("<14id")
    entries, count, _, _, pruned = read("<3i2q")
    words = []
    for _ in range(entries):
        words.append(b"".join(iter(lambda: read_exactly(file, 1, name), b"\0")).decode(errors="replace"))
        read("<qb")
    if pruned > 0 or read("<?")[0]:
        raise InputError(f"{name} is a quantised fastText model. Give the .bin or .vec it was made from.")
    if version > 12 or min(dim, count) < 1 or buckets < 0 or read("<2q") != (count + buckets, dim):
        raise InputError(f"{name} is damaged, or from an unknown version of fastText. Give its .vec file.")
    if not buckets or not longest or (version == 11 and kind == 3):  # Old classifiers have no n-grams.
        return write_vectors(folder, name, matrix_blocks(file, name, words[:count], count, dim))
    blocks = matrix_blocks(file, name, words[:count], count + buckets, dim)
    return write_vectors(folder, name, blocks, ngrams={"shortest": shortest, "longest": longest})


def matrix_blocks(file: IO[bytes], name: str, words: list[str], height: int, dim: int) -> Iterator[Block]:
    """A float32 matrix that starts at the file's position, and whose first rows belong to ``words``."""
    step = 1 + _BLOCK_BYTES // (4 * dim)
    for start in range(0, height, step):
        content = read_exactly(file, 4 * dim * min(step, height - start), name)
        yield words[start : start + step], np.frombuffer(content, "<f4").reshape(-1, dim)


def read_exactly(file: IO[bytes], size: int, name: str) -> bytes:
    if len(content := file.read(size)) < size:
        raise _cut_off(name)
    return content


def _cut_off(name: str) -> InputError:
    return InputError(f"{name} is cut off or damaged: it ends in the middle of an entry. Download it again.")
