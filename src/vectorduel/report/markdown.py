"""A comparison as Markdown, for Prefect's page."""

import re
from collections.abc import Iterable

from vectorduel.report.leaderboard import ESTIMATED, Row, caption, causes, leaderboard_rows
from vectorduel.report.summary import Summary
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.utils.escaping import for_markdown


def leaderboard_markdown(verdict: Verdict) -> str:
    """Any promotion, the verdict, the leaderboard, the warnings, and what did not finish."""
    comparison, promotion = verdict.comparison, verdict.promotion
    blocks = [f"## {for_markdown(promotion.title)}", for_markdown(promotion.sentence)] if promotion else []
    said = promotion and promotion.sentence
    first, *rest = (for_markdown(sentence) for sentence in verdict.sentences if sentence != said)
    blocks += [f"## Verdict on {for_markdown(comparison.corpus.name)}", f"**{first}**", *rest]
    if warnings := [*comparison.audit.warnings, *comparison.notices]:
        blocks += ["## Warnings", "\n".join(f"- {for_markdown(warning)}" for warning in warnings)]
    if rows := leaderboard_rows(verdict):
        header = ["pairing", "verdict", comparison.scoring.heading, "95% interval", "ms a text", "MB"]
        blocks += ["## Leaderboard", f"{caption(comparison)}.", _table(header, map(_cells, rows), words=2)]
        blocks += [f"\\~ {ESTIMATED}."] if verdict.stopped else []
    unfinished = [
        f"- {status.capitalize()}: {for_markdown('; '.join(pairings))}. {for_markdown(reason)}"
        for (status, reason), pairings in causes(comparison.failures).items()
    ]
    unfinished += [
        f"- Stopped: {for_markdown(row.entry.name)}. {for_markdown(row.entry.stopped)}"
        for row in rows
        if row.entry.stopped
    ]
    return "\n\n".join([*blocks, "\n".join(unfinished)]).strip()


def ranking_markdown(summary: Summary) -> str:
    """The verdict across several data sets, and the ranking of the methods."""
    blocks = ["## Across data sets", f"{summary.caption}.", *map(for_markdown, summary.sentences)]
    if summary.ranking:
        header = [
            "method",
            "mean rank",
            f"mean {summary.metric_in_words}{', %' * summary.scale.percent}",
            "first on",
        ]
        rows = (
            [
                _breakable(row.Index),
                f"{row.mean_rank:.2f}",
                summary.scale.digits(row.mean_score),
                str(row.firsts),
            ]
            for row in summary.ranking.summary.itertuples()
        )
        blocks.append(_table(header, rows, words=1))
    return "\n\n".join(blocks)


def _table(header: list[str], rows: Iterable[list[str]], words: int) -> str:
    """The first ``words`` columns are set left, and the numbers right."""
    rule = [":--"] * words + ["--:"] * (len(header) - words)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _cells(row: Row) -> list[str]:
    name = _breakable(row.entry.name)
    words = [f"**{name}**", "**recommended**"] if row.recommended else [name, row.standing]
    return [*words, for_markdown(row.score), row.interval, *row.costs[1:]]


def _breakable(name: str) -> str:
    """The escaped name. A long one may wrap after its separators, so that the table fits the page."""
    return re.sub(r"\S{24,}", lambda word: re.sub(r"(?<=[:+/(,])", "<wbr>", word[0]), for_markdown(name))
