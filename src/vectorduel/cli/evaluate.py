"""``vectorduel evaluate``"""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from vectorduel.api.options import EvaluateOptions
from vectorduel.cli.options import ModelArgument, Overwrite, flags, option
from vectorduel.utils.errors import unknown


@flags(EvaluateOptions)
def evaluate(
    model: ModelArgument,
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="New texts. Without labels, only drift is checked.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for report.html and evaluation.json.")
    ] = Path("evaluation"),
    overwrite: Overwrite = False,
    fail_on: Annotated[
        str, option("STATUS,...", "Exit with code 3 on any of these: dropped, drifted, unknown.")
    ] = "",
    **options: Any,
) -> None:
    """Say whether a model is still good: its score on new rows, and whether the texts have drifted."""
    from rich.console import Console

    from vectorduel.api.evaluating import evaluate_into
    from vectorduel.monitoring.evaluation import Status
    from vectorduel.report.evaluation import print_findings

    failing = fail_on.lower().replace(",", " ").split()
    for name in set(failing) - set(get_args(Status)):
        raise unknown("status", name, get_args(Status))
    errors, out = Console(stderr=True), out.expanduser()
    with errors.status("Evaluating") as status:
        found, log = evaluate_into(
            out, model, data, overwrite, on_rows=lambda rows: status.update(f"Read {rows:,} rows"), **options
        )
    if as_json:
        typer.echo(found.as_json(), nl=False)
    else:
        print_findings(Console(), found)
    typer.echo(f"\nReport   {out / 'report.html'}", err=as_json)
    with errors.status("Logging to MLflow"):
        directions = log().directions
    typer.echo(f"MLflow   {directions}", err=as_json)
    if found.status in failing:
        raise typer.Exit(3)
