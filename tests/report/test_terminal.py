import io
import re
from dataclasses import replace

import numpy as np
from rich.console import Console

from vectorduel.report.markdown import leaderboard_markdown
from vectorduel.report.terminal import print_results, print_summary
from vectorduel.selection.verdict.verdict import decide


def printed(show, *arguments):
    file = io.StringIO()
    show(Console(file=file, width=80, color_system=None), *arguments)
    return file.getvalue()


def test_long_names_cut_no_number_at_80_columns(made_up):
    comparison = made_up(mark="a/long/path/" * 8)
    text = printed(print_results, decide(comparison))
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    for row in comparison.leaderboard.itertuples():
        numbers = [f"{100 * row.macro_f1:.1f}"]
        if row.Index:
            numbers += [f"{100 * row.gap:.1f}", f"{100 * row.gap_low:.1f}-{100 * row.gap_high:.1f}"]
        assert re.search(" +".join([*numbers, f"{row.latency_ms:.1f}", f"{row.size_mb:.0f}"]), text)


def test_a_swept_fusion_stays_on_one_line_at_80_columns(made_up):
    comparison = made_up(mark="word2vec+ngrams")
    assert "vlac(n_concepts=3):word2vec+ngrams svm" in printed(print_results, decide(comparison))


def test_short_names_leave_room_for_every_column_and_a_stopped_row_says_why(made_up):
    comparison = made_up()
    scores = np.where(comparison.fold[:, None] < 2, comparison.entries[0].scores, np.nan)
    stopped = replace(comparison.entries[0], margins=scores, fit_seconds=[1.5] * 2, stopped="It cannot win.")
    entries = [
        replace(entry, candidate=name)
        for entry, name in zip([stopped, comparison.entries[2]], "ab", strict=True)
    ]
    text = printed(print_results, decide(replace(comparison, entries=entries)))
    assert re.search(r"^ x +a +svm( +-?[\d.]+ +[\d.]+-[\d.]+){2} +2 +1.5 +0.1 +2 *$", text, re.MULTILINE)
    assert re.search("Stopped +a with svm: It cannot win.", text)


def test_causes_and_notices_are_shown_as_text(made_up):
    comparison = made_up(mark="[/b]:x:\x1b")
    text = " ".join(printed(print_results, decide(comparison)).split())
    assert "Failed mean:[/b]:x: with svm: [/b]:x: no vocabulary" in text
    assert 'Skipped mean:elmo with svm: run: pip install ".[elmo]"' in text
    assert "low coverage" in text and "strict protocol" in text and "\x1b" not in text


def test_a_long_leaderboard_is_cut_but_keeps_the_recommended_row(made_up):
    comparison = made_up(candidates=40)
    verdict = decide(replace(comparison, config={"margin": 1}))
    assert comparison.ranked.index(verdict.recommended) >= 25
    text = printed(print_results, verdict)
    assert re.search(r"^\*.? +vlac\(n_concepts=1\)", text, re.MULTILINE)
    assert "14 more in leaderboard.csv" in text


def test_the_summary_says_when_data_sets_are_too_few(made_up):
    few, many = ([made_up(candidates=2, seed=seed) for seed in range(count)] for count in (3, 8))
    assert "3 data sets are too few" in " ".join(printed(print_summary, few).split())
    assert "clearly ahead of 1 of the other 1" in " ".join(printed(print_summary, many).split())


def test_the_summary_names_few_of_the_methods_that_it_left_out(made_up):
    text = " ".join(printed(print_summary, [made_up(candidates=2), made_up(candidates=9, seed=1)]).split())
    assert "The best of those that ran on every data set is" in text
    assert "; and 5 more." in text


def test_markdown_keeps_text_in_its_cell(made_up):
    text = leaderboard_markdown(decide(made_up(mark="a|b\n<img>[x](y)")))
    rows = [line for line in text.splitlines() if line.startswith("|")]
    assert [len(re.findall(r"(?<!\\)\|", row)) for row in rows] == [7] * 5
    assert sum("**recommended**" in row for row in rows) == 1
    assert text.index("**Use ") < text.index("low coverage") < text.index(rows[0])
    assert not re.search(r"(?<!\\)[<\[]", text.replace("<wbr>", ""))
