import csv
import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn import metrics

from vectorduel.data.schema import Field
from vectorduel.report.figures import (
    FALSE_ALARMS,
    critical_difference,
    mean_roc,
    score_against_concepts,
    score_against_cost,
)
from vectorduel.report.folder import write_results, write_summary
from vectorduel.report.leaderboard import leaderboard_rows
from vectorduel.report.predictions import confused_pairs, confusion, per_class, predictions
from vectorduel.report.summary import summarise
from vectorduel.selection.statistics.ranking import rank_across
from vectorduel.selection.verdict.verdict import decide
from vectorduel.task.metrics import ONE_LABEL_METRICS as METRICS
from vectorduel.task.problem import Problem
from vectorduel.utils.errors import InputError
from vectorduel.utils.spreadsheet import write_csv


def read_back(frame):
    file = io.StringIO(newline="")
    write_csv(frame, file)
    return list(csv.reader(io.StringIO(file.getvalue(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r=1", "-", "-inf"])
def test_a_formula_stays_text_in_cells_and_headers(text):
    assert read_back(pd.DataFrame({text: [text]})) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize("cell", ["-1", "+1", "-0.5", "-1e-05", -3, -0.25, "a=b", "one\r=two", "खेल"])
def test_numbers_and_ordinary_text_are_unchanged(cell):
    assert read_back(pd.DataFrame({"label": [cell]}))[1:] == [[str(cell)]]


def test_the_results_folder(made_up, tmp_path):
    comparison = made_up(mark="=")
    write_results(tmp_path / "out", decide(comparison))
    names = {
        "leaderboard.csv",
        "scores.csv",
        "predictions.csv",
        "likely_wrong.csv",
        "verdict.json",
        "report.html",
    }
    assert {path.name for path in (tmp_path / "out").iterdir()} == names
    board, predicted = (
        pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("leaderboard", "predictions")
    )
    assert list(board) == [
        *("candidate", "classifier", *METRICS, "ci_low", "ci_high"),
        *("fit_seconds", "latency_ms", "size_mb", "metric", "protocol"),
        *("gap", "gap_low", "gap_high", "status", "folds", "reason", "request_ms"),
    ]
    assert board["macro_f1"].is_monotonic_decreasing
    assert list(predicted) == ["row", "fold", "label", "prediction", "confidence", "text"]
    assert predicted.loc[0, ["row", "label", "text"]].tolist() == [1, "'=class 000", "'=text 0"]
    likely_wrong = pd.read_csv(tmp_path / "out" / "likely_wrong.csv")
    assert sorted(likely_wrong["row"]) == predicted.query("label != prediction")["row"].tolist()
    assert len(likely_wrong) > 5 and likely_wrong["label_probability"].is_monotonic_increasing
    verdict = json.loads((tmp_path / "out" / "verdict.json").read_text())
    (accuracy,) = board.loc[board["candidate"] == verdict["recommended"]["candidate"], "accuracy"]
    assert (predicted["label"] == predicted["prediction"]).mean() == pytest.approx(accuracy)
    assert [failure["status"] for failure in verdict["failures"]] == ["failed", "skipped"]


def one_split(comparison):
    fold = np.where(comparison.fold == 0, 0, -1)
    entries = [
        replace(entry, fit_seconds=[1.0], margins=np.where(fold[:, None] == 0, entry.scores, np.nan))
        for entry in comparison.entries
    ]
    return replace(
        comparison, problem=Problem.with_folds(comparison.corpus, fold, "published"), entries=entries
    )


def perfect(comparison):
    scores = np.eye(3, dtype="f")[comparison.y]
    return replace(comparison, entries=[replace(comparison.entries[0], margins=scores, latency_ms=0.0)])


def raced(comparison):
    first, *others = comparison.entries
    scores = np.where(comparison.fold[:, None] == 0, first.scores, np.nan)
    stopped = replace(first, margins=scores, fit_seconds=[1.0], stopped="It cannot win.")
    return replace(comparison, entries=[stopped, *others])


def with_pairs(comparison):
    corpus = comparison.corpus.with_inputs(
        {Field("text"): comparison.corpus.texts, Field("pair"): ["its pair"] * len(comparison.y)}
    )
    return replace(comparison, problem=replace(comparison.problem, corpus=corpus))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (one_split, "60 texts scored, 3 classes, one split, protocol as published"),
        (perfect, "There are none."),
        (with_pairs, "<hr>its pair"),
        (raced, "Stopped: It cannot win."),
        (lambda comparison: replace(comparison, entries=[]), "no vocabulary"),
        (lambda comparison: replace(comparison, config={"max_size": 0.1}), "No model is within"),
    ],
)
def test_unusual_comparisons_get_a_report(made_up, tmp_path, change, expected):
    comparison = change(made_up())
    write_results(tmp_path, decide(comparison))
    assert expected in (tmp_path / "report.html").read_text()
    json.loads((tmp_path / "verdict.json").read_text(), parse_constant=pytest.fail)


def test_one_text_a_fold_gets_a_report(made_up, tmp_path):
    comparison = made_up(classes=2, n=5)
    write_results(tmp_path, decide(comparison))
    assert "too little data" in (tmp_path / "report.html").read_text()


def test_the_settings_in_the_report_can_be_read_back(made_up, tmp_path):
    config = {"candidates": ["tfidf", "vlac:word2vec"], "sweep": {"vlac": {"n_concepts": [1, 5]}}}
    comparison = replace(made_up(), config=config)
    write_results(tmp_path, decide(comparison))
    block = (tmp_path / "report.html").read_text().split("<pre>")[1].split("</pre>")[0]
    assert yaml.safe_load(block.replace("&#39;", "'")) == config


def test_class_tables_equal_scikit_learns(made_up):
    comparison = made_up(classes=4)
    answers = decide(comparison).answers
    predicted = predictions(comparison, answers)
    labels = predicted["label"], predicted["prediction"]
    assert (confusion(comparison, answers) == metrics.confusion_matrix(*labels)).all()
    table = per_class(comparison, answers).sort_index()[["precision", "recall", "f1", "texts"]]
    assert pytest.approx(np.array(metrics.precision_recall_fscore_support(*labels))) == table.to_numpy().T
    pairs = confused_pairs(confusion(comparison, answers), comparison.classes)
    mistakes = predicted[labels[0] != labels[1]].value_counts(["label", "prediction"])
    assert {(pair["label"], pair["taken_for"]): pair["times"] for pair in pairs} == mistakes.to_dict()
    assert pairs[0]["times"] == mistakes.max()


def test_held_out_rows_get_their_predictions_and_stand_beside_the_promise(made_up, tmp_path):
    comparison = made_up(held_out=200)
    guesses = np.eye(3)[np.arange(200) // 2 % 3]
    write_results(tmp_path, decide(comparison).with_held_out(guesses, np.full(200, 0.96)))
    held_out = pd.read_csv(tmp_path / "held_out_predictions.csv")
    assert list(held_out) == ["row", "label", "prediction", "confidence", "text"]
    assert held_out.iloc[1].tolist() == [302, "class 001", "class 000", 0.96, "text 301"]
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 300
    right = f"{(held_out['label'] == held_out['prediction']).mean():.1%}"
    page = (tmp_path / "report.html").read_text()
    assert f"{right} of their predictions are right, where the folds promised" in page
    assert f'strong lower" data-label="and is right in">{right}' in page


def test_each_rank_in_a_cost_figure_stands_on_its_point_and_covers_no_other(made_up):
    rows = leaderboard_rows(decide(made_up(candidates=30)))
    costs = [row.entry.latency_ms for row in rows]
    axes = score_against_cost(rows, "F1", costs, "ms").axes[0]
    assert 3 < len(axes.texts) < 30
    for text in axes.texts:
        at = int(text.get_text()) - 1
        assert text.get_position() == pytest.approx((costs[at], 100 * rows[at].estimate.score))
    boxes = [text.get_window_extent() for text in axes.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    alone = score_against_cost(rows[:1], "F1", costs[:1], "ms").axes[0]
    assert np.ptp(alone.lines[0].get_xydata(), axis=0).all()


@pytest.mark.parametrize("digits", [0, 5])
def test_the_area_under_the_drawn_curve_is_the_leaderboards_auc(made_up, digits):
    comparison = made_up(candidates=1)
    comparison.entries[0].scores[:] = comparison.entries[0].scores.round(digits)
    area = np.trapezoid(mean_roc(comparison, comparison.entries[0]), FALSE_ALARMS)
    assert area == pytest.approx(comparison.leaderboard.loc[0, "macro_auc"], abs=1e-3)


def test_a_sweep_is_one_line(made_up):
    comparison = made_up(mark="glove")
    (line,) = score_against_concepts(leaderboard_rows(decide(comparison)), "macro_f1").axes[0].lines
    assert (line.get_label(), list(line.get_xdata())) == ("vlac:glove with svm", [1, 2, 3])


def test_the_diagrams_bars_join_those_within_the_critical_difference():
    ranking = rank_across(pd.DataFrame([[0.9, 0.8, 0.7, 0.6]] * 10, columns=list("abcd")))
    assert 1 < ranking.critical_difference < 2
    bars = [line.get_xdata().tolist() for line in critical_difference(ranking).axes[0].lines[4:]]
    assert bars == [[1, 2], [2, 3], [3, 4]]


def test_the_summary_folder(made_up, tmp_path):
    first, second = made_up(seed=1), made_up(seed=2)
    write_summary(tmp_path, [first, replace(second, entries=second.entries[1:])])
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["data"], summary["left_out"]) == (["set 1", "set 2"], [first.entries[0].name])
    assert pd.read_csv(tmp_path / "ranking.csv")["mean_rank"].sum() == 3
    write_summary(tmp_path, [first, replace(second, entries=[])])
    assert "No method ran on every data set" in (tmp_path / "summary.html").read_text()
    with pytest.raises(InputError, match="same metric and protocol"):
        write_summary(tmp_path, [first, one_split(second)])


def test_a_stopped_pairing_is_ranked_across_data_sets_by_its_gap(made_up):
    comparisons = [raced(made_up(seed=seed)) for seed in (1, 2)]
    summary, board = summarise(comparisons), comparisons[0].leaderboard
    first_fold = comparisons[0].scores.query("fold == 0")["macro_f1"].to_numpy()
    estimate = board["macro_f1"][0] - first_fold[0] + first_fold[2]
    assert summary.ranking.table.iloc[0][summary.table.columns[2]] == pytest.approx(estimate)
    assert summary.table.iloc[0, 2] == pytest.approx(estimate, abs=0.001)
    assert "Stopped early: 2 of the scores" in summary.sentences[-1]
