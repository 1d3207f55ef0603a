"""Where state lives, and how files get there whole or not at all."""

import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vectorduel.utils.errors import InputError, Unavailable

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def home() -> Path:
    """The folder of everything that can be rebuilt: ``VECTORDUEL_HOME``, or ``./.vectorduel``."""
    folder = Path(os.environ.get("VECTORDUEL_HOME") or ".vectorduel").resolve()
    make_state_folder(folder, ours=folder.name == ".vectorduel", private=True)
    return folder


def make_state_folder(folder: Path, *, ours: bool = False, private: bool = False) -> None:
    """Make a folder that git ignores, since state holds users' texts.

    Only its owner can enter a ``private`` one. One that exists is left as it is, unless it is known to be
    ``ours``. What writes there reports any fault.
    """
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=ours)
        if private and folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
        if not (folder / ".gitignore").exists():
            with atomic(folder / ".gitignore") as draft:
                draft.write_text("# vectorduel's state, which may hold your texts.\n*\n")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or a folder at. It replaces ``target`` only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft, old = (target.with_name(f".{uuid.uuid4().hex[:8]}.draft.{target.name}") for _ in range(2))
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(old)
        elif target.is_file():
            with suppress(OSError):
                shutil.copymode(target, draft)  # A file that was made private stays so.
        try:
            draft.replace(target)
        except OSError:
            if not (draft.is_dir() and target.is_dir()):  # Else another process has just put its own there.
                raise
    except OSError as error:
        if error.errno in NO_ROOM:  # A write names no file, and the draft's name would mean nothing.
            error.filename = str(target)
        raise
    finally:
        for leftover in (draft, old):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink(missing_ok=True)


def download(url: str, target: Path, expected_sha256: str | None = None, name: str = "") -> Path:
    """Save ``url`` as ``target``, unless it is there already. A failed or wrong download leaves nothing.

    Messages call it ``name``, if the URL holds secrets.
    """
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")  # It would print the URL, with any secrets.
    downloader = pooch.HTTPDownloader(timeout=60, chunk_size=1 << 20)
    try:
        return Path(pooch.retrieve(url, expected_sha256, target.name, target.parent, downloader=downloader))
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise Unavailable(
            f"Could not download {name or url} ({cause}). "
            "Try again, or download it yourself and give its path."
        ) from None
    except ValueError:
        raise InputError(f"{name or url} lacks the SHA-256 {expected_sha256}. Nothing was kept.") from None
