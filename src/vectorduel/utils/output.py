"""Writing a command's output so that nobody's work is lost.

An output never replaces an input. It replaces another file only if that is vectorduel's own earlier output,
unchanged, or if the user says ``--overwrite``. So the checksums of each output are kept beside it.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from vectorduel.utils.errors import InputError
from vectorduel.utils.files import atomic, sha256

_WORK = ".vectorduel-results"
"""In an output folder, this holds the lock, the checksums and the drafts."""
_LITTER = {"__pycache__", ".DS_Store", "Thumbs.db"}
_IGNORE_HEADING = "# vectorduel: these files quote your texts."

Sources = Iterable[object]
"""What a command reads. Whatever is not the path of a file or folder is passed over."""


@dataclass(frozen=True)
class Contents:
    """The files and folders that one command writes in its ``--out`` folder."""

    names: Sequence[str]
    """The first go out first and come in last, so with one of them there, all the rest are."""
    quoting: Sequence[str] = ()
    """Those that quote users' texts. Git is told to ignore them."""
    old_mark: str | None = None
    """The file that shows a folder to be from a release that kept no checksums. By default the first."""


RESULTS = Contents(
    names=(
        *("verdict.json", "leaderboard.csv", "scores.csv", "predictions.csv"),
        *("held_out_predictions.csv", "likely_wrong.csv", "label_first.csv", "report.html", "model"),
    ),
    quoting=(
        "report.html",
        "predictions.csv",
        "held_out_predictions.csv",
        "likely_wrong.csv",
        "label_first.csv",
    ),
    old_mark=f"{_WORK}/lock",
)
SUMMARY = Contents(names=("summary.json", "ranking.csv", "summary.html"), old_mark=f"{_WORK}/lock")
"""Of several data sets. It leaves alone any single comparison's results, and model, in the same folder."""
EVALUATION = Contents(names=("evaluation.json", "report.html"), quoting=("evaluation.json", "report.html"))


def claim_file(out: Path, inputs: Sources = (), overwrite: bool = False) -> None:
    """Refuse, before the work, to write a file that would replace an input or somebody's work."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out the name of a file.")
    if out.exists() and not out.is_file():  # A pipe or a device.
        return
    for source in _paths(inputs):
        if _is_within(out, source):
            where = "is in the input" if source.is_dir() else "would overwrite the input"
            raise InputError(f"{out} {where} {source}. Choose another --out.")
    holds_something = out.is_file() and out.stat().st_size
    if holds_something and not overwrite and sha256(out) not in _read_checksums(_beside(out)):
        raise _not_ours(out)


@contextmanager
def replacing_file(out: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write at. The file becomes ``out`` if the block succeeds and ``out`` is still ours."""
    with atomic(out.resolve()) as draft:
        yield draft
        claim_file(out, overwrite=overwrite)
        earlier = [] if overwrite or not out.is_file() else [sha256(out)]
        _write_checksums(_beside(out), [sha256(draft), *earlier])


def claim(out: Path, contents: Contents = RESULTS, inputs: Sources = (), overwrite: bool = False) -> None:
    """Refuse, before the work, a folder in which the output would replace an input or somebody's work."""
    for source in _paths(inputs):
        if any(_is_within(source, out / name) for name in contents.names):
            raise InputError(f"The results would overwrite the input {source}. Choose another --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
        if not overwrite and _foreign_file(out, contents):
            with _lock(out) if (out / _WORK).is_dir() else nullcontext():  # Another run may be publishing.
                if foreign := _foreign_file(out, contents):
                    raise _not_ours(foreign)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"Cannot write results in {out} ({cause}). Choose another --out.") from error


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keep other runs from changing ``out``. Blocks may nest, and the lock goes however the process ends."""
    claim(out, Contents(()), overwrite=True)
    (out / _WORK).mkdir(exist_ok=True)
    with _lock(out):
        yield


@contextmanager
def replacing(out: Path, contents: Contents = RESULTS, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty folder, whose files replace the earlier output together if the block succeeds."""
    claim(out, contents, overwrite=overwrite)
    new, old = out / _WORK / "new", out / _WORK / "old"
    with locked(out):
        try:
            if any(new.glob("*")):  # A run was killed: put back what it had moved aside.
                for path in old.glob("*"):
                    if os.path.lexists(out / path.name):
                        (out / path.name).rename(new / path.name)
                    path.rename(out / path.name)
            for folder in (new, old):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
            _tell_git(out, contents)
            yield new
            claim(out, contents, overwrite=overwrite)
            _swap(out, new, old, contents)
            shutil.rmtree(old, ignore_errors=True)
        except OSError as error:
            raise OSError(
                f"Cannot write results in {out} ({error.strerror or error}). Earlier results and finished "
                "steps are kept: mend that, or choose another --out, and run again."
            ) from error
        finally:
            shutil.rmtree(new, ignore_errors=True)


def _swap(out: Path, new: Path, old: Path, contents: Contents) -> None:
    """Move all the new files in, or none. Meanwhile the checksums cover both sets, in case of a kill."""
    record = _checksums_of(out, contents)
    written = [_checksum(new, path) for path in _files(new, contents)]
    earlier = _read_checksums(record) or [_checksum(out, path) for path in _files(out, contents)]
    _write_checksums(record, written + earlier)
    moves = [(out / name, old / name) for name in contents.names if os.path.lexists(out / name)]
    moves += [(new / name, out / name) for name in reversed(contents.names) if (new / name).exists()]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.rename(source)
        raise
    with suppress(OSError):
        _write_checksums(record, written)


def _foreign_file(out: Path, contents: Contents) -> Path | None:
    """The first file that the output would replace, and that vectorduel did not leave as it is now."""
    files = _files(out, contents)
    with suppress(FileNotFoundError):  # Another run is replacing them, and has checked them.
        if known := set(_read_checksums(_checksums_of(out, contents))):
            return next((path for path in files if _checksum(out, path) not in known), None)
        if files and (out / (contents.old_mark or contents.names[0])).exists():
            ended = files[0].stat().st_mtime + 2  # Without checksums, a later time shows an edit.
            return next((path for path in files if path.stat().st_mtime > ended), None)
    return next(iter(files), None)


def _files(folder: Path, contents: Contents) -> list[Path]:
    found = (path for name in contents.names for path in (folder / name, *sorted((folder / name).rglob("*"))))
    return [path for path in found if path.is_file() and _LITTER.isdisjoint(path.relative_to(folder).parts)]


def _tell_git(out: Path, contents: Contents) -> None:
    """Add lines to ``.gitignore``, once. It names files, as DVC wants a folder's metrics to be in git."""
    file = out / ".gitignore"
    content = file.read_bytes() if file.exists() else b""
    heading = f"{_IGNORE_HEADING} See {contents.names[0]}."
    if contents.quoting and heading.encode() not in content:
        names = [*contents.quoting, *(f"{_WORK}/{name}" for name in ("new", "old", "*lock"))]
        lines = "\n".join([heading, *(f"/{name}" for name in names), ""])
        with atomic(file) as draft:
            draft.write_bytes(content + b"\n" * bool(content) + lines.encode())


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} would be replaced, but vectorduel did not put it there, or it has been edited since. "
        "Move it, choose another --out, or give --overwrite."
    )


def _lock(out: Path) -> BaseFileLock:
    return FileLock((out / _WORK / "run.lock").resolve(), is_singleton=True)


def _paths(inputs: Sources) -> list[Path]:
    named = (os.path.expanduser(source) for source in inputs if isinstance(source, str | os.PathLike))
    return [Path(name) for name in named if os.path.exists(name)]


def _is_within(path: Path, place: Path) -> bool:
    """Whether ``path`` is ``place`` or lies inside it, also through links or in another letter case."""
    resolved = path.resolve()
    return place.exists() and any(
        one.exists() and one.samefile(place) for one in (resolved, *resolved.parents)
    )


def _beside(file: Path) -> Path:
    return file.resolve().with_name(f".{file.resolve().name}.vectorduel")


def _checksums_of(out: Path, contents: Contents) -> Path:
    return out / _WORK / f"{contents.names[0]}.checksums"


def _checksum(folder: Path, path: Path) -> str:
    return f"{sha256(path)} {path.relative_to(folder).as_posix()}"


def _read_checksums(file: Path) -> list[str]:
    try:
        return list(json.loads(file.read_bytes())["sha256"])
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _write_checksums(file: Path, checksums: list[str]) -> None:
    with atomic(file) as draft:
        draft.write_text(json.dumps({"format": 1, "sha256": checksums}, indent=1))
