"""Sparse Victory (Chakraborty, Elhence and Arora, 2019): the runs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import train_test_split

from vectorduel.classifiers.registry import make_classifier
from vectorduel.data.corpus import Corpus
from vectorduel.data.reading import read_corpus
from vectorduel.features.methods.names import Term
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.studies.config import Arm, SparseVictoryStudy
from vectorduel.studies.lab import Lab
from vectorduel.task.holdout import sampled
from vectorduel.utils.errors import InputError

_SEED = 42
_STOP_WORDS = {"en": "english", "pt": "portuguese"}


class RowCapped(ClassifierMixin, BaseEstimator):
    """Fits ``estimator`` on at most ``rows`` of the training rows, so that a slow one keeps up."""

    def __init__(self, estimator: BaseEstimator, rows: int, random_state: int = 0) -> None:
        self.estimator = estimator
        self.rows = rows
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        kept = np.sort(np.random.default_rng(self.random_state).permutation(len(y))[: self.rows])
        self.estimator_ = clone(self.estimator).fit(X[kept], y[kept])
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)


def imbalance(class_sizes: Iterable[int]) -> float:
    """The paper's equation 1: ``|n1 - n2| / (n1 + n2)``, summed over all pairs of classes."""
    n = np.sort(np.fromiter(class_sizes, float))
    return float(sum(((size - n[:at]) / (size + n[:at])).sum() for at, size in enumerate(n)))


def run_sparse_victory(study: SparseVictoryStudy, lab: Lab, catalog: pd.DataFrame) -> pd.DataFrame:
    """Run every arm on every set that can be read, and describe those sets."""
    described = {}
    for number, (name, listed) in enumerate(catalog.iterrows(), 1):
        lab.announce(f"Data set {number} of {len(catalog)}: {name}")
        try:
            corpus = _one_text(read_corpus(listed["file"], multi_label=False), str(name))
        except InputError as error:
            lab.not_run.append(("Everything", str(name), str(error)))
            continue
        sizes, split = Counter(corpus.labels), Tokenizer().split
        words = sum(len(split(text)) for text in corpus.texts)
        described[name] = {
            **listed[["category", "language"]],
            "rows": len(corpus),
            "words": words,
            "classes": len(sizes),
            "imbalance": imbalance(sizes.values()),
        }
        for part, arm in study.arms.items():
            rows = min(arm.rows or len(corpus), (arm.words or words) * len(corpus) // words if words else 0)
            sample = sampled(corpus, max(rows, 2 * len(sizes)), _SEED)
            described[name][f"rows, {part}"] = len(sample)
            _run_arm(study, lab, part, arm, sample, listed["language"])
    if not described:
        raise InputError("\n".join(["No data set could be read.", *(why for *_, why in lab.not_run)]))
    return pd.DataFrame.from_dict(described, orient="index").rename_axis("dataset")


def _one_text(corpus: Corpus, name: str) -> Corpus:
    """The paper's format has one text and one label, and no split of its own."""
    texts = list(map(" ".join, zip(*corpus.sides, strict=True)))
    return replace(corpus.with_inputs({corpus.schema.inputs[0]: texts}), name=name, held_out=None)


def _run_arm(study: SparseVictoryStudy, lab: Lab, part: str, arm: Arm, corpus: Corpus, language: str) -> None:
    fold = np.full(len(corpus), -1)
    fold[train_test_split(np.arange(len(corpus)), test_size=0.2, random_state=_SEED)[1]] = 0
    methods = {(method, 0): candidate for method, candidate in arm.vectorizers.items()}
    tokenizer = {"stop_words": _STOP_WORDS.get(language)}
    for classifier in arm.classifiers:
        estimator: str | RowCapped = study.classifiers[classifier]
        if cap := study.caps.get(classifier):
            if len(set(corpus.labels)) > cap.classes:
                reason = f"It is capped at {cap.classes} classes, as it fits 100 trees for each."
                lab.not_run.append((classifier, corpus.name, reason))
                continue
            term = Term.parse(study.classifiers[classifier])
            estimator = RowCapped(make_classifier(term.name, term.settings, seed=0), cap.rows)
        lab.run(part, corpus, fold, arm.protocol, methods, classifier, estimator, tokenizer=tokenizer)
    if arm.default:
        lab.run_default(part, corpus, fold == 0)
