"""Word vectors from a file, an archive, a URL or a spaCy model, converted on first use."""

import gzip
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from safetensors import SafetensorError, safe_open

from vectorduel.features.embeddings.folders import (
    announce,
    cached_text,
    converted,
    is_built,
    manifest,
    root,
    short_hash,
)
from vectorduel.features.embeddings.formats import PICKLE, convert
from vectorduel.features.embeddings.mapped import MappedVectors, write_vectors
from vectorduel.utils.credentials import reveal, without_secrets
from vectorduel.utils.errors import InputError, Unavailable, require_extra, unknown
from vectorduel.utils.files import download, home

SAFETENSORS_FILES = "embeddings.safetensors", "vocab.txt"
_LONG_TO_CONVERT = 1 << 25
_BLOCK_ROWS = 10_000
_NOT_VECTORS = re.compile(r"__MACOSX/.*|(.*/)?(\..*|readme.*|licen[cs]e.*|.*\.(json|md)|)", re.IGNORECASE)


def vectors_from_file(path: Path, member: str = "", name: str = "") -> MappedVectors:
    """Convert a file of word vectors. ``member`` picks one file of a zip. Messages call the file ``name``."""
    name = name or str(path)

    def write(folder: Path) -> dict[str, Any]:
        if path.stat().st_size > _LONG_TO_CONVERT:
            announce(f"Converting {name}. This happens once, and takes minutes for millions of words.")
        try:
            with _unpacked(path, member, name) as file:
                return convert(file, name, folder)
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            raise InputError(f"{name} is cut off or damaged ({error}). Download it again.") from error

    folder = converted("vectors", {f"file {member}": path}, write)
    settings = manifest(folder)
    if settings.get("promised") not in (None, settings["words"]):
        warnings.warn(
            f"{name} holds {settings['words']:,} words, but its first line promises "
            f"{settings['promised']:,}. They are used. If it was cut off by accident, download it again.",
            stacklevel=2,
        )
    return MappedVectors(folder)


def vectors_from_url(url: str) -> MappedVectors:
    """Download and convert word vectors. A project does so once, and keeps only the converted form."""
    url = reveal(url)
    address, _, member = url.partition("#")
    name = without_secrets(address)

    def fetch() -> str:
        path = home() / "downloads" / f"vectors-{short_hash(address)}"
        # A whole archive stays after an error, for another choice of member.
        if not zipfile.is_zipfile(path):
            announce(f"Downloading {name}. This happens once.")
            download(address, path, name=name)
        try:
            folder = vectors_from_file(path, member, name).folder
        except InputError:
            if not (zipfile.is_zipfile(path) and len(zipfile.ZipFile(path).namelist()) > 1):
                path.unlink()
            raise
        path.unlink()
        return folder.name

    return MappedVectors(root() / cached_text(url, fetch, is_built, lock=address))


def vectors_from_safetensors(source: Path) -> MappedVectors:
    """Convert a folder in NILC's layout: one float32 matrix, and a word a line."""
    matrix, vocabulary = (source / name for name in SAFETENSORS_FILES)

    def write(folder: Path) -> dict[str, Any]:
        words = [line.decode(errors="replace") for line in vocabulary.read_bytes().splitlines()]
        try:
            with safe_open(matrix, "numpy") as file:
                names = file.keys()
                if len(names) != 1:
                    raise SafetensorError(f"it holds {len(names)}")
                tensor = file.get_slice(names[0])
                kind, shape = tensor.get_dtype(), tensor.get_shape()
                if kind != "F32" or len(shape) != 2 or shape[0] != len(words):
                    raise InputError(
                        f"{matrix} must have a float32 row for each of the {len(words):,} lines of "
                        f"vocab.txt, but is {' x '.join(f'{size:,}' for size in shape)}, {kind}."
                    )
                edges = [*range(0, len(words), _BLOCK_ROWS), len(words)]
                blocks = ((words[start:stop], tensor[start:stop]) for start, stop in pairwise(edges))
                return write_vectors(folder, str(matrix), blocks)
        except SafetensorError as error:
            raise InputError(
                f"{matrix} is cut off, or not a safetensors file with one matrix ({error})."
            ) from error

    return MappedVectors(converted("vectors", {"matrix": matrix, "words": vocabulary}, write))


def vectors_from_spacy(name: str) -> MappedVectors:
    """Convert the vectors of an installed spaCy model, or of a model's folder. Only this needs spaCy."""
    spec = find_spec(name) if name.isidentifier() else None
    package = Path(spec.origin).parent if spec and spec.origin else Path(name).expanduser()
    if not (name and package.is_dir()):
        raise Unavailable(f"The spaCy model {name!r} is not installed. Run: python -m spacy download {name}")
    index = min([*package.glob("vocab/key2row"), *package.glob("*/vocab/key2row")], default=None)
    lacking = f"{name} has no table of word vectors. Choose a spaCy model that has, such as en_core_web_lg."
    if index is None:
        raise InputError(lacking)

    def write(folder: Path) -> dict[str, Any]:
        require_extra("spacy", "spacy")
        announce(f"Converting the vectors of {name}. This happens once.")
        from spacy.vocab import Vocab

        vocab = Vocab().from_disk(index.parent)
        table = {
            vocab.strings[key]: row for key, row in vocab.vectors.key2row.items() if key in vocab.strings
        }
        if not table:
            raise InputError(lacking)
        matrix = np.asarray(vocab.vectors.data)
        blocks = (
            ([] if start else list(table), matrix[start : start + _BLOCK_ROWS])
            for start in range(0, len(matrix), _BLOCK_ROWS)
        )
        return write_vectors(folder, name, blocks, rows=np.array(list(table.values())))

    files = {path.name: path for path in index.parent.iterdir() if path.is_file()}
    return MappedVectors(converted("vectors", files, write))


@contextmanager
def _unpacked(path: Path, member: str, name: str) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        if file.peek(4).startswith(b"PK\x03\x04"):
            archive = stack.enter_context(zipfile.ZipFile(file))
            try:
                file = stack.enter_context(archive.open(_chosen(archive.namelist(), member, name)))
            except RuntimeError as error:  # A password, or a compression that Python lacks.
                raise InputError(f"Cannot unpack {name} ({error}). Unpack it yourself.") from error
        elif member:
            raise InputError(f"{name} is not a zip archive. Give it without #{member}.")
        if file.peek(2).startswith(b"\x1f\x8b"):
            file = stack.enter_context(gzip.GzipFile(fileobj=file))
        yield file


def _chosen(members: list[str], member: str, name: str) -> str:
    if any(PurePosixPath(entry).suffix == ".pkl" for entry in members) and not member:
        raise InputError(f"{name} {PICKLE}")
    candidates = [entry for entry in members if not _NOT_VECTORS.fullmatch(entry)]
    if member and member not in members:
        raise unknown(f"file in {name}:", member, candidates)
    if not (member or candidates):
        raise InputError(f"{name} holds no word vectors.")
    if not member and len(candidates) > 1:
        raise InputError(
            f"{name} holds {', '.join(candidates[:10])}. Choose one, as in {name}#{candidates[0]}"
        )
    return member or candidates[0]
