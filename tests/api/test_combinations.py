"""Every two options together must keep the verdict honest.

To add an option, write one function under ``@option`` that changes the ``Case``. If it cannot go with another
one, name that pair in ``REFUSED`` (the product refuses it) or ``ALTERNATIVES`` (it makes no sense).
"""

import json
import random
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sklearn.metrics import accuracy_score, f1_score, mean_absolute_error
from sklearn.preprocessing import MultiLabelBinarizer

from vectorduel import InputError, compare, export
from vectorduel.report.predictions import predictions
from vectorduel.serving.app import make_app
from vectorduel.serving.versions import Follower, Version

FAMILIES, CLASSES = 150, ["billing", "login", "parcel"]
ORDER = ["login", "parcel", "billing"]
PATHS = {"billing": "billing,other", "parcel": "billing,parcel", "login": "login,other"}
OPTIONS = {}
ALTERNATIVES = {frozenset(pair) for pair in combinations(["holdout", "held_out_file", "split"], 2)}
REFUSED = {
    frozenset(["pairs", "columns"]): "--text once, or leave out --text-pair",
    frozenset(["several_labels", "ordered"]): "An order needs one plain label a text",
    frozenset(["several_labels", "levels"]): "Leave out --multi-label",
    frozenset(["several_labels", "classes"]): "--classes needs one plain label a text",
    frozenset(["levels", "classes"]): "--classes needs one plain label a text",
    frozenset(["ordered", "levels"]): "An order needs one plain label a text",
}
"""``frozenset`` of two options -> a pattern that the refusal must match."""


@dataclass
class Case:
    """Rows come in families of three with one label, so a model that has seen one knows the others.

    The second row is a copy of the first. The third is related only if an option makes it so.
    """

    table: pd.DataFrame
    random: np.random.Generator
    settings: dict = field(default_factory=lambda: {"text": ["text"], "label": "label", "classifiers": "svm"})
    related: bool = False
    keys: list[str] = field(default_factory=lambda: ["text"])
    """The columns whose values no two sides of a split may share."""

    def is_test_row(self):
        """A split as users make one: it parts families, and is only roughly in order of time."""
        chance = self.random.random(len(self.table))
        return (self.table["family"] >= 0.8 * FAMILIES) | (chance < 0.1)


def option(function):
    OPTIONS[function.__name__] = function
    return function


@option
def several_labels(case):
    case.settings["multi_label"] = True


@option
def pairs(case):
    case.table["answer"] = "about " + case.table["token"]
    case.settings["text_pair"], case.related = "answer", True
    case.keys.append("answer")


@option
def columns(case):
    case.table["subject"] = "on " + case.table["text"].str.split().str[0]
    case.settings["text"].append("subject")


@option
def features(case):
    case.table["channel"] = case.random.choice(["mail", "chat"], len(case.table))
    case.settings["feature"] = "channel"


@option
def groups(case):
    tokens = case.table["token"]
    case.table["text"] += " " + tokens
    case.table["customer"] = tokens.where(case.table.index % 3 < 2, tokens.str.upper())
    case.settings["group"], case.related = "customer", True
    case.keys.append("customer")


@option
def dates(case):
    days = case.table["family"] + case.random.integers(8, size=len(case.table))
    case.table["date"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).astype(str)
    case.settings["time"] = "date"


@option
def holdout(case):
    case.settings["holdout"] = 0.2


@option
def held_out_file(case):
    case.table["in_test_file"] = case.is_test_row()


@option
def split(case):
    case.table["split"] = np.where(case.is_test_row(), "test", "train")


@option
def sample(case):
    case.settings["sample"] = 280


@option
def refit_all(case):
    case.settings["refit_all"] = True


@option
def budget(case):
    case.settings |= {"budget": 0.01, "classifiers": "svm,naivebayes"}


@option
def race(case):
    case.settings |= {"search": "race", "classifiers": "svm,naivebayes"}


@option
def accuracy(case):
    case.settings["metric"] = "accuracy"


@option
def target_precision(case):
    case.settings["target_precision"] = 0.8


@option
def rename(case):
    case.settings["rename"] = {"Sign In": "login"}


@option
def ordered(case):
    case.settings |= {"order": ORDER, "classifiers": case.settings["classifiers"] + ",ordinal_svm"}


@option
def levels(case):
    case.settings |= {"levels": ["top", "sub"], "label": None}


@option
def student(case):
    """The other texts have no label. A third of them are relatives of labelled rows, which could leak."""
    case.settings["candidates"] = ["student(features=tfidf):tfidf"]


@option
def classes(case):
    words = [*CLASSES, *(f"w{word}" for word in range(60))]
    vectors = np.eye(len(words), 8) + np.random.default_rng(0).normal(0, 0.05, (len(words), 8))
    vectors[len(CLASSES) :] *= 0.1
    pd.DataFrame(vectors, words).to_csv("vectors.txt", sep=" ", header=False)
    case.settings["classes"] = CLASSES
    case.settings["candidates"] = [*case.settings.get("candidates", ["tfidf"]), "names:vectors.txt"]


@option
def corrections(case):
    case.table["id"] = [f"T-{row}" for row in case.table.index]


@option
def picked(case):
    """Whole families that ``suggest`` chose: they train, never score, and give the model a picker."""
    case.table["picked_by"] = np.where(case.table["family"] % 4 == 1, "doubt", "")


@option
def max_latency(case):
    case.settings["max_latency"] = 10_000


def covering_sets():
    """Few sets of options, in which every two are once both on, and once each without the other."""
    apart, draw = ALTERNATIVES | set(REFUSED), random.Random(0)

    def covered(chosen):
        return {(a, b, a in chosen, b in chosen) for a, b in combinations(OPTIONS, 2)}

    def some_options():
        chosen = []
        for name in draw.sample(list(OPTIONS), len(OPTIONS)):
            if draw.random() < 0.6 and not any({name, other} in apart for other in chosen):
                chosen.append(name)
        return [name for name in OPTIONS if name in chosen]

    states = product(combinations(OPTIONS, 2), [(True, True), (True, False), (False, True)])
    missing = {(*pair, *on) for pair, on in states if not (all(on) and set(pair) in apart)}
    while missing:
        best = max((some_options() for _ in range(50)), key=lambda chosen: len(covered(chosen) & missing))
        if covered(best) & missing:
            missing -= covered(best)
            yield best


def run(names, shuffled):
    """The result, and the table in the order of its corpus's rows. Shuffled labels say nothing of a text."""
    rng, family = np.random.default_rng(0), np.repeat(np.arange(FAMILIES), 3)
    source = np.arange(len(family)) - (np.arange(len(family)) % 3 == 1)
    words = [" ".join(f"w{word}" for word in rng.integers(60, size=4)) + f" id{row}" for row in source]
    table = pd.DataFrame(
        {"family": family, "text": np.array(words)[source], "token": [f"f{n}" for n in family]}
    )
    case = Case(table, rng)
    for name in names:
        OPTIONS[name](case)
    owner = 3 * family if case.related else source
    flags = np.eye(3, dtype=bool)[rng.integers(3, size=len(table))]
    if "several_labels" in names:
        flags |= rng.random(flags.shape) < 0.2
    labels = [np.array(CLASSES)[own].tolist() for own in flags[owner]]
    old_names = {"login": "sign in"} if "rename" in names else {}
    spelt = [
        [old_names.get(name, name) for name in own] if row % 2 else own for row, own in enumerate(labels)
    ]
    table["label"] = spelt if "several_labels" in names else [label for (label,) in spelt]
    if "levels" in names:
        table[["top", "sub"]] = [PATHS[own[0]].split(",") for own in labels]
        table.loc[1::2, "top"] = table["top"].replace(old_names)
        if "student" not in names:  # A student is refused rows that have only an upper level.
            table.loc[2::9, "sub"] = ""
    if not shuffled:
        told = (rng.random(len(table)) < 0.8)[source].tolist()
        table["text"] += [f" {' '.join(own)}" * tells for own, tells in zip(labels, told, strict=True)]
    table.loc[1::3, "text"] = table["text"].str.upper()
    if "student" in names:
        others = table.sample(150, random_state=0)
        case.settings["unlabelled"] = others.assign(
            text=others["text"].where(others.index % 3 == 0, others["text"] + " too")
        )
    if "corrections" in names:
        case.settings["corrections"] = spoil(table, names)
    data, in_file = table, table.pop("in_test_file") if "in_test_file" in table else None
    if in_file is not None:
        data, case.settings["test"] = table[~in_file], table[in_file]
        table = pd.concat([data, table[in_file]])
    result = compare(data, tune={}, folds=3, **{"candidates": "tfidf"} | case.settings)
    corpus = result.verdict.comparison.corpus
    in_test = np.zeros(len(corpus), bool) if in_file is None else np.array(corpus.held_out)
    return result, table.iloc[np.array(corpus.row_numbers) - 1 + len(data) * in_test], case


def spoil(table, names):
    """Give ten rows a wrong label, and write the list that corrects them."""
    rows = table.index[3:300:30]
    if "levels" in names:
        right = (table["top"][rows] + " > " + table["sub"][rows]).str.removesuffix(" > ")
        table.loc[rows, ["top", "sub"]] = PATHS["login"].split(",")
    else:
        right = table["label"][rows].map(lambda own: own if isinstance(own, str) else "|".join(own))
        table.loc[rows, "label"] = table["label"][rows + 3].to_numpy()
    pd.DataFrame({"id": table["id"][rows], "label": right}).to_csv("corrections.csv", index=False)
    return "corrections.csv"


def scikit_learns(written, metric):
    if metric == "mae":
        return mean_absolute_error(*(written[side].map(ORDER.index) for side in ("label", "prediction")))
    true, given = (
        [cell.split("|") if cell else [] for cell in written[side]] for side in ("label", "prediction")
    )
    flags = MultiLabelBinarizer().fit(true + given)
    true, given = flags.transform(true), flags.transform(given)
    return accuracy_score(true, given) if metric == "accuracy" else f1_score(true, given, average="macro")


def assert_ships(model, table):
    """The server and an export give the model's answers."""
    rows, expected = table[model.inputs.column_names], model.predict_table(table)
    server = TestClient(make_app(Follower("results", Version("one", model)), 100_000))
    served = server.post("/invocations", json={"inputs": rows.to_dict("records")}).json()["predictions"]
    assert served == expected.to_dict("records")
    session = onnxruntime.InferenceSession(export(model, "portable") / "model.onnx")
    (labels,) = session.run(["label"], rows.to_dict("list"))
    assert labels.tolist() == expected["prediction"].tolist()


SETS = pytest.mark.parametrize("names", list(covering_sets()), ids="+".join)


@SETS
def test_no_unit_or_future_is_learnt_from_and_the_scores_are_scikit_learns(names):
    result, table, case = run(names, shuffled=False)
    verdict, comparison = result.verdict, result.verdict.comparison
    problem = comparison.problem
    assert bool(len(problem.final.test)) == any(
        name in names for name in ("holdout", "held_out_file", "split")
    )
    for each in (*problem.splits, problem.final):
        train, scored = table.iloc[each.train], table.iloc[each.test]
        for key in case.keys:
            assert set(train[key].str.lower()).isdisjoint(scored[key].str.lower()), (each.name, key)
        if "picked" in names:
            assert not scored["picked_by"].any()
        if "dates" in names and len(scored):
            assert train["date"].max() <= scored["date"].min()

    written = predictions(comparison, verdict.answers)
    if "corrections" in names:
        right = pd.read_csv("corrections.csv", index_col="id")["label"].str.replace("sign in", "login")
        used = pd.Series(map("|".join, comparison.corpus.label_sets), comparison.corpus.ids)
        assert len(shared := used.index.intersection(right.index)) and used[shared].equals(right[shared])
    assert verdict.estimate(verdict.recommended).score == pytest.approx(
        scikit_learns(written, comparison.metric)
    )
    if len(problem.final.test):
        written = predictions(comparison, verdict.held_out_answers)
        assert verdict.held_out.score == pytest.approx(scikit_learns(written, comparison.metric))
    assert verdict.scale.sign * (verdict.expected.score - verdict.guessing) > 0
    assert json.loads(json.dumps(verdict.as_dict(), allow_nan=False))["sentences"] == verdict.sentences
    assert (result.model.picker is not None) == ("picked" in names)
    assert_ships(result.model, table[:20])


@SETS
def test_shuffled_labels_score_at_chance(names):
    verdict = run(names, shuffled=True)[0].verdict
    assert not verdict.beats_guessing
    for estimate in (verdict.expected, verdict.held_out):
        assert estimate is None or verdict.scale.sign * (estimate.score - verdict.guessing) < 0.2


@pytest.mark.parametrize("pair", REFUSED)
def test_a_conflict_is_refused_by_name(pair):
    with pytest.raises(InputError, match=REFUSED[pair]):
        run([name for name in OPTIONS if name in pair], shuffled=False)
