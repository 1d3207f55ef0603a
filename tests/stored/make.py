"""Store what this release writes, for later releases to read: python tests/stored/make.py

It fills a new folder named after the release, from made-up texts. Earlier folders are never changed. The
models' ``code/`` is left out: it is a copy of the source, and vectorduel itself never reads it.
"""

import json
import os
import runpy
import shutil
import sqlite3
import tempfile
from contextlib import chdir, closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from vectorduel import __version__, compare
from vectorduel.data.schema import Field
from vectorduel.model.stored import write_model
from vectorduel.tracking.registry import register
from vectorduel.tracking.runs import tracked_comparison

HERE = Path(__file__).resolve().parent
TEXTS = [
    "Refund my card, please",
    "the parcel\nis late",
    "passwords blocked again",
    "hello",
    "",
    "zzz 日本語",
]
SETTINGS = {"folds": 3, "holdout": 0.2}
MODELS = {
    "terms": {
        "candidates": ["bow+ngrams+chars"],
        "classifiers": ["naivebayes"],
        "tokenizer": {"stem": "english", "stop_words": "english"},
    },
    "trained": {
        "candidates": ["lsa(dim=8)+mean:fasttext(dim=4)+sif:glove(dim=4)+boc(n_concepts=6):word2vec(dim=4)"],
        "classifiers": ["logreg"],
    },
    "vector-file": {
        "candidates": ["idf:v.txt+max:v.txt+halving:v.txt+vlac(n_concepts=3):v.txt"],
        "classifiers": ["svm"],
    },
    "transformer": {"candidates": ["mean:./toy+vlac(n_concepts=3):./toy"], "classifiers": ["svm"]},
    "trees": {"candidates": ["lsa(dim=4)"], "classifiers": ["forest(n_estimators=2,max_depth=3)"]},
    "network": {"candidates": ["lsa(dim=4)"], "classifiers": ["mlp(hidden_layer_sizes=4)"]},
    "layers": {
        "candidates": ["tfidf+layers(weight=1.5):./bert(precision=float32)"],
        "classifiers": ["ridge"],
    },
    "tickets": {"candidates": ["tfidf"], "classifiers": ["linearsvc"]},
    "pairs": {"candidates": ["hashing(n_features=64)"], "classifiers": ["linearsvc"]},
}


def fixture(conftest, name, *arguments):
    return runpy.run_path(str(HERE.parent / conftest))[name].__wrapped__(*arguments)


def fit(corpus, settings):
    result = compare(corpus, **SETTINGS, **settings)
    assert result.model, result.failures
    return result


def answers(model):
    columns = [TEXTS, TEXTS[::-1], ["email", "fax", ""] * 2, ["3", "", "40"] * 2][: len(model.inputs.names)]
    texts = list(zip(*columns, strict=True)) if len(columns) > 1 else TEXTS
    return {
        "texts": texts,
        "scores": model.scores(texts).tolist(),
        **model.predict_table(texts, familiarity=True).to_dict("list"),
    }


def with_several_columns_and_labels(tickets):
    rows = range(len(tickets))
    inputs = {
        Field("text", "subject"): tickets.texts,
        Field("text", "body"): [tickets.texts[row - 1] if row % 2 else "" for row in rows],
        Field("category", "channel"): [("email", "chat")[row % 2] for row in rows],
        Field("number", "amount", "."): list(map(str, rows)),
    }
    labels = [tuple(sorted({tickets.labels[row], tickets.labels[row - row % 2]})) for row in rows]
    return replace(tickets, labels=labels).with_inputs(inputs)


def make(out):
    tickets = fixture("conftest.py", "tickets")
    table = fixture("features/embeddings/conftest.py", "table", tickets)
    fixture("features/embeddings/conftest.py", "toy_transformer", table, Path())
    folders = SimpleNamespace(mktemp=lambda name: Path(tempfile.mkdtemp(dir=".")))
    fixture("features/methods/conftest.py", "tiny_bert", tickets, folders).rename("bert")
    Path("v.txt").write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in table.items()))

    fusion = {"candidates": ["tfidf+vlac(n_concepts=3):word2vec(dim=8)"], "classifiers": ["svm"]}
    result = fit(tickets, fusion)
    verdict, model = result.verdict, result.model
    shutil.rmtree(result.save(out / "results") / ".vectorduel-results")
    (out / "results" / ".gitignore").unlink()
    expected = {"results": answers(model)}
    with tracked_comparison("tickets", verdict.comparison.config) as run:
        run.log(verdict, [(verdict.recommended, model)], out / "results")
        register("router", run, model, None, "macro_f1")
    shutil.copytree(
        "mlruns/mlartifacts", out / "mlruns" / "mlartifacts", ignore=shutil.ignore_patterns(".gitignore")
    )
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:  # As text, it is a tenth of the size.
        dump = "\n".join(database.iterdump()).replace(Path.cwd().as_uri(), "file:///project")
    (out / "mlruns" / "mlflow.sql").write_text(dump + "\n", "utf-8")

    corpora = {
        "pairs": tickets.with_inputs({Field("text"): tickets.texts, Field("pair"): tickets.texts[::-1]}),
        "tickets": with_several_columns_and_labels(tickets),
    }
    for name, settings in MODELS.items():
        model = fit(corpora.get(name, tickets), settings).model
        write_model(model, out / "models" / name)
        expected[f"models/{name}"] = answers(model)
    (out / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    for code in list(out.rglob("code")):
        shutil.rmtree(code)


if __name__ == "__main__":
    if (HERE / __version__).exists():
        raise SystemExit(f"Release {__version__} is stored already.")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        os.environ.update(LOGNAME="vectorduel", VECTORDUEL_HOME=str(Path(".vectorduel").resolve()))
        make(Path("out"))
        shutil.copytree("out", HERE / __version__)
