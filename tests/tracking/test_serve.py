import io
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import psutil
import pytest
import requests
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from vectorduel import InputError, compare, evaluate
from vectorduel.cli.app import app
from vectorduel.serving import versions
from vectorduel.serving.app import make_app
from vectorduel.serving.versions import Follower, Version
from vectorduel.tracking.models import save_model

TEXTS = ["refund my card", "", "NA", "late parcel \U0001f600"]
PARQUET = "application/vnd.apache.parquet"


@pytest.fixture(scope="module")
def model(tickets):
    table = pd.DataFrame({"wording": tickets.texts, "label": tickets.labels})
    return compare(table, text="wording", candidates="tfidf", classifiers="svm", folds=2, tune={}).model


@pytest.fixture
def server(model):
    return TestClient(make_app(Follower("results", Version("one", model)), 20_000, Path("log.jsonl")))


def post(server, body, path="/invocations"):
    if isinstance(body, tuple):
        return server.post(path, headers={"Content-Type": body[0]}, content=body[1])
    return server.post(path, json=body)


def parquet(**columns):
    pd.DataFrame(columns).to_parquet(file := io.BytesIO())
    return PARQUET, file.getvalue()


def counted(text, name, **labels):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())


@pytest.mark.parametrize(
    "body",
    [
        {"inputs": TEXTS},
        {"instances": [[text] for text in TEXTS], "params": {"min_confidence": -1.0}},
        {"inputs": {"Wording": TEXTS, "id": [1, 2, 3, 4]}},
        {"dataframe_records": [{"text": text or None} for text in TEXTS]},
        {"dataframe_split": pd.DataFrame(TEXTS).to_dict("split")},
        {"dataframe_split": {"columns": ["id", "wording"], "data": list(enumerate(TEXTS))}},
        ("text/csv; charset=UTF-8", "\n".join(["wording", *TEXTS])),
        parquet(wording=TEXTS),
    ],
)
def test_every_form_of_mlflows_protocol(server, model, body):
    expected = model.predict_table(TEXTS).to_dict("records")
    assert post(server, body).json() == {"predictions": expected, "model_version": "one"}


def test_params_explanations_and_metrics(server, model):
    rows = [{"id": 2**60 + row, "wording": text} for row, text in enumerate(TEXTS)]
    params = {"keep": "id", "top": 2, "probabilities": True, "familiarity": True, "min_confidence": 0.6}
    expected = model.predict_table(rows, **params)
    assert post(server, {"inputs": rows, "params": params}).json()["predictions"] == expected.to_dict(
        "records"
    )
    assert post(server, {"inputs": []}).json()["predictions"] == []
    explained = post(server, {"inputs": TEXTS[:1]}, "/explain").json()["explanations"]
    assert explained == [json.loads(json.dumps(asdict(model.explain(TEXTS[0]))))]
    assert post(server, {"inputs": ["a"] * 11}, "/explain").status_code == 413

    metrics = server.get("/metrics").text
    assert counted(metrics, "vectorduel_requests_total", path="/invocations", status="200") == 2
    assert counted(metrics, "vectorduel_declined_total") == expected["declined"].sum() == 2
    assert counted(metrics, "vectorduel_predictions_total", version="one", prediction="billing") == 1


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"inputs": ["a"], "params": {"min_confidance": 0.5}}, 400, "Did you mean 'min_confidence'"),
        ({"inputs": ["a"], "min_confidence": 0.5}, 400, "Unknown key 'min_confidence'"),
        ({"inputs": ["a"], "params": {"top": "2"}}, 400, "top should be a valid integer"),
        ({"inputs": ["a"], "params": {"min_confidence": 80}}, 400, "from 0 to 1"),
        ({"inputs": ["a"], "params": {"keep": "id"}}, 400, "keep the column 'id'"),
        ({"inputs": ["a"], "params": []}, 400, "must be an object"),
        ({"dataframe_records": [{"id": 7}]}, 400, "reads the column 'wording'"),
        ({"inputs": [{"wording": "a"}, {"id": 7}]}, 400, "Row 2 lacks 'wording'"),
        ({"inputs": [{"wording": "a"}, "b"]}, 400, "Some rows are objects"),
        ({"inputs": [{}]}, 400, "reads the column 'wording'"),
        ({"inputs": {f"column {n}": ["a"] for n in range(200)}}, 400, "reads the column 'wording'"),
        ({"inputs": [["a", "b"]]}, 400, "takes one text a row"),
        ({"inputs": [{"wording": ["a"]}]}, 400, "not a single value"),
        ({"inputs": {"wording": {"0": "a"}}}, 400, "must be a list"),
        ({"inputs": None}, 400, "Expected a list"),
        ({"dataframe_split": {"columns": ["wording"], "data": [["a", "b"]]}}, 400, "one value for each"),
        ({"inputs": ["a"], "instances": ["b"]}, 400, "exactly one of"),
        (["a"], 400, "exactly one of"),
        (("application/json", '{"inputs": ['), 400, "is not application/json"),
        (("application/json", "[" * 5000), 400, "is not application/json"),
        (("text/csv", "wording\ncafé".encode("cp1252")), 400, "in UTF-8"),
        (("text/csv", "id\n7"), 400, "reads the column 'wording'"),
        ((PARQUET, b"text"), 400, "is not Parquet"),
        (("text/plain", "a"), 415, "Send the Content-Type"),
        (("application/json", "x" * 20_001), 413, "may have 0.02 MB"),
        (("application/json", [b"x" * 1000] * 21), 413, "may have 0.02 MB"),
        (parquet(wording=["x" * 1000] * 100), 413, "unpacks to more"),
    ],
)
def test_a_wrong_request_gets_one_short_message(server, body, status, cause):
    response = post(server, body)
    assert response.status_code == status
    assert cause in response.json()["message"] and len(response.text) < 500
    assert not Path("log.jsonl").exists()


def test_evaluate_reads_the_log(server, model, tickets):
    texts = [f"{text} now" for text in tickets.texts]
    for start in range(0, len(texts), 40):
        rows = [{"id": start + at, "wording": text} for at, text in enumerate(texts[start : start + 40])]
        post(server, {"inputs": rows, "params": {"keep": "id", "top": start // 40}})
    found = evaluate(model, "log.jsonl")
    assert found.as_dict()["documents"] == len(texts) and not found.metrics  # No answer is taken for a label.
    log = pd.read_json("log.jsonl", lines=True)
    assert log["wording"].tolist() == texts and set(log["model_version"]) == {"one"}
    log.assign(label=tickets.labels).to_csv("labelled.csv", index=False)
    assert evaluate(model, "labelled.csv").metrics["accuracy"].score == model.score(texts, tickets.labels)


@pytest.mark.parametrize("headless_file", [False, True])
def test_evaluate_finds_the_texts_of_a_model_without_column_names(tickets, headless_file):
    data = tickets.texts, tickets.labels
    if headless_file:
        pd.DataFrame({0: tickets.texts, 1: tickets.labels}).to_csv("rows.csv", header=False, index=False)
        data = "rows.csv"
    model = compare(data, candidates="tfidf", classifiers="svm", folds=2, tune={}).model
    server = TestClient(make_app(Follower("results", Version("one", model)), 20_000, Path("log.jsonl")))
    post(server, {"inputs": [f"{text} order" for text in tickets.texts]})
    assert (
        evaluate(model, "log.jsonl").drift
        == evaluate(model, pd.read_json("log.jsonl", lines=True)["text"]).drift
    )


def test_the_openapi_page_needs_no_other_host_and_its_example_works(server):
    page = server.get("/docs").text
    assert "//" not in page and server.get("/static-offline-docs/swagger-ui-bundle.js").is_success
    for path, methods in server.get("/openapi.json").json()["paths"].items():
        if "post" in methods:
            example = methods["post"]["requestBody"]["content"]["application/json"]["example"]
            assert post(server, example, path).is_success
        else:
            assert server.get(path).is_success


def test_it_follows_the_champion_and_outlasts_a_damaged_one(client, fit, tickets, monkeypatch):
    monkeypatch.setattr(versions, "POLL_SECONDS", 0.02)
    client.create_registered_model("router")
    for number in (1, 2, 3):
        save_model(fit(labels=[f"{label} {number}" for label in tickets.labels]), Path(f"v{number}"))
        client.create_model_version("router", Path(f"v{number}").resolve().as_uri())
    Path("v3/data/words.json").write_text("[]")
    client.set_registered_model_alias("router", "champion", "1")
    source = "models:/router@champion"

    def ask_until(done):
        deadline = time.monotonic() + 60
        while True:
            answer = post(server, {"inputs": ["refund my card"]}).json()
            assert answer["predictions"][0]["prediction"] == f"billing {answer['model_version'][-1]}"
            if done(answer["model_version"]):
                return answer["model_version"]
            assert time.monotonic() < deadline

    with TestClient(make_app(Follower(source, Version.of(source)), 1000)) as server:
        assert ask_until(bool) == "models:/router/1"
        client.set_registered_model_alias("router", "champion", "2")
        ask_until("models:/router/2".__eq__)
        client.set_registered_model_alias("router", "champion", "3")
        faulty = ask_until(lambda _: counted(server.get("/metrics").text, "vectorduel_faults_total"))
        assert faulty == "models:/router/2"
        client.set_registered_model_alias("router", "champion", "1")
        ask_until("models:/router/1".__eq__)


def test_the_command_refuses_what_it_cannot_use(model):
    save_model(model, Path("results/model"))
    Path("mine.jsonl").write_text('{"text": "mine"}\n')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = {
            "Choose another --port": ["results", "--port", str(taken.getsockname()[1])],
            "no model in nowhere": ["nowhere", "--port=0"],
            "not a log of answers": ["results", "--port=0", "--log=mine.jsonl"],
        }
        for cause, arguments in refused.items():
            with pytest.raises(InputError, match=cause):
                CliRunner().invoke(app, ["serve", *arguments], catch_exceptions=False)


@pytest.mark.slow
def test_workers_on_loopback_share_metrics_and_a_log_and_outlast_their_folder(serving, model):
    save_model(model, Path("results/model"))
    with serving("-m", "vectorduel", "serve", "results", "--workers=2", "--log=log.jsonl") as (
        address,
        process,
    ):
        Path("results").rename("gone")
        listening = [one for one in psutil.Process(process.pid).net_connections() if one.status == "LISTEN"]
        assert [one.laddr.ip for one in listening] == ["127.0.0.1"]
        with ThreadPoolExecutor(8) as pool:
            sent = pool.map(
                lambda _: requests.post(f"{address}/invocations", json={"inputs": TEXTS}), range(40)
            )
            assert {response.json()["predictions"][0]["prediction"] for response in sent} == {"billing"}
        assert counted(requests.get(f"{address}/metrics").text, "vectorduel_rows_total") == 160
        assert len(pd.read_json("log.jsonl", lines=True)) == 160
        process.terminate()
        assert process.wait(60) == 0
