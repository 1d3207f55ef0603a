"""Every way into a model gives a row the same answer, whatever rows stand beside it."""

import json
import os
import random
import sysconfig
from contextlib import suppress

import httpx
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from vectorduel import compare, evaluate, load_model
from vectorduel.cli.app import app
from vectorduel.serving.app import make_app
from vectorduel.serving.versions import Follower, Version

FEATURES = ["code", "paid", "amount"]
OPTIONS = {"text": "text", "label": "label", "candidates": "chars", "classifiers": "logreg", "folds": "2"}
ROWS = pd.DataFrame(
    [
        ("1234567890123456789", "404", "01", "True", "7"),
        ("", "NA", "02", "False", "12.5"),
        ("3", "null", "A3", "True", ""),
        ("4", 'late, "lost"\nparcel', "", "", "1e3"),
        ("5", "007", "NA", "False", "-0.25"),
        ("6", "मेरा खाता", "99", "True", "0"),
    ],
    columns=["id", "text", *FEATURES],
)
GROUPS = [list(ROWS.index), [0, 1], *([row] for row in ROWS.index)]


def training_rows():
    """Each column says something of the label, so that a misread cell changes the confidence."""
    draw, rows = random.Random(0), []
    words, codes = ["404", "NA", "null", "parcel", "007"], ["01", "02", "A3", "", "NA"]
    for number in range(200):
        label = number % 5
        text, code = (
            options[label if draw.random() < 0.8 else draw.randrange(5)] for options in (words, codes)
        )
        paid = (label % 2 == 0) == (draw.random() < 0.8)
        rows.append((f"{text} ticket{number}", code, paid, round(draw.gauss(5 * label, 4), 1), f"c{label}"))
    return pd.DataFrame(rows, columns=["text", *FEATURES, "label"])


def typed(cell):
    """A cell as a program would send it: a number, a boolean or null, where that loses nothing."""
    with suppress(ValueError):
        if json.dumps(value := json.loads(cell.lower())) == cell.lower() and value is not None:
            return value
    return cell or None


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@pytest.mark.slow
def test_a_row_gets_the_same_answer_everywhere(vectorduel, start, free_port):
    from prefect import get_client
    from prefect.states import Pending

    from vectorduel.flows.server import prefect_server

    training_rows().to_csv("train.csv", index=False)
    ROWS.assign(label="c0").to_csv("all.csv", index=False)
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()] + [
        f"--feature={one}" for one in FEATURES
    ]
    vectorduel("train.csv", "--test=all.csv", "--log-models=none", *flags)
    server = start(
        *("-m", "mlflow", "models", "serve", "-m", "results/model", "--env-manager=local"),
        *("--host=127.0.0.1", f"--port={free_port}"),
        PATH=sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
    )
    model = load_model("results")
    expected = pd.read_csv("results/held_out_predictions.csv")[["prediction", "confidence"]]
    assert expected.prediction[:3].tolist() == ["c0", "c1", "c2"] and len(expected) == len(ROWS)

    def check(answers, rows, way):
        answers = pd.DataFrame(answers)
        assert answers.prediction.tolist() == expected.prediction[rows].tolist(), (way, rows)
        assert answers.confidence.tolist() == pytest.approx(expected.confidence[rows].tolist(), abs=2e-4), (
            way,
            rows,
        )

    own_server = TestClient(make_app(Follower("results", Version.of("results")), 100_000))

    def post(**request):
        response = httpx.post(
            f"http://127.0.0.1:{free_port}/invocations", timeout=60, trust_env=False, **request
        )
        assert response.status_code == 200, response.text
        assert (
            own_server.post("/invocations", **request).json()["predictions"] == response.json()["predictions"]
        )
        return json.loads(response.text, parse_constant=refuse)["predictions"]

    server.wait_until(lambda: "Uvicorn running" in server.output or "startup complete" in server.output)
    for rows in GROUPS:
        table = ROWS.loc[rows]
        records = [{name: typed(cell) for name, cell in row.items()} for row in table.to_dict("records")]
        table.assign(label=expected.prediction[rows]).to_csv("rows.csv", index=False)

        tested = compare("train.csv", test="rows.csv", feature=FEATURES, **OPTIONS)
        assert tested.verdict.held_out.score == 1
        assert evaluate("results", "rows.csv").metrics["accuracy"].score == 1
        CliRunner().invoke(
            app, ["predict", "results", "rows.csv", "--out=out.csv", "--overwrite"], catch_exceptions=False
        )
        check(pd.read_csv("out.csv"), rows, "predict")
        check(model.predict_table(table), rows, "a frame of text")
        check(model.predict_table(records), rows, "typed records")
        check(post(content=table.to_csv(index=False), headers={"Content-Type": "text/csv"}), rows, "CSV")
        bodies = {
            "dataframe_records": records,
            "dataframe_split": {"columns": list(table), "data": [list(row.values()) for row in records]},
            "instances": records,
            "inputs": {name: [row[name] for row in records] for name in table},
        }
        for form, body in bodies.items():
            check(answers := post(json={form: body, "params": {"keep": "id"}}), rows, form)
            assert [answer["id"] for answer in answers] == [row["id"] for row in records], form

    with prefect_server(), get_client(sync_client=True) as client:
        flow = client.create_flow_from_name("predict")
        deployment = client.create_deployment(
            flow, "same", entrypoint="vectorduel.flows.predict.predict_flow"
        )
        for data, rows in (("all.csv", GROUPS[0]), ("rows.csv", GROUPS[-1])):
            parameters = {"model": "results", "data": data, "out": f"of-{data}", "keep": ["id"]}
            run = client.create_flow_run_from_deployment(deployment, parameters=parameters, state=Pending())
            start("-m", "prefect.engine", run.id).finish()
            check(
                written := pd.read_csv(f"of-{data}", dtype={"id": str}, na_filter=False), rows, "deployment"
            )
            assert written.id.tolist() == ROWS.id[rows].tolist()
