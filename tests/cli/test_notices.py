"""Commands say what they left out, and leave nothing stale or misnamed behind."""

from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from vectorduel import InputError, compare
from vectorduel.cli.app import app


def run(line):
    return CliRunner().invoke(app, line, catch_exceptions=False)


@pytest.fixture(scope="module")
def model(tickets, tmp_path_factory):
    return compare(tickets, candidates="tfidf", classifiers="svm").save(tmp_path_factory.mktemp("results"))


def test_predict_names_the_files_that_it_skipped(model):
    Path("in").mkdir()
    for name in ("a.csv", "test.csv"):
        Path("in", name).write_text("text\nrefund my invoice\n")
    assert "Skipped a.csv" in run(f"predict {model} in --out x.csv").stderr


def test_a_partition_that_has_become_empty_keeps_no_old_answers(model):
    Path("in").mkdir()
    rows = pd.DataFrame({"text": ["refund my invoice"]})
    for name in ("a", "b"):
        rows.to_parquet(f"in/{name}.parquet")
    run(f"predict {model} in --out answers")
    rows[:0].to_parquet("in/b.parquet")
    with pytest.raises(InputError, match="has earlier ones"):
        run(f"predict {model} in --out answers")


def test_suggest_writes_no_csv_under_another_formats_name(model, tickets_csv):
    with pytest.raises(InputError, match="writes CSV"):
        run(f"suggest {model} {tickets_csv} --out next.parquet")


def test_tokenize_leaves_out_each_text_column_of_the_compared_rows(tickets):
    pd.DataFrame({"subject": "hello", "body": tickets.texts, "label": tickets.labels}).to_csv("t.csv")
    pd.DataFrame({"body": [*tickets.texts, "another text"]}).to_csv("all.csv", index=False)
    Path("params.yaml").write_text("text: [subject, body]")
    run("data tokenize all.csv --without t.csv --config params.yaml --out tokens.txt")
    assert Path("tokens.txt").read_text() == "another text\n"
