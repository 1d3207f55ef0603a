"""Repeated draws from public corpora, each cross-validated with 12 fast learners, for verdict.py.

A corpus is counted once, without its labels. Each draw's out-of-fold scores are kept on disk, so that
another rule can be tried on them without fitting anything again.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Perceptron
from sklearn.naive_bayes import ComplementNB
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from vectorduel.data.corpus import Corpus
from vectorduel.task.splits import make_folds
from vectorduel.task.units import Unit

FOLDS = 5


def svm(c: float) -> Callable[[int], BaseEstimator]:
    return lambda seed: LinearSVC(C=c, class_weight="balanced", dual=True, tol=0.1, random_state=seed)


def perceptron(seed: int) -> BaseEstimator:
    """One pass, so the last few rows decide much: its luck lies in whole folds."""
    return Perceptron(max_iter=1, tol=None, random_state=seed)


LEARNERS: dict[str, tuple[str, Callable[[int], BaseEstimator]]] = {
    "n-grams, svm": ("n-grams", svm(1)),
    "words, svm": ("words", svm(1)),
    "words, svm with C=0.2": ("words", svm(0.2)),
    "characters, svm": ("characters", svm(0.5)),
    "300 words, svm": ("300 words", svm(0.5)),
    "20 topics, svm": ("20 topics", svm(0.2)),
    "words, naive Bayes": ("words", lambda seed: ComplementNB(alpha=0.3)),
    "characters, naive Bayes": ("characters", lambda seed: ComplementNB(alpha=0.3)),
    "300 words, tree": (
        "300 words",
        lambda seed: DecisionTreeClassifier(max_features=0.3, max_depth=20, random_state=seed),
    ),
    "words, perceptron 1": ("words", perceptron),
    "words, perceptron 2": ("words", perceptron),
    "words, perceptron 3": ("words", perceptron),
}
"""Name -> its features, and the classifier for a seed. The perceptrons are equally good by symmetry."""


@dataclass(frozen=True)
class Setting:
    corpus: str
    rows: int
    draws: int
    copies: bool = False
    """Each text stands in the draw a geometric number of times, three on average."""
    shuffled: bool = False
    """The labels say nothing about the texts."""

    @property
    def name(self) -> str:
        return self.corpus + "+copies" * self.copies + "+shuffled" * self.shuffled


@dataclass(frozen=True)
class Draw:
    y: np.ndarray
    fold: np.ndarray
    unit: np.ndarray
    scores: np.ndarray
    """Learners x rows x classes, out of fold."""


def draws(setting: Setting, corpora: Path, cache: Path) -> Iterator[Draw]:
    folder = cache / f"{setting.name}-{setting.rows}"
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(setting.draws):
        path = folder / f"{seed}.npz"
        if not path.exists():
            unfinished = folder / "unfinished.npz"
            np.savez(unfinished, **vars(_cross_validate(setting, corpora, seed)))
            unfinished.replace(path)
        with np.load(path) as stored:
            yield Draw(stored["y"], stored["fold"], stored["unit"], stored["scores"].astype(np.float32))


@lru_cache(maxsize=1)
def _count(path: Path) -> tuple[list[str], np.ndarray, dict[str, csr_matrix | np.ndarray]]:
    table = pd.read_csv(path, keep_default_na=False, dtype=str)
    texts = table["text"].tolist()
    options = {
        "words": {"min_df": 2},
        "n-grams": {"min_df": 2, "ngram_range": (1, 2)},
        "characters": {"min_df": 2, "analyzer": "char_wb", "ngram_range": (4, 4)},
        "300 words": {"max_features": 300},
    }
    features = {
        name: TfidfVectorizer(sublinear_tf=True, **chosen).fit_transform(texts)
        for name, chosen in options.items()
    }
    features["20 topics"] = normalize(TruncatedSVD(20, random_state=0).fit_transform(features["words"]))
    return texts, table["label"].to_numpy(), features


def _cross_validate(setting: Setting, corpora: Path, seed: int) -> Draw:
    texts, labels, features = _count(corpora / f"{setting.corpus}.csv.gz")
    rng = np.random.default_rng([setting.rows, seed])
    rows = rng.choice(len(texts), setting.rows, replace=False)
    if setting.copies:
        rows = rows.repeat(rng.geometric(1 / 3, len(rows)))[: setting.rows]
    drawn = rng.permutation(labels[rows]) if setting.shuffled else labels[rows]
    corpus = Corpus([texts[row] for row in rows], drawn.tolist())
    classes, y = np.unique(drawn, return_inverse=True)
    fold = make_folds(corpus, FOLDS, seed)
    views = {name: _used_columns(matrix[rows]) for name, matrix in features.items()}

    scores = np.full((len(LEARNERS), len(y), len(classes)), -1000, dtype=np.float16)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for number in range(FOLDS):
            training, scored = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
            parts = {name: (view[training], view[scored]) for name, view in views.items()}
            for position, (view, make) in enumerate(LEARNERS.values()):
                with warnings.catch_warnings(action="ignore"):
                    model = make(int(rng.integers(2**31))).fit(parts[view][0], y[training])
                scores[position][np.ix_(scored, model.classes_)] = _class_scores(model, parts[view][1])
    return Draw(y, fold, Unit.of_corpus(corpus).numbers(), scores)


def _used_columns(matrix: csr_matrix | np.ndarray) -> csr_matrix | np.ndarray:
    return matrix[:, np.unique(matrix.indices)] if issparse(matrix) else matrix


def _class_scores(model: BaseEstimator, features: csr_matrix | np.ndarray) -> np.ndarray:
    if not hasattr(model, "decision_function"):
        return np.log(model.predict_proba(features) + 1e-6)
    margins = model.decision_function(features)
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
