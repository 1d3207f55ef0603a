import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from vectorduel import InputError, compare, load_model
from vectorduel.data.schema import Field
from vectorduel.selection.config import load_config
from vectorduel.selection.recipes.grid import make_recipes
from vectorduel.selection.search.plan import make_plan
from vectorduel.utils import errors

BRISK = "finetune(epochs=8,learning_rate=0.003)"


def test_the_saved_model_answers_the_same_and_needs_no_pytorch(bert, tickets, tmp_path):
    labels = ["polite" if "please" in text else "curt" for text in tickets.texts]
    corpus = replace(tickets, labels=labels, held_out=[row >= 90 for row in range(120)])
    result = compare(corpus, candidates=[f"{BRISK}:{bert}"], folds=2)
    answers = result.model.predict(tickets.texts[90:]).tolist()
    assert result.verdict.held_out.score > 0.8
    assert len(list((tmp_path / ".vectorduel" / "embeddings").glob("finetuned-*"))) == 2  # Fold 1, and all.

    result.save("results")
    shutil.rmtree(tmp_path / ".vectorduel")
    assert "torch" not in (tmp_path / "results" / "model" / "requirements.txt").read_text()
    assert load_model("results").predict(tickets.texts[90:]).tolist() == answers
    program = (
        "import sys, pathlib; sys.modules['torch'] = sys.modules['transformers'] = None\n"
        "from vectorduel.model.loading import read_model\n"
        "print(*read_model(pathlib.Path('results')).predict(sys.argv[1:]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, *tickets.texts[90:]], text=True)
    assert printed.split() == answers


def test_shuffled_labels_score_at_chance(bert, tickets):
    """It trains for long enough to learn its training rows by heart, so a leak would show."""
    shuffled = replace(tickets, labels=np.random.default_rng(0).permutation(tickets.labels).tolist())
    result = compare(shuffled, candidates=[f"finetune(epochs=12,learning_rate=0.01):{bert}"], folds=2)
    assert (result.model.predict(shuffled.texts) == np.array(shuffled.labels)).mean() > 0.8
    assert result.verdict.comparison.leaderboard["accuracy"].item() < 1 / 3 + 3 * (2 / 9 / 120) ** 0.5


def test_two_text_columns_a_feature_and_several_labels(bert, tickets):
    channels = np.random.default_rng(0).choice(["mail", "phone"], 120)
    polite = ["please" in text for text in tickets.texts]
    tags = [
        ["polite"] * kind + ["call"] * (way == "phone")
        for kind, way in zip(polite, channels.tolist(), strict=True)
    ]
    table = pd.DataFrame({"subject": "order", "body": tickets.texts, "channel": channels, "label": tags})
    columns = {"text": ["subject", "body"], "feature": ["channel"]}
    model = compare(table[:90], candidates=[f"{BRISK}:{bert}"], folds=2, **columns).model
    right = [set(found) == set(own) for found, own in zip(model.predict(table[90:]), tags[90:], strict=True)]
    assert np.mean(right) > 0.8


def test_a_pair_is_read_as_one_text(bert, tickets):
    labels = [str("please" in text) for text in tickets.texts]
    orders = [f"order {n}" for n in range(120)]
    pairs = replace(tickets, labels=labels).with_inputs({Field("text"): orders, Field("pair"): tickets.texts})
    model = compare(pairs, candidates=[f"{BRISK}:{bert}"], folds=2).model
    assert np.mean(model.predict([("order", text) for text in tickets.texts]) == labels) > 0.9


def test_without_the_extra_it_is_skipped_by_name(tickets, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    (skipped,) = make_plan(tickets, load_config(candidates=["tfidf", "finetune"])).skipped
    assert skipped.candidate == "finetune:e5-small"
    assert 'pip install ".[finetune]"' in skipped.reason


def test_one_recipe_for_each_value_of_a_sweep_whatever_the_classifiers():
    config = load_config(
        candidates=["finetune:mpnet"],
        classifiers=["svm", "logreg"],
        sweep={"finetune": {"epochs": [2, 4]}},
        settings={"finetune": {"max_tokens": 64}},
    )
    recipes = make_recipes(config)
    assert [recipe.candidate for recipe in recipes] == [
        "finetune(epochs=2):mpnet",
        "finetune(epochs=4):mpnet",
    ]
    assert recipes[1].settings["finetune.max_tokens"] == 64


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        ("finetune(epoch=2)", "Did you mean 'epochs'"),
        ("finetune(epochs=0)", "epochs must be a whole number from 1"),
        ("finetune(learning_rate=2)", "learning_rate must be between 0 and 1"),
        ("finetune(max_tokens=many)", "max_tokens must be a whole number"),
        ("tfidf+finetune", "cannot be joined"),
    ],
)
def test_a_bad_name_is_refused_before_any_training(candidate, message):
    with pytest.raises(InputError, match=message):
        make_recipes(load_config(candidates=[candidate]))
