import numpy as np
import pytest

from vectorduel.data.corpus import Corpus
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.task.problem import Problem
from vectorduel.task.splits import make_folds


@pytest.fixture(scope="session")
def planted():
    """Make a two-class comparison from ``name=(accuracy, latency, size)``. Accuracies are exact."""

    def make(n=2000, metric="accuracy", config=None, held_out=0, labels=None, groups=None, **entries):
        rng, y = np.random.default_rng(0), np.arange(n + held_out) % 2 if labels is None else labels
        texts, held = [f"text {row}" for row in range(len(y))], [row >= n for row in range(len(y))]
        corpus = Corpus(
            texts, ["ab"[label] for label in y], groups=groups, held_out=held if held_out else None
        )
        made = []
        for name, (accuracy, latency, size) in entries.items():
            guess = np.where(rng.permutation(n) < round(accuracy * n), y[:n], 1 - y[:n])
            scores = np.r_[np.eye(2)[guess], np.full((held_out, 2), np.nan)].astype(np.float32)
            made.append(Pairing(name, "svm", scores, [1.0] * 5, latency, size))
        problem = Problem.with_folds(corpus, make_folds(corpus, 5, 0))
        return Comparison(problem, made, [], metric, config or {})

    return make
