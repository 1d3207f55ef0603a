"""``vectorduel study``"""

from typing import Annotated, Any

import typer

from vectorduel.cli.options import Dask, flags, option
from vectorduel.selection.config import Config


@flags(Config, "store", "overwrite")
def study(
    name: Annotated[str, typer.Argument(metavar="NAME", help="vlac or sparse-victory.", show_default=False)],
    folder: Annotated[
        str | None,
        typer.Argument(
            metavar="FOLDER",
            help="For sparse-victory: labelled files, and a catalog.csv of name, file and category.",
            show_default=False,
        ),
    ] = None,
    short: Annotated[bool, typer.Option("--short", help="Run the short form, in minutes.")] = False,
    config: Annotated[str | None, option("FILE", "Settings in YAML that replace the packaged ones.")] = None,
    out: Annotated[str | None, option("DIR", "The folder for the results; by default in results/.")] = None,
    dask: Dask = None,
    **options: Any,
) -> None:
    """Reproduce one of the two papers, with its tables and figures. A stopped study resumes."""
    from vectorduel.flows.display import status
    from vectorduel.flows.server import prefect_server

    with status("Loading"):
        from vectorduel.studies.request import StudyRun

    # Refuse bad input before a server starts.
    StudyRun.checked(name, folder, short, config, out, options.get("overwrite", False))
    with prefect_server():
        with status("Loading Prefect and MLflow"):
            from vectorduel.flows.launch import run_flow
            from vectorduel.flows.study import study_flow

        run_flow(
            study_flow, study=name, folder=folder, short=short, config=config, out=out, dask=dask, **options
        )
