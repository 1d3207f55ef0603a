"""A comparison in the terminal: the verdict first, and then the few rows that matter."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from vectorduel.report.layout import Paragraph, natural_width, paragraphs, plain, print_lines, table, wrapped
from vectorduel.report.leaderboard import ESTIMATED, Row, caption, causes, leaderboard_rows
from vectorduel.report.summary import summarise
from vectorduel.selection.verdict.comparison import Comparison
from vectorduel.selection.verdict.formatting import some
from vectorduel.selection.verdict.sentences import by_topic
from vectorduel.selection.verdict.verdict import Verdict

SCREEN, FEWEST_ROWS, MOST_ROWS = 35, 3, 8
"""The leaderboard gives up rows, down to the fewest, so that the output fits a screen of that many lines."""


def print_results(console: Console, verdict: Verdict) -> None:
    """Print the verdict, the top of the leaderboard, what did not run and why, and the run's notices."""
    comparison, width = verdict.comparison, console.width
    pairings = [(entry.candidate, entry.classifier) for entry in comparison.entries]
    pairings += [(failure.candidate, failure.classifier) for failure in comparison.failures]
    names = [name for pairing in pairings for name in (" with ".join(pairing), *pairing)]
    topics = [
        (topic, "bold yellow" if topic == "Warning" else "bold", " ".join(sentences))
        for topic, sentences in by_topic(verdict).items()
    ]
    title = wrapped(f"{comparison.corpus.name}: {caption(comparison)}", width, [comparison.corpus.name])
    answer = [plain(line, "bold") for line in title], paragraphs(topics, width, names)
    remarks = paragraphs(_remarks(comparison), width, names)
    rows = leaderboard_rows(verdict)
    for most in range(MOST_ROWS, FEWEST_ROWS - 1, -1):
        blocks = [*answer, _leaderboard(rows, most, comparison, width) if rows else [], remarks]
        if sum(len(block) + 1 for block in blocks if block) <= SCREEN:
            break
    print_lines(console, *blocks)


def _leaderboard(rows: Sequence[Row], most: int, comparison: Comparison, width: int) -> list[Text]:
    """The first ``most`` rows and the recommended one, with a key to their marks."""
    shown = [row for row in rows if row.rank <= most or row.recommended]
    first, _, last = comparison.scoring.words.rpartition(" ")
    columns = {
        ("", "  pairing"): [f"{_mark(row)} {row.entry.name}" for row in shown],
        (first, last + " %" * comparison.scoring.scale.percent): [row.score for row in shown],
        ("95%", "interval"): [row.interval for row in shown],
        ("behind", "the top"): [row.behind[0] for row in shown],
        ("ms a", "text"): [row.costs[1] for row in shown],
        ("size", "MB"): [row.costs[2] for row in shown],
    }
    if len(rows) == 1:
        del columns["behind", "the top"]
    if natural_width(_cells(columns)) > width:
        del columns["95%", "interval"]
    styles = ["dim", "dim", *("bold green" if row.recommended else "" for row in shown)]
    lines = table(_cells(columns), styles, [False, *[True] * (len(columns) - 1)], width)

    meanings = {"*": "recommended", "=": "not clearly worse than the top"}
    key = [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in map(_mark, shown)]
    if any(row.standing == "stopped" for row in shown):
        key.append(f"~ {ESTIMATED}")
    notes = [f"  and {len(rows) - len(shown)} more in the report"] if len(shown) < len(rows) else []
    notes += wrapped("; ".join(key), width, key)
    return [*lines, *(plain(line, "dim") for line in notes)]


def _mark(row: Row) -> str:
    return "*" if row.recommended else " " if row.clearly_worse else "="


def _cells(columns: dict[tuple[str, str], list[str]]) -> list[Sequence[str]]:
    """Columns under headings of two lines, as rows."""
    return list(zip(*([*heading, *cells] for heading, cells in columns.items()), strict=True))


def _remarks(comparison: Comparison) -> list[Paragraph]:
    """Why some pairings have no score, and the notices. Of a race's many causes, only the first."""
    remarks: list[Paragraph] = []
    stops = []
    for (status, reason), pairings in causes(comparison.failures).items():
        if status == "stopped":
            stops.append(f"{some(pairings)}: {reason}")
        else:
            colour = "red" if status == "failed" else "yellow"
            remarks.append((status.capitalize(), colour, f"{'; '.join(pairings)}: {reason}"))
    if stops:
        remarks.append(("Stopped", "dim", stops[0] + " The report has the others." * (len(stops) > 1)))
    return [*remarks, *(("Note", "yellow", notice) for notice in comparison.notices)]


def print_summary(console: Console, comparisons: Sequence[Comparison]) -> None:
    """Print the verdict across several data sets, and the top of the ranking."""
    summary, lines = summarise(comparisons), []
    if summary.ranking:
        ranked = summary.ranking.summary
        rows = list(ranked.head(MOST_ROWS).itertuples())
        columns = {
            ("", "method"): [row.Index for row in rows],
            ("mean", "rank"): [f"{row.mean_rank:.2f}" for row in rows],
            ("mean", "score" + " %" * summary.scale.percent): [
                summary.scale.digits(row.mean_score) for row in rows
            ],
            ("first", "on"): [str(row.firsts) for row in rows],
            ("won-tied-lost", "to the top"): [
                "",
                *(f"{row.wins}-{row.ties}-{row.losses}" for row in rows[1:]),
            ],
            ("", "p"): ["", *(f"{row.p_value:.3f}" for row in rows[1:])],
        }
        lines = table(_cells(columns), ["dim", "dim", *[""] * len(rows)], [False, *[True] * 5], console.width)
        if len(ranked) > MOST_ROWS:
            lines.append(plain(f"ranking.csv has {len(ranked) - MOST_ROWS} more.", "dim"))
    said = paragraphs([("Verdict", "bold", " ".join(summary.sentences))], console.width, [*summary.table])
    print_lines(console, [plain(summary.caption, "bold")], said, lines)
