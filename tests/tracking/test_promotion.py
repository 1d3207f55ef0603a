"""Promotion that runs unwatched: what must not win, and what happens to the served folder."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from vectorduel import InputError, compare, load_model, read_corpus
from vectorduel.api.registering import promote_by_hand, registered
from vectorduel.monitoring.contest import contest
from vectorduel.tracking.runs import tracked_comparison

QUEUES = ("billing", "delivery", "login", "returns")


def tickets(count, seed, queues=QUEUES):
    """Each has two of its queue's 60 words and two of any, so more rows give a better model."""
    rng, rows = random.Random(seed), []
    for queue in rng.choices(queues, k=count):
        owners = [queue, queue, *rng.choices(QUEUES, k=2)]
        rows.append((" ".join(f"{owner}{rng.randrange(60)}" for owner in owners), queue, rng.choice("ab")))
    return pd.DataFrame(rows, columns=["text", "label", "channel"])


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    store = str(tmp_path_factory.mktemp("store"))

    def train(rows, candidate="tfidf", **settings):
        defaults = {"classifiers": ["svm"], "folds": 2, "holdout": 0.2, "text": "text", "label": "label"}
        return compare(rows, candidates=[candidate], store=store, **defaults | settings)

    return train


@pytest.fixture
def enter(client, train):
    """Compare and register, as the command does."""

    def enter(rows, candidate="tfidf", **settings):
        with tracked_comparison("tickets", {}) as run:
            return registered(train(rows, candidate, **settings), "router", run)

    return enter


def promotion(result):
    return result.verdict.promotion


def test_a_challenger_that_lacks_classes_loses_unless_they_are_renamed(enter):
    enter(tickets(300, 0))
    narrow = promotion(enter(tickets(1000, 1, QUEUES[:2])))
    assert not narrow.promoted and "lacks 'login', 'returns'" in narrow.reason and "--rename" in narrow.next
    assert promotion(enter(tickets(1500, 2), rename={"returns": "delivery"})).promoted


def test_rows_that_lack_most_classes_settle_nothing(train):
    champion, skewed = train(tickets(600, 0)).model, pd.concat([tickets(900, 1, QUEUES[:2]), tickets(20, 2)])
    rows = read_corpus(tickets(200, 3, QUEUES[:2]), text="text", label="label")
    decision = contest(train(skewed).model, champion, "it", rows, "macro_f1")
    assert not decision.promoted and "no text of 'login', 'returns'" in decision.reason


def test_labels_in_another_case_are_the_same_classes(enter):
    champion, rows = enter(tickets(800, 0)).model, tickets(400, 1)
    result = enter(
        rows[:160].assign(label=rows.label.str.upper()),
        test=rows[160:].assign(label=rows.label.str.upper()),
        holdout=0,
        metric="accuracy",
    )
    assert not promotion(result).promoted
    assert (
        f"{champion.score(rows.text[160:], rows.label[160:]):.4f} for version 1" in promotion(result).reason
    )


def test_a_worse_challenger_does_not_win_on_25_rows_by_luck(train):
    champion, challenger = train(tickets(700, 0)).model, train(tickets(300, 1)).model
    pool = read_corpus(tickets(1000, 2), text="text", label="label")
    assert champion.score(pool.texts, pool.labels) - challenger.score(pool.texts, pool.labels) > 0.05
    draws = (pool.take(range(start, start + 25)) for start in range(0, 1000, 25))
    decisions = [contest(challenger, champion, "it", rows, "accuracy") for rows in draws]
    assert not any(decision.promoted for decision in decisions)
    assert sum("--test" in (decision.remedy or "") for decision in decisions) > 5  # It was level or ahead.


def test_a_first_version_that_guesses_is_no_champion(client, enter):
    rows = tickets(200, 0)
    first = promotion(enter(rows.assign(label=tickets(200, 1).label)))
    assert (first.promoted, first.champion) == (False, None) and "guessing" in first.reason
    assert not client.get_registered_model("router").aliases


def test_an_unchanged_model_adds_no_version_and_keeps_its_tags(client, enter):
    enter(tickets(300, 0))
    client.set_model_version_tag("router", "1", "evaluation_status", "dropped")
    again = promotion(enter(tickets(300, 0)))
    assert (again.version, again.added, again.promoted, again.champion) == (1, False, False, 1)
    (version,) = client.search_model_versions("name = 'router'")
    assert version.tags["evaluation_status"] == "dropped"
    assert promotion(enter(tickets(300, 0), target_precision=0.6)).version == 2


def test_a_loser_leaves_the_served_folder_and_says_so(enter):
    enter(tickets(800, 0)).save("results")
    served = Path("results/model/data/model.json").read_bytes()
    loser = enter(tickets(200, 1))
    loser.save("results")
    assert Path("results/model/data/model.json").read_bytes() == served
    decision = json.loads(Path("results/verdict.json").read_text())["promotion"]
    assert (decision["promoted"], decision["version"], decision["champion"]) == (False, 2, 1)
    assert "Version 1 stays the champion" in Path("results/report.html").read_text()
    texts = tickets(50, 2).text  # DVC deletes a stage's outputs before it runs.
    assert (
        load_model(loser.save("fresh"))
        .predict_table(texts)
        .equals(load_model("results").predict_table(texts))
    )


@pytest.mark.parametrize("settings", [{"refit_all": True}, {"feature": "channel"}])
def test_a_champion_that_cannot_be_scored_again_is_judged_by_its_held_out_answers(enter, settings):
    rows = tickets(800, 0)
    weak = enter(rows, "lsa(dim=6)", **settings)
    better = promotion(enter(rows[["text", "label"]]))
    assert better.promoted and f"{weak.verdict.held_out.score:.4f} for version 1" in better.reason


def test_a_model_without_a_threshold_does_not_replace_one_that_routes(train):
    router, rows = train(tickets(400, 0), target_precision=0.7).model, tickets(200, 2)
    corpus, better = read_corpus(rows, text="text", label="label"), train(tickets(1200, 1)).model
    assert "--target-precision 0.7" in contest(better, router, "it", corpus, "accuracy").remedy
    assert contest(better, replace(router, routing=None), "it", corpus, "accuracy").promoted


def test_promote_settles_a_contest_and_rolls_back_for_good(client, enter):
    enter(tickets(300, 0), feature="channel").save("results")
    second = enter(tickets(900, 1))
    assert promotion(second).next.endswith("vectorduel promote router 2")
    for version, features in ((2, 0), (1, 1)):
        promote_by_hand("router", version, Path("results"))
        assert int(client.get_model_version_by_alias("router", "champion").version) == version
        assert load_model("results").inputs.n_features == features
    assert "replaced by hand" in promotion(enter(tickets(900, 1))).reason
    with pytest.raises(InputError, match="There is no models:/router/9"):
        promote_by_hand("router", 9, Path("results"))
