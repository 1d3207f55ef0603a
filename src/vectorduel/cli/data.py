"""``vectorduel data``: the built-in data sets, and the ``data/`` folder that DVC tracks."""

import filecmp
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Annotated

import typer

from vectorduel.cli.options import Overwrite
from vectorduel.cli.stage import embed, tokenize
from vectorduel.utils.errors import InputError, Unavailable, unknown
from vectorduel.utils.files import atomic

app = typer.Typer(help="Fetch data sets, put files under DVC, and train word vectors.", no_args_is_help=True)


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Without a name: r8, r52 and 20ng.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER", help="Read the source files here instead of downloading."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write built-in data sets to data/NAME.csv."""
    from rich.console import Console

    from vectorduel.data import datasets

    names = names or ["r8", "r52", "20ng"]
    for name in names:
        if name not in datasets.DATASETS:
            raise unknown("data set", name, datasets.DATASETS)
    for name in names:
        with Console(stderr=True).status(f"Fetching {name}"):
            path = datasets.fetch(name, Path("data"), source, overwrite)
        print(f"{path}: {datasets.DATASETS[name].description}")


@app.command("list")
def list_() -> None:
    """Show the built-in data sets, with their credit and licence."""
    from vectorduel.data.datasets import DATASETS

    for name, dataset in DATASETS.items():
        stemmed = ", stemmed" if dataset.stemmed else ""
        print(f"{name:8}{dataset.description}: {dataset.documents:,} texts{stemmed}")
        print(f"{'':8}Credit: {dataset.credit}\n{'':8}Licence: {dataset.licence}")


@app.command()
def add(file: Annotated[Path, typer.Argument(metavar="FILE", help="A data or word vector file.")]) -> None:
    """Copy a file to data/, and record it in data.dvc."""
    if not file.is_file():
        raise InputError(f"No such file: {file}.")
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".dvc").is_dir()), None)
    if root is None:
        raise InputError(
            "This folder is not in a DVC project. Run this in your clone of vectorduel, "
            "or start a project with: git init && dvc init"
        )
    dvc = shutil.which("dvc", path=sysconfig.get_path("scripts")) or shutil.which("dvc")
    if dvc is None:
        raise Unavailable("The dvc program was not found. Run: pip install dvc")

    data, target = root / "data", root / "data" / file.name
    if (root / "data.dvc").exists() and not data.is_dir():
        raise InputError(
            "data.dvc tracks files that are not here, and adding one now would drop them from it. "
            "First run: dvc pull, or: vectorduel data fetch"
        )
    if file.resolve().is_relative_to(data.resolve()):
        target = file
    elif not target.exists():
        with atomic(target) as draft:
            shutil.copyfile(file, draft)
    elif not filecmp.cmp(file, target, shallow=False):
        raise InputError(f"Another data/{file.name} is there. Rename your file, or delete that one first.")

    quiet = {**os.environ, "DVC_NO_ANALYTICS": "1", "CI": "true"}  # DVC skips its update check in CI.
    result = subprocess.run([dvc, "add", "data"], cwd=root, env=quiet, capture_output=True, text=True)
    if result.returncode:
        raise InputError(f"The file is in data/, but 'dvc add data' failed:\n{result.stderr.strip()}")
    print(f"{os.path.relpath(target)} is under DVC. To keep this version, commit data.dvc.")


app.command()(tokenize)
app.command()(embed)
