from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from vectorduel import InputError, read_corpus
from vectorduel.api.suggesting import suggest
from vectorduel.cli import suggest as command
from vectorduel.data import batches
from vectorduel.model.stored import write_model
from vectorduel.monitoring import suggesting


@pytest.fixture(scope="module")
def pool(draw):
    return draw(600, seed=1).reset_index(names="id")


def test_it_picks_doubtful_rows_whatever_the_batches(model, pool, monkeypatch):
    table = suggest(model, pool[["id", "body"]], 20).table
    assert list(table) == ["id", "body", "queue", "prediction", "confidence", "picked_by"]
    assert table.body.tolist() == pool.body[table.id.astype(int)].tolist() and set(table.queue) == {""}
    assert table.prediction.tolist() == model.predict(table).tolist()
    assert table.query("picked_by == 'doubt'").confidence.max() < model.predict_table(
        pool
    ).confidence.quantile(0.25)
    monkeypatch.setattr(batches, "BATCH_ROWS", 37)
    assert suggest(model, pool[["id", "body"]], 20).table.equals(table)


def test_no_copy_and_no_known_row_is_suggested(model, pool, trained_on):
    rows = pd.concat(
        [
            pool[:10].assign(queue=""),
            pool[:10].assign(queue="", body=pool.body[:10].str.upper()),
            pool[:10].assign(queue="", body=pool.body[:10] + "!"),
            pool[10:30],
            trained_on[:40].assign(queue=""),
            pd.DataFrame({"body": ["", "?"]}),
        ]
    )
    chosen = suggest(model, rows, 50)
    assert sorted(chosen.table.id.astype(int)) == list(range(10))
    assert "skipped 20 with a label, 40 trained on" in chosen.notices[0] and "only 10" in chosen.notices[1]
    with pytest.raises(InputError, match="No row is left"):
        suggest(model, trained_on, 5)


@pytest.mark.parametrize("at_once", [2000, 11])
def test_each_cluster_gets_a_pick_before_one_gets_two(monkeypatch, at_once):
    monkeypatch.setattr(suggesting, "_AT_ONCE", at_once)
    subjects = ["card was charged twice", "parcel never came here", "cannot log in today"]
    texts = [f"{subject} {letter * 3}" for subject in subjects for letter in "abcdefghij"]
    assert sorted(suggesting.varied(texts, 3) // 10) == [0, 1, 2]
    assert len(np.unique(suggesting.varied(texts, 30))) == 30


def test_several_labels_are_joined(tagger, tagged):
    table = suggest(tagger, tagged(200, seed=1).body.tolist(), 30).table
    assert table.prediction.tolist() == ["|".join(labels) for labels in tagger.predict(table.iloc[:, 0])]


def test_the_filled_in_file_goes_back_into_compare(model, train, pool, trained_on, tmp_path):
    app = typer.Typer()
    app.command()(command.suggest)
    write_model(model, tmp_path / "model")
    Path("labelled").mkdir()
    trained_on.to_csv("labelled/first.csv", index=False)
    unlabelled = pool[["id", "body"]].assign(body="@help " + pool.body)
    unlabelled.to_csv("pool.csv", index=False)
    arguments = ["model", "pool.csv", "--count=40", "--out=labelled/next.csv"]
    assert "Fill in 'queue'" in CliRunner().invoke(app, arguments, catch_exceptions=False).stderr

    table = pd.read_csv("labelled/next.csv")
    assert table.body.str.startswith("'@help").all(), "A spreadsheet would run it."
    table.assign(queue=pool.queue[table.id].tolist()).to_csv("labelled/next.csv", index=False)
    assert read_corpus("labelled/next.csv").labels == pool.queue[table.id].tolist()
    assert len(read_corpus("labelled", label="queue")) == 640
    with pytest.raises(InputError, match="has been edited"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "40 trained on" in suggest(train("labelled").model, unlabelled, 5).notices[0]
