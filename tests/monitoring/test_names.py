"""From the names of the classes to a model, with no labels and with a few."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vectorduel import InputError, compare, evaluate, load_model
from vectorduel.data.class_list import read_class_list

CLASSES = {"billing": "invoice", "delivery": None, "login": None}


@pytest.fixture(scope="module")
def names(tmp_path_factory, draw):
    """The settings of a run on made-up word vectors, in which a topic's words and its name lie together."""
    folder, random = tmp_path_factory.mktemp("names"), np.random.default_rng(0)
    topics = ("billing", "delivery", "login", "garden")
    rows = draw(2000, seed=9, topics=topics)
    words = rows.assign(word=rows.body.str.split()).explode("word", ignore_index=True)
    shares = pd.crosstab(words.word, words.queue, normalize="index")[list(topics)]
    vectors = pd.concat([shares[words.groupby("word").size() > 20], pd.DataFrame(np.eye(4), topics, topics)])
    vectors = vectors.join(pd.DataFrame(random.normal(0, 0.03, (len(vectors), 8)), vectors.index))
    vectors.to_csv(folder / "vectors.txt", sep=" ", header=False)
    return {"candidates": [f"names:{folder / 'vectors.txt'}"], "store": folder / "store"}


@pytest.fixture(scope="module")
def inbox(draw):
    return draw(500, seed=1).drop_duplicates("body").reset_index(names="id")


def test_names_alone_give_a_model_and_no_score_and_the_loop_goes_on(names, inbox, draw):
    texts = inbox[["id", "body"]].assign(body=inbox.body + " <b>", channel=inbox.id % 2, label="")
    result = compare(texts, classes=CLASSES, **names)
    assert result.verdict.expected is None and result.leaderboard.empty and "no score" in str(result)
    folder, test = result.save("results"), draw(300, seed=2)
    model = load_model(folder)
    assert model.score(test.body, test.queue) > 0.75
    assert evaluate(model, texts.assign(label=inbox.queue)).metrics["accuracy"].score > 0.75
    sizes = json.loads((folder / "verdict.json").read_text())["from_names"]["texts"]
    assert sizes == pd.Series(model.predict(texts)).value_counts().to_dict()
    assert " &lt;b&gt;" in (folder / "report.html").read_text()

    first = pd.read_csv(folder / "label_first.csv")
    assert first.picked_by.value_counts().to_dict() == {"random": 50, "doubt": 50}
    first["label"] = inbox.set_index("id").queue[first.id].tolist()
    Path("data").mkdir()
    texts.to_csv("data/inbox.csv", index=False)
    first.to_csv("data/label_first.csv", index=False)
    second = compare("data", classes=CLASSES, **names)
    assert len(second.verdict.comparison.corpus.unlabelled) == len(texts) + 100
    assert len(compare(first, classes=CLASSES, unlabelled=texts, **names).leaderboard) == 2, "With a student."
    assert second.verdict.as_dict()["documents"] == 50 and second.verdict.expected.score > 0.7
    second.save("results")
    assert not (folder / "label_first.csv").exists()
    with pytest.raises(InputError, match="learnt from labels"):
        result.save("results")


def test_it_names_the_classes_that_overlap_or_claim_nothing(names, inbox):
    verdict = compare(inbox.body.tolist(), classes=CLASSES | {"Payment": "billing invoice"}, **names).verdict
    assert [pair["labels"] for pair in verdict.overlaps] == [["Payment", "billing"]]
    assert compare(inbox.body.tolist(), classes=CLASSES | {"unknown": None}, **names).verdict.unclaimed == [
        "unknown"
    ]
    sound = compare(inbox.body.tolist(), classes=CLASSES, **names).verdict
    assert not sound.unclaimed and not sound.overlaps


def test_with_a_few_labels_it_competes_and_only_they_score(names, inbox):
    rows = inbox.assign(queue=inbox.queue.where((inbox.id < 30) & (inbox.queue != "login")))
    settings = names | {"candidates": ["tfidf", *names["candidates"]], "classifiers": "ridge"}
    result = compare(rows, classes=["Billing", "delivery", "login"], **settings)
    comparison = result.verdict.comparison
    assert len(comparison.entries) == 2 and not result.failures
    assert np.count_nonzero(comparison.fold >= 0) == rows.queue.count()
    model = compare(rows, classes=list(CLASSES), **names).model
    assert np.mean(model.predict(inbox.body[inbox.queue == "login"]) == "login") > 0.6


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("classes.txt", "\ufeffcard_fee: a charge, or a fee\r\n\r\nno\r\n"),
        ("classes.yaml", "card_fee:\n  description: a charge, or a fee\nno:\n"),
        ("classes.yml", "classes:\n- card_fee: a charge, or a fee\n- no\n"),
        ("classes.json", '[{"name": "card_fee", "description": "a charge, or a fee"}, "no"]'),
        ("classes.json", '{"card_fee": "a charge, or a fee", "no": null}'),
        ("classes.csv", "Class;Description\ncard_fee;a charge, or a fee\nno;\n"),
        ("classes.csv", 'card_fee,"a charge, or a fee"\nno,\n'),
    ],
)
def test_a_class_file_in_any_usual_form(name, content):
    Path(name).write_text(content, encoding="utf-8")
    assert read_class_list(name) == {"card_fee": ("card fee: a charge, or a fee",), "no": ("no",)}


def test_examples_stand_beside_the_name():
    Path("classes.csv").write_text("name,example\nlogin,I am locked out\n7,refund me\nlogin,bad password\n")
    expected = {"login": ("login", "I am locked out", "bad password"), "7": ("refund me",)}
    assert read_class_list("classes.csv") == expected
    assert read_class_list({"login": list(expected["login"][1:]), 7: {"examples": ["refund me"]}}) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.txt", "\n", "no class"),
        ("c.csv", "", "no class"),
        ("c.yaml", "", "no class"),
        ("c.txt", "billing\n", "only one class, 'billing'"),
        ("c.txt", "billing\nlogin\nBilling: fees", "'billing' twice"),
        ("c.yaml", "billing: a\nlogin: b\nbilling: c", "'billing' twice"),
        ("c.csv", "name\nbilling\nlogin\nbilling", "'billing' twice"),
        ("c.txt", "0\n1", "Give it a description"),
        ("c.txt", "billing\nlogin", "lacks 'delivery'"),
    ],
)
def test_a_bad_class_file_gets_a_clear_message(names, inbox, name, content, message):
    Path(name).write_text(content)
    with pytest.raises(InputError, match=f"--classes.*{message}"):
        compare(inbox[:60], classes=name, **names)


def test_what_needs_labels_or_names_is_refused_without_them(names, inbox):
    with pytest.raises(InputError, match="leave out --target-precision"):
        compare(inbox[["body"]], classes=CLASSES, target_precision=0.9, **names)
    with pytest.raises(InputError, match="Give them with --classes"):
        compare(inbox, **names)
