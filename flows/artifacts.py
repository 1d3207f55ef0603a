"""What a comparison leaves on its page in Prefect."""

import socket
from pathlib import Path

from prefect.artifacts import create_markdown_artifact

from vectorduel.report.markdown import leaderboard_markdown
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.tracking.runs import TrackedRun
from vectorduel.utils.escaping import for_markdown


def show_in_prefect(verdict: Verdict, run: TrackedRun, out: Path) -> None:
    """A browser opens no local file from a web page, so the report is given as a path."""
    served = "" if run.backend.is_server else ", while `vectorduel ui` is running"
    logged = "It is also" if run.backend.takes_texts else "The scores are"
    places = (
        f"The report is {for_markdown(str(out.resolve() / 'report.html'))} on "
        f"{for_markdown(socket.gethostname())}. {logged} in [the run in MLflow]({run.url}){served}."
    )
    create_markdown_artifact(f"{leaderboard_markdown(verdict)}\n\n{places}", key="leaderboard")
