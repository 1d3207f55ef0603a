"""The content-addressed store of step results. All of it can be recomputed, so damage costs only time."""

import hmac
import re
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from cachetools import LRUCache
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from vectorduel.engine import serialization as packing
from vectorduel.utils.credentials import hide, reveal, signing_key, without_secrets
from vectorduel.utils.errors import InputError
from vectorduel.utils.files import home, make_state_folder
from vectorduel.utils.source import digest

_HEADER = b"vectorduel store 3\n"
_HEAD_BYTES = len(_HEADER) + 32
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
    """One file a result, in a folder or at an fsspec URL.

    Entries are pickles, which can run code. So each is signed (HMAC-SHA256), and only one that was signed
    with this store's ``key`` is ever loaded. A store that is ``between_hosts`` also takes the pretrained
    files that its results and parcels name.
    """

    def __init__(
        self, location: str | None = None, between_hosts: bool = False, key: bytes | None = None
    ) -> None:
        self._is_default = not location
        location = hide(location or str(home() / "store"))
        try:
            self._files, self._root = url_to_fs(reveal(location))
        except (ImportError, ValueError) as error:
            driver = " Run: pip install s3fs" if "s3fs" in str(error) else ""
            raise InputError(without_secrets(f"Cannot use the store {location}: {error}.{driver}")) from None
        self.location: str = location if "://" in location else self._root
        """The folder, or the URL without its secrets."""
        self._between_hosts, self._signing_key = between_hosts, key or signing_key()
        is_local = isinstance(self._files, LocalFileSystem)
        self._bucket = None if is_local else self._root.partition("/")[0]
        self._recent: LRUCache[str, tuple[Record, int]] = LRUCache(_BYTES_IN_MEMORY, lambda item: item[1])
        self._lock, self._upload_lock = threading.Lock(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_a_worker, (reveal(self.location), self._between_hosts, self._signing_key)

    def __repr__(self) -> str:
        return f"Store({self.location!r})"

    def __contains__(self, key: str) -> bool:
        with self._explained("read"):
            self._check_bucket()
            self._files.invalidate_cache(self._root)
            return bool(self._files.exists(self._path(key)))

    def get(self, key: str) -> Record | None:
        """Load an entry. None if it is missing, damaged, or not signed with this store's key."""
        with self._lock:
            if key in self._recent:
                return self._recent[key][0]
        with self._explained("read"):
            try:
                content = memoryview(self._files.cat_file(self._path(key)))
            except FileNotFoundError:
                return None
        payload = content[_HEAD_BYTES:]
        if not hmac.compare_digest(content[:_HEAD_BYTES], _HEADER + self._sign(key, payload)):
            with suppress(OSError):
                self._files.rm_file(self._path(key))  # So that it no longer counts as done.
            return None
        return self._remember(key, self.unpack(payload), len(payload))

    def put(self, key: str, record: Record) -> None:
        payload = self.pack(record)
        with self._writing(key) as file:
            file.write(_HEADER + self._sign(key, payload))
            file.write(payload)
        self._remember(key, record, len(payload))

    def pack(self, value: Any) -> memoryview:
        """A pickle that ``unpack`` can load wherever this store is reached."""
        payload, folders = packing.dumps(value)
        for folder in folders if self._between_hosts else ():
            with self._upload_lock:
                if (key := _archive_key(folder.name)) not in self:
                    with self._writing(key) as file:
                        packing.write_archive(folder, file, partial(self._sign, key))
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

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (StoreError, MemoryError):
            raise
        except Exception as error:  # Each driver has errors of its own, such as for missing credentials.
            cause = getattr(error, "strerror", None) or error
            raise StoreError(
                f"Cannot {doing} the store {self.location} ({without_secrets(str(cause))}). "
                "Finished steps are kept: mend that, or choose another --store, and run again."
            ) from None

    @contextmanager
    def _writing(self, key: str) -> Iterator[IO[bytes]]:
        """The entry appears whole or not at all."""
        draft = f"{self._path(key)}.{uuid.uuid4().hex[:8]}.draft"
        with self._explained("write to"):
            self._check_bucket()
            if isinstance(self._files, LocalFileSystem):
                make_state_folder(Path(self._root), ours=self._is_default, private=True)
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
                    packing.read_archive(file, folder, partial(self._sign, _archive_key(name)))
            except BadZipFile:
                self._files.rm_file(path)  # So that the next run sends it again.
                raise

    def _path(self, key: str) -> str:
        """An entry's file is named with the signing key, so users with other keys never meet it."""
        return f"{self._root}/{key.partition('-')[0]}-{self._sign(key, b'').hex()[:32]}"

    def _sign(self, key: str, content: bytes | memoryview) -> bytes:
        signature = hmac.new(self._signing_key, f"{key}\n".encode(), "sha256")
        signature.update(content)
        return signature.digest()

    def _check_bucket(self) -> None:
        """Refuse a missing bucket of an object store, which its driver would create."""
        if self._bucket and not self._files.exists(self._bucket):
            raise FileNotFoundError(f"there is no bucket {self._bucket}, or no access to it")
        self._bucket = None

    def _remember(self, key: str, record: Record, size: int) -> Record:
        if size <= _BYTES_IN_MEMORY:
            with self._lock:
                self._recent[key] = record, size
        return record


@lru_cache(maxsize=1)
def _on_a_worker(location: str, between_hosts: bool, key: bytes) -> Store:
    """Open the store once for all of a worker's tasks. The signing key comes from the command."""
    return Store(location, between_hosts, key)


def _archive_key(name: str) -> str:
    return f"pretrained-{digest(name)}"
