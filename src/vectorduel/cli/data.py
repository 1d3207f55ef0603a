"""``vectorduel data``: the built-in data sets, and the ``data/`` folder that DVC tracks."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from vectorduel.cli.dvc import above, copy_into, dvc
from vectorduel.cli.options import Overwrite
from vectorduel.cli.stage import embed, tokenize
from vectorduel.utils.errors import InputError, unknown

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
    """Copy a file to data/, and put it under DVC."""
    if not file.is_file():
        raise InputError(f"No such file: {file}.")
    if (root := above(".dvc")) is None:
        raise InputError(f"This folder is not in a DVC project. Start one with: vectorduel init {file}")
    data = root / "data"
    if (root / "data.dvc").exists() and not data.is_dir():
        raise InputError(
            "data.dvc tracks files that are not here, and adding one now would drop them from it. "
            "First run: dvc pull, or: vectorduel data fetch. For your own data alone, run vectorduel init "
            "in a repository of your own."
        )
    target = file if file.resolve().is_relative_to(data.resolve()) else copy_into(data, file)
    tracked = os.path.relpath(target if any(data.glob("*.dvc")) else data)  # init tracks files one by one.
    dvc("add", tracked)
    print(f"{os.path.relpath(target)} is under DVC. To keep this version, commit {tracked}.dvc.")


@app.command()
def metrics(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A folder that compare wrote.")],
    pairings: Annotated[bool, typer.Option("--pairings", help="Add each pairing's score.")] = False,
) -> None:
    """Print the recommended model's scores as JSON, for DVC's metrics."""
    try:
        verdict = json.loads((results / "verdict.json").read_bytes())
    except (OSError, ValueError):
        raise InputError(f"{results} has no verdict.json. Name a folder that compare wrote.") from None
    if not verdict["recommended"]:
        raise InputError(f"The comparison in {results} recommends no model.")

    def name(pairing: dict[str, Any]) -> str:
        return f"{pairing['candidate']} {pairing['classifier']}"

    expected = verdict["expected"]
    found = {"model": name(verdict["recommended"]), verdict["metric"]: expected["score"]}
    found |= {end: expected[end] for end in ("ci_low", "ci_high")}
    if verdict["held_out"]:
        found["held_out"] = verdict["held_out"]["scores"]
    if pairings:
        finished = [verdict["best"], *verdict["tied"], *verdict["worse"]]
        found["pairings"] = {name(pairing): pairing["score"] for pairing in finished}
    print(json.dumps(found, indent=2))


app.command()(tokenize)
app.command()(embed)
