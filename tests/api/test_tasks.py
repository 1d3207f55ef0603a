"""Several labels, several columns, features and dates, from a table to a saved model."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from vectorduel import InputError, compare, load_model, read_corpus
from vectorduel.data.schema import Field
from vectorduel.model.stored import write_model
from vectorduel.selection.recipes.columns import fit_columns

SMALL = {"candidates": ["tfidf"], "classifiers": ["svm"], "folds": 3}
WORDS = {
    "billing": "invoice refund card",
    "delivery": "parcel courier late",
    "login": "password locked reset",
}
NOISE = [f"w{number}" for number in range(60)]


def tagged(n=240):
    draw = random.Random(0)
    tags = [sorted(draw.sample(list(WORDS), draw.choice([0, 1, 1, 2]))) for _ in range(n)]
    texts = [
        " ".join([*(draw.choice(WORDS[tag].split()) for tag in own), *draw.sample(NOISE, 4)]) for own in tags
    ]
    return pd.DataFrame({"text": texts, "tags": tags})


def reloaded(model):
    write_model(model, Path("data"))
    return load_model("data")


@pytest.mark.parametrize("classifier", ["svm", "naivebayes", "forest(n_estimators=20)"])
def test_several_labels_are_learnt_scored_and_saved(classifier):
    table = tagged()
    result = compare(table[:180], test=table[180:], multi_label=True, **SMALL | {"classifiers": [classifier]})
    model, binarize = reloaded(result.model), MultiLabelBinarizer(classes=list(WORDS)).fit_transform
    expected = f1_score(binarize(table["tags"][180:]), binarize(model.predict(table[180:])), average="micro")
    assert result.verdict.held_out_scores["micro_f1"] == pytest.approx(expected) and expected > 0.75
    assert "micro_f1" in result.leaderboard and result.verdict.beats_guessing
    if classifier == "svm":
        texts = ["refund w1 parcel", "w1 w2 w3 w4"]
        assert model.predict(texts).tolist() == [["billing", "delivery"], []]
        assert model.predict_table(texts)["prediction"].tolist() == ["billing|delivery", ""]
        explanation = model.explain("w1 password w2")
        assert (explanation.prediction, explanation.words[0][0], explanation.lead > 0) == (
            "login",
            "password",
            True,
        )
        assert "billing|delivery" in (result.save("results") / "predictions.csv").read_text()


def test_shuffled_tags_score_at_chance():
    table = tagged(600).assign(tags=lambda table: table["tags"].sample(frac=1, random_state=0).tolist())
    verdict = compare(table, multi_label=True, tune={"svm": {"C": [0.1, 1]}}, **SMALL).verdict
    assert not verdict.beats_guessing and verdict.expected.score < verdict.guessing + 0.02


def test_columns_are_read_apart_where_a_word_means_something_else_in_each():
    draw = random.Random(0)
    rows = [(*draw.sample(["buy", "sell"], 2), draw.sample(NOISE, 2)) for _ in range(120)]
    table = pd.DataFrame(
        [(f"{a} {x}", f"{b} {y}", a) for a, b, (x, y) in rows], columns=["subject", "body", "label"]
    )
    table.loc[0, "body"], table.loc[1, "subject"] = "", None
    result = compare(table, text=["subject", "body"], **SMALL)
    scores = result.leaderboard.set_index("candidate")["accuracy"]
    assert scores["tfidf (apart)"] > 0.95 and scores["tfidf"] < 0.7
    model = reloaded(result.model)
    assert model.predict([{"body": "buy", "subject": "sell"}, {"subject": "buy", "body": None}]).tolist() == [
        "sell",
        "buy",
    ]
    assert model.explain({"subject": "sell zzz", "body": ""}).words[0][0] == "sell (subject)"
    with pytest.raises(InputError, match="the columns 'subject', 'body'"):
        model.predict(["sell"])


def test_features_are_learnt_and_unseen_or_missing_values_are_fine():
    draw = random.Random(0)
    rows = [
        (" ".join(draw.sample(NOISE, 3)), draw.choice(["Email", "chat"]), draw.uniform(0, 2000))
        for _ in range(400)
    ]
    table = pd.DataFrame(rows, columns=["text", "channel", "amount"])
    table["label"] = np.where(
        table["channel"] == "chat", "chat", np.where(table["amount"].between(500, 1500), "mid", "far")
    )
    result = compare(
        table.assign(amount=table["amount"].map("${:,.2f}".format)), feature=["channel", "amount"], **SMALL
    )
    assert result.verdict.expected.score > 0.9
    asked = pd.DataFrame(
        {"amount": [1000, 1e6, None, 20], "channel": ["EMAIL", "email", "chat", "fax"], "text": "w1"}
    )
    model = reloaded(result.model)
    assert model.predict(asked).tolist()[:3] == ["mid", "far", "chat"]
    assert np.isfinite(model.predict_proba(asked)).all()
    assert model.explain(asked.iloc[2]).words[0][0] == "chat (channel)"


def test_numbers_are_read_as_people_write_them():
    written = ["$1,200.50", " 12 %", "-3", "1e3", ".5", "(7)", "1,00,000"]
    assert list(map(float, Field("number", format=".").parse(written))) == [1200.5, 12, -3, 1e3, 0.5, -7, 1e5]
    field = Field("number", format=",")
    (column,) = fit_columns(["number"], [field.parse(["1.200,5", "3,25 €", "7", "n/a"])], np.arange(4))
    assert column.knots.tolist() == [3.25, 7, 1200.5]
    encoded = column.encode(field.parse(["3.25", "5,125", "?"]))
    assert encoded.tolist() == [[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 0, 0, 1]]


def test_an_unseen_mark_for_missing_in_a_category_is_missing():
    (column,) = fit_columns(["category"], [["", "n/a", "NAT", "NAT", "mail", "mail"]], np.arange(6))
    assert column.values.words.tolist() == ["", "mail", "nat"]
    encoded = column.encode(["\\N", "?", "<NA>", "NaT", "fax"])
    assert encoded.tolist() == [[1, 0, 0]] * 3 + [[0, 0, 1], [0, 0, 0]]


@pytest.fixture
def months():
    """Each month has two words of its own, which give the label away. No other word says anything."""
    draw = random.Random(0)
    rows = []
    for month in range(1, 13):
        for label in "ab" * 20:
            rows.append((f"{label}{month}x {' '.join(draw.sample(NOISE, 4))}", label, f"2024-{month:02}-15"))
    return pd.DataFrame(draw.sample(rows, len(rows)), columns=["text", "label", "date"])


def test_with_time_only_the_past_is_trained_on_and_a_passing_word_gives_no_gain(months):
    result = compare(months, time="date", holdout=0.17, **SMALL | {"folds": 5})
    problem, dates = result.verdict.comparison.problem, months["date"].to_numpy()
    assert len(problem.splits) == 5 and set(dates[problem.final.test]) == {"2024-11-15", "2024-12-15"}
    for split in (*problem.splits, problem.final):
        assert dates[split.train].max() < dates[split.test].min()
    assert not result.verdict.beats_guessing and result.verdict.shuffled > 0.95


def test_a_group_that_recurs_is_not_trained_on_and_one_date_is_refused(months):
    months["customer"] = np.arange(len(months)) // 2
    problem = compare(months, time="date", group="customer", **SMALL).verdict.comparison.problem
    assert not any(set(split.train // 2) & set(split.test // 2) for split in problem.splits)
    with pytest.raises(InputError, match=r"same time|one date|--time"):
        compare(months.assign(date="2024-01-15"), time="date", **SMALL)
    with pytest.raises(InputError, match="without times"):
        compare(read_corpus(months), time="date", **SMALL)


def test_the_final_fit_learns_from_the_held_out_rows_after_they_are_scored(months):
    plain, whole = (compare(months, time="date", holdout=0.17, refit_all=on, **SMALL) for on in (False, True))
    december = months[months["date"] == "2024-12-15"]
    assert whole.verdict.held_out == plain.verdict.held_out
    assert (
        plain.model.score(december, december["label"]) < 0.75 < whole.model.score(december, december["label"])
    )
    assert (plain.model.trained_on_held_out, reloaded(whole.model).trained_on_held_out) == (False, True)
