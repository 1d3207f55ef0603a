import random
import threading
import time
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest

from vectorduel import Tokenizer, make_vectorizer, read_corpus
from vectorduel.api.comparing import first_fits, model_of, run_plan
from vectorduel.data.corpus import Corpus
from vectorduel.engine.running import Outcome, run_in_order, run_on_threads
from vectorduel.engine.steps import Step
from vectorduel.features.embeddings.base import TokenVectors
from vectorduel.features.embeddings.sources import ENCODERS, PRETRAINED
from vectorduel.flows import progress as reporting
from vectorduel.selection.config import load_config
from vectorduel.selection.presets import PRESETS, Preset
from vectorduel.selection.search import budget, screening
from vectorduel.selection.search.curves import learning_curves, shares_of
from vectorduel.selection.search.plan import make_plan
from vectorduel.selection.search.progress import Progress

POOR, GOOD, DEAR = "tfidf(max_features=3)", "tfidf", "tfidf+mean:word2vec(dim=400)"
THREE = {"candidates": [DEAR, POOR, GOOD], "classifiers": ["svm"], "margin": 0.03}


@pytest.fixture(scope="module")
def topics():
    """600 texts. Each word is of the text's own topic, or else of any."""
    draw, labels = random.Random(0), list("abc") * 200
    words = (
        [f"{draw.choice([label, draw.choice('abc')])}{draw.randrange(30)}" for _ in range(8)]
        for label in labels
    )
    return Corpus([" ".join(text) for text in words], labels, name="topics")


def board(result):
    return result.leaderboard.set_index("candidate")


@pytest.mark.parametrize(
    ("settings", "races"),
    [
        ({}, True),
        ({"classifiers": ["svm"]}, True),
        ({"search": "exhaustive"}, False),
        ({"candidates": ["tfidf"]}, False),
        ({"sweep": {"svm": {"C": [1, 2]}}}, False),
        ({"candidates": ["tfidf"], "search": "race"}, True),
    ],
)
def test_only_presets_race_unasked(settings, races):
    assert load_config(**settings).races == races


def test_a_race_stops_the_poor_and_the_dear_and_keeps_their_rows_and_models(planned, topics):
    race = planned(topics, **THREE, search="race")
    result = run_plan(race.plan, race.runner)
    rows = board(result)
    assert result.verdict.recommended.candidate == GOOD
    assert rows["status"].to_dict() == {GOOD: "finished", POOR: "stopped", DEAR: "stopped"}
    assert (rows["folds"][GOOD], rows["folds"][POOR]) == (3, 1)
    assert "behind" in rows["reason"][POOR] and "cheaper tfidf with svm" in rows["reason"][DEAR]
    assert DEAR in [step for step in race.computed if step.kind == "classify"][2].label

    before = len(race.computed)
    for pairing, trial in first_fits(race.plan, result.verdict.stopped, race.runner):
        fold = trial.split.test
        answers = model_of(race.plan, pairing, trial).predict([topics.texts[row] for row in fold])
        assert answers.tolist() == ["abc"[best] for best in pairing.scores[fold].argmax(axis=1)]
    assert len(race.computed) == before


def test_threads_and_the_cache_change_no_race(planned, topics, monkeypatch, tmp_path):
    def race(threads, store):
        monkeypatch.setenv("VECTORDUEL_THREADS", threads)
        result = run_plan(planned(topics, **THREE, search="race", store=tmp_path / store).plan)
        return result.leaderboard[["candidate", "macro_f1", "folds", "reason"]]

    planned(topics, **THREE, store=tmp_path / "full").run()
    assert race("1", "empty").equals(race("3", "full"))


@pytest.mark.parametrize("limit", [{"max_size": 0.0005}, {"max_latency": 1000}])
def test_a_rival_that_may_break_a_limit_stops_nobody(planned, topics, limit):
    settings = THREE | {"candidates": [GOOD, POOR], "search": "race"} | limit
    assert board(run_plan(planned(topics, **settings).plan))["status"][POOR] == "finished"


def test_where_fitting_is_slow_only_the_surviving_candidates_meet_the_other_classifiers(topics, monkeypatch):
    def race(**settings):
        config = load_config(candidates=[POOR, GOOD], search="race", folds=3, **settings)
        result = run_plan(make_plan(topics, config, measure=False))
        return result, result.leaderboard.set_index(["candidate", "classifier"]).sort_index()

    together, all_rows = race()
    monkeypatch.setattr(screening, "SLOW_FOLD_SECONDS", 0)
    in_turn, rows = race()
    assert rows.index.tolist() == [pair for pair in all_rows.index if pair[0] == GOOD or pair[1] == "svm"]
    assert rows.loc[(GOOD, "svm"), "folds"] == 3
    assert in_turn.verdict.best.name == together.verdict.best.name
    assert rows["macro_f1"].max() == all_rows["macro_f1"].max()
    assert {(one.candidate, one.status, one.reason) for one in in_turn.failures} == {
        (POOR, "stopped", "It lost with svm, so no other classifier was tried.")
    }
    for asked in {"classifiers": ["svm", "logreg"]}, {"budget": 1000}:
        config = load_config(candidates=[POOR, GOOD], search="race", folds=3, **asked)
        deadline = config.budget and time.monotonic() + config.budget
        assert not run_plan(make_plan(topics, config, measure=False), deadline=deadline).failures


@pytest.mark.parametrize("body_misleads", [False, True])
def test_a_slow_fit_reads_columns_apart_only_if_that_paid_for_the_cheapest(
    topics, monkeypatch, body_misleads
):
    monkeypatch.setattr(screening, "SLOW_FIT_SECONDS", 0)
    config = load_config(candidates=["ngrams+chars", GOOD], classifiers=["svm"], folds=3, search="race")
    result = run_plan(make_plan(subjects_and_bodies(topics, body_misleads), config, measure=False))
    assert "tfidf (apart)" in board(result).index
    assert ("ngrams+chars (apart)" in board(result).index) == body_misleads


def subjects_and_bodies(topics, body_misleads):
    draw = random.Random(0)  # Joined, the subject's word cannot be told from another topic's in the body.
    bodies = [f"c{row} {draw.choice('abc')}{0 if body_misleads else 1}" for row in range(2, len(topics) + 2)]
    table = {"subject": [f"{label}0" for label in topics.labels], "body": bodies, "label": topics.labels}
    return read_corpus(table, text=["subject", "body"])


class Knowing:
    """An encoder that knows each word's topic, or knows nothing."""

    dim = 3

    read: ClassVar[set[str]] = set()  # A vectorizer copies its encoder.

    def __init__(self, useful):
        self.useful = useful
        self.read.clear()

    def encode(self, texts):
        self.read.update(texts)
        words = [word for text in texts for word in text.split()]
        vectors = np.eye(3, dtype="f4")[["abc".index(word[0]) * self.useful for word in words]]
        return TokenVectors(Tokenizer()(texts), vectors)


@pytest.mark.parametrize("useful", [False, True])
def test_an_encoder_reads_all_texts_only_after_it_has_proved_itself(topics, monkeypatch, useful):
    monkeypatch.setattr(screening, "LEAST_SAMPLE", 100)
    monkeypatch.setattr(screening, "LEAST_SECONDS", 1e-9)
    encoder = Knowing(useful)
    own = {"encoder": make_vectorizer("mean").set_params(embeddings=encoder)}
    config = load_config(candidates=[GOOD, "encoder"], classifiers=["svm"], folds=3, search="race")
    result = run_plan(make_plan(topics, config, own=own, measure=False))
    assert (len(encoder.read) > 150) == useful == ("encoder" in board(result).index)
    if not useful:
        [failure] = result.failures
        assert failure.status == "stopped" and "on a sample of 150 rows" in failure.reason


@pytest.mark.parametrize("body_misleads", [False, True])
def test_an_encoder_reads_columns_apart_only_if_that_paid_for_a_cheaper_candidate(
    topics, monkeypatch, body_misleads
):
    monkeypatch.setattr(screening, "LEAST_SECONDS", 1e-9)
    corpus = subjects_and_bodies(topics, body_misleads)
    encoder = Knowing(useful=True)
    own = {"encoder": make_vectorizer("mean").set_params(embeddings=encoder)}
    config = load_config(candidates=[GOOD, "encoder"], classifiers=["svm"], folds=3, search="race")
    result = run_plan(make_plan(corpus, config, own=own, measure=False))
    assert ("a0" in encoder.read) == body_misleads == ("encoder (apart)" in board(result).index)
    assert [failure.status for failure in result.failures] == ["stopped"] * (not body_misleads)


@pytest.mark.parametrize("topic_at", ["start", "end"])
def test_an_encoder_reads_on_only_if_the_rest_of_a_text_matters(tickets, tiny, monkeypatch, topic_at):
    toy = replace(ENCODERS["e5-small"], source=str(tiny()), tokenization={})
    for names in (ENCODERS, PRETRAINED):
        monkeypatch.setitem(names, "e5-small", toy)
    monkeypatch.setitem(PRESETS, "standard", Preset("", ("tfidf", "layers:e5-small"), ("svm",)))
    padding = "please help my order " * 40
    texts = [f"{text} {padding}" if topic_at == "start" else padding + text for text in tickets.texts]
    config = load_config(folds=2, margin=0.05)
    result = run_plan(make_plan(replace(tickets, texts=texts), config, measure=False))
    assert "layers:e5-small(max_tokens=128)" in board(result).index
    assert ("layers:e5-small" in board(result).index) == (topic_at == "end")
    if topic_at == "start":
        [failure] = result.failures
        assert failure.status == "stopped" and "Reading past the start" in failure.reason
    assert len(make_plan(tickets, config).recipes) == 2  # Short texts get no twin.


def test_a_budget_keeps_the_best_so_far_and_a_larger_one_goes_on(planned, topics, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setenv("VECTORDUEL_THREADS", "1")

    def within(seconds):
        watched, clock.now = planned(topics, **THREE), 0.0

        def runner(store, steps):
            clock.now += sum(step.kind == "classify" for step in steps)  # A trial takes a second.
            return watched.runner(store, steps)

        return run_plan(watched.plan, runner, deadline=seconds), clock.now

    result, spent = within(0.001)
    assert spent == 1 and result.model is not None
    assert [failure.status for failure in result.failures] == ["stopped", "stopped"]
    assert "Not reached within the budget" in result.failures[0].reason

    result, spent = within(4)
    rows = board(result)
    assert 2 <= spent <= 4 and result.verdict.recommended.candidate != POOR
    assert rows["folds"].max() == rows["folds"][rows["macro_f1"].idxmax()] and rows["folds"].sum() < 9

    result, rest = within(1000)
    assert board(result)["folds"].tolist() == [3, 3, 3] and 1 + spent + rest == 9


def test_progress_names_the_leader_and_ctrl_c_shows_the_leaderboard(planned, topics, capsys):
    plan = planned(topics, **THREE).plan
    progress = Progress(plan)
    assert progress.leader() is None
    with pytest.raises(KeyboardInterrupt), reporting.reporting_progress(plan):
        trials = plan.run([(recipe, plan.problem.splits[0]) for recipe in plan.recipes[1:]], run_on_threads)
        progress.update()
        leader = progress.leader()
        raise KeyboardInterrupt
    y = plan.problem.y[plan.problem.splits[0].test]
    score = plan.problem.target.score("macro_f1", y, trials[1].fit.scores)
    assert leader == (plan.recipes[2], score, 1)
    shown = capsys.readouterr().out
    assert f"{100 * score:.1f}" in shown and "Interrupted" in shown


def test_a_long_run_says_so_and_names_the_budget(planned, topics, monkeypatch, capsys):
    monkeypatch.setattr(reporting, "LONG_SECONDS", 0)
    with reporting.reporting_progress(planned(topics, **THREE).plan):
        assert "--budget" in capsys.readouterr().err


def test_steps_run_at_once_only_while_they_fit_in_memory_together():
    steps = [Step("classify", "", abs, number) for number in range(6)]
    for step, memory in zip(steps, (6, 6, 12, 3, 3, 3), strict=True):
        step.memory = memory
    running, seen, lock = [], [], threading.Lock()

    def run(step):
        with lock:
            running.append(step.memory)
            seen.append(tuple(running))
        time.sleep(0.2 if step.memory == 3 else 0.02)
        running.remove(step.memory)
        return Outcome()

    run_in_order(steps, run, width=4, memory=10)
    assert seen[:3] == [(6,), (6,), (12,)] and seen[-1] == (3, 3, 3)


def test_running_out_of_memory_names_the_way_out():
    outcome = Outcome.of(MemoryError())
    assert outcome.skipped and "max_features" in outcome.error


def test_a_learning_curve_rises_over_nested_shares_to_the_folds_own_scores(planned, topics):
    watched = planned(topics, candidates=[GOOD], classifiers=["svm"])
    problem = watched.plan.problem
    shares = shares_of(problem, problem.splits[0], np.random.default_rng(0))
    assert [len(split.train) for split in shares] == pytest.approx([50, 100, 200, 400], abs=3)
    for smaller, larger in pairwise(shares):
        assert (
            np.isin(smaller.train, larger.train).all() and np.ptp(np.bincount(problem.y[smaller.train])) <= 1
        )
    [curve] = learning_curves(watched.plan, watched.plan.recipes, watched.runner)
    assert (np.diff(curve.means) > 0).all()
    assert curve.means[-1] == pytest.approx(watched.run().leaderboard["macro_f1"][0], abs=1e-4)


def test_the_recommended_pairings_curve_comes_first(planned, topics):
    plan = planned(topics, candidates=[POOR, GOOD], classifiers=["svm"], curve=True).plan
    verdict = run_plan(plan).verdict
    assert [curve.name for curve in verdict.curves] == [f"{GOOD} with svm", f"{POOR} with svm"]
    assert "Twice the labels" in str(verdict)
