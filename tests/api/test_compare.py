import html
import json
import pickle
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from vectorduel import InputError, compare, load_model, read_corpus
from vectorduel.api.naming import names_plan
from vectorduel.data.unlabelled import with_unlabelled
from vectorduel.selection.config import load_config
from vectorduel.selection.recipes.language import for_language
from vectorduel.selection.verdict import collecting

SMALL = {"candidates": ["tfidf"], "classifiers": ["svm"], "folds": 3}


@pytest.fixture
def table(tickets):
    return pd.DataFrame({"id": range(len(tickets)), "subject": tickets.texts, "label": tickets.labels})


@pytest.mark.parametrize("read", [str, read_corpus])
def test_a_test_file_is_scored_by_the_model_that_is_handed_over(table, read):
    table[:30].to_csv("train.csv", index=False)
    (later := table[30:]).to_csv("later.csv", index=False)
    result = compare(read("train.csv"), test="later.csv", **SMALL)
    expected = f1_score(later["label"], result.model.predict(later), average="macro")
    assert result.verdict.held_out.score == pytest.approx(expected) and expected < 1
    assert result.verdict.held_out_rows == 90


def test_a_holdout_is_scored(table):
    verdict = compare(table, holdout=0.25, **SMALL).verdict
    assert 15 <= verdict.held_out_rows <= 45 and verdict.held_out.score > 0.8


def test_a_result_has_every_notice_and_saves_the_commands_folder(table):
    table.loc[0, "label"] = ""
    table.loc[1, "subject"] = table.loc[4, "subject"]
    result = compare(table, **SMALL)
    assert all(
        part in " ".join(result.notices) for part in ("Texts are from column", "with no label", "duplicate")
    )

    Path("results").mkdir()
    Path("results/notes.txt").write_text("mine")
    result.save("results")
    names = {"leaderboard.csv", "scores.csv", "predictions.csv", "verdict.json", "report.html", "model"}
    names.add("likely_wrong.csv")
    assert names | {"notes.txt"} <= {path.name for path in Path("results").iterdir()}
    assert json.loads(Path("results/verdict.json").read_text())["sentences"] == repr(result).splitlines()
    assert html.escape(Path("results/report.html").read_text()[:2000]) in result._repr_html_()
    for model in (
        load_model("results"),
        load_model("results/model"),
        pickle.loads(pickle.dumps(result)).model,
    ):
        np.testing.assert_array_equal(
            model.predict_proba(table), result.model.predict_proba(table["subject"])
        )


def test_without_a_model_in_the_limits_there_is_none(table):
    result = compare(table, max_size=1e-9, **SMALL)
    assert result.model is None and not (result.save("results") / "model").exists()


def test_a_corpus_without_groups_is_not_grouped_in_silence(tickets):
    with pytest.raises(InputError, match="without groups"):
        compare(tickets, group="customer", **SMALL)


@pytest.mark.parametrize("search", ["race", "exhaustive"])
def test_a_recipes_trials_are_freed_before_the_next_recipes_scores_are_copied(table, monkeypatch, search):
    copy, earlier, held = collecting._pairing, [], []

    def watched(problem, recipe, trials, metric):
        held.append(sum(scores() is not None for scores in earlier))
        earlier.extend(weakref.ref(trial.fit.scores) for trial in trials)
        return copy(problem, recipe, trials, metric)

    monkeypatch.setattr(collecting, "_pairing", watched)
    monkeypatch.setattr("vectorduel.engine.store._BYTES_IN_MEMORY", 0)  # As when they outgrow it.
    compare(table, **SMALL | {"classifiers": ["svm", "ridge", "logreg"]}, search=search)
    assert held == [0, 0, 0]


def test_micro_f1_tunes_as_accuracy_with_one_label_a_text(tickets):
    settings = {"candidates": "tfidf", "classifiers": "svm", "tune": {"svm": {"C": [0.1, 1]}}}
    micro, plain = (compare(tickets, metric=metric, **settings) for metric in ("micro_f1", "accuracy"))
    assert micro.verdict.expected == plain.verdict.expected and not micro.failures


def test_unlabelled_groups_are_spelt_as_the_labelled_ones(tickets):
    rows = {"text": tickets.texts, "label": tickets.labels, "customer": [str(n % 9) for n in range(120)]}
    corpus = read_corpus(rows, group="customer")
    archive = {"text": ["a refund", "a parcel"], "customer": ["7.0", ""]}
    assert list(with_unlabelled(corpus, archive, None).unlabelled.groups) == ["7", ""]


def test_a_named_column_of_labels_counts_beside_a_list_of_classes(tickets):
    config = load_config(classes=list(set(tickets.labels)), label="topic:verbatim")
    assert names_plan({"text": tickets.texts, "topic": tickets.labels}, config) is None


@pytest.mark.parametrize(("rows", "has_tfidf"), [(99, False), (100, True)])
def test_thorough_ranks_only_its_strongest_on_few_rows(tickets, rows, has_tfidf):
    candidates = for_language("thorough", None, tickets.texts, 3, rows)[0]
    assert ("tfidf" in candidates) == has_tfidf and "finetune:e5-small" in candidates
