"""``vectorduel compare``"""

from contextlib import nullcontext
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

import typer

from vectorduel.cli.options import Dask, flags, option
from vectorduel.selection.config import Config, load_config


@flags(Config)
def compare(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA",
            help="A file, a folder, or a built-in name such as r8. Several are also ranked together.",
            show_default=False,
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")] = Path("results"),
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings in YAML. Flags override it.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and what is cached, and stop.")
    ] = False,
    register: Annotated[
        str | None, option("NAME", "Add the model to MLflow's registry, as champion if it is no worse.")
    ] = None,
    dask: Dask = None,
    **options: Any,
) -> None:
    """Cross-validate text representations and classifiers, and save the one to use."""
    from vectorduel.flows.display import loading
    from vectorduel.flows.server import prefect_server

    started = monotonic()
    with nullcontext() if dry_run else prefect_server():
        with loading("scikit-learn"):
            from vectorduel.flows.plan import make_job, print_job

        job = make_job(data, load_config(config, **options), out, register, dask, started)
        if dry_run:
            print_job(job)
            return
        job.prepare()
        with loading("Prefect and MLflow"):
            from vectorduel.flows.compare import run_job

        run_job(job)
