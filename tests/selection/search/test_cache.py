import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import vectorduel
from vectorduel import compare, read_corpus
from vectorduel.engine.store import Record, Store, StoreError
from vectorduel.features.methods.terms_fitted import Terms

BOTH = {"candidates": ["tfidf", "vlac", "tfidf+vlac"], "classifiers": ["svm"]}


def kinds(planned):
    return Counter(step.kind for step in planned.computed)


def scores(comparison):
    return np.stack([entry.scores for entry in comparison.entries])


def test_candidates_share_their_steps_and_a_second_run_computes_nothing(planned, tickets):
    first, second = planned(tickets, **BOTH), planned(tickets, **BOTH)
    before, after = first.run(), second.run()
    assert kinds(first) == {
        "preprocess": 1,
        "embed": 3,
        "concepts": 3,
        "vectorize": 6,
        "measure": 3,
        "classify": 9,
    }
    assert second.computed == []
    assert before.leaderboard.equals(after.leaderboard)


def test_another_concept_count_reuses_tokens_and_embeddings(planned, tickets):
    planned(tickets, **BOTH).run()
    changed = planned(tickets, candidates=["tfidf+vlac(n_concepts=5)"], classifiers=["svm"])
    changed.run()
    assert kinds(changed) == {"concepts": 3, "vectorize": 3, "measure": 1, "classify": 3}


def test_another_classifier_costs_only_its_own_fits(planned, tickets):
    planned(tickets, **BOTH).run()
    more = planned(tickets, **BOTH | {"classifiers": ["svm", "logreg"]})
    more.run()
    assert kinds(more) == {"classify": 9}
    assert all("logreg" in step.label for step in more.computed)


def test_classifiers_share_a_folds_features(planned, tickets, monkeypatch):
    features, sizes = Terms.features, []
    monkeypatch.setattr(
        Terms, "features", lambda terms, texts: sizes.append(len(texts)) or features(terms, texts)
    )
    monkeypatch.setenv("VECTORDUEL_THREADS", "1")
    planned(tickets, candidates=["tfidf"], classifiers=["svm", "logreg", "naivebayes"]).run()
    assert sizes.count(80) == 3


def test_settings_that_leave_scores_alone_compute_nothing(planned, tickets):
    planned(tickets, **BOTH).run()
    changed = planned(replace(tickets, name="renamed"), **BOTH, metric="macro_recall", margin=0.05)
    changed.run()
    assert changed.computed == []


def test_a_changed_file_is_computed_again(planned, tickets_csv):
    shutil.copy(tickets_csv, "tickets.csv")
    first = planned(read_corpus("tickets.csv"), **BOTH)
    first.run()
    Path("tickets.csv").write_text(tickets_csv.read_text().replace("invoice", "bill"))
    second = planned(read_corpus("tickets.csv"), **BOTH)
    second.run()
    assert kinds(second) == kinds(first)


def test_changed_labels_recompute_only_the_classifiers(planned, tickets):
    fold = np.arange(len(tickets)) // 40
    planned(tickets, fold=fold, **BOTH).run()
    changed = planned(replace(tickets, labels=tickets.labels[::-1]), fold=fold, **BOTH)
    changed.run()
    assert kinds(changed) == {"classify": 9}


def test_given_vectors_are_known_by_their_content(planned, tickets):
    words = sorted({word for text in tickets.texts for word in text.split()})

    def run(path, seed):
        vectors = np.random.default_rng(seed).normal(size=(len(words), 4))
        Path(path).write_text(
            "".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(words, vectors, strict=True))
        )
        made = planned(tickets, candidates=[f"mean:{path}"], classifiers=["svm"])
        made.run()
        return kinds(made)["classify"]

    assert [run("a.txt", 0), run("moved.txt", 0), run("a.txt", 1)] == [3, 0, 3]


RUN_A_COPY = """
import json, sys
from vectorduel import read_corpus
from vectorduel.selection.config import load_config
from vectorduel.selection.search.exhaustive import all_trials
from vectorduel.selection.search.plan import make_plan
plan = make_plan(read_corpus(sys.argv[1]), load_config(**json.loads(sys.argv[2])))
print(json.dumps([step.label for step in plan.pending(plan.step(*trial) for trial in all_trials(plan))]))
"""


@pytest.mark.slow
def test_changed_code_recomputes_what_depends_on_it_and_comments_do_not_count(planned, tickets_csv, tmp_path):
    first = planned(read_corpus(tickets_csv), **BOTH)
    first.run()
    copy = shutil.copytree(Path(vectorduel.__file__).parent, tmp_path / "copy" / "vectorduel")

    def edit(file, old, new):
        source = (copy / file).read_text()
        assert old in source
        (copy / file).write_text(source.replace(old, new, 1))

    edit("features/methods/vlac_fitted.py", "< 1e-12", "< 1e-10")
    edit("features/text/tokenizer.py", "The one tokeniser", "The only tokeniser")
    edit("features/methods/terms.py", "import numpy as np", "# A comment.\nimport numpy as np")
    command = [sys.executable, "-c", RUN_A_COPY, tickets_csv, first.plan.config.model_dump_json()]
    missing = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(copy.parent)})
    assert Counter(label.partition(",")[0] for label in json.loads(missing)) == {
        "fit VLAC": 3,
        "time vlac:word2vec": 1,
        "time tfidf+vlac:word2vec": 1,
        "classify vlac:word2vec with svm": 3,
        "classify tfidf+vlac:word2vec with svm": 3,
    }


def test_a_users_own_code_is_never_taken_from_the_cache(tickets):
    def accuracy(analyzer):
        own = TfidfVectorizer(analyzer=analyzer)
        return compare(tickets, candidates=[own], classifiers=["svm"]).leaderboard["accuracy"][0]

    assert accuracy(lambda text: text.split()) > 0.8
    assert accuracy(lambda text: ["same"]) < 0.4


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
        lambda content: content.replace(b"store 1", b"store 2", 1),
    ],
    ids=["empty", "cut off", "one bit", "another format"],
)
def test_damaged_entries_are_computed_again(planned, tickets, damage):
    first = planned(tickets, **BOTH)
    expected = scores(first.run())
    for file in first.plan.store.contents():
        Path(file.path).write_bytes(damage(Path(file.path).read_bytes()))
    np.testing.assert_array_equal(scores(planned(tickets, **BOTH).run()), expected)
    assert all(Store().get(step.key) for step in first.steps)


def test_a_store_that_is_deleted_in_the_middle_of_a_run_costs_only_time(planned, tickets):
    expected = scores(planned(tickets, **BOTH, store="other").run())
    made = planned(tickets, **BOTH)
    run = made.runner

    def run_and_delete(store, steps):
        outcomes = run(store, steps)
        shutil.rmtree(store.location)
        made.plan.store = Store()
        return outcomes

    made.runner = run_and_delete
    np.testing.assert_array_equal(scores(made.run()), expected)


def test_the_store_may_be_an_fsspec_url(planned, tickets, tmp_path):
    url = f"memory://{tmp_path.name}"
    planned(tickets, **BOTH, store=url).run()
    again = planned(tickets, **BOTH, store=url)
    assert len(again.run().entries) == 3
    assert again.computed == []
    assert Store().contents() == []
    assert len(Store(url).prune(0)) > 22


def test_a_store_that_cannot_be_written_ends_the_run(planned, tickets):
    Path("file").touch()
    with pytest.raises(StoreError, match="Cannot write to the store"):
        planned(tickets, **BOTH, store="file/store").run()


def test_pruning_takes_the_oldest_and_leaves_other_files(tmp_path):
    store = Store(str(tmp_path))
    keys = [f"embed-{digit * 32}" for digit in "321"]
    for age, key in enumerate(keys):
        store.put(key, Record(bytes(1000)))
        os.utime(store.contents()[-1].path, (age + 1, age + 1))
    newest = [Path(file.path).name for file in store.contents()[1:]]
    (tmp_path / "notes.txt").touch()
    (tmp_path / f"{keys[2]}.0123abcd.draft").touch()
    store.prune(2500)
    assert {path.name for path in tmp_path.iterdir()} == {"notes.txt", *newest}
