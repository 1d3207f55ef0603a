"""Who wins in Sparse Victory: sparse or dense, on which sets, and under which classifier."""

from collections.abc import Iterator, Mapping

import pandas as pd

from vectorduel.selection.statistics.ranking import rank_across
from vectorduel.selection.verdict.formatting import p_value
from vectorduel.studies import sparse_victory_figures as figures
from vectorduel.studies.config import Arm, SparseVictoryStudy
from vectorduel.studies.lab import DEFAULT
from vectorduel.studies.page import Page, wide


def report_wins(page: Page, study: SparseVictoryStudy, scores: pd.DataFrame) -> None:
    if margins := _wins(page, study, scores):
        _wins_by_group(page, scores, margins)
    for part in scores["part"][scores["method"] == DEFAULT].unique():
        _default(page, part, scores[scores["part"] == part])
    if len(neural := scores[scores["part"] == "neural"]):
        _neural(page, neural)


def sparse_margins(table: pd.DataFrame, sparse: list[str], dense: list[str]) -> pd.DataFrame:
    """The best sparse and the best dense score on each data set (row) that has both."""
    best = {side: table.reindex(columns=names).max(axis=1) for side, names in enumerate((sparse, dense))}
    return pd.DataFrame({"sparse": best[0], "dense": best[1], "margin": best[0] - best[1]}).dropna()


def f1_by_set(scores: pd.DataFrame) -> pd.DataFrame:
    """Data sets x vectorizers, averaged over the classifiers."""
    return scores.pivot_table("macro_f1", "dataset", "method", sort=False)


def _contests(
    study: SparseVictoryStudy, scores: pd.DataFrame
) -> Iterator[tuple[str, Arm, str, pd.DataFrame]]:
    """Each arm's name and settings, who stands against its sparse vectorizers, and both sides' scores."""
    for part, arm in study.arms.items():
        if part == "neural":
            continue
        own = scores[scores["part"] == part]
        yield part, arm, "word vectors", own[own["method"].isin([*arm.sparse, *arm.word_vectors])]
        if own["method"].isin(arm.contextual).any():
            against = ("those and " if arm.word_vectors else "") + ", ".join(arm.contextual)
            yield part, arm, against, own[own["method"].isin({*arm.vectorizers} - {*arm.further})]
        for whole in (other for name, other in study.arms.items() if name == f"{part}-all-rows"):
            # The entrants of the whole sets, so that only the number of rows differs between the two.
            same = own["method"].isin(whole.vectorizers) & own["classifier"].isin(whole.classifiers)
            yield (
                part,
                arm,
                f"{', '.join(whole.word_vectors)} under {', '.join(whole.classifiers)}",
                own[same],
            )


def _wins(page: Page, study: SparseVictoryStudy, scores: pd.DataFrame) -> dict[str, pd.Series]:
    """Each arm's margins over its word vectors are returned."""
    rows, margins, over_vectors = [], {}, {}
    for part, arm, against, own in _contests(study, scores):
        dense = [name for name in arm.vectorizers if name not in arm.sparse]
        if len(table := sparse_margins(f1_by_set(own), list(arm.sparse), dense)):
            margin = margins[f"{part}: against {against}"] = table["margin"].round(9)
            if against == "word vectors":
                over_vectors[part] = margin
            english = margin[margin.index.isin(own["dataset"][own["language"] == "en"])]
            p = rank_across(table[["sparse", "dense"]]).p_values.loc["sparse", "dense"]
            overall, in_english = ((len(one), (one > 0).sum(), one.mean()) for one in (margin, english))
            rows.append((part, arm.protocol, against, *overall, p, *in_english))
            page.metrics[f"{part}/sparse wins against {against}"] = overall[1]
    if not rows:
        return {}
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
    return over_vectors


def _wins_by_group(page: Page, scores: pd.DataFrame, margins: Mapping[str, pd.Series]) -> None:
    rows = []
    for by in ("category", "size", "balance"):
        for part, margin in margins.items():
            group = scores[scores["part"] == part].groupby("dataset")[by].first()
            for name, own in margin.groupby(group, observed=True):
                rows.append((by, name, part, len(own), (own > 0).sum(), own.mean()))
    data = pd.DataFrame(rows, columns=["by", "group", "arm", "sets", "wins", "margin"])
    cells = [f"{row.wins} of {row.sets}, {row.margin:+.1f}" for row in data.itertuples()]
    shown = data.assign(cell=cells).pivot(index="group", columns="arm", values="cell")
    shown = shown.reindex(index=data["group"].unique(), columns=list(margins)).reset_index()
    note = (
        "Sparse wins over word vectors, and the mean margin, in each arm. A size is the number of rows that"
        " the arm split into training and test rows."
    )
    page.table("wins-by-group", "Sparse wins by category, size and imbalance", note, data, shown)


def _default(page: Page, part: str, scores: pd.DataFrame) -> None:
    table, rows = f1_by_set(scores).dropna(), []
    for method in table.columns.drop(DEFAULT) if len(table) else ():
        lead, p = table[DEFAULT] - table[method], rank_across(table[[DEFAULT, method]]).p_values.iloc[0, 1]
        rows.append((method, table[method].mean(), lead.mean(), (lead.round(9) > 0).sum(), p))
    data = pd.DataFrame(rows, columns=["against", "its score", "lead", "wins", "p"])
    shown = data.round(1).assign(p=data["p"].map(p_value))
    page.metrics[f"{part}/{DEFAULT}"] = table[DEFAULT].mean() / 100
    note = (
        f"The model that the default comparison picks on the training part has a mean macro F1 of"
        f" {table[DEFAULT].mean():.1f} over {len(table)} sets. Unlike its rivals, it weighs classes."
    )
    page.table(f"default-{part}", f"vectorduel's default, in the arm {part}", note, data, shown)


def _neural(page: Page, scores: pd.DataFrame) -> None:
    table = scores.pivot_table("macro_f1", "dataset", ["classifier", "method"], sort=False).dropna()
    rows, winners = [], {}
    for classifier in table.columns.unique("classifier"):
        own = table[classifier]
        winners[classifier] = winner = own.idxmax(axis=1)
        rows += [(classifier, method, own[method].mean(), (winner == method).sum()) for method in own]
    data = pd.DataFrame(rows, columns=["classifier", "vectorizer", "macro_f1", "sets_topped"])
    cells = [f"{row.macro_f1:.1f} ({row.sets_topped})" for row in data.itertuples()]
    same = (pd.DataFrame(winners).nunique(axis=1) == 1).sum()
    note = (
        f"Mean macro F1 in %, and in brackets the sets topped. On {same} of {len(table)} sets the same"
        " vectorizer wins under every classifier."
    )
    page.table("neural", "A neural classifier", note, data, wide(data, cells, "classifier", "vectorizer"))
