"""What ``speed.py`` times. Each job has a process to itself, and imports only what it uses."""

import cProfile
import json
import pstats
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from speed_meter import Meter

Facts = dict[str, Any] | None
REPEATS = 3
QUICK_ENTRIES = 10
PARTS = {
    ("word2vec.py", "train"): "Word2Vec",
    ("logistic.py", "fit"): "logistic regression",
    ("svm.py", "fit"): "SVM",
    ("concepts.py", "fit_concepts"): "concepts",
    ("features.py", "_features"): "features",
    ("store.py", "put"): "store",
    ("store.py", "get"): "store",
}


def _table(data: str, rows: int | None = None) -> pd.DataFrame:
    table = pd.read_csv(data, usecols=["text", "label"], dtype=str, keep_default_na=False)
    return table.sample(min(rows, len(table)), random_state=0) if rows else table


def _vector_dict(vectors: str) -> dict[str, np.ndarray]:
    """In float64, which the peer's ``transform`` needs."""
    from gensim.models import KeyedVectors

    loaded = KeyedVectors.load_word2vec_format(vectors, binary=True)
    return dict(zip(loaded.index_to_key, loaded.vectors.astype(np.float64), strict=True))


def _fitted_vlac(texts: list[str], vectors: str) -> Any:
    from vectorduel import VLAC

    return VLAC(embeddings=_vector_dict(vectors), n_concepts=30).fit(texts)


def _mean_score(comparison: Any, expected: int) -> dict[str, Any]:
    scores = comparison.leaderboard["balanced_accuracy"].dropna()
    if len(scores) < expected:
        sys.exit(f"Only {len(scores)} of {expected} candidates ran, so the time would mean nothing.")
    return {"score": float(scores.mean())}


def prepare(_: Meter, name: str, rows: int | None, epochs: int, folder: str) -> None:
    from gensim.models import Word2Vec

    from vectorduel import read_corpus
    from vectorduel.features.text.tokenizer import Tokenizer

    corpus = read_corpus(name)
    words = Tokenizer(stop_words="english", stem="porter", min_length=3)(corpus.texts).lists()
    table = pd.DataFrame({"text": [" ".join(text) for text in words], "label": corpus.labels})
    table = table[table["text"] != ""]
    table = table.sample(rows, random_state=0) if rows else table
    Path(folder).mkdir()
    table.to_csv(Path(folder) / "texts.csv", index=False)
    documents = [text.split() for text in table["text"]]
    model = Word2Vec(documents, vector_size=300, sg=1, epochs=epochs, min_count=1, workers=1, seed=0)
    model.wv.save_word2vec_format(str(Path(folder) / "vectors.bin"), binary=True)


def randomise(_: Meter, vectors: str, target: str) -> None:
    from gensim.models import KeyedVectors

    loaded = KeyedVectors.load_word2vec_format(vectors, binary=True)
    loaded.vectors = np.random.default_rng(0).standard_normal(loaded.vectors.shape, np.float32)
    loaded.save_word2vec_format(target, binary=True)


def subset(_: Meter, data: str, rows: int, target: str) -> None:
    """A job of its own, so that reading the whole file adds nothing to a small run's peak."""
    _table(data, rows).to_csv(target, index=False)


def transform(meter: Meter, data: str, vectors: str) -> None:
    texts = list(_table(data)["text"])
    vlac = _fitted_vlac(texts, vectors)
    vlac.transform(texts[:10])  # Compiles.
    meter.time(lambda: vlac.transform(texts), REPEATS)


def peer_transform(meter: Meter, data: str, vectors: str, oov: bool) -> None:
    from vlac import VLAC

    texts, model = list(_table(data)["text"]), _vector_dict(vectors)
    _, kmeans = VLAC(texts[:10], model).fit_transform(30)  # It clusters the vectors, whatever the texts.
    meter.time(lambda: VLAC(texts, model, oov=oov).transform(kmeans), REPEATS)


def svm(meter: Meter, data: str, vectors: str, name: str, dense: bool) -> Facts:
    from vectorduel.classifiers.registry import make_classifier

    table = _table(data)
    texts, y = list(table["text"]), table["label"].to_numpy(str)
    features, train = _fitted_vlac(texts, vectors).features(texts), np.flatnonzero(np.arange(len(y)) % 10)
    X = features[train].matrix().astype(np.float64) if dense else features[train]
    model = make_classifier(name, {}, seed=0).fit(X[np.arange(100)], np.arange(100) % 3)  # Compiles.
    meter.time(lambda: model.fit(X, y[train]), REPEATS)

    weights, intercept = model.coef_.astype(np.float64), model.intercept_.astype(np.float64)
    margins = features.parts[0] @ weights.T + intercept
    losses = np.maximum(0, 1 - np.where(y[:, None] == model.classes_, margins, -margins))[train]
    objectives = ((weights**2).sum(axis=1) + intercept**2) / 2 + model.C * (losses**2).sum(axis=0)
    return {"objectives": objectives.tolist(), "predictions": margins.argmax(axis=1).tolist()}


def first_fit(meter: Meter, data: str, rows: int, **_: Any) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer

    from vectorduel import LinearSVM

    table = _table(data, rows)
    X = TfidfVectorizer().fit_transform(table["text"])
    meter.time(lambda: LinearSVM().fit(X, table["label"]))


def cross_validate(
    meter: Meter,
    data: str,
    vectors: str,
    methods: list[str],
    concepts: list[int],
    folds: int,
    protocol: Any,
    rows: int | None = None,
) -> Facts:
    from vectorduel import read_corpus
    from vectorduel.engine.running import run_on_threads
    from vectorduel.selection.config import load_config
    from vectorduel.selection.search.exhaustive import exhaustive
    from vectorduel.selection.search.plan import make_plan
    from vectorduel.selection.verdict.collecting import collect

    corpus = read_corpus(_table(data, rows))
    shutil.copy(vectors, "vectors.bin")
    candidates = [f"{method}(n_concepts={k}):vectors.bin" for method in methods for k in concepts]
    config = load_config(None, candidates=candidates, classifiers=["svm"], folds=folds, balanced=False)

    def run() -> Any:
        plan = make_plan(corpus, config, protocol=protocol)
        return collect(plan, exhaustive(plan, run_on_threads))

    return _mean_score(meter.time(run), len(candidates))


def peer_sweep(meter: Meter, data: str, vectors: str, concepts: list[int], folds: int) -> Facts:
    from joblib import parallel_config
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.svm import LinearSVC
    from vlac import VLAC

    table, model = _table(data), _vector_dict(vectors)
    texts, y = list(table["text"]), table["label"].to_numpy(str)
    splitter = StratifiedKFold(folds, shuffle=True, random_state=0)

    def score(X: Any) -> float:
        return cross_val_score(LinearSVC(), X, y, cv=splitter, scoring="balanced_accuracy", n_jobs=2).mean()

    def work() -> list[float]:
        scores, tfidf = [], TfidfVectorizer().fit_transform(texts)
        for k in concepts:
            X, _ = VLAC(texts, model).fit_transform(k)
            scores += [score(X), score(sparse.hstack([tfidf, sparse.csr_matrix(X)], format="csr"))]
        return scores

    with parallel_config("loky", inner_max_num_threads=1):
        return {"score": float(np.mean(meter.time(work)))}


def quick(meter: Meter, data: str, folds: int, rows: int | None = None, **_: Any) -> Facts:
    """Also adds up the CPU seconds that the store has recorded, by kind of step."""
    from vectorduel import compare, read_corpus
    from vectorduel.engine.store import Store

    corpus = read_corpus(_table(data, rows))
    comparison = meter.time(lambda: compare(corpus, preset="quick", folds=folds))
    store, seconds = Store(), Counter[str]()
    for file in store.contents():
        key = Path(file.path).name
        if file.kind != "given":
            seconds[file.kind] += store.get(key).seconds[key]
    return _mean_score(comparison, QUICK_ENTRIES) | {"seconds": seconds}


def profile(meter: Meter, data: str, folds: int) -> Facts:
    """One step at a time, on the process's CPU clock: that counts no waiting."""
    from vectorduel import read_corpus
    from vectorduel.engine.running import run_step
    from vectorduel.selection.config import load_config
    from vectorduel.selection.search.plan import make_plan
    from vectorduel.selection.search.race import Race
    from vectorduel.selection.verdict.collecting import collect

    plan = make_plan(read_corpus(_table(data)), load_config(preset="quick", folds=folds))

    def one_at_a_time(store: Any, steps: Any) -> Any:
        return {step.key: run_step(store, step) for step in steps}

    with cProfile.Profile(time.process_time, builtins=False) as profiler:
        comparison = meter.time(lambda: collect(plan, Race(plan, one_at_a_time).run()))
    seconds = Counter[str]()
    for (file, _, function), (*_, cumulative, _) in pstats.Stats(profiler).stats.items():
        if part := PARTS.get((Path(file).name, function)):
            seconds[part] += cumulative
    seconds["other"] = meter.timings[0][1] - seconds.total()
    return _mean_score(comparison, QUICK_ENTRIES) | {"seconds": seconds}


def command(meter: Meter, arguments: list[str], python: str | None = None) -> Facts:
    """``python`` is that of another installation, such as an earlier release."""
    line = [python or sys.executable, "-m", "vectorduel", *arguments]
    done = meter.time(lambda: subprocess.run(line, capture_output=True, text=True))
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    Path("log.txt").write_text(done.stderr + done.stdout)
    verdict = json.loads(Path("results", "verdict.json").read_text())
    return {key: verdict[key] for key in ("best", "recommended", "held_out")}


def fasttext(meter: Meter, data: str, seconds: int, threads: int) -> Facts:
    """Its autotune, which validates on a fifth of the training rows."""
    import re

    import fasttext
    from sklearn.metrics import f1_score

    table = pd.read_csv(data, dtype=str, keep_default_na=False).sample(frac=1, random_state=0)
    table["text"] = [" ".join(re.findall(r"\w+|[^\w\s]", text.lower())) for text in table["text"]]
    table["label"] = [f"__label__{number}" for number in pd.factorize(table["label"])[0]]
    train, test = table[table["split"] != "test"], table[table["split"] == "test"]
    lines, cut = list(train["label"] + " " + train["text"]), len(train) // 5
    Path("valid.txt").write_text("\n".join(lines[:cut]))
    Path("train.txt").write_text("\n".join(lines[cut:]))
    settings = {"autotuneValidationFile": "valid.txt", "autotuneDuration": seconds, "thread": threads}
    model = meter.time(lambda: fasttext.train_supervised("train.txt", verbose=0, **settings))
    answers = [labels[0] for labels in model.predict(list(test["text"]))[0]]
    return {"held_out": {"score": f1_score(test["label"], answers, average="macro")}}


if __name__ == "__main__":
    job, settings, answer = sys.argv[1:]
    meter = Meter()
    meter.save(Path(answer), globals()[job](meter, **json.loads(settings)) or {})
