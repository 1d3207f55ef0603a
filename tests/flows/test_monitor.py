import os

import pandas as pd
import pytest

from vectorduel import load_model
from vectorduel.utils.errors import InputError

SMALL = {"candidates": ["tfidf"], "classifiers": ["svm"], "folds": 3}


@pytest.mark.slow
def test_monitor_alarms_and_starts_a_retraining_that_promotes(vectorduel, start, tickets, tickets_csv):
    from prefect import get_client
    from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
    from prefect.states import Pending

    from vectorduel.flows.launch import run_flow
    from vectorduel.flows.monitor import monitor_flow
    from vectorduel.flows.server import prefect_server

    vectorduel(tickets_csv, "--candidates=tfidf", "--classifiers=svm", "--folds=3", "--register=router")
    old = pd.read_csv(tickets_csv)
    new = old.assign(text=[text[::-1] for text in tickets.texts])  # The same topics, in other words.
    new.to_csv("fresh.csv", index=False)
    new[["text"]].to_csv("unlabelled.csv", index=False)
    pd.concat([old, new]).to_csv("all.csv", index=False)

    with prefect_server(), get_client(sync_client=True) as client:

        def deploy(name, folder):
            return client.create_deployment(
                client.create_flow_from_name("retrain"),
                name,
                entrypoint="vectorduel.flows.compare.retrain_flow",
                parameters={"data": "all.csv", "name": "router", "config": SMALL},
                job_variables={"working_dir": folder},
            )

        def monitor(data):
            return run_flow(monitor_flow, name="router", data=data, retrain=True, return_state=True)

        def runs_of(deployment):
            return client.read_flow_runs(deployment_filter=DeploymentFilter(id={"any_": [deployment]}))

        foreign = deploy("of-another-folder", "/projects/other")
        with pytest.raises(InputError, match="no retrain deployment"):
            monitor("fresh.csv").result()
        own = deploy("of-this-folder", os.getcwd())
        assert monitor("unlabelled.csv").name == "Drifted" and not runs_of(own)

        state = monitor("fresh.csv")
        assert state.name == "Dropped" and state.is_completed()
        this_run = FlowRunFilter(id={"any_": [state.state_details.flow_run_id]})
        (artifact,) = client.read_artifacts(flow_run_filter=this_run)
        assert "It has dropped" in artifact.data and "Drift alarm" in artifact.data
        (retraining,) = runs_of(own)
        assert not runs_of(foreign)
        client.set_flow_run_state(retraining.id, Pending())
        output = start("-m", "prefect.engine", retraining.id).finish()  # What a worker starts.
        assert "version 2. It is now the champion" in output
        for deployment in (own, foreign):
            client.delete_deployment(deployment)
    assert load_model("models:/router@champion").score(new.text, new.label) > 0.9
