"""What a crash or a downtime leaves on Prefect's server: runs that never end, and runs that never began."""

import json
from datetime import UTC, datetime

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import (
    FlowRunFilter,
    FlowRunFilterId,
    TaskRunFilter,
    WorkPoolFilter,
    WorkPoolFilterName,
)
from prefect.client.schemas.objects import FlowRun, WorkerStatus
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Cancelled, Crashed, State

from vectorduel.flows.display import say
from vectorduel.flows.server import is_private

_UNFINISHED = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}


def mark_orphans(pool: str, worker: str) -> int:
    """Mark Crashed the pool's runs that no worker is running, which frees their slots. Returns how many.

    Call it before ``worker`` starts. An earlier worker of that name is dead, and its flows ended with it.
    """
    in_pool = WorkPoolFilter(name=WorkPoolFilterName(any_=[pool]))
    crashed: State[None] = Crashed(
        message="Its worker ended in mid-run. Finished steps are kept for the next run."
    )
    with get_client(sync_client=True) as client:
        orphans = client.read_flow_runs(
            work_pool_filter=in_pool, flow_run_filter=FlowRunFilter.model_validate(_UNFINISHED)
        )
        if not is_private():  # A shared server has outlived this project, and may have other workers.
            workers = client.read_workers_for_work_pool(pool)
            dead = {worker, *(one.name for one in workers if one.status != WorkerStatus.ONLINE)}
            nobody = worker if all(one.name in dead for one in workers) else None
            orphans = [run for run in orphans if run.labels.get("prefect.worker.name", nobody) in dead]
        for run in orphans:
            for task in client.read_task_runs(
                flow_run_filter=FlowRunFilter(id=FlowRunFilterId(any_=[run.id])),
                task_run_filter=TaskRunFilter.model_validate(_UNFINISHED),
            ):
                client.set_task_run_state(task.id, Crashed(), force=True)
            client.set_flow_run_state(run.id, crashed.fresh_copy(), force=True)
            say(f"The run {run.name} did not end, and is now marked Crashed.", "yellow")
        if is_private():  # Nothing runs yet, but a dead run that was deleted in the page keeps its slot.
            for deployment in client.read_deployments(work_pool_filter=in_pool):
                if (limit := deployment.global_concurrency_limit) and limit.active_slots:
                    free = GlobalConcurrencyLimitUpdate(active_slots=0)
                    client.update_global_concurrency_limit(limit.name, free)
    return len(orphans)


def skip_missed_runs(pool: str) -> None:
    """Of the scheduled runs that are due and would do the same work, leave only the latest."""
    due = FlowRunFilter.model_validate(
        {"state": {"type": {"any_": ["SCHEDULED"]}}, "expected_start_time": {"before_": datetime.now(UTC)}}
    )
    with get_client(sync_client=True) as client:
        while True:  # A page at a time.
            runs = client.read_flow_runs(
                work_pool_filter=WorkPoolFilter(name=WorkPoolFilterName(any_=[pool])),
                flow_run_filter=due,
                sort=FlowRunSort.EXPECTED_START_TIME_DESC,
            )
            kept: set[str] = set()
            scheduled = [run for run in runs if run.auto_scheduled and not run.run_count]
            needless = [run for run in scheduled if not _keep(client, run, kept)]
            if not needless:
                return
            for run in needless:
                why = "It was missed, and a later run does its work or its schedule is off."
                client.set_flow_run_state(run.id, Cancelled(name="Skipped", message=why), force=True)
            say(f"Skipped {len(needless)} of the scheduled runs that were missed.")


def _keep(client: SyncPrefectClient, run: FlowRun, kept: set[str]) -> bool:
    """Whether a due run is still wanted. If so, it joins ``kept`` and gets today's parameters."""
    assert run.deployment_id
    deployment = client.read_deployment(run.deployment_id)
    schedule_id = run.created_by and run.created_by.id
    schedule = next((one for one in deployment.schedules if one.id == schedule_id), None)
    if deployment.paused or not (schedule and schedule.active):
        return False
    parameters = deployment.parameters | schedule.parameters
    work = json.dumps([str(deployment.id), parameters], sort_keys=True)
    if work in kept:
        return False
    kept.add(work)
    if parameters != run.parameters:
        client.update_flow_run(run.id, parameters=parameters)
    return True
