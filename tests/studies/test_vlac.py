import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from vectorduel.data.datasets import fetch
from vectorduel.studies.config import load_study
from vectorduel.studies.lab import Lab
from vectorduel.studies.page import paper_figures
from vectorduel.studies.unsupervised import mutual_information
from vectorduel.studies.vlac import run_vlac
from vectorduel.studies.vlac_figures import macro_roc
from vectorduel.utils.errors import InputError

W2V, SMALL = "Self: W2V", "word2vec(dim=8,epochs=20)"
NO_BUILT_INS = dict.fromkeys(["r8", "20ng", "webkb", "cade12"])


@pytest.fixture(scope="module")
def noisy(tickets):
    """Every seventh label is wrong, so that methods and protocols differ."""
    return [label if row % 7 else "login" for row, label in enumerate(tickets.labels)]


@pytest.fixture(scope="module")
def out(tickets, noisy, tmp_path_factory, write_rows, carry_out):
    folder = tmp_path_factory.mktemp("vlac")
    rows = zip(tickets.texts, noisy, ["train"] * 90 + ["test"] * 30, strict=True)
    source = write_rows(folder / "own.csv", ["text", "label", "split"], rows)
    at_three = {"concepts": 3, "embeddings": {W2V: ["own"]}}
    settings = {
        "datasets": NO_BUILT_INS | {"own": {"source": source, "stemmed": True}},
        "embeddings": {W2V: SMALL},
        "folds": 3,
        "concepts": {W2V: {"own": [1, 2, 3, 4, 5, 30, 31]}, "Pre: W2V": {"own": [3]}},
        "bag_of_concepts": 10,
        "roc": at_three,
        "paired": at_three,
        "paired_folds": 6,
        "strict": at_three,
        "recipe": {"candidate": f"ngrams+vlac:{SMALL}", "folds": ["own"], "standard_split": ["own"]},
        "encoder": {"pooled": "bow", "vlac": f"vlac(n_concepts=2):{SMALL}", "datasets": ["own"], "rows": 60},
        "lengths": {"embeddings": W2V, "datasets": ["own"], "words": [2, 5], "concepts": [1, 4], "folds": 2},
        "unsupervised": {"datasets": ["own"], "concepts": 2, "encoder": "bow"},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return carry_out("vlac", folder, settings)


@pytest.mark.parametrize("part", ["experiment 1", "strict"])
def test_tfidf_scores_what_scikit_learn_does_under_each_protocol(out, table, tickets, noisy, part):
    vectorizer, svm = TfidfVectorizer(token_pattern=r"\w+"), LinearSVC()
    model, X = make_pipeline(vectorizer, svm), tickets.texts
    if part == "experiment 1":
        model, X = svm, vectorizer.fit_transform(X)
    ours = table(out, "scores").query("part == @part and method == 'TF-IDF'")
    expected = cross_val_score(model, X, noisy, cv=3, scoring="balanced_accuracy")
    assert ours["balanced_accuracy"].tolist() == pytest.approx(expected)
    assert set(ours["protocol"]) == {"strict" if part == "strict" else "published"}


def test_vlac_s_gain_over_the_pooled_layers_is_that_of_their_folds(out, table):
    scores = table(out, "scores").query("part.str.startswith('encoder')")
    assert scores["part"].nunique() == 5
    folds = 100 * scores.pivot_table("balanced_accuracy", "fold", "method")
    gains = table(out, "encoder").set_index("method")["gain"].dropna()
    expected = folds.mean().drop("Pooled layers") - folds["Pooled layers"].mean()
    assert len(gains) == 3
    assert gains.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("words", [2, 5])
def test_each_length_scores_the_same_texts_cut_short(out, table, tickets, noisy, words):
    cut = [" ".join(text.split()[:words]) for text in tickets.texts]
    X = TfidfVectorizer(token_pattern=r"\w+").fit_transform(cut)
    rows = table(out, "lengths").query("words == @words").set_index("concepts")["points"]
    assert list(rows.index) == [0, 1, 4]
    expected = cross_val_score(LinearSVC(), X, noisy, cv=2, scoring="balanced_accuracy").mean()
    assert rows[0] == pytest.approx(100 * expected)


def test_retrieval_finds_the_neighbours_that_scikit_learn_does(out, table, tickets, noisy):
    X, y = TfidfVectorizer(token_pattern=r"\w+").fit_transform(tickets.texts), np.array(noisy)
    nearest = NearestNeighbors(n_neighbors=10, metric="cosine").fit(X).kneighbors()[1]
    rows = table(out, "unsupervised").set_index("method")
    assert list(rows.index) == ["TF-IDF", "Averaged W2V", "VLAC", "Encoder"]
    assert rows.loc["TF-IDF", "precision"] == pytest.approx(100 * np.mean(y[nearest] == y[:, None]), abs=0.2)


def test_clustering_goes_by_direction_and_scores_one_only_for_the_classes():
    y = np.arange(60) % 3
    points = np.eye(3)[y] * np.arange(1, 61)[:, None]
    assert mutual_information(points, y) == pytest.approx(1)
    assert mutual_information(points, np.arange(60) // 3 % 2) < 1e-9


def test_table_3_sums_up_the_counts_that_the_paper_had(out, table):
    scores = table(out, "scores").query("part == 'experiment 1'")
    means = 100 * scores.groupby(["method", "concepts"])["balanced_accuracy"].mean()
    vlac, tfidf = means["VLAC (Self: W2V)"].drop(31), means["TF-IDF"].item()
    row = table(out, "table-3").set_index("method").loc["VLAC (Self: W2V)"]
    assert row[["counts", "average", "best"]].tolist() == pytest.approx([6, vlac.mean(), vlac.max()])
    assert row["p"] == pytest.approx(stats.wilcoxon((vlac - tfidf).round(9), alternative="greater").pvalue)
    assert json.loads((out / "metrics.json").read_text())["own/TF-IDF"] == pytest.approx(
        tfidf / 100, abs=1e-6
    )
    assert set(table(out, "more-concepts")["concepts"]) == {30, 31}


def test_the_paired_tests_pair_the_folds(out, table):
    folds = table(out, "scores").query("part == 'paired'").pivot(index="fold", columns="method")
    scores, rows = 100 * folds["balanced_accuracy"], table(out, "paired").set_index("method")
    assert len(scores) == 6
    for title, method in {"VLAC": "VLAC (Self: W2V)", "TF-IDF + VLAC": "TF-IDF + VLAC (Self: W2V)"}.items():
        gaps = (scores[method] - scores["TF-IDF"]).round(9)
        expected = [gaps.mean(), *stats.wilcoxon(gaps, alternative="greater")]
        assert rows.loc[title, ["gain", "V", "p"]].tolist() == pytest.approx(expected, abs=1e-6)
    assert not rows.index.str.contains("pretrained").any()


def test_the_report_shows_every_file_and_what_is_missing(out, table):
    report = (out / "report.md").read_text()
    assert sorted(re.findall(r"\]\((.*png)\)", report)) == sorted(path.name for path in out.glob("*.png"))
    assert len(list(out.glob("*.png"))) == 3
    for section in report.split("\n## ")[1:-1]:
        assert re.search("as published|strict", section), section
    assert table(out, "not-run")[["what", "dataset"]].to_numpy().tolist() == [
        ["Everything", "hatebr"],
        ["VLAC (Pre: W2V)", "own"],
    ]
    assert not table(out, "scores")["method"].str.contains("Pre").any()
    assert "Bag-of-Concepts" in set(table(out, "auc")["method"])
    assert set(map(float, str(table(out, "recipe")["C chosen"].item()).split(","))) <= {0.03, 0.1, 0.3, 1}
    assert len(table(out, "standard-split")) == 3


def test_the_area_under_the_macro_curve_is_the_macro_auc():
    random = np.random.default_rng(0)
    y = random.choice(3, 600, p=[0.7, 0.2, 0.1])
    scores, rates = random.normal(size=(600, 3)) + np.eye(3)[y] * [0.5, 1, 3], np.linspace(0, 1, 5001)
    area = np.trapezoid(macro_roc(y, scores, rates), rates)
    assert area == pytest.approx(roc_auc_score(np.eye(3)[y], scores), abs=1e-3)


def test_cade12_runs_from_its_own_format_beside_the_papers_figures(tmp_path, carry_out, table):
    lines = "01_servicos\tempres client atend\n03_lazer\tfutebol jog music\n03_lazer\tjog de prai\n"
    for split in ("train", "test"):
        Path(f"cade-{split}-stemmed.txt").write_text(lines * 2)
    fetch("cade12", source=".")
    settings = {
        "datasets": NO_BUILT_INS | {"cade12": {}, "hatebr": None},
        "embeddings": {W2V: SMALL},
        "folds": 2,
        "paired_folds": 2,
        "concepts": {W2V: {"cade12": [2]}, "Self: GloVe": None},
        "roc": {"embeddings": {W2V: []}},
    }
    out = carry_out("vlac", tmp_path, settings)
    words = table(out, "table-1").set_index("statistic").loc["words"]
    assert (words["ours"], words["paper"]) == (36, 4813116)  # Already stemmed, so "de" stays.
    assert "| TF-IDF | – | 100.00 (47.02) |" in (out / "report.md").read_text()


def test_portuguese_loses_its_stop_words_and_endings_and_a_second_run_computes_nothing(write_rows):
    rows = [("os meninos correram para casa", "a"), ("uma menina para as casas", "b")] * 3
    dataset = {"source": write_rows("pt.csv", ["text", "label"], rows), "language": "portuguese"}
    study = load_study("vlac", short=True)
    study = type(study)(**study.model_dump() | {"datasets": {"pt": dataset}, "folds": 2})
    first, second = Lab(), Lab(runner=lambda store, steps: pytest.fail(f"{steps} ran again"))
    measured = run_vlac(study, first)["pt"]
    assert (measured.words, measured.vocabulary) == (15, 3)
    run_vlac(study, second)
    pd.testing.assert_frame_equal(first.scores, second.scores)


def test_a_study_with_no_data_is_an_error(tmp_path, carry_out):
    with pytest.raises(InputError, match=r"(?s)No data set could be read.*Cade12.*hatebr"):
        carry_out("vlac", tmp_path, {"datasets": NO_BUILT_INS | {"cade12": {}}})


def test_table_3_is_copied_rightly_from_the_paper(shared):
    """The authors' result file gives the table, but for the cells where they disagree with each other."""
    results = pd.read_csv(shared / "vlac-paper" / "results_experiment_1.csv")
    kinds = {
        "self-trained": W2V,
        "W2V": "Pre: W2V",
        "self-trained-glove": "Self: GloVe",
        "Glove": "Pre: GloVe",
    }
    method = results["boc_model"].map({"VLAD": "VLAC (", "VLAD_TFIDF": "TF-IDF + VLAC ("})
    dataset = results["document"].replace({"20n": "20ng", "web": "webkb", "cade": "cade12"})
    best = 100 * results.groupby([method + results["method"].map(kinds) + ")", dataset])["accuracy"].max()
    copied = paper_figures("vlac").set_index(["method", "dataset"])["best"]
    assert [cell for cell in best.index if abs(best[cell] - copied[cell]) > 0.011] == [
        ("TF-IDF + VLAC (Self: GloVe)", "r8"),
        ("VLAC (Self: GloVe)", "20ng"),
    ]
