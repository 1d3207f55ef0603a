import numpy as np
import pandas as pd
import pytest

from vectorduel import compare, evaluate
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


TOPICS = ["billing", "delivery", "account_locked_after_a_password_reset", "returns", "other"]


def tickets(rows, seed, shares=(0.4, 0.3, 0.15, 0.1, 0.05), noise=0.45):
    """Texts with some words of their topic and some of any, so that a model makes mistakes."""
    rng = np.random.default_rng(seed)
    topics = rng.choice(len(TOPICS), rows, p=shares)
    words = np.where(rng.random((rows, 7)) < noise, rng.integers(5, size=(rows, 7)), topics[:, None])
    texts = [" ".join(f"{TOPICS[topic][:4]}{rng.integers(30)}" for topic in own) for own in words]
    return pd.DataFrame({"text": texts, "label": np.array(TOPICS)[topics]})


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """Real results of each kind, by name, each with the folder that it was saved in."""
    root, data, more = tmp_path_factory.mktemp("runs"), tickets(700, 0), tickets(700, 1)
    both = (data.index % 3 == 0) & (data.label != more.label)
    tagged = data.mask(pd.Series(both), data + pd.Series({"text": " ", "label": "|"}) + more, axis=0)
    early = (data.label != "other") | (data.index < 100)

    def run(rows, candidates=("tfidf", "bow"), classifiers=("svm", "naivebayes"), **settings):
        return compare(rows, candidates=candidates, classifiers=classifiers, store=root / "store", **settings)

    one = {"candidates": ["tfidf"], "classifiers": ["svm"]}
    found = {
        "race": run(data, ["tfidf", "bow", "lsa(dim=3)"], search="race", holdout=0.2, target_precision=0.95),
        "curve": run(data[:300], curve=True),
        "several labels": run(tagged[:400], classifiers=["svm"], multi_label=True),
        "ordered": run(data[:400], classifiers=["svm", "ridge"], order=TOPICS, metric="mae", curve=True),
        "tree": run(
            data.assign(top=data.label.str.len() % 2), levels="top,label", target_precision=0.9, **one
        ),
        "time": run(data.assign(day=pd.date_range("2024-01-01", periods=700))[early], time="day", **one),
    }
    later = tickets(500, 2, shares=(0.15, 0.15, 0.5, 0.1, 0.1), noise=0.6)
    found["evaluation"] = evaluate(
        found["race"].model, later, against=found["curve"].model, random_labels=True
    )
    return {name: (result, result.save(root / name)) for name, result in found.items()}
