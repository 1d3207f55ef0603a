"""Sparse Victory's tables and figures from our scores, with the paper's figures beside ours."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vectorduel.report.figures import critical_difference
from vectorduel.selection.statistics.ranking import rank_across
from vectorduel.selection.verdict.formatting import p_value
from vectorduel.studies import sparse_victory_figures as figures
from vectorduel.studies.config import Arm, SparseVictoryStudy
from vectorduel.studies.page import Page, beside, paper_figures

_METRICS = {"macro_precision": "precision", "macro_recall": "recall", "accuracy": "accuracy"}
_SIZES = {"under 10K rows": 0, "10K to 50K rows": 10_000, "over 50K rows": 50_001}
_IMBALANCES = {"imbalance under 1.03": 0, "imbalance 1.03 to 4.46": 1.03, "imbalance from 4.46": 4.46}
_TABLE_1 = {  # Data sets, and their average number of tokens.
    "sentiment": (16, 1.1e8),
    "emotion": (2, 1.6e7),
    "reviews": (7, 1.2e9),
    "news": (8, 3.3e8),
    "general classification": (17, 1.9e8),
    "spam-fake-hate-ironic": (10, 8.6e7),
    "medical": (6, 2.9e8),
    "other": (7, 1.8e8),
}


def report_sparse_victory(
    page: Page, study: SparseVictoryStudy, scores: pd.DataFrame, sets: pd.DataFrame
) -> None:
    sets = sets.assign(
        category=sets["category"].str.lower(),
        size=_band(sets["rows"], _SIZES),
        balance=_band(sets["imbalance"], _IMBALANCES),
    )
    scores = scores.join(sets[["category", "language", "size", "balance"]], "dataset")
    scores[["macro_f1", *_METRICS]] *= 100
    published, protocol = scores[scores["part"] == "published"], _protocol(study, "published")

    _wins(page, study, scores)
    _side_by_side(page, study, scores)
    _data_sets(page, sets)
    layout = [("method", "size", band) for band in _SIZES] + [("classifier", "size", band) for band in _SIZES]
    layout += [("method", "balance", band) for band in _IMBALANCES]
    for number, (columns, by, band) in enumerate(layout, 2):
        if len(rows := published[published[by] == band]):
            _by_category(page, number, band, rows, columns, protocol)

    page.figure("figure-1", "Figure 1: rows by category", "The whole sets.", figures.rows_by_category(sets))
    complete = published.groupby("dataset")["classifier"].transform("nunique")
    rows = published[complete == complete.max()]
    note = f"On the {rows['dataset'].nunique()} sets where every classifier ran. {protocol}"
    page.figure("figures-2-3", "Figures 2 and 3: macro F1", note, figures.bars(rows))
    panels = {"classifiers": (rows, "classifier"), "vectorizers": (rows, "method")}
    page.figure("figures-4-5", "Figures 4 and 5: accuracy", note, figures.violins(panels, "accuracy"))
    names = [name for name in study.heat_maps if name in sets.index] or list(sets.index[:2])
    page.figure("figures-6-7", "Figures 6 and 7: accuracy, %", protocol, figures.heat_maps(published, names))
    panels = {band: (own, "method") for band, own in published.groupby("balance", observed=True)}
    title = "Figures 8 and 9: macro F1 by imbalance"
    page.figure("figures-8-9", title, protocol, figures.violins(panels, "macro_f1"))


def sparse_margins(table: pd.DataFrame, sparse: list[str], dense: list[str]) -> pd.DataFrame:
    """The best sparse and the best dense score on each data set (row) that has both."""
    best = {side: table.reindex(columns=names).max(axis=1) for side, names in enumerate((sparse, dense))}
    return pd.DataFrame({"sparse": best[0], "dense": best[1], "margin": best[0] - best[1]}).dropna()


def _band(values: pd.Series, starts: dict[str, int] | dict[str, float]) -> pd.Series:
    return pd.cut(values, [*starts.values(), np.inf], right=False, labels=list(starts))


def _protocol(study: SparseVictoryStudy, part: str, lead: str = "Protocol") -> str:
    arm = next(arm for name, arm in study.arms.items() if name == part)
    limits = [f"{most:,} {what}" for what, most in (("rows", arm.rows), ("words", arm.words)) if most]
    size = f"at most {' and '.join(limits)} a set" if limits else "all rows"
    caps = [f"; {name} trains on {cap.rows:,}" for name, cap in study.caps.items() if name in arm.classifiers]
    kind = "as published" if arm.protocol == "published" else "strict"
    return f"{lead}: {kind}, one 80/20 split of {size}{' rows'.join([*caps, ''])}."


def _f1(scores: pd.DataFrame) -> pd.DataFrame:
    """Data sets x vectorizers, averaged over the classifiers."""
    return scores.pivot_table("macro_f1", "dataset", "method", sort=False)


def _contests(
    study: SparseVictoryStudy, scores: pd.DataFrame
) -> Iterator[tuple[str, Arm, str, pd.DataFrame]]:
    """Each arm's name and settings, who stands against its sparse vectorizers, and both sides' scores."""
    for part, arm in study.arms.items():
        own = scores[scores["part"] == part]
        yield part, arm, "word vectors", own[own["method"].isin([*arm.sparse, *arm.word_vectors])]
        if own["method"].isin(arm.contextual).any():
            against = ("those and " if arm.word_vectors else "") + ", ".join(arm.contextual)
            yield part, arm, against, own[~own["method"].isin(arm.further)]
        for whole in (other for name, other in study.arms.items() if name == f"{part}-all-rows"):
            # The entrants of the whole sets, so that only the number of rows differs between the two.
            same = own["method"].isin(whole.vectorizers) & own["classifier"].isin(whole.classifiers)
            yield (
                part,
                arm,
                f"{', '.join(whole.word_vectors)} under {', '.join(whole.classifiers)}",
                own[same],
            )


def _wins(page: Page, study: SparseVictoryStudy, scores: pd.DataFrame) -> None:
    rows, margins = [], {}
    for part, arm, against, own in _contests(study, scores):
        dense = [name for name in arm.vectorizers if name not in arm.sparse]
        if len(table := sparse_margins(_f1(own), list(arm.sparse), dense)):
            margin = margins[f"{part}: against {against}"] = table["margin"].round(9)
            english = margin[margin.index.isin(own["dataset"][own["language"] == "en"])]
            p = rank_across(table[["sparse", "dense"]]).p_values.loc["sparse", "dense"]
            overall, in_english = ((len(one), (one > 0).sum(), one.mean()) for one in (margin, english))
            rows.append((part, arm.protocol, against, *overall, p, *in_english))
            page.metrics[f"{part}/sparse wins against {against}"] = overall[1]
    if not rows:
        return
    columns = ["sets", "wins", "margin", "p", "english_sets", "english_wins", "english_margin"]
    data = pd.DataFrame(rows, columns=["arm", "protocol", "against", *columns])
    shown = data[["arm", "protocol", "against"]].assign(
        **{
            "sparse wins": [f"{row.wins} of {row.sets}" for row in data.itertuples()],
            "mean margin": data["margin"].map("{:+.1f}".format),
            "p": data["p"].map(p_value),
            "English sets only": [
                f"{row.english_wins} of {row.english_sets}, {row.english_margin:+.1f}"
                if row.english_sets
                else ""
                for row in data.itertuples()
            ],
        }
    )
    note = (
        "On each set, the best sparse vectorizer's macro F1 less the best dense one's, each averaged over the"
        " arm's classifiers unless the row names some. p is a two-sided Wilcoxon test across the sets. The"
        " paper counts 61 wins of 73, by 3 to 5 points."
    )
    page.table("wins", "Sparse wins", note, data, shown)
    note = "A dot is a data set. To the right of the line, sparse wins. The protocols are the table's."
    page.figure("margins", "The margins", note, figures.margins(margins))


def _side_by_side(page: Page, study: SparseVictoryStudy, scores: pd.DataFrame) -> None:
    """Each corrected arm beside its published one, under the classifiers that they share."""
    for suffix, title in (("", "sampled sets"), ("-all-rows", "whole sets")):
        parts = [f"published{suffix}", f"corrected{suffix}"]
        before, after = (scores[scores["part"] == part] for part in parts)
        if after.empty or _f1(after).dropna(axis="columns").empty:
            continue
        ranking = rank_across(_f1(after))
        shared = before[before["classifier"].isin(after["classifier"])]
        data = ranking.summary.assign(published=_f1(shared).mean(skipna=False)).reset_index()
        shown = pd.DataFrame(
            {
                "vectorizer": data["method"],
                "as published": [beside(value, np.nan, ".1f") for value in data["published"]],
                "corrected": data["mean_score"].map("{:.1f}".format),
                "mean rank": data["mean_rank"].map("{:.1f}".format),
                "sets topped": data["firsts"],
                "p against the first": ["", *data["p_value"][1:].map(p_value)],
            }
        )
        classifiers = " and ".join(after["classifier"].unique())
        note = (
            f"Mean macro F1 in % over {len(ranking.table)} sets, under {classifiers}."
            " Ranks and tests (Wilcoxon, with Holm's correction over all pairs) are of the corrected column;"
            f" Friedman's p: {p_value(ranking.friedman_p)}. {_protocol(study, parts[1], 'Its protocol')}"
        )
        page.table(parts[1], f"As published beside corrected: {title}", note, data, shown)
        page.metrics |= {f"{parts[1]}/{row.method}": row.mean_score / 100 for row in data.itertuples()}
        if not suffix:
            figure = critical_difference(ranking)
            page.figure("ranks", "Mean ranks, corrected", _protocol(study, parts[1]), figure)


def _data_sets(page: Page, sets: pd.DataFrame) -> None:
    data = sets.drop(columns=["size", "balance"]).reset_index()
    shown = data[["dataset", "category", "language", "rows", "classes"]].assign(
        imbalance=data["imbalance"].map("{:.2f}".format), sampled=data["rows, published"]
    )
    note = "Imbalance is the paper's equation 1. It and the size bands go by the whole set, not its sample."
    page.table("data-sets", "The data sets", note, data, shown)

    data = sets.groupby("category").agg(sets=("rows", "size"), rows=("rows", "mean"), words=("words", "mean"))
    data = data.join(pd.DataFrame(_TABLE_1, ["paper_sets", "paper_tokens"]).T).reset_index()
    shown = data[["category"]].assign(
        **{
            "sets": [beside(row.sets, row.paper_sets, ".0f") for row in data.itertuples()],
            "average tokens": [beside(row.words, row.paper_tokens, ".1e") for row in data.itertuples()],
            "average rows": data["rows"].map("{:,.0f}".format),
        }
    )
    page.table(
        "table-1", "Table 1: the categories", "The whole sets, and in brackets the paper's.", data, shown
    )


def _by_category(page: Page, number: int, band: str, scores: pd.DataFrame, by: str, protocol: str) -> None:
    groups = scores.rename(columns={by: "column", **_METRICS}).groupby(["category", "column"], sort=False)
    ours = groups[list(_METRICS.values())].mean().assign(sets=groups["dataset"].nunique()).reset_index()
    # A mean over only some of a category's sets could not be compared with its neighbours.
    ours = ours[ours["sets"] == ours.groupby("category")["sets"].transform("max")]
    papers = paper_figures("sparse-victory").query("table == @number").drop(columns="table")
    data = pd.concat([ours.assign(source="ours"), papers.assign(source="paper")], ignore_index=True)
    cells = data[data["category"].isin(ours["category"])].assign(
        cell=lambda rows: rows[list(_METRICS.values())].map("{:.1f}".format).agg("/".join, axis=1)
    )
    shown = cells.pivot(index=["category", "source", "sets"], columns="column", values="cell")
    shown = shown.reindex(columns=dict.fromkeys([*scores[by], *papers["column"]])).reset_index()
    what, over = ("vectorizers", "classifiers") if by == "method" else ("classifiers", "vectorizers")
    note = f"Macro precision/recall/accuracy in %, averaged over the sets and {over}. {protocol}"
    page.table(f"table-{number}", f"Table {number}: {what}, {band}", note, data, shown)
