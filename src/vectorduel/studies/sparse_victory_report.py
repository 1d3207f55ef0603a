"""Sparse Victory's tables and figures from our scores, with the paper's figures beside ours."""

import numpy as np
import pandas as pd

from vectorduel.report.figures import critical_difference
from vectorduel.selection.statistics.ranking import rank_across
from vectorduel.selection.verdict.formatting import p_value
from vectorduel.studies import sparse_victory_figures as figures
from vectorduel.studies.config import SparseVictoryStudy
from vectorduel.studies.page import Page, beside, paper_figures
from vectorduel.studies.sparse_victory_wins import f1_by_set, report_wins

_METRICS = {"macro_precision": "precision", "macro_recall": "recall", "accuracy": "accuracy"}
_SIZES = {"under 10K rows": 0, "10K to 50K rows": 10_000, "over 50K rows": 50_001}
_IMBALANCES = {"imbalance under 1.03": 0, "imbalance 1.03 to 4.46": 1.03, "imbalance from 4.46": 4.46}
_PUBLISHED = ("published", "published-all-rows")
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
    sets = sets.assign(category=sets["category"].str.lower(), balance=_band(sets["imbalance"], _IMBALANCES))
    scores = scores.join(sets[["category", "language", "balance"]], "dataset")
    rows_used = [sets.loc[row.dataset, f"rows, {row.part}"] for row in scores.itertuples()]
    scores["size"] = _band(pd.Series(rows_used), _SIZES)
    scores[["macro_f1", *_METRICS]] *= 100
    published, protocol = scores[scores["part"] == "published"], _protocol(study, "published")

    report_wins(page, study, scores)
    _side_by_side(page, study, scores)
    _data_sets(page, sets)
    layout = [("method", "size", band) for band in _SIZES] + [("classifier", "size", band) for band in _SIZES]
    layout += [("method", "balance", band) for band in _IMBALANCES]
    for number, (columns, by, band) in enumerate(layout, 2):
        in_band = scores[scores[by] == band]
        # Where no sample is so large, the whole sets are taken.
        for part in [part for part in _PUBLISHED if (in_band["part"] == part).any()][:1]:
            _by_category(
                page, number, band, in_band[in_band["part"] == part], columns, _protocol(study, part)
            )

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


def _band(values: pd.Series, starts: dict[str, int] | dict[str, float]) -> pd.Series:
    return pd.cut(values, [*starts.values(), np.inf], right=False, labels=list(starts))


def _protocol(study: SparseVictoryStudy, part: str, lead: str = "Protocol") -> str:
    arm = next(arm for name, arm in study.arms.items() if name == part)
    limits = [f"{most:,} {what}" for what, most in (("rows", arm.rows), ("words", arm.words)) if most]
    size = f"at most {' and '.join(limits)} a set" if limits else "all rows"
    caps = [f"; {name} trains on {cap.rows:,}" for name, cap in study.caps.items() if name in arm.classifiers]
    kind = "as published" if arm.protocol == "published" else "strict"
    return f"{lead}: {kind}, one 80/20 split of {size}{' rows'.join([*caps, ''])}."


def _side_by_side(page: Page, study: SparseVictoryStudy, scores: pd.DataFrame) -> None:
    """Each corrected arm beside its published one, under the classifiers that they share."""
    for suffix, title in (("", "sampled sets"), ("-all-rows", "whole sets")):
        parts = [f"published{suffix}", f"corrected{suffix}"]
        before, after = (scores[scores["part"] == part] for part in parts)
        if after.empty or f1_by_set(after).dropna(axis="columns").empty:
            continue
        ranking = rank_across(f1_by_set(after))
        shared = before[before["classifier"].isin(after["classifier"])]
        data = ranking.summary.assign(published=f1_by_set(shared).mean(skipna=False)).reset_index()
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
    data = sets.drop(columns="balance").reset_index()
    shown = data[["dataset", "category", "language", "rows", "classes"]].assign(
        imbalance=data["imbalance"].map("{:.2f}".format), sampled=data["rows, published"]
    )
    note = "Imbalance is the paper's equation 1, on the whole set."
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
