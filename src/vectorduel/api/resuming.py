"""The answers of finished batches, kept beside the output until it is whole."""

import glob
import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock, Timeout

from vectorduel import __version__
from vectorduel.model.model import Model
from vectorduel.model.packing import Packed
from vectorduel.task.inputs import Cells
from vectorduel.utils.errors import InputError
from vectorduel.utils.files import atomic, make_state_folder


@dataclass(frozen=True)
class Finished:
    """A file for each batch, named by the model, the options and the cells, so that none can be stale."""

    folder: Path
    job: str

    def file(self, cells: Cells) -> Path:
        return (
            self.folder / f"{hashlib.sha256(json.dumps([self.job, cells]).encode()).hexdigest()[:32]}.arrow"
        )

    def read(self, file: Path) -> pa.Table | None:
        with suppress(OSError, pa.ArrowException):  # It is missing, or a power cut has left half of it.
            return pa.ipc.open_file(file.read_bytes()).read_all()
        return None

    def keep(self, file: Path, answers: pa.Table) -> None:
        with atomic(file) as draft, pa.ipc.new_file(str(draft), answers.schema) as stream:
            stream.write_table(answers)


@contextmanager
def resuming(out: Path, files: Sequence[Path], model: Model, options: Any) -> Iterator[Finished]:
    """Keep the batches for ``out``, which is one of the ``files`` or their folder, if the block fails."""
    out = out.resolve()
    folder = out.with_name(f".{out.name}.batches") if files[0].resolve() == out else out / ".batches"
    make_state_folder(folder)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing {out}. Wait for it, or choose another --out.") from None
    is_whole = False
    try:
        for file in map(Path.resolve, files):  # A killed run has left its draft.
            for draft in file.parent.glob(f".????????.draft.{glob.escape(file.name)}"):
                draft.unlink()
        yield Finished(folder, f"{__version__} {_digest(model)} {options!r}")
        is_whole = True
    finally:
        lock.release()
        if is_whole or not any(folder.glob("*.arrow")):
            shutil.rmtree(folder, ignore_errors=True)


def _digest(model: Model) -> str:
    """Changes with any part of the model, as when an alias moves to another version."""
    packed = Packed()
    digest = hashlib.sha256(json.dumps(packed.add(model, "model")).encode() + packed.word_file())
    for array in packed.arrays.values():
        digest.update(array.tobytes())
    if packed.estimators:
        import joblib

        digest.update(joblib.hash(packed.estimators).encode())
    return digest.hexdigest()
