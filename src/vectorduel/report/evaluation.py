"""An evaluation as terminal output, as Markdown for Prefect, and as a page."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console

from vectorduel.monitoring.drift import UNFAMILIAR, Change, Check, Drift
from vectorduel.monitoring.evaluation import Findings, moved
from vectorduel.report import layout
from vectorduel.selection.verdict.formatting import p_value, points, steps_off
from vectorduel.utils.escaping import for_markdown

_BRIEF_ROWS, _BRIEF_TEXT, _PAGE_TEXT = 8, 100, 400
_BESIDE_A_TEXT = 24
"""The columns of the terminal that a text's row and familiarity take."""
_STYLES = {"good": "bold green", "dropped": "bold red", "drifted": "bold yellow", "unknown": "bold yellow"}


@dataclass(frozen=True)
class Section:
    """A titled table, which the terminal, Markdown and the page all render."""

    title: str
    hint: str
    header: Sequence[str]
    numbers: Sequence[bool]
    """Which columns stand to the right."""
    rows: Sequence[Sequence[str]]
    brief: bool = True
    """Whether the terminal and Prefect show its first rows too."""


def print_findings(console: Console, findings: Findings) -> None:
    """Print the status, its evidence and the next step, and then the first rows of the short tables."""
    status, *evidence, _ = findings.sentences
    said = [
        ("Status:", _STYLES[findings.status], status.removeprefix("Status: ")),
        *(("", "", sentence) for sentence in evidence),
        ("Next:", "bold", findings.next),
        *(("Note:", "yellow", notice) for notice in findings.notices),
    ]
    blocks = [layout.paragraphs(said, console.width, gutter=1)]
    for section in _tables(findings, max(console.width - _BESIDE_A_TEXT, _BESIDE_A_TEXT)):
        if section.brief:
            rows = [section.header, *section.rows[:_BRIEF_ROWS]]
            lines = layout.table(rows, ["dim", *[""] * (len(rows) - 1)], section.numbers, console.width)
            blocks.append([layout.plain(_brief_title(section), "bold"), *lines])
    layout.print_lines(console, *blocks)


def as_markdown(findings: Findings, quote: bool = True) -> str:
    """The sentences and the short tables. Without ``quote``, the tables of texts are left out."""
    blocks = [for_markdown(sentence) for sentence in (*findings.sentences, *findings.notices)]
    for table in _tables(findings, _BRIEF_TEXT):
        if table.brief and (quote or "text" not in table.header):
            rule = ["--:" if is_number else "---" for is_number in table.numbers]
            rows = [table.header, rule, *(list(map(for_markdown, row)) for row in table.rows[:_BRIEF_ROWS])]
            blocks += [f"### {_brief_title(table)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    return "\n\n".join(blocks)


def as_page(findings: Findings) -> str:
    from vectorduel.report.pages import templates  # Matplotlib is slow to import.

    return templates.get_template("evaluation.jinja").render(
        found=findings, tables=_tables(findings, _PAGE_TEXT)
    )


def _brief_title(table: Section) -> str:
    return table.title + (f" (the first {_BRIEF_ROWS})" if len(table.rows) > _BRIEF_ROWS else "")


def _tables(findings: Findings, text_length: int) -> list[Section]:
    tables = _score_tables(findings, text_length) if findings.metrics else []
    if findings.drift:
        tables += _drift_tables(findings.drift, text_length)
    return [table for table in tables if table.rows]


def _score_tables(found: Findings, text_length: int) -> list[Section]:
    assert found.calibration
    right = found.metric_names["accuracy"]
    return [
        Section(
            "Scores of the picked rows, not of all texts" if found.picked else "Scores",
            "A macro score averages over the model's classes that occur in these rows.",
            ("metric", "score", "95% interval"),
            (False, True, True),
            [
                (
                    found.metric_names[name],
                    found.scales[name].digits(at.score),
                    " to ".join(map(found.scales[name].digits, (at.ci_low, at.ci_high))),
                )
                for name, at in found.metrics.items()
            ],
        ),
        Section(
            "How far off the answers are",
            "",
            ("answer", "share"),
            (False, True),
            [(steps_off(steps), f"{share:.1%}") for steps, share in enumerate(found.distances)],
        ),
        Section(
            "Classes, in order" if found.in_order else "Classes, weakest first",
            "",
            ("class", "texts", "predicted", "precision", "recall", "F1"),
            (False, True, True, True, True, True),
            [
                (
                    row["label"],
                    f"{row['texts']:,}",
                    f"{row['predicted']:,}",
                    *(points(row[key]) for key in ("precision", "recall", "f1")),
                )
                for row in found.classes
            ],
        ),
        Section(
            "Calibration",
            f"Confidence should equal {right}. It is off by {points(found.calibration['error'])} points.",
            ("confidence", "texts", "mean confidence", right),
            (False, True, True, True),
            [
                (
                    f"{row['from']:.1f} to {row['from'] + 0.1:.1f}",
                    f"{row['texts']:,}",
                    points(row["confidence"]),
                    points(row["accuracy"]),
                )
                for row in found.calibration["bins"]
            ],
            brief=False,
        ),
        Section(
            "Coverage",
            "What predict's --min-confidence would keep of these rows.",
            ("least confidence", "kept, %", f"{right} of those, %"),
            (False, True, True),
            [
                (f"{row['min_confidence']:.2f}", points(row["kept"]), points(row["accuracy"]))
                for row in found.coverage
            ],
            brief=False,
        ),
        Section(
            "Worst mistakes",
            "The wrong answers that the model was surest of. Some may be wrong labels.",
            ("row", "labelled", "predicted", "confidence", "text"),
            (True, False, False, True, False),
            [
                (
                    f"{row['row']} (id {row['id']})" if row.get("id") else str(row["row"]),
                    row["label"],
                    row["prediction"],
                    f"{row['confidence']:.2f}",
                    _start(row["text"], text_length),
                )
                for row in found.mistakes
            ],
            brief=False,
        ),
    ]


def _drift_tables(drift: Drift, text_length: int) -> list[Section]:
    def changes(title: str, noun: str, found: Sequence[Change], brief: bool) -> Section:
        rows = [(change.name, f"{change.usual:.1%}", f"{change.now:.1%}") for change in found]
        header, hint = (noun, "in training", "now"), f"The share of texts with each {noun}, by its change."
        return Section(title, hint, header, (False, True, True), rows, brief)

    checks = {
        "more unfamiliar texts": drift.familiarity,
        "another mix of predictions": drift.predictions,
        "new words": drift.words,
        "other wording": drift.wording,
    }
    return [
        Section(
            "Drift",
            "A check alarms when its change is more than chance, and touches enough texts. "
            f"A text is unfamiliar under a familiarity of {UNFAMILIAR}.",
            ("check", "largest change in the share of texts", "p", "alarm"),
            (False, False, True, False),
            [
                (name, _largest_change(check), p_value(check.p_value), "yes" if check.alarm else "no")
                for name, check in checks.items()
            ],
        ),
        changes("Predictions", "prediction", drift.predictions.changes, drift.predictions.alarm),
        changes("Words that rose most", "word", drift.wording.changes, True)
        if drift.wording.alarm and not drift.words.alarm
        else changes("New words", "word", drift.words.changes, drift.words.alarm),
        Section(
            "Texts behind the alarm" if drift.alarm else "Least familiar texts",
            "",
            ("row", "familiarity", "text"),
            (True, True, False),
            [
                (str(row["row"]), f"{row['familiarity']:.3f}", _start(row["text"], text_length))
                for row in drift.examples
            ],
            drift.alarm,
        ),
    ]


def _largest_change(check: Check) -> str:
    return f"{check.changes[0].name}: {moved(check.changes[0])}" if check.changes else "none"


def _start(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"
