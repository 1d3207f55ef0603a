"""The figures are read back as a user sees them, and checked against each other and the predictions."""

import html
import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from sklearn.metrics import f1_score

from vectorduel.report.evaluation import print_findings
from vectorduel.report.pages import report_page
from vectorduel.report.terminal import print_results
from vectorduel.selection.verdict.verdict import decide

NUMBER = r"[-+]?\d+(?:\.\d+)?"
KINDS = ["race", "curve", "several labels", "ordered", "tree", "time"]


def printed(show, what):
    file = io.StringIO()
    show(Console(file=file, width=80, color_system=None), what)
    return file.getvalue()


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup.replace("<wbr>", ""))).split())


def after(page, mark, end="</section>"):
    return page.split(mark, 1)[1].split(end, 1)[0]


def table(page, mark):
    """The cells of the first table after ``mark``, with its header."""
    rows = re.findall("<tr.*?</tr>", after(page, mark, "</table>"), re.DOTALL)
    return [[words(cell) for cell in re.findall(r"<t[dh]\b.*?</t[dh]>", row, re.DOTALL)] for row in rows]


def read(pattern, text):
    """The numbers at each ``#`` of the pattern."""
    found = re.search(pattern.replace("#", f"({NUMBER})(?:%| points?)?"), " ".join(text.split()))
    assert found, (pattern, text)
    return [float(number) for number in found.groups()]


def leaderboard(page):
    """Name -> its score as written, and its gap to the top."""
    return {
        re.match(r"\d+ (.*? with \S+)", name)[1]: (score.split()[0], float(gap.split()[0].replace("–", "0")))
        for name, score, _, gap, *_ in table(page, 'id="leaderboard"')[1:]
    }


@pytest.mark.parametrize("kind", KINDS)
def test_each_pairing_has_one_score_and_its_gap_leads_to_the_top(runs, kind):
    result, folder = runs[kind]
    page, terminal = (folder / "report.html").read_text(), printed(print_results, result.verdict)
    board, (classifiers, *grid) = leaderboard(page), table(page, 'id="methods"')
    assert {name: score for name, (score, _) in board.items()} == {
        f"{candidate} with {classifier}": score
        for candidate, *scores in grid
        for classifier, score in zip(classifiers[1:], scores, strict=True)
        if score != "n/a"
    }
    top, sign = float(board[result.verdict.best.name][0]), -1 if kind == "ordered" else 1
    for score, gap in board.values():
        assert float(score.lstrip("~")) + sign * gap == pytest.approx(top)
    rows = re.findall(r"^[*= ] (\S+ with \S+) +(\S+) +\S+ +(.*)$", terminal, re.MULTILINE)
    assert len(rows) >= min(len(board), 3)
    for name, score, rest in rows:
        *gap, _, _ = rest.split()
        assert (score, float(*gap)) == board[name]
    assert kind != "race" or ("~" in terminal and len(terminal.splitlines()) <= 35)


@pytest.mark.parametrize("kind", KINDS)
def test_the_expected_score_follows_from_the_leaderboards(runs, kind):
    result, folder = runs[kind]
    page = (folder / "report.html").read_text()
    own = float(leaderboard(page)[result.verdict.recommended.name][0])
    for text in (words(after(page, 'id="verdict"')), printed(print_results, result.verdict)):
        expected, low, high = read(r"like these: # \(95% interval # to #", text)
        steps = re.findall(rf"(less|plus) ({NUMBER})", " ".join(text.split()))
        assert own + sum(float(by) * (-1 if way == "less" else 1) for way, by in steps) == pytest.approx(
            expected
        )
        assert low < expected < high and (not steps or read("cross-validated #", text) == [own])


def test_a_cheaper_pick_among_equals_is_reconciled_with_the_top_and_the_bias(made_up):
    comparison = made_up(candidates=12)
    verdict = decide(replace(comparison, entries=comparison.entries[6:], config={"margin": 0.04}))
    text = printed(print_results, verdict)
    top, gap, own = read(r"top score is #, by .*?: # higher than this one's #", text)
    expected, crossed, bias = read("like these: #.*? cross-validated #, less # for the selection bias", text)
    assert (top - gap, crossed, expected + bias) == pytest.approx((own, own, own))


@pytest.mark.parametrize("kind", ["curve", "ordered"])
def test_the_curve_starts_at_the_expected_score_and_ends_where_its_chart_does(runs, kind):
    result, folder = runs[kind]
    page, text = (folder / "report.html").read_text(), printed(print_results, result.verdict)
    gain, low, high = read(r"more labels would .*? by about # \(from # to #", text)
    today, now, rows, twice, double = read(r"goes from # at .*? to # at all #, and # at #", text)
    assert [today] == read("like these: #", text) and double == 2 * rows
    assert abs(twice - now) == pytest.approx(gain) and low <= gain <= high and gain > 0
    assert twice in map(float, re.findall(f">({NUMBER})</text>", after(page, 'id="curve"')))
    stored = json.loads((folder / "verdict.json").read_text())["curves"][0]["forecast"]["score"]
    assert stored * (100 if kind == "curve" else 1) == pytest.approx(twice, rel=0.003)


@pytest.mark.parametrize("kind", ["race", "several labels", "time"])
def test_the_classes_and_the_mistakes_add_up_to_the_score(runs, kind):
    result, folder = runs[kind]
    page, answers = (folder / "report.html").read_text(), pd.read_csv(folder / "predictions.csv")
    truth, given = (answers[column].str.get_dummies("|") for column in ("label", "prediction"))
    by_class = {name: float(f1) for name, _, _, _, f1, _ in table(page, 'id="classes"')[1:]}
    f1 = 100 * f1_score(truth, given.reindex(columns=truth.columns, fill_value=0), average=None)
    assert by_class == pytest.approx(dict(zip(truth, f1, strict=True)), abs=0.051)
    metrics = table(page, 'id="metrics"')
    (own,) = (row for row in metrics if result.verdict.recommended.name in row[0])
    assert float(own[metrics[0].index("macro F1")]) == pytest.approx(f1.mean(), abs=0.051)
    wrong = answers[answers.label != answers.prediction]
    assert read("the labels of # texts", words(page)) == [len(wrong)]
    assert read("any # #", " ".join(table(page, 'id="promises"')[1])) == pytest.approx(
        [100, 100 * (1 - len(wrong) / len(answers))], abs=0.051
    )
    assert ("no period scored a text of theirs: other." in words(page)) == (kind == "time")
    if kind != "several labels":
        for label, prediction, count, _, rows in table(page, "The most confused pairs")[1:]:
            own = wrong[(wrong.label == label) & (wrong.prediction == prediction)]
            assert len(own) == int(count) and set(map(int, rows.split(", "))) <= set(own.row)


def test_a_perfect_level_without_a_threshold_says_how_few_texts_it_has(made_up):
    page = report_page(decide(made_up()))
    wanted, level, right, texts, proven = read(
        "precision of #. From a confidence of # up, # are right, but on only # .*? down to #", words(page)
    )
    (row,) = (row for row in table(page, 'id="promises"')[2:] if float(row[0]) == level)
    assert read("# #", " ".join(row[1:])) == pytest.approx([texts / 3, right], abs=0.051)
    assert proven < wanted <= right


def test_an_evaluation(runs):
    found, folder = runs["evaluation"]
    page, terminal = (folder / "report.html").read_text(), printed(print_findings, found)
    assert terminal.split()[:2] == ["Status:", "dropped."] and max(map(len, terminal.splitlines())) <= 80
    for text in (words(page), terminal):
        (score,) = read("labelled texts, macro F1 is #", text)
        change, promised = read(r"dropped: macro F1 is # \(.*?\) from the #", text)
        other, lead = read("on the same rows is #: #", text)
        assert (promised + change, other + lead, *read("macro F1 # # to #", text)[:1]) == pytest.approx(
            [score] * 3
        )
        usual, now = read("Predictions of '.*?' went from # to #", text)
        assert read("another mix of predictions .*?: from # to #", text) == [usual, now]
    assert [promised] == read("like these: #", str(runs["race"][0]))
    classes = table(page, ">Classes, weakest first</h2>")[1:]
    assert np.mean([float(row[-1]) for row in classes]) == pytest.approx(score, abs=0.1)
    assert sum(int(row[1]) for row in classes) == sum(int(row[2]) for row in classes) == found.scored
    assert [usual, now] == read("# #", " ".join(table(page, ">Predictions</h2>")[1][1:]))
