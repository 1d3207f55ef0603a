"""Several labels a text, pairings that were stopped, and learning curves, in each output."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from sklearn import metrics

from vectorduel.data.corpus import Corpus
from vectorduel.report.figures import learning_curves
from vectorduel.report.folder import write_results, write_summary
from vectorduel.report.markdown import leaderboard_markdown
from vectorduel.report.terminal import print_results
from vectorduel.selection.statistics.curve import Curve
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.verdict import decide
from vectorduel.task.problem import Problem
from vectorduel.tracking import measures


@pytest.fixture(scope="module")
def tagged():
    rng, tags = np.random.default_rng(0), np.array(["billing", "login", "urgent"])
    y = rng.random((300, 3)) < [0.5, 0.3, 0.2]
    corpus = Corpus([f"text {row}" for row in range(300)], [tuple(tags[flags].tolist()) for flags in y])
    entries = [
        Pairing(name, "svm", (signal * (2 * y - 1) + rng.normal(size=y.shape)).astype("f"), [1.0] * 5, 1, 1)
        for name, signal in (("good", 1.5), ("poor", 0.5))
    ]
    return Comparison(Problem.of(corpus, 5, 0), entries, [], "micro_f1", {})


def test_several_labels_are_joined_in_the_files_and_scored_one_by_one(tagged, tmp_path):
    verdict = decide(tagged)
    write_results(tmp_path, verdict)
    predicted = pd.read_csv(tmp_path / "predictions.csv", keep_default_na=False)
    truth, given = (
        predicted[column].str.get_dummies("|")[tagged.classes] for column in ("label", "prediction")
    )
    assert (truth.to_numpy() == tagged.y).all()
    assert verdict.confidence_levels[0].folds.precision == pytest.approx(metrics.accuracy_score(truth, given))
    by_label = metrics.f1_score(truth, given, average=None)
    page = (tmp_path / "report.html").read_text()
    assert all(f'data-label="F1">{100 * f1:.1f}<' in page for f1 in by_label)
    assert "Label by label" in page and "Confusion matrix" not in page
    assert [entry.candidate for entry in verdict.worse] == ["poor"]

    logged = measures.means(tagged, verdict.best) + measures.by_class(tagged, verdict.best)
    logged = {key: value for key, value, _ in logged}
    assert logged["class_f1/urgent"] == pytest.approx(by_label[2])
    assert logged["micro_f1"] == pytest.approx(metrics.f1_score(truth, given, average="micro"), abs=0.005)
    assert json.loads(measures.dataset(tagged.corpus).dataset.profile)["num_classes"] == 3


def test_micro_f1_is_named_in_the_terminal_the_markdown_and_the_summary(tagged, tmp_path):
    file, verdict = io.StringIO(), decide(tagged)
    print_results(Console(file=file, width=80), verdict)
    assert "3 labels" in file.getvalue() and "Expected micro F1" in file.getvalue()
    assert "| micro F1, % |" in leaderboard_markdown(verdict)
    write_summary(tmp_path, [tagged, tagged])
    assert "2 data sets, micro F1" in (tmp_path / "summary.html").read_text()


def test_mlflow_keeps_a_stopped_pairings_scores_out_of_the_metrics_column(made_up):
    comparison = made_up()
    first, *others = comparison.entries
    scores = np.where(comparison.fold[:, None] < 2, first.scores, np.nan)
    stopped = replace(first, margins=scores, fit_seconds=[1.0] * 2, stopped="It cannot win.")
    comparison = replace(comparison, entries=[stopped, *others])
    logged = {key: value for key, value, _ in measures.means(comparison, stopped)}
    rows = [comparison.fold == fold for fold in (0, 1)]
    by_fold = [metrics.accuracy_score(comparison.y[own], first.scores[own].argmax(axis=1)) for own in rows]
    assert "accuracy" not in logged
    assert (logged["partial/accuracy"], logged["folds"]) == (pytest.approx(np.mean(by_fold)), 2)
    assert logged["gap_low"] <= logged["gap"] < logged["gap_high"]
    assert measures.status(stopped) == {"status": "stopped", "stopped": "It cannot win."}


def test_a_learning_curve_is_told_written_and_drawn(made_up, tmp_path):
    verdict, rows = decide(made_up()), np.array([30, 60, 120, 240])
    curve = Curve(verdict.recommended.name, rows, np.tile(1 - 2 * rows**-0.5, (5, 1)), 300)
    write_results(tmp_path, replace(verdict, curves=[curve]))
    content = json.loads((tmp_path / "verdict.json").read_text())
    assert content["sentences"][-2].startswith("Yes, more labels would help. Twice the labels would raise")
    assert [point["rows"] for point in content["curves"][0]["points"]] == rows.tolist()
    assert 'id="curve"' in (tmp_path / "report.html").read_text()
    dashed = learning_curves([(curve, curve.last_score)], "F1").axes[0].lines[1]
    assert dashed.get_xydata()[-1] == pytest.approx([600, 100 * (1 - 2 * 600**-0.5)])
