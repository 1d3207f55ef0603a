"""What a label column means where it could mean two things."""

import numpy as np
import pandas as pd
import pytest

from vectorduel.data.reading import read_corpus
from vectorduel.utils.errors import InputError


def read(options=None, **columns):
    rows = len(next(iter(columns.values())))
    frame = pd.DataFrame({"text": [f"this is text {n}" for n in range(rows)], **columns})
    return read_corpus(frame, **options or {})


def notices(corpus):
    return " ".join(corpus.notices)


@pytest.mark.parametrize(
    ("labels", "settled"),
    [
        (["Billing, other", "Billing", "Login"], [("Billing", "other"), ("Billing",), ("Login",)]),
        (["Billing, other", "Billing", "other"], [("Billing", "other"), ("Billing",), ("other",)]),
        (["pay|refund", "pay|invoice", "box|late"], [("pay", "refund"), ("invoice", "pay"), ("box", "late")]),
        (["bug ui", "bug", "ui"], [("bug", "ui"), ("bug",), ("ui",)]),
    ],
)
def test_a_flag_settles_a_doubtful_cell(labels, settled):
    if labels[0] == "pay|refund":  # No part is a class by itself, and each keeps its place.
        assert read(label=labels).labels == labels and "use --multi-label" in notices(read(label=labels))
    else:
        with pytest.raises(InputError, match="--multi-label or --no-multi-label"):
            read(label=labels)
    assert read({"multi_label": True}, label=labels).labels == settled
    assert not read({"multi_label": False}, label=labels).notices


@pytest.mark.parametrize(
    "labels",
    [
        ["C#", "F#", "C++", "C"],
        ["very good", "good", "very bad", "bad"],
        ["1", "1,5", "2", "2,5", "5"],
        ["[deleted]", "(none)", "<unk>", "{x}"],
        ["(0, 10]", "(10, 20]"],
        ["-1", "1"],
    ],
)
def test_classes_that_only_look_like_lists(labels):
    assert read(label=labels).labels == labels


def test_the_flag_keeps_texts_without_a_label_and_classes_of_two_words():
    for labels in (["card lost", "", "late box"], [["card lost"], [], ["late box"]]):
        assert read(label=labels).labels == ["card lost", "late box"]
        assert read({"multi_label": True}, label=labels).labels == [("card lost",), (), ("late box",)]


def test_one_joiner_serves_a_file_and_its_test_file():
    later = pd.DataFrame({"text": ["one", "two"], "label": ["Billing, other", "LOGIN"]})
    corpus = read({"test": later}, label=["login|Billing, other", "login", "login|login"])
    assert corpus.labels == [
        ("Billing, other", "login"),
        ("login",),
        ("login",),
        ("Billing, other",),
        ("login",),
    ]


def test_one_label_may_be_forced_on_cells_that_are_text():
    assert read({"multi_label": False}, label=["[1, 5]", "[6, 9]"]).labels == ["[1, 5]", "[6, 9]"]


def test_two_columns_of_flags_need_the_flag_or_their_names():
    columns = {"spam": [1, 1, 0, 0], "rude": [1, 0, 0, 1]}
    with pytest.raises(InputError, match=r"'spam' or 'rude'.*--multi-label"):
        read(**columns)
    for options in ({"multi_label": True}, {"label": "spam, rude"}, {"label": ["rude", "spam"]}):
        assert read(options, **columns).labels == [("rude", "spam"), ("spam",), (), ("rude",)]
    assert read({"label": "spam"}, **columns).labels == ["1", "1", "0", "0"]


def test_flags_that_often_say_no_to_every_class_keep_those_rows():
    assert read(a=[1, 0, 0, 0], b=[0, 1, 0, 0], c=[0, 0, 1, 0]).labels == [("a",), ("b",), ("c",), ()]


def test_numbered_columns_of_a_second_annotator_or_a_finer_class_are_not_more_labels():
    for second in (["a", "a", "", "b"], ["a1", "b1", "", "b2"]):
        assert read(label=list("abab"), label_2=second).labels == list("abab")


@pytest.mark.parametrize(
    ("labels", "splits", "kept"),
    [
        ("0 1 -1 -1", "train train test test", "0 1"),
        ("-1 1 -1 -1", "train train test test", "-1 1 -1 -1"),
        ("0 1 -1 1", "train train test test", "0 1 -1 1"),
    ],
)
def test_minus_one_is_no_label_only_in_exactly_the_test_rows(labels, splits, kept):
    assert read(label=labels.split(), split=splits.split()).labels == kept.split()


def test_a_test_file_of_placeholders_is_refused():
    with pytest.raises(InputError, match="label -1, which means none"):
        read({"test": (["some text"], [-1])}, label=[0, 1])


@pytest.mark.parametrize("name", ["annotator", "updated_by", "status", "_session_id", "predicted_label"])
def test_bookkeeping_is_the_label_only_when_it_is_named(name):
    people = {name: ["x", "x", "y", "y"]}
    assert read(**people, bereich=list("abab")).label_column == "bereich"
    assert read(**people, bereich=[["a"], ["b"], ["a"], ["b"]]).label_column == "bereich"
    with pytest.raises(InputError, match=f"{name!r} looks like bookkeeping.*--label"):
        read(**people)
    assert read({"label": name}, **people).labels == people[name]


def test_a_list_beside_a_plain_column():
    lists = [["a"], ["a", "b"], ["b"], ["a"]]
    assert read(source=list("xxyy"), tags=lists).label_column == "tags"
    corpus = read(category=list("xxyy"), tags=lists)
    assert corpus.label_column == "category" and "'tags' could be the labels too" in notices(corpus)


def test_the_status_of_a_ticket_is_not_that_of_its_label():
    states = ["approved", "approved", "pending", "rejected"]
    assert not read(label=list("abab"), status=["open", "closed", "pending", "rejected"]).notices
    corpus = read(label=list("abab"), status=states)
    assert len(corpus) == 4 and "'pending' stayed in (row 3, 4)" in notices(corpus)
    assert len(read(label=list("abab"), **{"label status": states})) == 2


def test_prodigy_asking_about_one_label_gives_two_classes():
    columns = {"label": ["SPAM"] * 3, "answer": ["accept", "reject", "ignore"]}
    assert read(**columns).labels == ["SPAM", "not SPAM"]
    assert read({"label": "answer"}, **columns).labels == columns["answer"]


def annotation(truth=False, **answers):
    results = [{"from_name": question, "value": {"choices": [label]}} for question, label in answers.items()]
    return {"result": results, "ground_truth": truth}


def test_annotators_are_outvoted_by_a_majority_or_by_the_ground_truth():
    a, b = annotation(team="a"), annotation(team="b")
    corpus = read(annotations=[[a, b, b], [a, b], [b, b, annotation(True, team="a")]])
    assert corpus.labels == ["b", "a"] and "was not accepted: row 2" in notices(corpus)


def test_tasks_that_nobody_annotated_may_have_come_with_labels():
    tasks = [{"data": {"text": "some words", "category": label}, "annotations": []} for label in "ab"]
    assert read_corpus(tasks).labels == ["a", "b"]


def test_an_object_beside_the_label_changes_nothing():
    objects = [{"topic": topic, "bytes": b"\xff\xd8"} for topic in "xxyy"]
    assert read(topic=list("abab"), image=objects).labels == list("abab")
    assert read({"text": np.int64(0), "label": np.int64(1)}, a=["x", "y"]).labels == ["x", "y"]


def test_several_questions_or_none_are_not_guessed():
    tasks = [[annotation(team=team, mood=mood)] for team, mood in ("ax", "by")]
    with pytest.raises(InputError, match=r"questions 'mood', 'team'.*--label"):
        read(annotations=tasks)
    assert read({"label": "Team"}, annotations=tasks).labels == ["a", "b"]
    with pytest.raises(InputError, match="No task of this Label Studio export has a choice"):
        read_corpus([{"data": {"text": "some words"}, "annotations": [], "updated_by": n} for n in (1, 2)])


def test_a_label_in_an_object_may_be_called_like_a_flag():
    rows = [{"text": f"text {n}", "labels": [{"name": name}]} for n, name in enumerate(["x", "no", "1"] * 2)]
    assert list(read_corpus(rows).labels) == ["x", "no", "1"] * 2
