"""Running the dvc program, for ``init`` and ``data add``."""

import filecmp
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from vectorduel.utils.errors import InputError, Unavailable
from vectorduel.utils.files import atomic


def above(name: str) -> Path | None:
    """The nearest folder, from this one upward, that holds ``name``."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / name).exists()), None)


def dvc(*arguments: str | Path) -> None:
    program = shutil.which("dvc", path=sysconfig.get_path("scripts")) or shutil.which("dvc")
    if program is None:
        raise Unavailable("The dvc program was not found. Run: pip install dvc")
    quiet = {**os.environ, "DVC_NO_ANALYTICS": "1", "CI": "true"}  # DVC skips its update check in CI.
    result = subprocess.run([program, *arguments], env=quiet, capture_output=True, text=True)
    if result.returncode:
        raise InputError(f"'dvc {arguments[0]}' failed:\n{result.stderr.strip()}")


def copy_into(folder: Path, source: Path) -> Path:
    """Copy a file or folder, unless the same file is there already. Returns the copy's path."""
    target = folder / source.name
    if not target.exists():
        with atomic(target) as draft:
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, draft)
    elif not filecmp.cmp(source, target, shallow=False):
        raise InputError(
            f"Another {folder.name}/{source.name} is there. Rename your file, or delete that one first."
        )
    return target
