"""A paper's study as a flow: its steps are task runs, and its scores, tables and figures go to MLflow."""

import tempfile
from pathlib import Path
from typing import Literal

from prefect import flow

from vectorduel.flows.deployed import deployed
from vectorduel.flows.display import say
from vectorduel.flows.runner import runner_on
from vectorduel.studies.lab import Lab
from vectorduel.studies.page import publish
from vectorduel.studies.request import StudyRun
from vectorduel.tracking.runs import tracked_comparison


@flow(name="study", persist_result=False)
@deployed
def study_flow(
    study: Literal["vlac", "sparse-victory"] = "vlac",
    folder: str | None = None,
    short: bool = False,
    config: str | None = None,
    out: str | None = None,
    store: str | None = None,
    dask: str | None = None,
    overwrite: bool = False,
) -> None:
    """Reproduce a paper, and write its tables and figures.

    Args:
        study: Which paper.
        folder: For sparse-victory, the folder that holds catalog.csv and the data sets.
        short: Run the short form.
        config: A YAML file whose settings replace the packaged ones.
        out: The folder for the results. By default, one in results/.
        store: The cache of steps: a folder or an fsspec URL.
        dask: A Dask scheduler's address, or "local".
        overwrite: Replace results that vectorduel did not write, or that were edited.
    """
    request = StudyRun.checked(study, folder, short, config, out, overwrite)
    with (
        tracked_comparison(f"study {study}", request.study.model_dump(mode="json")) as run,
        tempfile.TemporaryDirectory() as scratch,
    ):
        with runner_on(dask) as runner:
            lab = Lab(runner, store, say, run.log_scores)
            request.write(lab, Path(scratch))
        publish(Path(scratch), request.out, overwrite)
        run.log_files(Path(scratch))
    if lab.not_run:
        say("Some parts were not run. The report's last table says which, and why.", "yellow")
    say(f"\nReport   {request.out / 'report.md'}")
    say(f"MLflow   {run.directions}")
