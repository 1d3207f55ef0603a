"""An export in bare ONNX Runtime must answer as its model does, on texts that its own check never saw."""

import json
import os
import random
import shutil
import subprocess
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from tokenizers import Tokenizer as Pieces
from typer.testing import CliRunner

from vectorduel import InputError, Tokenizer, compare, export, load_model, make_vectorizer
from vectorduel.classifiers.heads import Linear
from vectorduel.cli.app import app
from vectorduel.features.embeddings.folders import manifest
from vectorduel.features.embeddings.mapped import MappedVectors, write_vectors
from vectorduel.features.methods.pooled import PooledEmbeddings
from vectorduel.model.exporting.characters import assigned, code_points, normalised
from vectorduel.model.exporting.graph import Graph
from vectorduel.model.exporting.words import Words
from vectorduel.model.routing import Routing
from vectorduel.model.scorer import Scorer
from vectorduel.task.calibration import Calibration
from vectorduel.task.target import OneLabel
from vectorduel.tracking.models import save_model

FOREIGN = [
    *(
        "Größe",
        "CAFÉ",
        "Việt",
        "ΟΔΟΣ",
        "İade",
        "订单",
        "カード",
        "주문",
        "می\u200cخواهم",
        "हिन्दी",
        "😀",
        "👍🏽",
    ),
    *("\uf8ff", "𐐀𐐨", "a\0b", "The", "x"),
]
TRAINED = "word2vec(dim=6,epochs=2)"


@pytest.fixture(scope="module")
def texts(tickets):
    draw = random.Random(0)
    return [f"{text} {' '.join(draw.sample(FOREIGN, 3))}" for text in tickets.texts]


@pytest.fixture(scope="module")
def new_texts(texts):
    changes = (str.upper, str.title, lambda text: unicodedata.normalize("NFD", text), lambda text: text[2:-2])
    changed = [change(text) for change in changes for text in texts[:15]]
    return ["", " ", "?", "unheard", " ".join(texts), texts[0].replace(" ", ""), *changed]


def answers(folder, **columns):
    session = onnxruntime.InferenceSession(Path(folder, "model.onnx"))
    for name in (entry.name for entry in session.get_inputs() if "input_ids" in entry.name):
        prefix, _, suffix = name.partition("input_ids")
        pieces = Pieces.from_file(f"{folder}/tokenizer{suffix}.json")
        encoded = pieces.encode_batch(list(columns[prefix[:-1] or "text"]))
        columns[name] = np.array([one.ids for one in encoded])
        columns[f"{prefix}attention_mask{suffix}"] = np.array([one.attention_mask for one in encoded])
    names = [entry.name for entry in session.get_outputs()]
    return dict(zip(names, session.run(names, columns), strict=True))


def assert_same(model, rows, **columns):
    found = answers(export(model, "portable"), **columns or {"text": rows})
    expected = model.predict_table(rows)
    assert found["probabilities"] == pytest.approx(model.predict_proba(rows), abs=3e-4)
    assert found["confidence"] == pytest.approx(expected["confidence"].to_numpy(), abs=3e-4)
    assert found["label"].tolist() == expected["prediction"].astype(str).tolist()
    return found


@pytest.mark.parametrize(
    ("candidate", "classifier"),
    [
        ("ngrams(ngrams=3)+chars(weight=2)+bow", "naivebayes"),
        (f"lsa(dim=5)+sif+max+halving+idf:{TRAINED}", "logreg"),
        (f"boc(n_concepts=4)+vlac(n_concepts=4):{TRAINED}", "logreg"),
        (f"vlac(n_concepts=4,residuals=unit,residual_norm=true,intra_norm=true,idf=true):{TRAINED}", "ridge"),
        ("mean:fasttext(dim=6,epochs=2)", "logreg"),
    ],
)
def test_each_method_answers_as_the_model(fit, texts, new_texts, candidate, classifier):
    assert_same(fit(candidate, classifier, texts), new_texts)


def test_a_tokenizers_settings_count(fit, texts, new_texts):
    tokenizer = Tokenizer(lowercase=False, stop_words="english", min_length=2)
    vectorizer = make_vectorizer(f"ngrams+chars+idf:{TRAINED}", tokenizer=tokenizer)
    assert_same(fit(texts=texts, vectorizer=vectorizer), new_texts)


@pytest.mark.parametrize("ngrams", [None, {"shortest": 1, "longest": 4}])
def test_a_vector_file_is_searched_by_its_hashes(fit, texts, new_texts, ngrams):
    words = sorted({word for text in texts for word in Tokenizer(lowercase=False).split(text)})
    matrix = np.random.default_rng(0).normal(size=(len(words) + 50 * bool(ngrams), 8))
    (folder := Path("vectors").resolve()).mkdir()
    settings = write_vectors(folder, "vectors", [(words, matrix)], ngrams=ngrams)
    (folder / "vectorduel.json").write_text(json.dumps({"format": 1, **settings}))
    vectorizer = PooledEmbeddings(MappedVectors(folder), tokenizer=Tokenizer(lowercase=False))
    assert_same(fit(texts=texts, vectorizer=vectorizer), new_texts)


def test_any_text_is_lowered_composed_and_split_as_in_python():
    graph = Graph()
    words = Words.of(
        codes := normalised(code_points(graph.input("text", object, [1]), assigned()), True), Tokenizer()
    )
    for name, value in {"codes": codes, "letters": words.codes, "starts": words.starts}.items():
        graph.output(name, value)
    session, draw = onnxruntime.InferenceSession(graph.model.SerializeToString()), random.Random(0)
    hard = "aAeoΣσİι'. 1_订あ각가\u1100\u1161\u11a8"
    hard += "\u200c\u200d\u0301\u0302\u0323\u0345\u0344\u0cc6\u0cc2\u0cd5\u0958\u212b"
    made_up = ["".join(draw.choices(hard, k=draw.randint(0, 8))) for _ in range(3000)]
    for text in [assigned(), unicodedata.normalize("NFD", assigned()), *made_up]:
        codes, letters, starts = session.run(None, {"text": [text]})
        expected = unicodedata.normalize("NFC", text.lower())
        assert "".join(map(chr, codes)).split() == expected.split()
        found = ["".join(map(chr, word)) for word in np.split(letters, np.flatnonzero(starts))[1:]]
        assert found == Tokenizer().split(text)


def test_encoders_with_a_prompt_windows_and_two_tokenizers(fit, tiny, tickets, new_texts):
    first, second = tiny("bert"), tiny("distilbert")
    described = json.loads((second / "tokenizer.json").read_text()) | {"normalizer": {"type": "Lowercase"}}
    (second / "tokenizer.json").write_text(json.dumps(described))
    model = fit(f'tfidf+layers+mean:{first}(prompt="help ")+idf+vlac(n_concepts=2):{second}')
    assert_same(model, new_texts)
    assert Path("portable/tokenizer_2.json").is_file()


def test_an_encoders_own_pooling(fit, tiny, new_texts):
    model = fit(f"mean:{tiny()}")
    folder = model.scorer.representation.embeddings.folder
    shutil.copytree(folder, changed := Path("changed").resolve())
    modes = ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
    settings = {"modes": modes, "steps": ["Tanh", "normalize"], "truncate_dim": 9, "sentence_dim": 9}
    settings |= {"prompt": "help ", "include_prompt": False, "keeps_end": True, "limit": None}
    (changed / "vectorduel.json").write_text(json.dumps(manifest(folder) | settings))
    weight = np.random.default_rng(0).normal(0, 0.05, (12, 6 * 32)).astype(np.float32)
    np.savez(changed / "dense.npz", **{"0.weight": weight, "0.bias": weight[:, 0]})
    encoder = type(model.scorer.representation.embeddings)(changed)
    assert_same(fit(vectorizer=PooledEmbeddings(encoder)), new_texts)


def test_pairs(fit, texts, new_texts):
    model = fit(f"tfidf+mean:{TRAINED}", texts=list(zip(texts, texts[3:] + texts[:3], strict=True)))
    rows = list(zip(new_texts, reversed(new_texts), strict=True))
    assert_same(model, rows, text=new_texts, text_pair=new_texts[::-1])


@pytest.mark.parametrize("classifier", ["svm", "naivebayes"])
def test_several_labels_columns_and_features(tickets, texts, classifier):
    draw, count = np.random.default_rng(0), len(texts)
    number = np.unique(tickets.labels, return_inverse=True)[1]
    table = pd.DataFrame(
        {
            "subject": [text[:12] for text in texts],
            "body": texts,
            "confidence": draw.choice(["Große Stadt", "web", "7", ""], count),
            "amount": np.where(draw.random(count) < 0.1, np.nan, draw.normal(number, 1)),
            "floor": draw.integers(4, size=count) + number,
            "day": pd.Timestamp("2024-01-01", tz="UTC")
            + pd.to_timedelta(draw.integers(300, size=count), "D"),
            "tags": [[[2], [10], [2, 10, 33]][own] for own in number],
        }
    )
    settings = {"text": ["subject", "body"], "feature": ["confidence", "amount", "floor", "day"]}
    result = compare(table, label="tags", candidates="tfidf", classifiers=classifier, folds=2, **settings)
    table["confidence"] = draw.choice([" GROSSE  stadt", "ｗｅｂ", "007", "7.0", "null", "new"], count)
    table["amount"] *= 3
    columns = {name: table[name].tolist() for name in settings["text"]}
    columns |= {name: table[name].to_numpy(float) for name in ("amount", "floor")}
    columns |= {"input.confidence": table["confidence"].tolist()}
    found = assert_same(
        result.model, table, **columns, day=table["day"].map(pd.Timestamp.timestamp).to_numpy()
    )
    assert "2|10|33" in found["label"]


def test_pruned_weights_an_unseen_class_and_a_threshold(fit, new_texts):
    model = fit("tfidf+chars")
    weights = model.scorer.head.weights.T
    head = Linear.of(4, np.array([0, 1, 3]), sparse.csr_array(weights * (abs(weights) > 0.2)), 0.1)
    calibration, routing = Calibration(1.0, 1.0, 0.0, (0.25,) * 4), Routing(0.9, 0.7, 0.5, 0.9)
    changes = {"target": OneLabel(tuple("abcd")), "calibration": calibration, "routing": routing}
    found = assert_same(replace(model, scorer=replace(model.scorer, head=head), **changes), new_texts)
    assert found["declined"].tolist() == (found["label"] == "").tolist() and 0 < found["declined"].mean() < 1


@pytest.mark.parametrize("name", ["tickets", "trained", "vector-file", "layers", "transformer"])
def test_models_of_the_last_release(name):
    export(Path(__file__).parents[1] / "stored/0.2.0/models" / name, "portable")
    onnx.checker.check_model("portable/model.onnx")


@dataclass(frozen=True, eq=False)
class Hosted(Scorer):
    def read(self, cells):
        raise AssertionError("An export must not ask it.")


class Reversed(OneLabel):
    def decide(self, scores):
        return scores.argmin(axis=1)


def test_what_has_no_graph_is_refused_by_name(fit):
    plain, stemmed = fit(), make_vectorizer("tfidf", tokenizer=Tokenizer(stem="english"))
    refused = {
        "'hashing'": fit("hashing"),
        "'RandomForestClassifier'": fit(classifier="forest", n_estimators=2),
        "the english stemmer": fit(vectorizer=stemmed),
        "'Hosted'": replace(plain, scorer=Hosted(plain.inputs)),
        "'Reversed'": replace(plain, target=Reversed(plain.target.classes)),
    }
    for name, model in refused.items():
        with pytest.raises(InputError, match=f"Cannot export {name}"):
            export(model, "portable")
    assert not Path("portable").exists()


@pytest.mark.parametrize(
    ("kind", "name", "changed"),
    [(OneLabel, "decide", Reversed.decide), (Tokenizer, "_words", lambda _, text: text.lower().split())],
)
def test_a_graph_that_answers_otherwise_is_never_written(fit, monkeypatch, kind, name, changed):
    model = fit()
    monkeypatch.setattr(kind, name, changed)
    with pytest.raises(InputError, match=r"answers otherwise for \d+ of"):
        export(model, "portable")
    assert not Path("portable").exists()


def test_the_command_replaces_only_its_own_files(fit, tickets):
    save_model(fit(), Path("results/model"))
    for _ in range(2):
        assert CliRunner().invoke(app, ["export", "results", "--out", "portable"]).exit_code == 0
    examples = [json.loads(line) for line in Path("portable/examples.jsonl").read_text().splitlines()]
    made_up = [example["text"] for example in examples]
    assert set(made_up).isdisjoint(tickets.texts)
    assert [example["label"] for example in examples] == load_model("results").predict(made_up).tolist()
    assert answers("portable", text=np.array([], object))["probabilities"].shape == (0, 3)

    Path("mine").mkdir()
    Path("mine/model.onnx").write_text("mine")
    for out, cause in {"mine": "vectorduel did not put it there", "results/model": "is in the input"}.items():
        with pytest.raises(InputError, match=cause):
            export("results", out)
    assert Path("mine/model.onnx").read_text() == "mine"


NODE = """
const ort = require("onnxruntime-node"), fs = require("fs");
const lines = fs.readFileSync("examples.jsonl", "utf8").trim().split("\\n");
const texts = lines.map(line => JSON.parse(line).text);
ort.InferenceSession.create("model.onnx")
  .then(session => session.run({text: new ort.Tensor("string", texts, [texts.length])}))
  .then(found => console.log(JSON.stringify([found.label.data, [...found.confidence.data]])));
"""


@pytest.mark.slow
def test_node_gives_the_examples_answers(fit, texts):
    modules = Path(__file__).parents[2] / "build/node/node_modules"
    if not (shutil.which("node") and (modules / "onnxruntime-node").is_dir()):
        pytest.skip("needs Node, and onnxruntime-node in build/node, as .ci/run installs it")
    folder = export(fit("ngrams+chars", texts=texts), "portable")
    environment = os.environ | {"NODE_PATH": str(modules), "ORT_DISABLE_TELEMETRY": "1"}
    labels, confidence = json.loads(
        subprocess.check_output(["node", "-e", NODE], cwd=folder, env=environment)
    )
    examples = pd.read_json(folder / "examples.jsonl", lines=True)
    assert labels == examples["label"].tolist()
    assert confidence == pytest.approx(examples["confidence"].tolist(), abs=1e-4)
