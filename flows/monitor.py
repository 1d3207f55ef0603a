"""The flow that watches a champion."""

from pathlib import Path
from typing import Any

from prefect import flow, get_client, get_run_logger
from prefect.client.schemas.filters import FlowFilter, FlowFilterName
from prefect.client.schemas.responses import DeploymentResponse
from prefect.states import Completed, Failed, State

from vectorduel.api.evaluating import evaluate_into
from vectorduel.api.options import EvaluateOptions
from vectorduel.flows.artifacts import show_findings
from vectorduel.flows.deployed import deployed, name_the_run, with_fields
from vectorduel.flows.form import parameters
from vectorduel.tracking.evaluations import ALARMS
from vectorduel.tracking.registry import CHAMPION, check_model_name
from vectorduel.utils.errors import InputError


@flow(name="monitor", persist_result=False)
@deployed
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
    """Evaluate a champion on a fresh file. The run is Completed or Unknown, or fails as Dropped or Drifted.

    Args:
        name: The model's name in MLflow's registry.
        data: The fresh texts. Without labels, only drift is checked.
        retrain: Start the retrain deployment when labels show a drop.
        retrain_on: The labelled texts to retrain on, new ones included. Default: that deployment's data.
        out: The folder for the report.
        overwrite: Replace files there that vectorduel did not write, or that were edited.
    """
    name_the_run(f"{name} on {Path(data).name}")
    check_model_name(name)
    logger, source = get_run_logger(), f"models:/{name}@{CHAMPION}"
    found, log = evaluate_into(Path(out), source, data, overwrite, **options)
    tell = logger.info if found.status == "good" else logger.warning
    for sentence in (*found.sentences, *found.notices):
        tell("%s", with_fields(sentence))
    title = f"{found.status.title()}: {name} version {found.model.rpartition('/')[2]}, on {found.data}"
    name_the_run(title)
    tracked = log()
    show_findings(found, title, tracked, Path(out))
    # The state's message goes into notifications, so it has none of the sentences that quote texts.
    message = [*found.sentences[: 2 if found.metrics else 1], found.sentences[-1]]
    if retrain:
        deployment = _retraining(name, retrain_on is not None)  # A fault here should show before a drop does.
        if found.dropped:
            given = {"name": name} | ({} if retrain_on is None else {"data": retrain_on})
            with get_client(sync_client=True) as client:  # No waiting: a worker runs one flow at a time.
                client.create_flow_run_from_deployment(deployment.id, parameters=given)
            message.append("A retraining has been started.")
    ending = Failed if found.status in ALARMS else Completed
    return ending(
        name="Completed" if found.status == "good" else found.status.title(),
        message=f"{with_fields(' '.join(message))} Report: {tracked.report_url}",
    )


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
