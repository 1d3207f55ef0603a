import json
import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vectorduel import InputError, compare
from vectorduel.api.predicting import predict_file
from vectorduel.data import batches
from vectorduel.model.model import Model
from vectorduel.tracking.models import save_model

READERS = {
    ".csv": pd.read_csv,
    ".jsonl": lambda file: pd.read_json(file, lines=True),
    ".parquet": pd.read_parquet,
}


@pytest.fixture
def model(fit, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 25)
    save_model(model := fit(), Path("model"))
    return model


@pytest.fixture
def table(tickets):
    return pd.DataFrame({"key": range(2**60 + 120, 2**60, -1), "text": tickets.texts})


@pytest.mark.parametrize("suffix", READERS)
def test_each_format_has_the_models_answers_with_the_ids_in_order(model, table, suffix):
    table.to_parquet("new.parquet")
    predict_file("model", "new.parquet", f"out{suffix}", id="key", top=2, familiarity=False)
    written, expected = READERS[suffix](f"out{suffix}"), model.predict_table(table["text"], top=2).round(4)
    assert written["key"].tolist() == table["key"].tolist()
    pd.testing.assert_frame_equal(written.drop(columns="key"), expected, check_dtype=False)
    assert sorted(os.listdir()) == sorted(
        [f".out{suffix}.vectorduel", "model", "new.parquet", f"out{suffix}"]
    )


def test_typed_formats_keep_labels_and_texts_as_they_are(tickets, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 1)
    numbers = [len(label) for label in tickets.labels]
    compare(tickets.texts, label=numbers, candidates="tfidf", classifiers="ridge", folds=2).save("results")
    pd.DataFrame({"note": ["=1+1", "007"], "text": ["", "refund invoice card"]}).to_parquet("new.parquet")
    expected = [("=1+1", None, True), ("007", len("billing"), False)]
    for name in ("out.parquet", "out.jsonl"):
        predict_file("results", "new.parquet", name, keep=["note"], min_confidence=0.5)
    from_json = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert pq.read_table("out.parquet").to_pylist() == from_json
    assert [(row["note"], row["prediction"], row["declined"]) for row in from_json] == expected
    assert pq.read_schema("out.parquet").field("prediction").type == pa.int64()


def test_a_folder_of_files_gives_a_folder_of_the_same_names(model, table):
    for day in ("day=1", "day=2"):
        Path("in", day).mkdir(parents=True)
    table[:50].to_parquet("in/day=1/part.parquet")
    table[50:90].to_json("in/day=2/part.jsonl", orient="records", lines=True)
    table[90:].to_csv("in/test.tsv.gz", sep="\t", index=False)
    table[:0].to_parquet("in/none.parquet")
    assert predict_file("model", "in", "out", keep=["key"]) == 120
    names = ["day=1/part.parquet", "day=2/part.jsonl", "test.csv"]
    written = pd.concat(READERS[Path(name).suffix](Path("out", name)) for name in names)
    assert written["key"].tolist() == table["key"].tolist()
    assert written["prediction"].tolist() == model.predict(table["text"]).tolist()
    assert not Path("out/none.parquet").exists()

    with pytest.raises(InputError, match="is in the input"):
        predict_file("model", "in", "in/out")
    table.to_csv("in/test.csv", index=False)
    with pytest.raises(InputError, match=r"Both .* would be written to"):
        predict_file("model", "in", "out")


@pytest.mark.parametrize(
    ("change", "predicted_again"), [(None, 70), ("row", 95), ("model", 120), ("top", 120)]
)
def test_a_run_that_was_cut_short_goes_on_and_reuses_nothing_stale(
    model, fit, table, monkeypatch, change, predicted_again
):
    def stop(done):
        if done == 50:
            raise KeyboardInterrupt

    table.to_csv("new.csv", index=False)
    with pytest.raises(KeyboardInterrupt):
        predict_file("model", "new.csv", "out.csv", on_rows=stop)
    assert not Path("out.csv").exists()
    Path(".0123abcd.draft.out.csv").write_text("what a kill leaves")
    if change == "row":
        table.loc[3, "text"] = "password locked"
        table.to_csv("new.csv", index=False)
    if change == "model":
        save_model(model := fit(C=0.5), Path("model"))
    options = {"top": 1} if change == "top" else {}
    expected = model.predict_table(table["text"], **options).round(4)

    sizes, predict_table = [], Model.predict_table

    def counting(*arguments, **keywords):
        sizes.append(len(answers := predict_table(*arguments, **keywords)))
        return answers

    monkeypatch.setattr(Model, "predict_table", counting)
    predict_file("model", "new.csv", "out.csv", **options)
    assert sum(sizes) == predicted_again
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected, check_dtype=False)
    assert sorted(os.listdir()) == [".out.csv.vectorduel", "model", "new.csv", "out.csv"]


def test_a_second_run_for_the_same_file_is_refused(model, table):
    table.to_csv("new.csv", index=False)
    with pytest.raises(InputError, match="Another run is writing"):
        predict_file(
            "model", "new.csv", "out.csv", on_rows=lambda _: predict_file("model", "new.csv", "out.csv")
        )
