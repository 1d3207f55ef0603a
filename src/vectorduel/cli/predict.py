"""``vectorduel predict``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from vectorduel.api.options import PredictOptions
from vectorduel.cli.options import ModelArgument, Overwrite, flags


@flags(PredictOptions)
def predict(
    model: ModelArgument,
    data: Annotated[str, typer.Argument(metavar="DATA", help="The texts. They need no labels.")],
    out: Annotated[Path | None, typer.Option(help="The CSV to write. Default: standard output.")] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Write a prediction and a confidence for each row of a file."""
    from rich.console import Console

    from vectorduel.api.predicting import predict_file

    if out is None:
        predict_file(model, data, **options)
        return
    with Console(stderr=True).status("Predicting") as status:
        rows = predict_file(
            model,
            data,
            out,
            overwrite=overwrite,
            on_rows=lambda done: status.update(f"Predicted {done:,} rows"),
            **options,
        )
    typer.echo(f"Wrote {rows:,} predictions to {out}.", err=True)
