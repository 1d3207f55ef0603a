import csv
import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from vectorduel import InputError, compare
from vectorduel.api.predicting import predict_file
from vectorduel.cli.explain import explain
from vectorduel.cli.predict import predict
from vectorduel.model.model import Model
from vectorduel.tracking.models import save_model

TEXTS = ["refund my card please", "", "parcel\nis late", "null", "password reset"]


def run(*arguments):
    app = typer.Typer()
    app.command()(predict)
    app.command()(explain)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def write(path, *rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(rows)


def read(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def model(fit):
    save_model(model := fit(), Path("results/model"))
    write("new.csv", ("id", "text"), *enumerate(TEXTS))
    return model


@pytest.mark.parametrize("place", ["results", "results/model"])
def test_predict_keeps_every_row(model, place):
    rows, expected = read(run("predict", place, "new.csv")), model.predict_table(TEXTS)
    assert [row["prediction"] for row in rows] == expected["prediction"].tolist()
    assert [float(row["confidence"]) for row in rows] == pytest.approx(expected["confidence"], abs=1e-4)


def test_predict_reads_the_column_that_the_model_was_trained_on(tickets):
    table = {
        "subject": tickets.texts,
        "body": "a much longer text that says nothing",
        "label": tickets.labels,
    }
    compare(pd.DataFrame(table), text="subject", candidates=["tfidf"], classifiers=["svm"]).save("results")
    long = "my password is locked and the account is blocked, please reset the code"
    write("both.csv", ("body", "Subject"), (long, "refund invoice"))
    write("one.csv", ["anything"], ["refund invoice"])
    write("other.csv", ("id", "body"), (1, long))
    assert [read(run("predict", "results", file))[-1]["prediction"] for file in ("both.csv", "one.csv")] == [
        "billing"
    ] * 2
    with pytest.raises(InputError, match=r"trained on the column 'subject'.*'id', 'body'.*--text"):
        run("predict", "results", "other.csv")
    assert read(run("predict", "results", "other.csv", "--text", "body"))[0]["prediction"] == "login"


def test_standard_output_is_utf_8_with_single_line_ends_on_a_windows_console(fit, tickets, monkeypatch):
    save_model(fit(labels=[f"{label} 日本" for label in tickets.labels]), Path("model"))
    write("new.csv", ["text"], ["refund card"])
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n"))
    predict_file("model", "new.csv")
    console.flush()
    assert console.buffer.getvalue().startswith("prediction,confidence\r\nbilling 日本,".encode())


def test_a_long_file_is_written_batch_by_batch_under_one_header(model):
    write("long.csv", ["text"], *[["refund card"], ["parcel late"], ["password reset"]] * 4000)
    counts = []
    assert predict_file("results", "long.csv", "out.csv", on_rows=counts.append) == 12_000
    assert len(counts) > 1
    predictions = [row["prediction"] for row in read(Path("out.csv").read_text())]
    assert predictions == ["billing", "delivery", "login"] * 4000


def test_an_interrupted_prediction_leaves_the_earlier_output(model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    run("predict", "results", "new.csv", "--out", "out/labels.csv")
    before = Path("out/labels.csv").read_bytes()
    monkeypatch.setattr(Model, "predict_table", interrupt)
    with pytest.raises(KeyboardInterrupt):
        predict_file("results", "new.csv", "out/labels.csv")
    assert Path("out/labels.csv").read_bytes() == before and not list(Path("out").glob("*draft*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "new.csv"], "overwrite"),
        (["--out", "results"], "a folder"),
        (["--text-pair", "id"], "single"),
    ],
)
def test_predict_refuses_what_would_go_wrong(model, options, message):
    with pytest.raises(InputError, match=message):
        run("predict", "results", "new.csv", *options)


def test_labels_stay_text_in_a_spreadsheet_and_in_the_terminal(fit, tickets):
    names = {"billing": "=1+1", "delivery": "[/bold]:smile:", "login": "\x1b[2J"}
    save_model(fit(labels=[names[label] for label in tickets.labels]), Path("model"))
    write("new.csv", ["text"], ["refund card"])
    assert read(run("predict", "model", "new.csv"))[0]["prediction"] == "'=1+1"
    shown = run("explain", "model") + run("explain", "model", "parcel late password")
    assert shown.count("[/bold]:smile:") > 1 and "\x1b" not in shown


def test_a_model_of_pairs_needs_both_texts(fit, tickets):
    save_model(fit(texts=[("hello", text) for text in tickets.texts]), Path("model"))
    write("pairs.csv", ("text", "reply"), ("hello", "parcel late"), ("hello", "refund card"))
    rows = read(run("predict", "model", "pairs.csv", "--text-pair", "reply"))
    assert [row["prediction"] for row in rows] == ["delivery", "billing"]
    assert "parcel (text 2)" in run("explain", "model", "hello", "parcel late")
    with pytest.raises(InputError, match="--text-pair"):
        run("predict", "model", "pairs.csv")
    with pytest.raises(InputError, match="two texts"):
        run("explain", "model", "hello")


def test_explain_shows_the_label_and_then_the_strongest_word(model):
    lines = run("explain", "results", "hello, refund please").splitlines()
    assert lines[0].startswith("billing (confidence")
    assert lines[3].split()[::2] == ["refund", "billing"]
    assert lines[-1].startswith("Exact.")
    assert "default answer" in run("explain", "results", "zzz")


def test_explain_without_a_text_shows_words_and_concepts(fit):
    model = fit("tfidf+vlac(n_concepts=3):word2vec(dim=8)")
    save_model(model, Path("model"))
    words, concepts = run("explain", "model").split("nearest words")
    assert "password" in words.partition("login")[2]
    assert all(nearest[0] in concepts for nearest in model.scorer.representation.parts[1].concept_words(8))


@pytest.mark.slow
def test_predicting_with_a_folder_imports_nothing_heavy(model):
    code = """
import sys
from vectorduel.api.predicting import predict_file
predict_file("results", "new.csv", "out.csv")
sys.exit(", ".join({"mlflow", "sklearn", "numba", "gensim", "matplotlib"} & set(sys.modules)) or None)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(read(Path("out.csv").read_text())) == len(TEXTS)
