"""``vectorduel suggest``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from vectorduel.api.options import SuggestOptions
from vectorduel.cli.options import ModelArgument, Overwrite, flags, option
from vectorduel.utils.errors import InputError


@flags(SuggestOptions)
def suggest(
    model: ModelArgument,
    data: Annotated[str, typer.Argument(metavar="DATA", help="Texts. Rows that have a label are skipped.")],
    out: Annotated[
        Path | None, option("FILE", "A CSV file, or .json for Label Studio. Default: standard output.")
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Choose the rows to label next: varied ones that the model is unsure of, and some random ones."""
    from rich.console import Console

    from vectorduel.api import label_studio, suggesting
    from vectorduel.api.models import load_model
    from vectorduel.api.predicting import check_output
    from vectorduel.api.writers import format_of, output_file
    from vectorduel.utils.escaping import for_terminal
    from vectorduel.utils.spreadsheet import write_csv

    if out and format_of(out) != ".csv":
        raise InputError(f"suggest writes CSV, or .json for Label Studio. Call the file {out.stem}.csv.")
    config = out.with_suffix(".xml") if out and out.suffix.lower() == ".json" else None
    for path in (out, config):
        check_output(path, model, data, overwrite)
    loaded = load_model(model)
    if config:
        label_studio.check_labels(loaded)
    with Console(stderr=True).status("Choosing") as status:
        chosen = suggesting.suggest(
            loaded, data, on_rows=lambda rows: status.update(f"Read {rows:,} rows"), **options
        )
    if config:
        for path, content in zip((out, config), label_studio.tasks_and_config(loaded, chosen), strict=True):
            with output_file(path, overwrite) as file:
                file.write(content)
        step = f"Import it in Label Studio, with {config} as the labelling interface. Put its JSON export"
    else:
        with output_file(out, overwrite) as file:
            write_csv(chosen.table, file)
        step = f"Fill in {chosen.label!r}, put the file"
    for notice in chosen.notices:
        typer.echo(for_terminal(f"Note: {notice}"), err=True)
    typer.echo(
        f"Wrote {len(chosen.table):,} rows{f' to {out}' if out else ''}. {step} "
        "in a folder with your other labelled texts, and run compare on that folder.",
        err=True,
    )
