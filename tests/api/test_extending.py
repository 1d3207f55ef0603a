"""The steps of docs/architecture.md for a new method and a new target. test_recipe_kinds.py adds a recipe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error

from vectorduel import compare, evaluate, load_model
from vectorduel.features.matrix import Features
from vectorduel.features.methods.base import OutputSize, Vectorizer
from vectorduel.features.methods.registry import METHODS, Method
from vectorduel.features.representation import Representation
from vectorduel.model import kinds
from vectorduel.model.stored import write_model
from vectorduel.report.folder import write_results
from vectorduel.task import metrics, problem
from vectorduel.task.metrics import Metric, Scale
from vectorduel.task.target import OneLabel


def give_a_word(monkeypatch, word, part):
    """What a line in ``KINDS`` does for a class of the package."""
    monkeypatch.setitem(kinds.KINDS, word, f"model.kinds.{part.__name__}")
    monkeypatch.setattr(kinds, part.__name__, part, raising=False)
    monkeypatch.setitem(kinds._WORDS, f"{part.__module__}.{part.__qualname__}", word)


@dataclass(frozen=True, eq=False)
class Lengths(Representation):
    mean: float

    def features(self, documents):
        return Features((np.array([[len(text) / self.mean - 1] for text in documents], np.float32),))

    def names(self):
        return ["length"]


class TextLength(Vectorizer):
    def __init__(self):
        pass

    def analyses(self):
        return []

    def output_size(self, n_texts, words_per_text):
        return OutputSize(1, 1, sparse=False, signed=True)

    def _learn(self, documents):
        return Lengths(float(np.mean([len(text) for text in documents])))


def test_a_new_method_is_compared_joined_and_saved(monkeypatch):
    give_a_word(monkeypatch, "length", Lengths)
    monkeypatch.setitem(METHODS, "length", Method(TextLength, "The number of characters"))
    texts = ["a" + "h" * n for n in (*range(1, 16), *range(60, 75))]
    result = compare((texts, ["short"] * 15 + ["long"] * 15), candidates="bow,bow+length", classifiers="svm")
    assert result.leaderboard.set_index("candidate").accuracy["bow+length"] == 1
    write_model(result.model, Path("model"))
    assert load_model("model").predict(["oh", "o" * 80]).tolist() == ["short", "long"]


class StepsOff(Metric):
    def score(self, y, scores):
        return float(np.abs(scores.argmax(axis=1) - y).mean())

    def guessing(self, y):
        return float(np.abs(y - np.median(y)).mean())

    def _drops(self, y, scores):
        return np.abs(scores.argmax(axis=1) - y) / (len(y) - 1)


STEPS = StepsOff("mean error", "How many classes off an answer is.", scale=Scale(2, 0, percent=False))


@dataclass(frozen=True)
class Ranked(OneLabel):
    metrics = OneLabel.metrics | {"steps": STEPS}


def test_a_new_target_brings_an_error_as_its_metric(monkeypatch, tickets):
    give_a_word(monkeypatch, "ranked", Ranked)
    monkeypatch.setitem(metrics.METRICS, "steps", STEPS)
    monkeypatch.setattr(problem, "OneLabel", Ranked)
    candidates = ["hashing(n_features=2)", "tfidf"]
    result = compare(tickets, candidates=candidates, classifiers="svm", metric="steps", holdout=0.3, folds=3)
    assert result.leaderboard.candidate.tolist() == candidates[::-1]
    assert result.leaderboard.steps.is_monotonic_increasing and "mean error" in str(result.verdict)

    held_out = tickets.take(result.verdict.comparison.problem.final.test.tolist())
    write_results(Path("results"), result.verdict)
    write_model(result.model, Path("model"))
    model = load_model("model")
    truth, predicted = (
        np.searchsorted(model.classes_, labels) for labels in (held_out.labels, model.predict(held_out.texts))
    )
    assert type(model.target) is Ranked and evaluate(model, held_out).metrics["accuracy"].score > 0.5
    assert result.verdict.held_out.score == pytest.approx(mean_absolute_error(truth, predicted))
