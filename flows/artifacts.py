"""What a run leaves on its page in Prefect."""

import re
import socket
from collections.abc import Sequence
from pathlib import Path

from prefect.artifacts import create_markdown_artifact

from vectorduel.flows.deployed import with_fields
from vectorduel.flows.server import is_private
from vectorduel.monitoring.evaluation import Findings
from vectorduel.report.evaluation import as_markdown
from vectorduel.report.markdown import leaderboard_markdown, ranking_markdown
from vectorduel.report.summary import summarise
from vectorduel.selection.verdict.comparison import Comparison
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.tracking.backend import texts_are_wanted
from vectorduel.tracking.runs import TrackedRun
from vectorduel.utils.escaping import for_markdown


def show_verdict(verdict: Verdict, run: TrackedRun, out: Path, position: int | None) -> None:
    """``position`` counts from 1, for one of several data sets."""
    name = re.sub("[^a-z0-9]+", "-", verdict.comparison.corpus.name.lower())
    key = f"leaderboard-{position}-{name}".rstrip("-") if position else "leaderboard"
    _show(key, leaderboard_markdown(verdict), _places(out / "report.html", run))


def show_ranking(comparisons: Sequence[Comparison], out: Path) -> None:
    _show("ranking", ranking_markdown(summarise(comparisons)), _places(out / "summary.html"))


def show_findings(found: Findings, title: str, run: TrackedRun, out: Path) -> None:
    findings = as_markdown(found, quote=is_private() or texts_are_wanted())
    _show("monitor", f"## {for_markdown(title)}", _places(out / "report.html", run), findings)


def _show(key: str, *blocks: str) -> None:
    lines = "\n\n".join(blocks).splitlines()  # A table's rows hold users' texts, which stay as they are.
    create_markdown_artifact(
        "\n".join(one if one.startswith("|") else with_fields(one) for one in lines), key
    )


def _places(report: Path, run: TrackedRun | None = None) -> str:
    """A browser opens no local file from a web page, so the link is to MLflow's copy."""
    path = f"{for_markdown(str(report.resolve()))} on {for_markdown(socket.gethostname())}"
    if run is None:
        return f"The report is {path}."
    served = "" if run.backend.is_server else ", while `vectorduel ui` is running"
    if run.backend.takes_texts:
        return f"Open [the report]({run.report_url}) or [the run]({run.url}) in MLflow{served}. It is {path}."
    return f"The report is {path}. The scores are in [the run in MLflow]({run.url}){served}."
