"""The flow that watches a champion."""

from pathlib import Path
from typing import Any

from prefect import flow, get_client, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.filters import FlowFilter, FlowFilterName
from prefect.client.schemas.responses import DeploymentResponse
from prefect.states import Completed, State

from vectorduel.api.evaluating import evaluate_into
from vectorduel.api.options import EvaluateOptions
from vectorduel.flows.form import parameters
from vectorduel.flows.server import is_private
from vectorduel.report.evaluation import as_markdown
from vectorduel.tracking.backend import texts_are_wanted
from vectorduel.tracking.registry import CHAMPION, check_model_name
from vectorduel.utils.errors import InputError


@flow(name="monitor", persist_result=False)
@parameters(EvaluateOptions)
def monitor_flow(
    name: str,
    data: str,
    retrain: bool = False,
    retrain_on: str | None = None,
    out: str = "evaluation",
    overwrite: bool = False,
    **options: Any,
) -> State:
    """Evaluate a champion on a fresh file. The run ends as Completed, Dropped, Drifted or Unknown.

    Args:
        name: The model's name in MLflow's registry.
        data: The fresh texts. Without labels, only drift is checked.
        retrain: Start the retrain deployment when labels show a drop.
        retrain_on: The labelled texts to retrain on, new ones included. Default: that deployment's data.
        out: The folder for the report.
        overwrite: Replace files there that vectorduel did not write, or that were edited.
    """
    check_model_name(name)
    logger, source = get_run_logger(), f"models:/{name}@{CHAMPION}"
    found, log = evaluate_into(Path(out), source, data, overwrite, **options)
    create_markdown_artifact(as_markdown(found, quote=is_private() or texts_are_wanted()), key="monitor")
    tell = logger.info if found.status == "good" else logger.warning
    for sentence in (*found.sentences, *found.notices):
        tell("%s", sentence)
    logger.info("MLflow: %s", log())
    if retrain:
        deployment = _retraining(name, retrain_on is not None)  # A fault here should show before a drop does.
        if found.dropped:
            given = {"name": name} | ({} if retrain_on is None else {"data": retrain_on})
            with get_client(
                sync_client=True
            ) as client:  # It does not wait: a worker runs one flow at a time.
                run = client.create_flow_run_from_deployment(deployment.id, parameters=given)
            logger.warning("Started the retraining %s.", run.name)
    ending = "Completed" if found.status == "good" else found.status.title()
    return Completed(name=ending, message=" ".join(found.sentences))


def _retraining(name: str, has_data: bool) -> DeploymentResponse:
    """This folder's retrain deployment. One for another model's name serves only with other data."""
    with get_client(sync_client=True) as client:
        found = client.read_deployments(flow_filter=FlowFilter(name=FlowFilterName(any_=["retrain"])))
    here = [own for own in found if Path(own.job_variables.get("working_dir", ".")).resolve() == Path.cwd()]
    fitting = [own for own in here if own.parameters.get("name") == name and "data" in own.parameters]
    if not here:
        raise InputError("This folder has no retrain deployment to start. Run 'vectorduel deploy'.")
    if not fitting and not has_data:
        raise InputError(
            f"No retrain deployment has data for {name}. Set its name and data in prefect.yaml, "
            "or give retrain_on."
        )
    return (fitting or here)[0]
