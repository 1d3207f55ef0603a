"""The content-addressed store of step results. All of it can be recomputed, so damage costs only time."""

import re
import threading
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from cachetools import LRUCache
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from vectorduel.engine import serialization as packing
from vectorduel.utils.errors import InputError
from vectorduel.utils.escaping import without_password
from vectorduel.utils.files import home, make_state_folder
from vectorduel.utils.source import digest

_HEADER = b"vectorduel store 2\n"
_NAME = re.compile(r"([a-z]+)-[0-9a-f]{32}(\.[0-9a-f]{8}\.draft)?")
_BYTES_IN_MEMORY = 500_000_000


class StoreError(OSError):
    """The store cannot be used. Unlike a candidate's error, this ends the run."""


@dataclass(frozen=True)
class Record:
    value: Any
    seconds: Mapping[str, float] = field(default_factory=dict)
    """By key: the CPU time of this step, and each one before it."""
    notices: tuple[str, ...] = ()
    """The warnings of this step and of those before it."""


@dataclass(frozen=True)
class StoredFile:
    path: str
    kind: str
    size: int
    written: float


class Store:
    """One file a result, in a folder or at an fsspec URL. They are pickles: trust them as you do code.

    One that is ``between_hosts`` also takes the pretrained files that its results and parcels name.
    """

    def __init__(self, location: str | None = None, between_hosts: bool = False) -> None:
        try:
            self._files, self._root = url_to_fs(location or str(home() / "store"))
        except (ImportError, ValueError) as error:
            driver = " Run: pip install s3fs" if "s3fs" in str(error) else ""
            raise InputError(f"Cannot use the store {location}: {error}.{driver}") from error
        self.location: str = location if location and "://" in location else self._root
        self._between_hosts = between_hosts
        self._needs_ignoring = isinstance(self._files, LocalFileSystem) and location is not None
        self._recent: LRUCache[str, tuple[Record, int]] = LRUCache(_BYTES_IN_MEMORY, lambda item: item[1])
        self._lock, self._upload_lock = threading.Lock(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_a_worker, (self.location, self._between_hosts)

    def __repr__(self) -> str:
        return f"Store({self._shown!r})"

    def __contains__(self, key: str) -> bool:
        with self._explained("read"):
            self._files.invalidate_cache(self._root)
            return bool(self._files.exists(self._path(key)))

    def get(self, key: str) -> Record | None:
        """None if it is missing, cut off, damaged or of another format."""
        with self._lock:
            if key in self._recent:
                return self._recent[key][0]
        with self._explained("read"):
            try:
                content = memoryview(self._files.cat_file(self._path(key)))
            except FileNotFoundError:
                return None
        payload = content[len(_HEADER) + 4 :]
        if content[: len(_HEADER) + 4] != _head(payload):
            return None
        return self._remember(key, self.unpack(payload), len(payload))

    def put(self, key: str, record: Record) -> None:
        payload = self.pack(record)
        with self._writing(key) as file:
            file.write(_head(payload))
            file.write(payload)
        self._remember(key, record, len(payload))

    def pack(self, value: Any) -> memoryview:
        """A pickle that ``unpack`` can load wherever this store is reached."""
        payload, folders = packing.dumps(value)
        for folder in folders if self._between_hosts else ():
            with self._upload_lock:
                if (key := _archive_key(folder.name)) not in self:
                    with self._writing(key) as file:
                        packing.write_archive(folder, file)
        return payload

    def unpack(self, payload: bytes | memoryview) -> Any:
        return packing.loads(payload, self._fetch)

    def contents(self) -> list[StoredFile]:
        """The store's own files, oldest first. A killed run's half-written ones have the kind ``draft``."""
        with self._explained("read"):
            listing = self._files.ls(self._root, detail=True) if self._files.exists(self._root) else []
        files = []
        for item in listing:
            if name := _NAME.fullmatch(item["name"].rpartition("/")[2]):
                written = item.get("mtime") or self._files.modified(item["name"]).timestamp()
                files.append(StoredFile(item["name"], "draft" if name[2] else name[1], item["size"], written))
        return sorted(files, key=lambda file: file.written)

    def prune(self, keep_bytes: float) -> list[StoredFile]:
        """Delete drafts, and the oldest results until the rest fit. Return what went."""
        files = sorted(self.contents(), key=lambda file: file.kind != "draft")
        left, gone = sum(file.size for file in files), []
        for file in files:
            if file.kind == "draft" or left > keep_bytes or not keep_bytes:
                with suppress(FileNotFoundError):
                    self._files.rm_file(file.path)
                left -= file.size
                gone.append(file)
        return gone

    @property
    def _shown(self) -> str:
        return without_password(self.location)

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (StoreError, MemoryError):
            raise
        except Exception as error:  # Each driver has errors of its own, such as for missing credentials.
            cause = getattr(error, "strerror", None) or error
            raise StoreError(
                f"Cannot {doing} the store {self._shown} ({cause}). "
                "Finished steps are kept: mend that, or choose another --store, and run again."
            ) from error

    @contextmanager
    def _writing(self, key: str) -> Iterator[IO[bytes]]:
        """The entry appears whole or not at all."""
        draft = f"{self._path(key)}.{uuid.uuid4().hex[:8]}.draft"
        with self._explained("write to"):
            if self._needs_ignoring:
                make_state_folder(Path(self._root))
            self._files.makedirs(self._root, exist_ok=True)
            try:
                with self._files.open(draft, "wb") as file:
                    yield file
                with suppress(FileNotFoundError):  # It was pruned meanwhile, as it may be later.
                    self._files.mv(draft, self._path(key))
            except Exception:
                with suppress(OSError):
                    self._files.rm_file(draft)
                raise

    def _fetch(self, name: str, folder: Path) -> None:
        path = self._path(_archive_key(name))
        with self._explained(f"fetch {name} to {folder.parent} from"):
            try:
                with self._files.open(path, "rb") as file:
                    packing.read_archive(file, folder)
            except BadZipFile:
                self._files.rm_file(path)  # So that the next run sends it again.
                raise

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"

    def _remember(self, key: str, record: Record, size: int) -> Record:
        if size <= _BYTES_IN_MEMORY:
            with self._lock:
                self._recent[key] = record, size
        return record


@lru_cache(maxsize=1)
def _on_a_worker(location: str, between_hosts: bool) -> Store:
    """A worker's tasks share one store, and so what it has read already."""
    return Store(location, between_hosts)


def _archive_key(name: str) -> str:
    return f"pretrained-{digest(name)}"


def _head(payload: bytes | memoryview) -> bytes:
    return _HEADER + zlib.crc32(payload).to_bytes(4)
