"""Our solvers beside scikit-learn's, on one thread: ``python benchmarks/solvers.py CLINC150_CSV``."""

import argparse
import time
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from vectorduel import Tokenizer, make_vectorizer, read_corpus
from vectorduel.classifiers.registry import make_classifier
from vectorduel.features.matrix import Features

VLAC = "vlac:word2vec(epochs=5)"


def training_rows(source: str, candidate: str, **settings: Any) -> tuple[Features, np.ndarray]:
    corpus = read_corpus(source)
    corpus = corpus.take(np.flatnonzero(~np.asarray(corpus.held_out)).tolist())
    features = make_vectorizer(candidate, **settings).fit(corpus.texts).features(corpus.texts)
    return features, np.unique(corpus.labels, return_inverse=True)[1]


def logistic_objective(model: Any, features: Features, y: np.ndarray) -> float:
    scores = (features @ model.coef_.T + model.intercept_).astype(float)
    losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    return (
        np.square(model.coef_, dtype=float).sum() / 2
        + model.C * compute_sample_weight("balanced", y) @ losses
    )


def hinge_objective(model: Any, features: Features, y: np.ndarray) -> float:
    margins = (features @ model.coef_.T + model.intercept_) * np.where(y[:, None] == model.classes_, 1, -1)
    penalty = np.square(model.coef_, dtype=float).sum() + np.square(model.intercept_).sum()
    return penalty / 2 + model.C * np.square(np.maximum(1 - margins, 0), dtype=float).sum()


def duel(label: str, ours: Any, theirs: Any, objective: Any, features: Features, y: np.ndarray) -> None:
    ours.fit(np.eye(6, dtype=np.float32), np.arange(6) % 3)  # Compiles.
    seconds = []
    for model, X in ((ours, features), (theirs, features.matrix())):
        start = time.process_time()
        model.fit(X, y)
        seconds.append(time.process_time() - start)
    excess = objective(ours, features, y) / objective(theirs, features, y) - 1
    print(
        f"{label}: {seconds[0]:.2f} s against {seconds[1]:.2f} s, {seconds[1] / seconds[0]:.1f}x; "
        f"objective {excess:+.3%}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clinc150")
    clinc = parser.parse_args().clinc150
    for name, source, candidate in (
        ("R8", "r8", VLAC),
        ("CLINC150", clinc, "tfidf"),
        ("CLINC150", clinc, "ngrams+chars"),
    ):
        ours = make_classifier("logreg", {"class_weight": "balanced"}, seed=0)
        theirs = LogisticRegression(C=10, solver="newton-cg", class_weight="balanced")
        duel(
            f"logreg, {name}, {candidate}",
            ours,
            theirs,
            logistic_objective,
            *training_rows(source, candidate),
        )
    ours, blocks = make_classifier("svm", {}, seed=0), training_rows("r8", VLAC)
    duel(f"svm, R8, {VLAC}", ours, LinearSVC(random_state=0), hinge_objective, *blocks)
    stemmed = Tokenizer(stop_words="english", stem="porter", min_length=3)
    ours, counts = make_classifier("svm", {}, seed=0), training_rows("20ng", "bow", tokenizer=stemmed)
    duel("svm, 20 Newsgroups, bow", ours, LinearSVC(random_state=0), hinge_objective, *counts)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
