import io
import re
from dataclasses import replace

import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

from vectorduel.report.markdown import leaderboard_markdown
from vectorduel.report.terminal import print_results, print_summary
from vectorduel.selection.verdict.verdict import decide


def printed(show, *arguments):
    file = io.StringIO()
    show(Console(file=file, width=80, color_system=None), *arguments)
    return file.getvalue()


@pytest.mark.parametrize("mark", ["word2vec+ngrams", "a-long-path/" * 3, "书" * 20, "x(a=1, b=2)"])
def test_no_name_is_broken_and_no_number_cut_at_80_columns(made_up, mark):
    comparison = made_up(mark=mark)
    text = printed(print_results, decide(comparison))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert text.count("vlac(") == sum(text.count(entry.name) for entry in comparison.entries) > 3
    for row in comparison.leaderboard.itertuples():
        numbers = rf"{100 * row.macro_f1:.1f} [ \d.-]* {row.latency_ms:.1f} +{row.size_mb:.0f}$"
        assert re.search(rf"{re.escape(row.candidate)} with svm\s+{numbers}", text, re.MULTILINE)


def test_the_answer_comes_first_and_all_fits_a_screen(made_up):
    comparison = made_up(candidates=30, held_out=150)
    scores = comparison.entries[-1].scores[300:]
    lines = printed(print_results, decide(comparison).with_held_out(scores, np.full(150, 0.9))).splitlines()
    headings = [line[:8].strip() for line in lines[3:] if line[:1].isalpha()]
    assert headings[:5] == ["Verdict", "Score", "How sure", "Cost", "Next"] and len(lines) <= 35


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
    shown = len(re.findall(r"^[*= ] vlac.* \d+$", text, re.MULTILINE))
    assert f"and {40 - shown} more in the report" in text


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
