"""Tasks for Label Studio, and its exports back. The SDK's own checks run where it is installed."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from vectorduel import read_corpus
from vectorduel.cli import suggest as command
from vectorduel.model.stored import write_model


def suggested(model, rows, *flags):
    app = typer.Typer()
    app.command()(command.suggest)
    write_model(model, Path("model"))
    rows.to_csv("pool.csv", index=False)
    arguments = ["model", "pool.csv", "--count=20", "--out=tasks.json", *flags]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    return json.loads(Path("tasks.json").read_text()), Path("tasks.xml").read_text()


@pytest.fixture
def pool(draw):
    return draw(200, seed=1).drop_duplicates("body")


def test_tasks_carry_the_predictions_and_fit_the_config(model, pool):
    tasks, config = suggested(model, pool[["body"]], "--class=login")
    view = ElementTree.fromstring(config)
    assert [choice.get("value") for choice in view.iter("Choice")] == model.classes_.tolist()
    texts = [task["data"][view.find("Text").get("value").removeprefix("$")] for task in tasks]
    given = [task["predictions"][0]["result"][0]["value"]["choices"] for task in tasks]
    assert given == [[label] for label in model.predict(texts)] == [["login"]] * 20


def test_the_sdk_accepts_them_whatever_the_names(train, tagged):
    interface = pytest.importorskip("label_studio_sdk.label_interface").LabelInterface
    rows = tagged(150, seed=0).rename(columns={"body": "Текст письма"})
    rows["queue"] = rows.queue.str.replace("billing", '<$ & "fees">')
    tasks, config = suggested(train(rows[:100], text="Текст письма").model, rows[100:].drop(columns="queue"))
    project = interface(config)
    project.validate()
    for task in tasks:
        assert project.validate_task({"data": task["data"]})  # It raises on any task with predictions.
        assert project.validate_prediction(task["predictions"][0])
    tasks[0]["predictions"][0]["result"][0]["value"]["choices"] = ["no such class"]
    assert not project.validate_prediction(tasks[0]["predictions"][0])


@pytest.mark.parametrize("export", ["json", "csv"])
@pytest.mark.parametrize("first", ["first.csv", "train.csv"])
def test_an_export_reads_back_beside_a_plain_file(model, trained_on, pool, export, first):
    tasks, _ = suggested(model, pool[["body"]])
    truth = pool.set_index("body").queue[[task["data"]["body"] for task in tasks]].tolist()
    Path("labelled").mkdir()
    trained_on[:50].to_csv(f"labelled/{first}", index=False)
    Path("labelled/tasks.json").write_text(json.dumps(tasks))
    if export == "json":
        for number, (task, label) in enumerate(zip(tasks, truth, strict=True)):
            answer = task["predictions"][0]["result"][0] | {"value": {"choices": [label]}}
            task |= {"id": number, "annotations": [{"result": [answer], "was_cancelled": number == 19}]}
        Path("labelled/project-1.json").write_text(json.dumps(tasks))
        assert read_corpus("labelled/project-1.json").labels == truth[:19]
    else:
        flat = pd.DataFrame([task["data"] for task in tasks]).assign(queue=truth, annotator=1)[:19]
        flat.assign(id=range(19), annotation_id=range(19)).to_csv("labelled/project-1.csv", index=False)
    corpus = read_corpus("labelled")
    assert corpus.labels == [*trained_on.queue[:50], *truth[:19]]
    assert corpus.texts[50:] == [task["data"]["body"] for task in tasks[:19]]
    assert corpus.picked[50:] == [task["data"]["picked_by"] == "doubt" for task in tasks[:19]]
