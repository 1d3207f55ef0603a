"""The ``--out`` folder: new results replace earlier ones together, and other files are left alone."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from vectorduel.utils.errors import InputError

OURS = (
    *("verdict.json", "summary.json"),  # First out and last in: with one of them there, all the rest are.
    *("leaderboard.csv", "scores.csv", "predictions.csv", "held_out_predictions.csv", "likely_wrong.csv"),
    *("report.html", "model"),
    *("ranking.csv", "summary.html"),
)
_WORK = ".vectorduel-results"
"""Holds the lock and the drafts. It also marks the folder as one in which the names in ``OURS`` are ours."""


def claim(out: Path, mark: str = _WORK, names: Collection[str] | None = OURS) -> None:
    """Make sure, before the work, that results can go in ``out`` at no cost to anybody's files.

    ``names`` are the files that will be written, or None for any. They are ours if ``out`` holds ``mark``.
    """
    try:
        out.mkdir(parents=True, exist_ok=True)
        taken = [name for name in sorted(os.listdir(out)) if names is None or name in names]
        if taken and not (out / mark).exists():
            raise InputError(
                f"The results could replace {out / taken[0]}, which this command did not put there. "
                "Move it, or choose another --out."
            )
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"Cannot write results in {out} ({cause}). Choose another --out.") from error


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keep other runs from changing ``out``. Blocks may nest, and the lock goes however the process ends."""
    claim(out)
    (out / _WORK).mkdir(exist_ok=True)
    with FileLock((out / _WORK / "lock").resolve(), is_singleton=True):
        yield


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files become the results if the block succeeds. Needs ``locked(out)``."""
    new, old = out / _WORK / "new", out / _WORK / "old"
    for folder in (new, old):
        shutil.rmtree(folder, ignore_errors=True)  # A killed run's.
        folder.mkdir()
    try:
        yield new
        moves = [(out / name, old / name) for name in OURS if os.path.lexists(out / name)]
        moves += [(new / name, out / name) for name in reversed(OURS) if (new / name).exists()]
        _move_all_or_none(moves)
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise OSError(
            f"Cannot write results in {out} ({error.strerror or error}). Earlier results and finished steps "
            "are kept: mend that, or choose another --out, and run again."
        ) from error
    finally:
        shutil.rmtree(new, ignore_errors=True)


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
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
