import numpy as np
import pytest

from vectorduel.data.corpus import Corpus
from vectorduel.selection.search.trials import Failure
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.task.problem import Problem
from vectorduel.task.splits import make_folds


@pytest.fixture(scope="session")
def made_up():
    """Make a comparison with random scores. ``mark`` goes into every string that a user can supply."""

    def make(classes=3, candidates=3, n=300, mark="", seed=0, held_out=0):
        held, n = [row >= n for row in range(n + held_out)] if held_out else None, n + held_out
        rng, y = np.random.default_rng(seed), np.arange(n) % classes
        names = [f"{mark}class {number:03}" for number in range(classes)]
        texts = [f"{mark}text {row}" for row in range(n)]
        corpus = Corpus(
            texts, [names[label] for label in y], f"{mark}set {seed}", held_out=held, notices=[f"{mark}read"]
        )
        entries = [
            Pairing(
                f"vlac(n_concepts={number + 1}):{mark}",
                "svm",
                (np.eye(classes)[y] * (2 + number / candidates) + rng.normal(size=(n, classes))).astype("f"),
                [1.5] * 5,
                latency_ms=0.1 * (number + 1),
                size_mb=2.0 * (number + 1),
                settings={"vlac.n_concepts": number + 1, "vlac.embeddings": mark},
            )
            for number in range(candidates)
        ]
        failures = [
            Failure(f"mean:{mark}", "svm", "failed", f"{mark}no vocabulary"),
            Failure("mean:elmo", "svm", "skipped", 'run: pip install ".[elmo]"'),
        ]
        fold, config = make_folds(corpus, 5, seed), {"text": mark, "folds": 5}
        notices = [f"{mark}low coverage"]
        return Comparison(Problem.with_folds(corpus, fold), entries, failures, "macro_f1", config, notices)

    return make
