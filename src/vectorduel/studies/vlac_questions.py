"""The tables for what the VLAC paper leaves open: encoders, length, retrieval and clustering."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from vectorduel.selection.verdict.formatting import p_value
from vectorduel.studies.config import VlacStudy
from vectorduel.studies.page import Page, greater, wide
from vectorduel.studies.unsupervised import CLUSTERINGS
from vectorduel.studies.vlac import ENCODER, LAYERS, LENGTH, Measured

_PROTOCOL = "Protocol: as published (concepts and IDF fitted on all documents)"


def report_questions(
    page: Page, study: VlacStudy, scores: pd.DataFrame, measured: Mapping[str, Measured]
) -> None:
    if len(own := _numbered(scores, ENCODER, "seed")):
        _encoder(page, study, own)
    if len(own := _numbered(scores, LENGTH, "words")):
        _lengths(page, study, own)
    if any(one.unsupervised for one in measured.values()):
        _unsupervised(page, study, measured)


def _numbered(scores: pd.DataFrame, start: str, column: str) -> pd.DataFrame:
    """The scores of the parts whose names have this ``start``, with the number after it as a column."""
    own = scores[scores["part"].str.startswith(start)]
    return own.assign(**{column: own["part"].str.removeprefix(start).astype(int)})


def _encoder(page: Page, study: VlacStudy, scores: pd.DataFrame) -> None:
    rows, encoder = [], study.encoder
    for dataset, own in scores.groupby("dataset", sort=False):
        table, by_seed = (own.pivot_table("points", by, "method", sort=False) for by in ("fold", "seed"))
        for method, points in table.items():
            gaps = points - table[LAYERS] if LAYERS in table and method != LAYERS else None
            test = (np.nan, np.nan) if gaps is None else (gaps.mean(), greater(gaps)[1])
            rows.append((dataset, method, points.mean(), by_seed[method].min(), by_seed[method].max(), *test))
            page.metrics[f"{dataset}/encoder/{method}"] = points.mean() / 100
    data = pd.DataFrame(rows, columns=["dataset", "method", "score", "lowest", "highest", "gain", "p"])
    shown = data.assign(
        **{name: data[name].map("{:.2f}".format) for name in ("score", "lowest", "highest")},
        gain=data["gain"].map("{:+.2f}".format, na_action="ignore"),
        p=data["p"].map(p_value, na_action="ignore"),
    )
    note = (
        f"Balanced accuracy in %, over {study.folds} unshuffled folds"
        f"{f' of at most {encoder.rows:,} rows' if encoder.rows else ''}, with {encoder.pooled} and"
        f" {encoder.vlac}: the mean, lowest and highest of {encoder.seeds} seeds. {_PROTOCOL}. The gain is"
        " over the pooled layers, and p is a one-sided Wilcoxon test of it over the folds."
    )
    page.table("encoder", "Past the paper: VLAC on an encoder", note, data, shown)


def _lengths(page: Page, study: VlacStudy, scores: pd.DataFrame) -> None:
    keys, part = ["dataset", "words", "method", "concepts"], study.lengths
    data = scores.groupby(keys, sort=False, as_index=False)["points"].mean()
    named = data.assign(
        column=data["method"].where(data["concepts"] == 0, "k = " + data["concepts"].map(str))
    )
    shown = wide(named, [f"{points:.1f}" for points in data["points"]], ["dataset", "words"], "column")
    note = (
        f"Balanced accuracy in %, over {part.folds} unshuffled folds of up to {part.rows:,} long texts, cut"
        f" to their first words. VLAC has k concepts of the vectors {part.embeddings}. {_PROTOCOL}."
    )
    page.table("lengths", "Past the paper: concepts by length", note, data, shown)


def _unsupervised(page: Page, study: VlacStudy, measured: Mapping[str, Measured]) -> None:
    rows = [
        (name, method, 100 * precision, 100 * information)
        for name, one in measured.items()
        for method, (precision, information) in one.unsupervised.items()
    ]
    data, part = pd.DataFrame(rows, columns=["dataset", "method", "precision", "nmi"]), study.unsupervised
    page.metrics |= {
        f"{row.dataset}/retrieval/{row.method}": row.precision / 100 for row in data.itertuples()
    }
    page.metrics |= {f"{row.dataset}/clustering/{row.method}": row.nmi / 100 for row in data.itertuples()}
    cells = [f"{row.precision:.1f} / {row.nmi:.1f}" for row in data.itertuples()]
    note = (
        f"Precision at 10 by cosine / normalised mutual information of k-means over {CLUSTERINGS} seeds, in"
        f" %, on up to {part.rows:,} documents. VLAC has {part.concepts} concepts, and the encoder is"
        f" {part.encoder}. {_PROTOCOL}."
    )
    shown = wide(data, cells, "method", "dataset")
    page.table("unsupervised", "Past the paper: retrieval and clustering", note, data, shown)
