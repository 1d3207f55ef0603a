import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from vectorduel import compare
from vectorduel.selection.presets import PRESETS, Preset
from vectorduel.studies.catalog import read_catalog
from vectorduel.studies.lab import Lab
from vectorduel.studies.sparse_victory import RowCapped, imbalance
from vectorduel.studies.sparse_victory_wins import sparse_margins
from vectorduel.utils.errors import InputError

SMALL = "word2vec(dim=8,epochs=5)"


@pytest.fixture(scope="module")
def out(tickets, tmp_path_factory, write_rows, carry_out):
    folder = tmp_path_factory.mktemp("sparse")
    write_rows(folder / "a.csv", ["text", "label"], zip(tickets.texts, tickets.labels, strict=True))
    pairs = [
        (text, text[::-1], label == "login")
        for text, label in zip(tickets.texts, tickets.labels, strict=True)
    ]
    write_rows(folder / "b.csv", ["text", "text_pair", "label"], pairs)
    listed = [
        ("=a|<b>", "a.csv", "News", "xx"),
        ("pairs", "b.csv", "mine", ""),
        ("lost", "c.csv", "news", ""),
    ]
    write_rows(folder / "catalog.csv", ["name", "file", "category", "language"], listed)
    settings = {
        "classifiers": {"GradientBoost": "boosting(n_estimators=3)"},
        "caps": {"GradientBoost": {"rows": 30, "classes": 2}},
        "arms": {
            "published": {
                "words": 840,
                "classifiers": ["GradientBoost", "Logit", "SVM"],
                "word_vectors": {"Word2Vec": f"halving:{SMALL}"},
            },
            "corrected": {"words": 840, "word_vectors": {"Word2Vec": f"mean:{SMALL}"}},
            "modern": {
                "protocol": "strict",
                "classifiers": ["SVM"],
                "sparse": {"Tf-Idf": "tfidf"},
                "contextual": {"Dense": f"mean:{SMALL}"},
            },
            "neural": {
                "protocol": "strict",
                "classifiers": ["SVM", "MLP"],
                "sparse": {"Tf-Idf": "tfidf"},
                "word_vectors": {"Word2Vec": f"mean:{SMALL}"},
            },
            "corrected-all-rows": {
                "protocol": "strict",
                "classifiers": ["SVM"],
                "sparse": {"Tf-Idf": "tfidf"},
                "word_vectors": {"Word2Vec": f"mean:{SMALL}"},
            },
        },
    }
    return carry_out("sparse-victory", folder, settings, str(folder), short=True)


@given(st.lists(st.integers(1, 10**6), min_size=2, max_size=12))
def test_imbalance_is_equation_1(sizes):
    assert imbalance(sizes) == pytest.approx(sum(abs(a - b) / (a + b) for a, b in combinations(sizes, 2)))


@pytest.mark.parametrize("part", ["published", "corrected"])
def test_tfidf_scores_what_scikit_learn_does_on_the_papers_split(out, table, tickets, part):
    train, test, y_train, y_test = train_test_split(
        tickets.texts, tickets.labels, test_size=0.2, random_state=42
    )
    vectorizer = TfidfVectorizer(token_pattern=r"\w+").fit(train)
    if part == "published":
        counted = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 3), use_idf=False, norm=None)
        frequency = np.asarray(counted.fit_transform(tickets.texts).sum(axis=0)).ravel()
        top = counted.get_feature_names_out()[np.argsort(-frequency, kind="stable")[:300]]
        vectorizer = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 3), vocabulary=top).fit(
            tickets.texts
        )
    predicted = (
        LogisticRegression().fit(vectorizer.transform(train), y_train).predict(vectorizer.transform(test))
    )
    ours = table(out, "scores").query("part == @part and method == 'Tf-Idf' and classifier == 'Logit'")
    assert ours["macro_f1"].iloc[0] == pytest.approx(f1_score(y_test, predicted, average="macro"))


def test_sets_are_sampled_by_words_and_described_whole(out, table):
    sets = table(out, "data-sets")
    assert sets["rows"].tolist() == [120, 120]
    assert sets["rows, published"].tolist() == [120, 60]  # A pair's two texts are joined.
    assert sets["imbalance"].tolist() == pytest.approx([0, 1 / 3])


def test_a_table_is_the_mean_of_its_scores_beside_the_papers(out, table):
    scores = table(out, "scores").query("part == 'published' and dataset != 'pairs' and method == 'Tf-Idf'")
    rows = table(out, "table-2").query("category == 'news' and column == 'Tf-Idf'").set_index("source")
    assert rows.loc["ours", "recall"] == pytest.approx(100 * scores["macro_recall"].mean())
    assert rows.loc["paper", ["precision", "recall", "accuracy"]].tolist() == [63.0, 60.0, 77.6]
    assert {path.stem for path in out.glob("table-*")} == {"table-1", "table-2", "table-5", "table-8"}


def test_an_arm_without_word_vectors_has_one_contest(out, table):
    f1 = table(out, "scores").query("part == 'modern'").pivot_table("macro_f1", "dataset", "method")
    (row,) = table(out, "wins").query("arm == 'modern'").itertuples()
    assert (row.against, row.margin) == ("Dense", pytest.approx(100 * (f1["Tf-Idf"] - f1["Dense"]).mean()))


def test_wins_count_the_sets_where_the_best_sparse_beats_the_best_dense(out, table):
    example = pd.DataFrame({"s1": [5, 1, 9], "s2": [7, 2, 9], "d1": [6, 3, None], "d2": [1, None, None]})
    assert sparse_margins(example, ["s1", "s2"], ["d1", "d2", "absent"])["margin"].tolist() == [1, -1]
    f1 = table(out, "scores").query("part == 'published'").pivot_table("macro_f1", "dataset", "method")
    margin = 100 * (f1[["Tf-Idf", "FeatureHash"]].max(axis=1) - f1["Word2Vec"])
    row = table(out, "wins").iloc[0]
    assert (row["wins"], row["margin"]) == ((margin > 0).sum(), pytest.approx(margin.mean()))
    assert row["english_margin"] == pytest.approx(margin["pairs"])


@pytest.mark.parametrize(
    ("part", "against"), [("corrected", "Word2Vec under SVM"), ("corrected-all-rows", "word vectors")]
)
def test_samples_and_whole_sets_are_compared_on_the_same_entrants(out, table, part, against):
    scores = table(out, "scores").query("part == @part and classifier == 'SVM'")
    f1 = 100 * scores.pivot_table("macro_f1", "dataset", "method")
    row = table(out, "wins").set_index(["arm", "against"]).loc[part, against]
    assert row["margin"] == pytest.approx((f1["Tf-Idf"] - f1["Word2Vec"]).mean())


def test_the_groups_of_sets_add_up_to_all_wins(out, table):
    groups = table(out, "wins-by-group").groupby(["by", "arm"])[["sets", "wins"]].sum()
    whole = table(out, "wins").query("against == 'word vectors'").set_index("arm")[["sets", "wins"]]
    for by in ("category", "size", "balance"):
        assert groups.loc[by].to_dict() == whole.to_dict()


def test_a_size_band_holds_only_runs_on_that_many_rows(tmp_path, write_rows, carry_out, table):
    rows = [(f"w{row % 97} c{row % 2}", row % 2) for row in range(10_000)]
    write_rows(tmp_path / "a.csv", ["text", "label"], rows)
    write_rows(tmp_path / "catalog.csv", ["name", "file", "category"], [("a", "a.csv", "news")])
    whole = {"protocol": "published", "classifiers": ["SVM"], "sparse": {"Whole": "tfidf"}}
    sample = {"rows": 50, "classifiers": ["SVM"], "word_vectors": None}
    arms = {"published": sample, "corrected": None, "published-all-rows": whole}
    out = carry_out("sparse-victory", tmp_path, {"arms": arms}, str(tmp_path), short=True)
    ours = [set(table(out, f"table-{n}").query("source == 'ours'")["column"]) for n in (2, 3)]
    assert ours == [{"Tf-Idf", "FeatureHash"}, {"Whole"}]


def test_the_neural_table_has_each_classifiers_own_scores(out, table):
    scores = table(out, "scores").query("part == 'neural'").groupby(["classifier", "method"])["macro_f1"]
    rows = table(out, "neural").set_index(["classifier", "vectorizer"])
    assert rows["macro_f1"].to_dict() == pytest.approx((100 * scores.mean()).to_dict())
    assert rows["sets_topped"].groupby("classifier").sum().to_dict() == {"MLP": 2, "SVM": 2}


def test_the_default_scores_what_compare_gives_on_the_training_part(tickets, monkeypatch):
    monkeypatch.setitem(PRESETS, "standard", Preset("No download", ("tfidf", "chars")))
    labels = [label if row % 7 else "login" for row, label in enumerate(tickets.labels)]
    corpus, scored, lab = replace(tickets, labels=labels), np.arange(len(labels)) % 5 == 0, Lab()
    lab.run_default("modern", corpus, scored)
    train, test = (corpus.take(np.flatnonzero(rows).tolist()) for rows in (~scored, scored))
    expected = f1_score(test.labels, compare(train).model.predict(test.texts), average="macro")
    assert lab.scores["macro_f1"].item() == pytest.approx(expected) and expected < 1


def test_what_is_missing_is_listed_and_names_stay_text(out, table):
    missing = table(out, "not-run")
    assert missing[["what", "dataset"]].to_numpy().tolist() == [
        ["GradientBoost", "'=a|<b>"],
        ["Everything", "lost"],
    ]
    report = (out / "report.md").read_text()
    assert r"| =a\|\<b> | news |" in report
    assert sorted(re.findall(r"\]\((.*png)\)", report)) == sorted(path.name for path in out.glob("*.png"))


def test_a_capped_classifier_sees_only_its_rows():
    y = np.arange(100)
    assert len(RowCapped(DummyClassifier(), 30).fit(np.zeros((100, 1)), y).classes_) == 30
    assert len(RowCapped(DummyClassifier(), 300).fit(np.zeros((100, 1)), y).classes_) == 100


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no catalog.csv"),
        ("", "It is empty"),
        ("name,file\na,a.csv\n", "no column 'category'"),
        ("name,file,category\n", "no rows"),
        ("name,file,category\na,a.csv\n", "Row 2 has no category"),
        ("name,file,category\na,a.csv,x\na,b.csv,x\n", "'a' twice"),
    ],
)
def test_a_bad_catalog_is_refused(content, message):
    if content is not None:
        Path("catalog.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_catalog(Path())


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("name,file,category,language\né,a.csv,news,pt\nb,b.csv,other,\n", "utf-8-sig"),
        ("Name;File;Category;Language\r\né;a.csv;news;pt-BR\r\n;;;\r\nb;b.csv;other;EN\r\n", "cp1252"),
        ("Sets\n\nfile|name|language|category\na.csv|é|Portuguese|news\nb.csv|b|English|other\n", "utf-16"),
    ],
)
def test_a_catalog_is_read_as_people_save_it(content, encoding):
    Path("catalog.csv").write_bytes(content.encode(encoding))
    assert read_catalog(Path()).to_dict("index") == {
        "é": {"file": Path("a.csv"), "category": "news", "language": "pt"},
        "b": {"file": Path("b.csv"), "category": "other", "language": "en"},
    }
