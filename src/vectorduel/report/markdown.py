"""A comparison as Markdown, for Prefect's page."""

from vectorduel.report.leaderboard import Row, caption, causes, leaderboard_rows
from vectorduel.selection.verdict.formatting import points
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.utils.escaping import for_markdown


def leaderboard_markdown(verdict: Verdict) -> str:
    """The verdict, the warnings, the leaderboard with the recommended row marked, and what did not finish."""
    comparison = verdict.comparison
    first, *rest = map(for_markdown, verdict.sentences)
    blocks = [f"{for_markdown(comparison.corpus.name)}: {caption(comparison)}.", "## Verdict", f"**{first}**"]
    blocks += rest
    if warnings := [*comparison.audit.warnings, *comparison.notices]:
        blocks += ["## Warnings", "\n".join(f"- {for_markdown(warning)}" for warning in warnings)]
    if rows := leaderboard_rows(verdict):
        header = [
            "#",
            "candidate",
            "classifier",
            "verdict",
            f"{comparison.scoring.words}, %",
        ]
        header += ["95% interval", "behind the top", "fit, s", "ms a text", "MB"]
        table = [header, ["--:", *[":--"] * 3, *["--:"] * 6], *map(_cells, rows)]
        blocks += ["## Leaderboard", "\n".join(f"| {' | '.join(cells)} |" for cells in table)]
    unfinished = [
        f"- {status.capitalize()}: {for_markdown('; '.join(pairings))}. {for_markdown(reason)}"
        for (status, reason), pairings in causes(comparison).items()
    ]
    return "\n\n".join([*blocks, "\n".join(unfinished)]).strip()


def _cells(row: Row) -> list[str]:
    standing = f"stopped after fold {row.folds}" if row.standing == "stopped" else row.standing
    names = [for_markdown(row.entry.candidate), for_markdown(row.entry.classifier)]
    words = [f"**{cell}**" for cell in (*names, "recommended")] if row.recommended else [*names, standing]
    gap, interval = row.behind
    behind = f"{gap} ({interval})" if gap else ""
    return [str(row.rank), *words, points(row.estimate.score), row.interval, behind, *row.costs]
