"""``vectorduel suggest``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from vectorduel.api.options import SuggestOptions
from vectorduel.cli.options import ModelArgument, Overwrite, flags, option


@flags(SuggestOptions)
def suggest(
    model: ModelArgument,
    data: Annotated[str, typer.Argument(metavar="DATA", help="Texts. Rows that have a label are skipped.")],
    out: Annotated[Path | None, option("FILE", "The CSV file to write. Default: standard output.")] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Choose the rows to label next: varied ones that the model is unsure of."""
    from rich.console import Console

    from vectorduel.api import suggesting
    from vectorduel.api.models import load_model
    from vectorduel.api.predicting import check_output
    from vectorduel.api.writers import output_file
    from vectorduel.utils.escaping import for_terminal
    from vectorduel.utils.spreadsheet import write_csv

    check_output(out, model, data, overwrite)
    with Console(stderr=True).status("Choosing") as status:
        chosen = suggesting.suggest(
            load_model(model), data, on_rows=lambda rows: status.update(f"Read {rows:,} rows"), **options
        )
    with output_file(out, overwrite) as file:
        write_csv(chosen.table, file)
    for notice in chosen.notices:
        typer.echo(for_terminal(f"Note: {notice}"), err=True)
    typer.echo(
        f"Wrote {len(chosen.table):,} rows{f' to {out}' if out else ''}. Fill in {chosen.label!r}, put the "
        "file in a folder with your other labelled texts, and run compare on that folder.",
        err=True,
    )
