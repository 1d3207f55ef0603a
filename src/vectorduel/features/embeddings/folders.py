"""The folders that hold pretrained files. Each is named after its content, and never changes."""

import hashlib
import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from vectorduel.utils.errors import InputError
from vectorduel.utils.files import atomic, home, sha256

FORMAT = 1
TRANSFORMER_FORMAT = 2
"""Adds a prompt, a pooling and layers, which a reader of format 1 would ignore."""
_MANIFEST = "vectorduel.json"
_QUICK_TO_HASH = 1 << 22


def root() -> Path:
    return home() / "embeddings"


def announce(message: str) -> None:
    """Print one line on standard error before a long wait."""
    print(message, file=sys.stderr, flush=True)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:20]


def cached_text(
    key: str, compute: Callable[[], str], is_valid: Callable[[str], bool] = bool, lock: str = ""
) -> str:
    """Cache ``compute()`` on disk for all threads and processes, for as long as it ``is_valid``.

    Keys with the same ``lock`` are computed one at a time.
    """
    from filelock import FileLock

    note = root() / "notes" / short_hash(f"{FORMAT} {key}")
    note.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(note.with_name(f"{short_hash(lock or key)}.lock")):
        if not (note.exists() and is_valid(note.read_text())):
            with atomic(note) as draft:
                draft.write_text(compute())
        return note.read_text()


def digest(path: Path) -> str:
    """A file's SHA-256. A large file is read again only when its size, time or inode has changed."""
    status = path.stat()
    if status.st_size < _QUICK_TO_HASH:
        return sha256(path)
    stamp = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ino}"
    return cached_text(stamp, lambda: sha256(path))


def converted(
    kind: str, files: Mapping[str, Path], write: Callable[[Path], Mapping[str, Any]], *settings: object
) -> Path:
    """The folder that ``write`` makes from ``files``, unless it is there. ``write`` returns the manifest.

    ``settings`` are whatever else decides the folder's content.
    """
    digests = [(key, digest(files[key])) for key in sorted(files)]
    name = f"{kind}-{short_hash(repr([FORMAT, *digests, *settings]))}"

    def build() -> str:
        with atomic(root() / name) as draft:
            filled(draft, write)
        return name

    return root() / name if is_built(name) else root() / cached_text(name, build, is_built)


def filled(folder: Path, write: Callable[[Path], Mapping[str, Any]]) -> Path:
    """Let ``write`` fill ``folder``, and save the manifest that it returns."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MANIFEST).write_text(json.dumps({"format": FORMAT, **write(folder)}))
    return folder


def is_built(name: str) -> bool:
    return (root() / name / _MANIFEST).is_file()


def manifest(folder: Path) -> dict[str, Any]:
    if not (folder / _MANIFEST).is_file():
        raise InputError(f"The embeddings in {folder} are gone. Load them again from their source.")
    content = json.loads((folder / _MANIFEST).read_text())
    if content["format"] not in (FORMAT, TRANSFORMER_FORMAT):
        raise InputError(
            f"{folder} has format {content['format']}, and this vectorduel reads up to format "
            f"{TRANSFORMER_FORMAT}. Load them again from their source, or use the version that wrote them."
        )
    return content
