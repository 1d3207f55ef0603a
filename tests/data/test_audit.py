import json
import random
from pathlib import Path

import typer
from typer.testing import CliRunner

from vectorduel.cli.inspect import inspect
from vectorduel.data.corpus import Corpus
from vectorduel.data.reading import read_corpus
from vectorduel.data.schema import Field
from vectorduel.task.audit import audit


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_each_finding_is_counted_and_placed():
    rows = [
        ("Hello  there", "a", False),
        ("hello there", "b", False),
        ("?", "a", False),
        ("fine", "a", False),
        ("FINE", "a", True),
        ("new", "c", True),
    ]
    texts, labels, held_out = zip(*rows, strict=True)
    found = audit(Corpus(texts, labels, held_out=held_out, row_numbers=range(11, 17)), folds=3)
    assert found.class_counts == {"a": 4, "b": 1, "c": 1}
    assert (found.imbalance, found.held_out, found.small_classes) == (4, 2, ["b"])
    assert (found.duplicates, found.conflicts, found.overlap, found.empty_texts) == (2, 1, 1, 1)
    expected = ["'b' (1)", "(row 15)", "never predicted: 'c'", "(row 12, 15)", "row 11, 12)", "(row 13)"]
    assert all(part in warning for part, warning in zip(expected, found.warnings, strict=True))


def test_pairs_are_duplicates_only_when_both_texts_are():
    assert audit(read_corpus([("a", "b"), ("a", "c"), ("a", "B")], label=["x", "y", "x"])).duplicates == 1


def test_imbalance_and_look_alike_classes_are_named():
    labels = ["1"] * 10 + ["1.0", "paid", "paid."]
    warnings = " ".join(audit(Corpus([f"text {n}" for n in range(13)], labels)).warnings)
    assert "imbalanced: '1' has 10 rows" in warnings
    assert "'1.0' and '1', 'paid.' and 'paid'" in warnings


def test_inspect_prints_json_and_no_warning_for_a_clean_file(tickets_csv):
    found = json.loads(run(tickets_csv, "--json"))
    assert (found["documents"], found["text_column"], found["label_column"]) == (120, "text", "label")
    assert found["class_counts"] == {"billing": 40, "delivery": 40, "login": 40}
    assert found["warnings"] == []


def test_inspect_shows_markup_as_text_and_no_control_codes():
    Path("a.csv").write_text("text,label\n\x1b[2Jwiped [/b],[red]a\nother :smile:,[/x]\n")
    shown = run("a.csv")
    assert all(part in shown for part in ("[red]a", "[/x]", "wiped [/b]", ":smile:"))
    assert "\x1b[2J" not in shown


def test_row_numbers_come_with_their_file():
    Path("past.csv").write_text("text,label\none,a\ntwo,b\nthree,b\n")
    Path("later.csv").write_text("text,label\nthree,b\nnew,a\none,b\n")
    warnings = " ".join(audit(read_corpus("past.csv", test="later.csv")).warnings)
    assert "also in the training rows (row 2, 4 of later.csv)" in warnings
    assert "different labels (the first in row 2 of past.csv, 4 of later.csv)" in warnings


def test_only_features_that_give_the_label_away_are_named():
    draw = random.Random(0)
    labels = sorted(draw.choices(["billing", "login", "refund"], k=300))
    features = {
        "team": [draw.choice(["x", "y"]) + label for label in labels],
        "paid back": [f"{draw.uniform(1, 90):.2f}" if label == "refund" else "" for label in labels],
        "channel": [draw.choice(["mail", "chat"]) for _ in labels],
        "helpful": [label if draw.random() < 0.6 else draw.choice(labels) for label in labels],
        "amount": [f"{draw.uniform(1, 90):.2f}" for _ in labels],
        "key": [f"T-{n:03}" for n in range(300)],
    }
    inputs = {Field("text"): [f"text {n}" for n in range(300)]}
    inputs |= {Field("category", name): cells for name, cells in features.items()}
    team, paid = audit(Corpus([], labels).with_inputs(inputs)).warnings
    assert "'team' gives the label away" in team and all(label in team for label in labels)
    assert "'paid back' gives the label away" in paid and "are 'refund'." in paid


def test_inspect_takes_several_labels_and_columns():
    Path("a.csv").write_text(
        "day,subject,body,via,tags,split\n2024-03-02,Hi,pay,web,a|b,train\n2024-03-05,,late,app,b,train\n"
        "2024-03-01,Hello,,web,,train\n2024-03-03,Hey,you,,a,test\n"
    )
    flags = ["a.csv", "--text", "subject", "--text", "body", "--feature", "via", "--time", "day"]
    found = json.loads(run(*flags, "--json"))
    assert (found["documents"], found["class_counts"], found["multi_label"]) == (4, {"a": 2, "b": 2}, True)
    assert [found[key] for key in ("text_columns", "feature_columns", "time_column")] == [
        ["subject", "body"],
        ["via"],
        "day",
    ]
    assert "1 text with no label (row 4)" in " ".join(found["warnings"])
    assert "1 row with a date before the last training row" in " ".join(found["caveats"])
    assert "from 2024-03-01 to 2024-03-05" in run(*flags)
    assert json.loads(run(*flags, "--json", "--no-multi-label"))["class_counts"] == {"a": 1, "a|b": 1, "b": 1}
