"""Pickles that mean the same on every host, and the pretrained files that go with them.

A pickle names pretrained vectors or an encoder by its content, never by its path. Whoever loads it finds
the files in a folder of their own, or unpacks them from an archive in the store.
"""

import hmac
import io
import json
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import cloudpickle

from vectorduel.features.embeddings.base import Pretrained
from vectorduel.features.embeddings.folders import cached_text, is_built, root
from vectorduel.utils.files import atomic, sha256

_folders: dict[str, Path] = {}
"""Folders by name. Some, such as those of a saved model, are not where conversions are kept."""


def dumps(value: Any) -> tuple[memoryview, set[Path]]:
    """The pickle, and the pretrained folders that it names."""
    folders: set[Path] = set()

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, item: Any) -> Any:
            if not isinstance(item, Pretrained):
                return super().reducer_override(item)
            _folders[item.folder.name] = item.folder
            folders.add(item.folder)
            kind, (_, *settings) = item.__reduce__()
            return _pretrained, (kind, item.folder.name, *settings)

    file = io.BytesIO()
    Pickler(file, protocol=5).dump(value)
    return file.getbuffer(), folders


def loads(payload: bytes | memoryview, fetch: Callable[[str, Path], None]) -> Any:
    """``fetch(name, draft)`` is asked for each folder that this host lacks, once for all its processes."""

    def found(kind: type, name: str, *settings: Any) -> Pretrained:
        def unpack() -> str:
            with atomic(root() / name) as draft:
                fetch(name, draft)
            return name

        if name in _folders and _folders[name].is_dir():
            return kind(_folders[name], *settings)
        return kind(root() / (name if is_built(name) else cached_text(name, unpack, is_built)), *settings)

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            target = super().find_class(module, name)
            return found if target is _pretrained else target

    return Unpickler(io.BytesIO(payload)).load()


def _pretrained(kind: type, name: str, *settings: Any) -> Pretrained:
    """What a pickle calls. ``loads`` puts a function in its place that knows where to fetch from."""
    raise pickle.UnpicklingError(f"{name} can be loaded only through a store.")


def write_archive(folder: Path, file: IO[bytes], sign: Callable[[bytes], bytes]) -> None:
    """Write a zip file, whose comment signs its files. Weights hardly compress, so they are only stored."""
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
        archive.comment = sign(_checksums(folder)).hex().encode()


def read_archive(file: IO[bytes], folder: Path, sign: Callable[[bytes], bytes]) -> None:
    """Unpack what ``write_archive`` wrote. The caller must delete ``folder`` after an error."""
    with zipfile.ZipFile(file) as archive:
        archive.extractall(folder)
        if not hmac.compare_digest(archive.comment, sign(_checksums(folder)).hex().encode()):
            raise zipfile.BadZipFile("the archive has been changed")


def _checksums(folder: Path) -> bytes:
    files = (path for path in folder.rglob("*") if path.is_file())
    return json.dumps(sorted((path.relative_to(folder).as_posix(), sha256(path)) for path in files)).encode()
