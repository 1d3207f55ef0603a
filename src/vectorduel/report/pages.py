"""The HTML pages. Each is one file that runs no script and loads nothing."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from vectorduel import __version__
from vectorduel.report import figures
from vectorduel.report.canvas import inline
from vectorduel.report.figures import critical_difference
from vectorduel.report.leaderboard import ESTIMATED, Row, caption, causes, leaderboard_rows
from vectorduel.report.predictions import confused_pairs, confusion, mistakes, per_class
from vectorduel.report.summary import Summary
from vectorduel.selection.verdict.answers import Predictions
from vectorduel.selection.verdict.formatting import amount, percent, points, shown_change, steps_off
from vectorduel.selection.verdict.sentences import by_topic, is_doubtful
from vectorduel.selection.verdict.verdict import Verdict

MOST_MISTAKES = MOST_PAIRS = 50
LARGEST_MATRIX = 20
"""Classes. With more, the most confused pairs stand without a confusion matrix."""
_ROWS_A_PAIR = 3


def _breakable(name: str) -> Markup:
    """The escaped name, which may wrap after its separators and so need not inside a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[_:+/|])", name))


templates = Environment(
    loader=PackageLoader("vectorduel.report", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(
    amount=amount, breakable=_breakable, percent=percent, points=points, svg=inline, thousands="{:,}".format
)
templates.globals.update(
    version=__version__,
    zip=zip,
    shown_change=shown_change,
    estimated=ESTIMATED,
    steps_off=steps_off,
    legend=figures.legend,
    shifts={-1: "lower", 0: "", 1: "higher"},
)


def report_page(verdict: Verdict, concepts: Sequence[Mapping[str, Any]] = ()) -> str:
    comparison, rows = verdict.comparison, leaderboard_rows(verdict)
    class_counts = list(comparison.audit.class_counts.items())
    if comparison.target.in_order:
        class_counts.sort(key=lambda item: comparison.classes.index(item[0]))
    config = json.loads(json.dumps(dict(comparison.config), default=str))
    return templates.get_template("report.jinja").render(
        comparison=comparison,
        verdict=verdict,
        topics=by_topic(verdict),
        doubtful=is_doubtful(verdict),
        caption=caption(comparison),
        metric=comparison.scoring.words,
        several_labels=not comparison.target.exclusive,
        meaning=comparison.scoring.meaning,
        rows=rows,
        causes=causes(comparison.failures),
        concepts=concepts,
        audit=comparison.audit,
        class_counts=class_counts,
        config=yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None),
        **(_candidates(verdict, rows) | _model(verdict, verdict.answers) if verdict.answers else {}),
    )


def summary_page(summary: Summary, folders: Sequence[str] = ()) -> str:
    ranking = summary.ranking
    table = summary.table[[*ranking.table.columns, *ranking.left_out]] if ranking else summary.table
    return templates.get_template("summary.jinja").render(
        summary=summary,
        diagrams=[critical_difference(ranking, narrow) for narrow in (False, True)]
        if ranking and len(ranking.summary) > 1
        else [],
        data_sets=list(table.index),
        reports=[f"./{quote(folder, errors='surrogateescape')}/report.html" for folder in folders],
        grid=dict(
            zip(
                table.columns, _shaded(table.to_numpy(dtype=float).T, summary.scale.sign, axis=0), strict=True
            )
        ),
    )


def _candidates(verdict: Verdict, rows: Sequence[Row]) -> dict[str, Any]:
    comparison, metric = verdict.comparison, verdict.comparison.scoring.heading
    finished = [row for row in rows if row.standing != "stopped"]
    board = comparison.leaderboard.iloc[[comparison.ranked.index(row.entry) for row in rows]]
    board = board.assign(shown=[row.estimate.score for row in rows])
    candidates, classifiers = board["candidate"].unique(), board["classifier"].unique()
    grid = board.pivot_table("shown", "candidate", "classifier").loc[candidates, classifiers]
    has_roc = comparison.target.exclusive and board["macro_auc"].head(len(finished)).notna().all()
    return {
        "scale": (min(row.estimate.ci_low for row in rows), max(row.estimate.ci_high for row in rows)),
        "estimates": {
            (row.entry.candidate, row.entry.classifier) for row in rows if row.standing == "stopped"
        },
        "latency_figure": figures.score_against_cost(rows, metric, board["latency_ms"], "ms a text"),
        "size_figure": figures.score_against_cost(rows, metric, board["size_mb"], "size, MB"),
        "concepts_figure": figures.score_against_concepts(rows, metric),
        "curve_figure": figures.learning_curves(verdict.curves_with_scores, metric)
        if verdict.curves
        else None,
        "roc_figure": figures.roc_curves(comparison, finished) if has_roc else None,
        "classifiers": list(classifiers),
        "grid": dict(zip(candidates, _shaded(grid.to_numpy(), verdict.scale.sign, axis=None), strict=True)),
    }


def _model(verdict: Verdict, answers: Predictions) -> dict[str, Any]:
    comparison, lines = verdict.comparison, {"in the folds": answers}
    if verdict.held_out_answers:
        lines["on the held-out texts"] = verdict.held_out_answers
    wrong = mistakes(verdict)
    return {
        "model": verdict.recommended or verdict.best,
        "coverage_figure": figures.precision_against_coverage(lines),
        "out_of_reach": _out_of_reach(verdict, answers),
        "per_class": per_class(comparison, answers).to_dict("records"),
        "unscored": verdict.unscored_classes,
        "distances": comparison.target.distances(comparison.y[answers.rows], answers.decided).tolist(),
        **_mix_ups(verdict, answers, wrong),
        "wrong": len(wrong),
        "mistakes": wrong.head(MOST_MISTAKES).to_dict("records"),
    }


def _out_of_reach(verdict: Verdict, answers: Predictions) -> dict[str, Any] | None:
    """The lowest precision that has no threshold, and any level of the table that seems to give it."""
    wanted = min(set(verdict.wanted_precisions) - set(verdict.thresholds), default=None)
    if wanted is None:
        return None
    for level in verdict.confidence_levels:
        if round(level.folds.precision or 0, 3) >= wanted:
            return {
                "wanted": wanted,
                "level": level,
                "proven": answers.proven_precision(level.min_confidence),
            }
    return {"wanted": wanted, "level": None}


def _mix_ups(verdict: Verdict, answers: Predictions, wrong: pd.DataFrame) -> dict[str, Any]:
    if not verdict.comparison.target.exclusive:
        return {"confusion": [], "confused_pairs": []}
    classes, counts = verdict.comparison.classes, confusion(verdict.comparison, answers)
    matrix = []
    if len(classes) <= LARGEST_MATRIX:
        matrix = [list(zip(row.tolist(), row / max(row.sum(), 1), strict=True)) for row in counts]
    pairs = confused_pairs(counts, classes)[:MOST_PAIRS]
    places = wrong["row"].astype(str) + (" of " + wrong["file"].astype(str) if "file" in wrong else "")
    for pair in pairs:
        own = (wrong["label"] == pair["label"]) & (wrong["prediction"] == pair["taken_for"])
        pair["rows"] = places[own].head(_ROWS_A_PAIR).tolist()
    return {"confusion": matrix, "confused_pairs": pairs}


def _shaded(scores: np.ndarray, sign: int, axis: int | None) -> list[list[tuple[float, float]]]:
    """Each score with its shade: 1 for the best along ``axis``, fading to 0 at 0.1 behind it."""
    if not scores.size:
        return []
    shades = np.clip(1 - (np.fmax.reduce(sign * scores, axis=axis) - sign * scores) / 0.10, 0, 1)
    return [list(zip(*row, strict=True)) for row in zip(scores, np.nan_to_num(shades), strict=True)]
