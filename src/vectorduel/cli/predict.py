"""``vectorduel predict``"""

import time
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from vectorduel.api.options import PredictOptions
from vectorduel.cli.options import Dask, ModelArgument, Overwrite, flags
from vectorduel.utils.errors import require_extra

_SECONDS_A_LINE = 30  # Of progress, in a log.
_OUT = "A .csv, .jsonl or .parquet file, or a folder for a folder of files. Default: standard output."


@flags(PredictOptions)
def predict(
    model: ModelArgument,
    data: Annotated[str, typer.Argument(metavar="DATA", help="A file or a folder. It needs no labels.")],
    out: Annotated[Path | None, typer.Option(help=_OUT)] = None,
    dask: Dask = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Write a prediction and a confidence for each row of a file."""
    from rich.console import Console

    from vectorduel.api.predicting import predict_file
    from vectorduel.utils.escaping import for_terminal

    options["on_notice"] = lambda notice: typer.echo(for_terminal(f"Note: {notice}"), err=True)
    if dask:
        require_extra("prefect_dask", "dask")
        from vectorduel.flows.cluster import predicting_at

        options["workers"] = partial(predicting_at, dask)
    if out is None:
        predict_file(model, data, **options)
        return
    console, started = Console(stderr=True), time.monotonic()
    last_line = started

    def show(done: int) -> None:
        nonlocal last_line
        now = time.monotonic()
        status.update(line := f"Predicted {done:,} rows, {done / max(now - started, 1e-3):,.0f} a second")
        if not console.is_terminal and now - last_line > _SECONDS_A_LINE:
            typer.echo(line, err=True)
            last_line = now

    with console.status("Predicting") as status:
        rows = predict_file(model, data, out, overwrite=overwrite, on_rows=show, **options)
    typer.echo(f"Wrote {rows:,} predictions to {out}.", err=True)
