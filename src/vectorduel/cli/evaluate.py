"""``vectorduel evaluate``"""

from pathlib import Path
from typing import Annotated

import typer

from vectorduel.cli.options import Encoding, Features, Label, TextPair, Texts, option
from vectorduel.cli.predict import Model


def evaluate(
    model: Model,
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="New texts. Without labels, only drift is checked.")
    ],
    against: Annotated[
        str | None, option("MODEL_OR_COLUMN", "Another model, or a column of predictions, to set it against.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for report.html and evaluation.json.")
    ] = Path("evaluation"),
    text: Texts = None,
    text_pair: TextPair = None,
    feature: Features = None,
    label: Label = None,
    encoding: Encoding = None,
) -> None:
    """Say whether a model is still good: its score on new rows, and whether the texts have drifted."""
    from rich.console import Console

    from vectorduel.api.evaluating import evaluate_into
    from vectorduel.report.evaluation import print_findings

    errors, out = Console(stderr=True), out.expanduser()
    with errors.status("Evaluating") as status:
        found, log = evaluate_into(
            out,
            model,
            data,
            against=against,
            text=text,
            text_pair=text_pair,
            feature=feature,
            label=label,
            encoding=encoding,
            on_rows=lambda rows: status.update(f"Read {rows:,} rows"),
        )
    if as_json:
        typer.echo(found.as_json(), nl=False)
    else:
        print_findings(Console(), found)
    typer.echo(f"\nReport   {out / 'report.html'}", err=as_json)
    with errors.status("Logging to MLflow"):
        directions = log()
    typer.echo(f"MLflow   {directions}", err=as_json)
