"""``vectorduel export``"""

from pathlib import Path
from typing import Annotated

import typer

from vectorduel.cli.options import ModelArgument, Overwrite


def export(
    model: ModelArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("export"),
    overwrite: Overwrite = False,
) -> None:
    """Write a model as one ONNX graph, to run it without Python."""
    from rich.console import Console

    from vectorduel.api import exporting

    with Console(stderr=True).status("Building the graph, and checking it against the model"):
        folder = exporting.export(model, out, overwrite=overwrite)
    for file in (folder / name for name in exporting.EXPORT.names):
        if file.exists():
            typer.echo(f"Wrote {file} ({file.stat().st_size / 1e6:.2f} MB).", err=True)
