"""Results in the terminal, made to fit 80 columns."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from vectorduel.report.leaderboard import Row, caption, causes, leaderboard_rows
from vectorduel.report.summary import summarise
from vectorduel.selection.verdict.comparison import Comparison
from vectorduel.selection.verdict.formatting import some
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.utils.escaping import for_terminal

MOST_ROWS, MOST_STOPS = 25, 4
MARKS = {"best": "=", "tied": "=", "worse": " ", "stopped": "x"}
HEADINGS = {
    "macro_f1": "macro\nF1 %",
    "micro_f1": "micro\nF1 %",
    "balanced_accuracy": "bal.\nacc. %",
    "accuracy": "acc.\n%",
    "macro_precision": "macro\nprec. %",
    "macro_recall": "macro\nrec. %",
    "macro_auc": "macro\nAUC %",
    "mae": "mean\nerror",
    "qwk": "quadr.\nkappa",
}


def print_results(console: Console, verdict: Verdict) -> None:
    """The leaderboard, what did not run and why, the run's notices, and last the verdict."""
    comparison = verdict.comparison
    console.print()
    console.print(Text.assemble(_plain(comparison.corpus.name, "bold"), f": {caption(comparison)}"))
    if rows := leaderboard_rows(verdict):
        shown = [row for row in rows if row.rank <= MOST_ROWS or row.recommended]
        console.print(_leaderboard(console, shown, comparison))
        if len(shown) < len(rows):
            console.print(Text(f"   and {len(rows) - len(shown)} more in leaderboard.csv", "dim"))
        key = "* recommended   = the best, or not clearly worse"
        console.print(
            Text(
                f"{key}\nx stopped early, and compared with the top on the folds that it scored"
                if verdict.stopped
                else key,
                "dim",
            )
        )
    _print_list(
        console, [*_unfinished(comparison), *(("Note", "yellow", note) for note in comparison.notices)]
    )
    _print_verdict(console, verdict.sentences)


def _leaderboard(console: Console, rows: Sequence[Row], comparison: Comparison) -> Table:
    """The leaderboard. Before a name has to fold, columns close up, and then the least needed go."""
    columns: dict[str, Sequence[str]] = {
        HEADINGS[comparison.metric]: [row.score for row in rows],
        "95%\ninterval": [row.interval for row in rows],
        "behind\ntop": [row.behind[0] for row in rows],
        "its 95%\ninterval": [row.behind[1] for row in rows],
        "folds": [str(row.folds) for row in rows],
        **dict(
            zip(
                ("fit\ns", "ms a\ntext", "size\nMB"),
                zip(*(row.costs for row in rows), strict=True),
                strict=True,
            )
        ),
    }
    if len(rows) == 1:
        del columns["behind\ntop"], columns["its 95%\ninterval"]
    if all(row.folds == comparison.n_folds for row in rows):
        del columns["folds"]
    for padding, dropped in ((1, None), (0, None), (0, "95%\ninterval"), (0, "fit\ns")):
        if dropped:
            del columns[dropped]
        table = _table(["", "candidate", "classifier"], columns)
        table.padding = (0, padding, 0, 0)
        for row, *numbers in zip(rows, *columns.values(), strict=True):
            mark = ("*" if row.recommended else " ") + MARKS[row.standing]
            style = "bold green" if row.recommended else "dim" if row.standing == "stopped" else None
            table.add_row(
                mark, _plain(row.entry.candidate), _plain(row.entry.classifier), *numbers, style=style
            )
        if console.measure(table, options=console.options.update_width(1000)).maximum <= console.width:
            break
    return table


def _unfinished(comparison: Comparison) -> list[tuple[str, str, str]]:
    """Every failure, and the first few reasons for stopping: a race has many."""
    remarks: list[tuple[str, str, str]] = []
    stops: list[tuple[str, str, str]] = []
    for (status, reason), pairings in causes(comparison).items():
        if status == "stopped":
            stops.append(("" if stops else "Stopped", "dim", f"{some(pairings)}: {reason}"))
        else:
            colour = "red" if status == "failed" else "yellow"
            remarks.append((status.capitalize(), colour, f"{'; '.join(pairings)}: {reason}"))
    if len(stops) > MOST_STOPS:
        stops[MOST_STOPS - 1 :] = [("", "dim", "The other reasons are in the report.")]
    return [*stops, *remarks]


def print_summary(console: Console, comparisons: Sequence[Comparison]) -> None:
    """The methods ranked across several data sets."""
    summary = summarise(comparisons)
    console.print()
    console.print(Text(summary.caption, "bold"))
    if summary.ranking:
        scale = comparisons[0].scoring.scale
        table = _table(
            ["method"],
            [
                "mean\nrank",
                "mean\nscore" + " %" * scale.percent,
                "first\non",
                "won-tied-lost\nto the top",
                "p",
            ],
        )
        rows = summary.ranking.summary
        for position, row in enumerate(rows.head(MOST_ROWS).itertuples()):
            duel = [f"{row.wins}-{row.ties}-{row.losses}", f"{row.p_value:.3f}"] if position else []
            table.add_row(
                _plain(row.Index),
                f"{row.mean_rank:.2f}",
                scale.digits(row.mean_score),
                str(row.firsts),
                *duel,
            )
        console.print(table)
        if len(rows) > MOST_ROWS:
            console.print(Text(f"and {len(rows) - MOST_ROWS} more in ranking.csv", "dim"))
    _print_verdict(console, summary.sentences)


def _table(names: Iterable[str], numbers: Iterable[str]) -> Table:
    """A table whose names fold in a narrow terminal, so that no number is cut."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in names:
        table.add_column(name, overflow="fold", no_wrap=not name)
    for number in numbers:
        table.add_column(number, justify="right", no_wrap=True)
    return table


def _print_verdict(console: Console, sentences: Iterable[str]) -> None:
    _print_list(console, [("" if n else "Verdict", "bold", sentence) for n, sentence in enumerate(sentences)])


def _print_list(console: Console, items: Sequence[tuple[str, str, str]]) -> None:
    if not items:
        return
    grid = Table.grid(padding=(0, 2, 0, 0))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold", max_width=100)
    for heading, style, text in items:
        grid.add_row(Text(heading, style), _plain(text))
    console.print()
    console.print(grid)


def _plain(text: str, style: str = "") -> Text:
    """Text in which neither Rich's markup nor the terminal's control codes take effect."""
    return Text(for_terminal(text), style)
