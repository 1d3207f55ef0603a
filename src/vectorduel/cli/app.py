"""The table of commands."""

from typing import Annotated

import typer

from vectorduel import __version__
from vectorduel.cli import data
from vectorduel.cli.cache import cache
from vectorduel.cli.compare import compare
from vectorduel.cli.deploy import deploy
from vectorduel.cli.evaluate import evaluate
from vectorduel.cli.explain import explain
from vectorduel.cli.export import export
from vectorduel.cli.init import init
from vectorduel.cli.inspect import inspect
from vectorduel.cli.listing import list_
from vectorduel.cli.predict import predict
from vectorduel.cli.promote import promote
from vectorduel.cli.serve import serve
from vectorduel.cli.study import study
from vectorduel.cli.suggest import suggest
from vectorduel.cli.ui import ui

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"vectorduel {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Find the text representation and classifier for your labelled texts, and ship the model."""


for command in (compare, inspect, predict, explain, export, serve, evaluate, promote, suggest):
    app.command()(command)
for command in (study, ui, init, deploy, cache):
    app.command()(command)
app.command("list")(list_)
app.add_typer(data.app, name="data")
