"""The files of a results folder. Each is replaced whole or not at all."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from vectorduel.report.pages import report_page, summary_page
from vectorduel.report.predictions import mistakes, predictions
from vectorduel.report.summary import summarise
from vectorduel.selection.verdict.comparison import Comparison
from vectorduel.selection.verdict.verdict import FORMAT_VERSION, Verdict
from vectorduel.utils.files import atomic
from vectorduel.utils.spreadsheet import write_csv


def write_results(folder: str | Path, verdict: Verdict, concepts: Sequence[Mapping[str, Any]] = ()) -> None:
    """Write the tables, verdict.json and report.html. Held-out rows get a table of their own."""
    comparison = verdict.comparison
    files = {
        "leaderboard.csv": comparison.leaderboard,
        "scores.csv": comparison.scores,
        "predictions.csv": predictions(comparison, verdict.answers).round({"confidence": 4}),
        "likely_wrong.csv": mistakes(verdict).round({"confidence": 4, "label_probability": 4}),
        "report.html": report_page(verdict, concepts),
        "verdict.json": _json(verdict.as_dict()),
    }
    if verdict.held_out_answers:
        held_out = predictions(comparison, verdict.held_out_answers).drop(columns="fold")
        files["held_out_predictions.csv"] = held_out.round({"confidence": 4})
    _write(Path(folder), files)


def write_summary(folder: str | Path, comparisons: Sequence[Comparison], folders: Sequence[str] = ()) -> None:
    """Write ranking.csv, summary.json and summary.html, which rank the methods across data sets.

    ``folders`` names each comparison's own folder inside ``folder``, for the page to link to.
    """
    summary = summarise(comparisons)
    ranking = summary.ranking
    rows = ranking.summary.reset_index() if ranking else pd.DataFrame(columns=["method"])
    content = {
        "format_version": FORMAT_VERSION,
        "data": list(summary.table.index),
        "protocol": summary.protocol,
        "metric": summary.metric,
        "sentences": summary.sentences,
        "ranking": rows.to_dict("records"),
        "friedman_p": ranking and ranking.friedman_p,
        "critical_difference": ranking and ranking.critical_difference,
        "left_out": ranking.left_out if ranking else list(summary.table.columns),
    }
    files = {
        "ranking.csv": rows.assign(metric=summary.metric, protocol=summary.protocol),
        "summary.html": summary_page(summary, folders),
        "summary.json": _json(content),
    }
    _write(Path(folder), files)


def _json(content: Mapping[str, Any]) -> str:
    """A setting that is an object, such as a user's own estimator, is written as its ``str``."""
    return json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n"


def _write(folder: Path, files: Mapping[str, pd.DataFrame | str]) -> None:
    for name, content in files.items():
        with (
            atomic(folder / name) as draft,
            draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            if isinstance(content, str):
                file.write(content)
            else:
                write_csv(content, file)
