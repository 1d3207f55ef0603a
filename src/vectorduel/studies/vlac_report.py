"""The VLAC paper's tables and figures from our scores, with the paper's figures beside ours."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from vectorduel.data.table import counted
from vectorduel.selection.verdict.formatting import p_value
from vectorduel.studies import vlac_figures
from vectorduel.studies.config import VlacStudy
from vectorduel.studies.page import Page, beside, greater, paper_figures, wide
from vectorduel.studies.vlac import RECIPE, TFIDF, WITHOUT_VLAC, Measured, alone, with_tfidf
from vectorduel.studies.vlac_questions import report_questions
from vectorduel.task.metrics import ONE_LABEL_METRICS

MOST_CONCEPTS = 30
"""The paper stops here."""

_TABLE_1 = {  # Documents, classes, words a document, vocabulary, words.
    "r8": (7674, 8, 64.5, 17387, 495226),
    "20ng": (18821, 20, 141.1, 70213, 2654770),
    "webkb": (4199, 4, 133.4, 7770, 560015),
    "cade12": (40983, 12, 117.4, 193997, 4813116),
}
_TABLE_2 = {
    "r8": "3923 2292 374 326 293 271 144 51",
    "20ng": "999 996 996 994 991 990 989 987 985 984 982 975 973 966 963 940 909 799 775 628",
    "webkb": "1641 1124 930 504",
    "cade12": "8473 7363 5590 4519 3171 2856 2381 2137 1907 1082 879 625",
}
_AS_PUBLISHED = "Protocol: as published (vectors, concepts and IDF fitted on all documents)"


def report_vlac(page: Page, study: VlacStudy, scores: pd.DataFrame, measured: Mapping[str, Measured]) -> None:
    scores = scores.assign(points=100 * scores["balanced_accuracy"])
    parts = dict(list(scores.groupby("part")))
    keys = ["dataset", "method", "concepts"]
    means = parts["experiment 1"].groupby(keys, sort=False, as_index=False)["points"].mean()
    papers = paper_figures("vlac")
    folds = f"Balanced accuracy in %, over {study.folds} unshuffled folds"

    _data_sets(page, measured)
    within = means[means["concepts"] <= MOST_CONCEPTS]
    _table_3(page, within, papers, f"{folds}. {_AS_PUBLISHED}.")
    for number, name, title in ((4, alone, "VLAC alone"), (5, with_tfidf, "TF-IDF + VLAC")):
        note = f"{folds}. A diamond is the paper's best, and the dotted line its TF-IDF. {_AS_PUBLISHED}."
        figure = vlac_figures.by_concepts(within, papers, [name(kind) for kind in study.embeddings])
        page.figure(f"figure-{number}", f"Figure {number}: {title}", note, figure)
    if "paired" in parts:
        _paired(page, study, parts["paired"])
    if "experiment 2" in parts:
        _roc(page, study, measured)
    if len(within) < len(means):
        _more_concepts(page, means, f"{folds}. {_AS_PUBLISHED}.")
    if "strict" in parts:
        _strict(page, parts["strict"], means, folds)
    if "recipe" in parts:
        _recipe(page, parts["recipe"], papers, measured, folds)
    if "standard split" in parts:
        _standard_split(page, parts["standard split"])
    report_questions(page, study, scores, measured)


def _data_sets(page: Page, measured: Mapping[str, Measured]) -> None:
    forms = {"documents": ",", "classes": ",", "words a document": ".1f", "vocabulary": ",", "words": ","}
    rows, cells = [], []
    for name, one in measured.items():
        documents = one.class_sizes.total()
        ours = (documents, len(one.class_sizes), one.words / documents, one.vocabulary, one.words)
        for what, value, papers in zip(forms, ours, _TABLE_1.get(name, [np.nan] * 5), strict=True):
            rows.append((name, what, value, papers))
            cells.append(beside(value, papers, forms[what]))
    data = pd.DataFrame(rows, columns=["dataset", "statistic", "ours", "paper"])
    note = "After stop words and stemming, as published. The paper's figures are in brackets."
    page.table("table-1", "Table 1: the data sets", note, data, wide(data, cells, "statistic", "dataset"))

    sizes = [(name, *pair) for name, one in measured.items() for pair in one.class_sizes.most_common()]
    data, shown = pd.DataFrame(sizes, columns=["dataset", "class", "documents"]), []
    for name, own in data.groupby("dataset", sort=False):
        counts = own["documents"].astype(str)
        theirs = "the same" if " ".join(counts) == _TABLE_2.get(name) else _TABLE_2.get(name, "–")
        shown.append((name, ", ".join(own["class"] + " " + counts), theirs))
    table = pd.DataFrame(shown, columns=["dataset", "documents in each class", "paper"])
    page.table("table-2", "Table 2: the classes", "All documents, as published.", data, table)


def _table_3(page: Page, means: pd.DataFrame, papers: pd.DataFrame, note: str) -> None:
    tfidf, rows = means[means["method"] == TFIDF].set_index("dataset")["points"], []
    for (dataset, method), own in means.groupby(["dataset", "method"], sort=False):
        row = {"dataset": dataset, "method": method, "best": own["points"].max()}
        if own["concepts"].any():
            row |= {"counts": len(own), "average": own["points"].mean()}
            row["p"] = greater(own["points"] - tfidf[dataset])[1]
        rows.append(row)
        page.metrics[f"{dataset}/{method}"] = row["best"] / 100
    data = pd.DataFrame(rows, columns=["dataset", "method", "counts", "average", "p", "best"])
    theirs = papers[papers["dataset"].isin(data["dataset"])].set_index(["dataset", "method"])
    data = data.join(theirs.add_prefix("paper_"), ["dataset", "method"], how="outer")

    shown = pd.DataFrame(index=pd.Index(dict.fromkeys([*papers["method"], *means["method"]]), name="method"))
    for dataset in tfidf.index:
        own = data[data["dataset"] == dataset].set_index("method")
        shown[f"{dataset}, average"] = own.apply(_starred, axis="columns")
        shown[f"{dataset}, best"] = own["best"].combine(own["paper_best"], beside)
    note += (
        f" Average and best are over the concept counts run, up to {MOST_CONCEPTS}. The paper's figures are"
        " in brackets. Stars mark a one-sided Wilcoxon test of those counts' scores against TF-IDF's:"
        " two for p < 0.001, one for p < 0.05."
    )
    page.table("table-3", "Table 3: experiment 1", note, data, shown.reset_index())


def _starred(row: pd.Series) -> str:
    ours = "–" if pd.isna(row["average"]) else f"{row['average']:.2f}"
    ours += "*" * ((row["p"] < 0.05) + (row["p"] < 0.001))
    stars = "" if pd.isna(row["paper_stars"]) else row["paper_stars"]
    return ours if pd.isna(row["paper_average"]) else f"{ours} ({row['paper_average']:.2f}{stars})"


def _paired(page: Page, study: VlacStudy, scores: pd.DataFrame) -> None:
    """As in the paper, a fold's score is averaged over the data sets, and over the embeddings of a group."""
    table = scores.pivot_table("points", ["dataset", "fold"], "method").dropna(axis="columns")
    by_fold = table.groupby("fold").mean()
    kinds = list(study.paired.embeddings)
    own = [kind for kind in kinds if study.is_self_trained(kind)]
    pretrained = [kind for kind in kinds if kind not in own]
    tests = [  # The method, on which embeddings, and the embeddings to set against them (else TF-IDF).
        ("VLAC", alone, kinds, None, "V = 6, p = 0.821"),
        ("TF-IDF + VLAC", with_tfidf, kinds, None, "V = 207, p < 0.001"),
        ("TF-IDF + self-trained VLAC", with_tfidf, own, None, "V = 198, p < 0.001"),
        ("TF-IDF + pretrained VLAC", with_tfidf, pretrained, None, "V = 199, p < 0.001"),
        ("pretrained VLAC", alone, pretrained, own, "V = 159, p = 0.022"),
        ("TF-IDF + pretrained VLAC", with_tfidf, pretrained, own, "V = 113, p = 0.392"),
    ]
    rows = []
    for title, method, first, second, papers in tests:
        ours = by_fold.filter([method(kind) for kind in first])
        others = by_fold.filter([TFIDF] if second is None else [method(kind) for kind in second])
        if len(ours.columns) and len(others.columns):
            gaps = ours.mean(axis=1) - others.mean(axis=1)
            against = TFIDF if second is None else "the same, self-trained"
            rows.append((title, against, gaps.mean(), *greater(gaps), papers))
    data = pd.DataFrame(rows, columns=["method", "against", "gain", "V", "p", "paper"])
    shown = data.assign(
        gain=data["gain"].map("{:+.2f}".format), V=data["V"].map("{:g}".format), p=data["p"].map(p_value)
    )
    note = (
        f"One-sided Wilcoxon tests on {study.paired_folds} folds, at {study.paired.concepts} concepts. Each"
        f" fold's balanced accuracy is averaged over {counted(scores['dataset'].nunique(), 'data set')}"
        f" (the paper: 4) and over the embeddings that ran on all of them. {_AS_PUBLISHED}."
    )
    page.table("paired", "The paired tests", note, data, shown)


def _roc(page: Page, study: VlacStudy, measured: Mapping[str, Measured]) -> None:
    rows = [
        (name, method, ONE_LABEL_METRICS["macro_auc"].score(one.y, entry.scores))
        for name, one in measured.items()
        for method, entry in one.roc.items()
    ]
    data = pd.DataFrame(rows, columns=["dataset", "method", "macro_auc"])
    note = (
        f"From the pooled out-of-fold margins, with {study.roc.concepts} concepts for VLAC and"
        f" {study.bag_of_concepts} for Bag-of-Concepts. {_AS_PUBLISHED}."
    )
    shown = wide(data, [f"{auc:.4f}" for auc in data["macro_auc"]], "method", "dataset")
    page.table("auc", "Experiment 2: macro AUC", note, data, shown)
    note = f"The top left corner of each curve. {_AS_PUBLISHED}."
    page.figure("figure-6", "Figure 6: macro ROC", note, vlac_figures.roc_curves(measured))


def _more_concepts(page: Page, means: pd.DataFrame, note: str) -> None:
    most = means.groupby(["dataset", "method"])["concepts"].transform("max")
    data = means[(most > MOST_CONCEPTS) & (means["concepts"] >= MOST_CONCEPTS)]
    shown = wide(data, [f"{points:.2f}" for points in data["points"]], ["dataset", "method"], "concepts")
    page.table("more-concepts", "Past the paper: more concepts", note, data, shown)


def _strict(page: Page, scores: pd.DataFrame, published: pd.DataFrame, folds: str) -> None:
    keys = ["dataset", "method", "concepts"]
    data = scores.groupby(keys, sort=False, as_index=False).agg(strict=("points", "mean"))
    data = data.merge(published.rename(columns={"points": "published"}), "left", keys)
    cells = list(data["strict"].combine(data["published"], beside))
    note = (
        f"{folds}, at {data['concepts'].max()} concepts. Protocol: strict (everything fitted on the training"
        " fold), and in brackets as published, on the same folds."
    )
    shown = wide(data, cells, "method", "dataset")
    page.table("strict", "Past the paper: the strict protocol", note, data, shown)


def _recipe(
    page: Page, scores: pd.DataFrame, papers: pd.DataFrame, measured: Mapping[str, Measured], folds: str
) -> None:
    best, rows = papers.groupby("dataset")["best"].max(), []
    for dataset, own in scores.groupby("dataset", sort=False):
        table = own.pivot_table("points", "fold", "method").reindex(columns=[RECIPE, WITHOUT_VLAC])
        p = greater(table[RECIPE] - table[WITHOUT_VLAC])[1]
        chosen = ", ".join(f"{c:g}" for c in sorted(set(measured[dataset].chosen_c)))
        rows.append((dataset, best.get(dataset), table[RECIPE].mean(), table[WITHOUT_VLAC].mean(), p, chosen))
    data = pd.DataFrame(rows, columns=["dataset", "paper's best", "recipe", "without VLAC", "p", "C chosen"])
    page.metrics |= {
        f"{row.dataset}/{RECIPE}": row.recipe / 100 for row in data.dropna(subset="recipe").itertuples()
    }
    shown = data.assign(p=data["p"].map(p_value)).map(lambda x: f"{x:.2f}" if isinstance(x, float) else x)
    note = (
        f"{folds}. {_AS_PUBLISHED}; C is chosen inside each training fold. p is a one-sided Wilcoxon test"
        " over the folds that VLAC adds to the recipe."
    )
    page.table("recipe", "Past the paper: one self-tuning recipe", note, data, shown)


def _standard_split(page: Page, scores: pd.DataFrame) -> None:
    data = scores[["dataset", "method", "accuracy", "balanced_accuracy"]]
    cells = [f"{100 * row.accuracy:.2f} / {100 * row.balanced_accuracy:.2f}" for row in data.itertuples()]
    note = "Accuracy / balanced accuracy in %. Protocol: strict (everything fitted on the training part)."
    shown = wide(data, cells, "method", "dataset")
    page.table("standard-split", "Past the paper: the standard splits", note, data, shown)
