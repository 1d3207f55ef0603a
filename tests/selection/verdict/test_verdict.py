import json
import re
from dataclasses import replace

import numpy as np
import pytest

from vectorduel.selection.search.trials import Failure
from vectorduel.selection.statistics.curve import Curve
from vectorduel.selection.verdict.verdict import decide
from vectorduel.task.metrics import ONE_LABEL_METRICS as METRICS


def names(*entries):
    return [entry.candidate for entry in entries]


def test_the_leaderboard_is_best_first_and_near_the_mean_of_the_folds(planted):
    comparison = planted(weak=(0.7, 1, 2), strong=(0.9, 3, 4))
    board = comparison.leaderboard
    assert board["candidate"].tolist() == ["strong", "weak"]
    assert board["accuracy"].tolist() == pytest.approx([0.9, 0.7])
    assert board[["latency_ms", "size_mb"]].to_numpy().tolist() == [[3, 4], [1, 2]]
    assert len(comparison.scores) == 10
    means = comparison.scores.groupby("candidate", sort=False)[list(METRICS)].mean()
    assert means.to_numpy() == pytest.approx(board[list(METRICS)].to_numpy(), abs=1e-3)
    assert set(board["protocol"]) == set(comparison.scores["protocol"]) == {"strict"}


def test_best_tied_and_recommended(planted):
    verdict = decide(planted(big=(0.9, 50, 90), small=(0.895, 1, 5), poor=(0.7, 0.1, 1)))
    assert names(verdict.best, verdict.recommended, *verdict.tied) == ["big", "small", "small"]
    use, why_not, expect, standing, cost, step = verdict.sentences
    assert use == "Use small with svm." and cost.startswith("It takes 1 ms a text and 5 MB.")
    assert expect.startswith("Expected accuracy on new texts like these: 89.")
    assert why_not.startswith(
        "The top score is 90.0%, by big with svm: 0.5 points higher than this one's 89.5%, within your margin"
    )
    assert "not certain: 1 of the 2 other pairings may be as good" in standing and step.startswith("Next: ")
    (bound,) = re.findall(r"big with svm could be up to (\S+) points better", standing)
    assert float(bound) == pytest.approx(0.5 + 196 * np.sqrt(1.1 * (0.09 + 0.094) / 2000), abs=0.3)
    gap = verdict.gap(verdict.worse[0])
    assert gap.ci_low < gap.score == pytest.approx(0.2)
    assert gap.ci_high == pytest.approx(0.2 + 1.96 * np.sqrt(1.1 * (0.09 + 0.21) / 2000), abs=0.004)
    assert [entry["candidate"] for entry in verdict.as_dict()["worse"]] == ["poor"]
    assert verdict.beats_guessing and not verdict.too_little_data


@pytest.mark.parametrize(
    ("config", "recommended"),
    [
        ({}, "big"),
        ({"margin": 0.03}, "quick"),
        ({"max_latency": 10}, "quick"),
        ({"max_size": 10}, "tiny"),
        ({"max_latency": None, "margin": 0}, "big"),
    ],
)
def test_margin_and_limits(planted, config, recommended):
    verdict = decide(planted(config=config, big=(0.9, 50, 90), quick=(0.87, 1, 30), tiny=(0.8, 5, 2)))
    assert names(verdict.best, verdict.recommended) == ["big", recommended]
    assert ("are over your limit" in repr(verdict)) == any(
        config.get(key) for key in ("max_latency", "max_size")
    )


@pytest.mark.parametrize("noise", [0.75, 1, 1.3])
def test_timing_noise_does_not_choose(planted, noise):
    by_size = planted(large=(0.9, 1, 50), small=(0.895, noise, 5))
    by_score = planted(better=(0.9, noise, 5), worse=(0.895, 1, 4))
    assert names(decide(by_size).recommended, decide(by_score).recommended) == ["small", "better"]


def test_no_accuracy_is_given_up_for_a_negligible_cost(planted):
    assert decide(planted(a=(0.9, 0.09, 0.9), b=(0.895, 0.01, 0.1))).recommended.candidate == "a"


def test_limits_that_nothing_meets(planted):
    verdict = decide(planted(config={"max_latency": 1}, a=(0.9, 5, 9), b=(0.8, 2, 20)))
    assert verdict.recommended is verdict.expected is None
    assert "limit of 1 ms a text" in verdict.sentences[0]
    assert "fastest takes 2 ms" in verdict.sentences[0]


@pytest.mark.parametrize("metric", METRICS)
def test_it_says_when_nothing_beats_guessing(planted, metric):
    verdict = decide(planted(metric=metric, a=(0.51, 1, 1), b=(0.5, 1, 1)))
    assert verdict.guessing == 0.5
    assert verdict.sentences[0].startswith("Nothing clearly beats guessing")


def test_always_naming_the_largest_class_is_guessing(planted):
    comparison = planted(a=(1, 1, 1))
    comparison.entries[0].scores[:] = [1, 0]
    corpus = replace(comparison.corpus, labels=["b"] * 100 + ["a"] * 1900)
    verdict = decide(replace(comparison, problem=replace(comparison.problem, corpus=corpus)))
    assert verdict.guessing == pytest.approx(0.95)
    assert not verdict.beats_guessing


@pytest.mark.parametrize(
    ("data", "cause", "advice"),
    [
        ({"n": 60}, "only 60 texts could be scored", "more texts, and different ones"),
        ({"n": 4000, "labels": (np.arange(4000) < 8) * 1}, "the class 'b' has only 8 texts", "texts of 'b'"),
    ],
)
def test_too_little_data_names_its_cause(planted, data, cause, advice):
    verdict = decide(planted(metric="balanced_accuracy", **data, a=(0.8, 1, 1)))
    assert verdict.too_little_data
    assert f"There is too little data to tell much: {cause}" in verdict.sentences[0]
    assert advice in verdict.sentences[-1]


@pytest.mark.parametrize(("groups", "said"), [(20, True), (4000, False)])
def test_a_wide_interval_on_many_rows_is_too_little_data_only_with_few_groups(planted, groups, said):
    comparison = planted(n=4000, groups=[str(row * groups // 4000) for row in range(4000)], a=(1, 1, 1))
    wrong = (comparison.fold < 2) & (np.arange(4000) % 5 < 3)
    comparison.entries[0].scores[wrong] = 1 - comparison.entries[0].scores[wrong]
    verdict = decide(comparison)
    assert verdict.expected.ci_high - verdict.expected.ci_low > 0.1
    assert verdict.too_little_data == ("come from only 20 groups" in repr(verdict)) == said


def stop(comparison, name, folds):
    def cut(entry):
        scores = np.where(comparison.fold[:, None] < folds, entry.scores, np.nan)
        return replace(entry, margins=scores, fit_seconds=[1.0] * folds, stopped="It costs more.")

    entries = [cut(entry) if entry.candidate == name else entry for entry in comparison.entries]
    return replace(comparison, entries=entries)


def test_a_stopped_pairing_keeps_its_row_and_is_never_recommended(planted):
    comparison = stop(planted(early=(0.92, 0.1, 1), whole=(0.9, 5, 9), poor=(0.7, 5, 9)), "early", 2)
    verdict, board = decide(comparison), comparison.leaderboard
    assert board[["candidate", "status", "folds", "reason"]].to_numpy().tolist() == [
        ["whole", "finished", 5, ""],
        ["poor", "finished", 5, ""],
        ["early", "stopped", 2, "It costs more."],
    ]
    assert names(verdict.best, verdict.recommended, *verdict.worse) == ["whole", "whole", "poor"]
    by_fold = comparison.scores.pivot(index="fold", columns="candidate", values="accuracy").dropna()
    assert board["gap"].iloc[2] == pytest.approx((by_fold["whole"] - by_fold["early"]).mean())
    assert board["accuracy"].iloc[2] == pytest.approx(by_fold["early"].mean())
    (stopped,) = json.loads(json.dumps(verdict.as_dict(), allow_nan=False))["stopped"]
    assert (stopped["folds"], stopped["reason"]) == (2, "It costs more.")
    assert "1 was stopped early. It costs more." in repr(verdict)
    assert "top score of those that were not stopped" in repr(verdict) and "not certain" in repr(verdict)


def test_when_all_were_stopped_the_one_that_came_furthest_is_recommended(planted):
    comparison = stop(stop(planted(a=(0.95, 1, 1), b=(0.9, 1, 1)), "a", 1), "b", 3)
    assert "Use b with svm. The run ended when it had scored 3 of the 5 folds." in repr(decide(comparison))


def test_identical_predictions_tie_and_a_clear_winner_keeps_its_score(planted):
    verdict = decide(planted(a=(1, 1, 1), b=(1, 1, 1)))
    assert names(verdict.best, *verdict.tied) == ["a", "b"]
    clear = decide(planted(a=(0.9, 1, 1), b=(0.6, 1, 1)))
    assert clear.expected.score == pytest.approx(0.9, abs=0.002) and "The win is clear" in repr(clear)


def test_a_far_faster_one_outside_the_margin_is_named_unless_it_is_clearly_worse_or_too_large(planted):
    def said(quick, **config):
        return repr(decide(planted(n=400, config=config, slow=(0.9, 6, 1), quick=(quick, 0.05, 20))))

    assert "If speed matters, quick with svm scores 2 points worse, and takes 0.05 ms" in said(0.88)
    assert "If speed matters" not in said(0.6) + said(0.88, max_size=10) + said(0.88, margin=0.05)


def test_the_held_out_score(planted):
    y, sure = np.arange(400) % 2, np.full(400, 0.9)
    verdict = decide(planted(held_out=400, a=(0.9, 1, 1)))

    def with_mistakes(count):
        return verdict.with_held_out(np.eye(2)[np.where(np.arange(400) < count, 1 - y, y)], sure)

    held_out = with_mistakes(100).as_dict()["held_out"]
    assert (held_out["documents"], held_out["score"], held_out["scores"]["macro_recall"]) == (400, 0.75, 0.75)
    assert "On 400 held-out texts it scored 75.0%" in with_mistakes(100).sentences[2]
    assert "clearly lower" in with_mistakes(100).sentences[3]
    assert "clearly higher" in with_mistakes(0).sentences[3]
    assert "clearly" not in repr(with_mistakes(44))


def test_held_out_rows_of_one_class_have_no_auc_and_lose_nothing_else(planted):
    labels = np.r_[np.arange(2000) % 2, 1, 1]
    verdict = decide(planted(metric="macro_auc", held_out=2, labels=labels, a=(0.9, 1, 1)))
    verdict = verdict.with_held_out(np.eye(2), np.ones(2))
    assert verdict.held_out is None
    assert "all of one class" in verdict.sentences[2]


@pytest.mark.parametrize(
    ("errors", "answer", "step"),
    [
        ([0.4, 0.28, 0.2, 0.14], "Yes, more labels would help.", "Next: label more texts."),
        ([0.1] * 4, "No, more labels would hardly help.", "Next: check the report"),
        ([np.nan, np.nan, 0.2, 0.1], "too few texts for a learning curve", "Next: label more texts."),
    ],
)
def test_a_learning_curve_gets_a_yes_or_a_no(planted, errors, answer, step):
    curve = Curve("a with svm", np.array([200, 400, 800, 1600]), np.tile(1 - np.array(errors), (5, 1)), 2000)
    *_, forecast, last = replace(decide(planted(a=(0.9, 1, 1))), curves=[curve]).sentences
    assert answer in forecast and last.startswith(step)


def test_nothing_ran(planted):
    comparison = replace(planted(), failures=[Failure("tfidf", "svm", "failed", "no words")])
    content = json.loads(json.dumps(decide(comparison).as_dict(), allow_nan=False))
    assert content["format_version"] == 1
    assert content["best"] is content["recommended"] is None
    assert content["failures"][0]["reason"] == "no words"
    assert comparison.leaderboard.empty and "macro_f1" in comparison.leaderboard


@pytest.mark.parametrize(
    ("shuffled", "said"),
    [
        (0.934, "would have flattered it by 3.4 points: 93.4%, against 90.0%"),
        (0.89, "No drift over time is shown"),
    ],
)
def test_it_says_how_far_shuffled_folds_would_have_flattered(planted, shuffled, said):
    assert said in repr(
        replace(decide(planted(a=(0.9, 1, 1))), shuffled=shuffled, shuffled_flatters=shuffled > 0.9)
    )
