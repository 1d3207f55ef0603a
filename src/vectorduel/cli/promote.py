"""``vectorduel promote``"""

from pathlib import Path
from typing import Annotated

import typer


def promote(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The model's name in MLflow's registry.")],
    version: Annotated[int, typer.Argument(metavar="VERSION", min=1, help="The version to serve.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A results folder whose model follows the champion.")
    ] = Path("results"),
) -> None:
    """Make a registered version the champion, without a contest. This also rolls back."""
    from vectorduel.api.registering import promote_by_hand

    typer.echo(promote_by_hand(name, version, out.expanduser()))
