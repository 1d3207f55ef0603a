"""The expected score and the held-out one on awkward data: rare classes, groups, copies, pairs and dates."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from vectorduel import InputError, compare

SMALL = {"text": "text", "label": "label", "candidates": "tfidf", "classifiers": "svm", "tune": {}}


def tickets(rows, seed=0, shares=(0.5, 0.5), told=0.7, words=5):
    """A share ``told`` of the texts has one of ``words`` words of its class. Rows are in order of date."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(shares), rows, p=np.divide(shares, sum(shares)))
    texts = [
        f"k{label}x{rng.integers(words)} " * (rng.random() < told)
        + " ".join(f"w{word}" for word in rng.integers(200, size=5))
        for label in labels
    ]
    dates = pd.date_range("2020-01-01", periods=rows).astype(str)
    return pd.DataFrame({"text": texts, "label": [f"class {label}" for label in labels], "date": dates})


def customers(rows, count, seed=0):
    """Each customer has one label and signs each text. Nothing else tells the label."""
    table = tickets(rows, seed, told=0)
    number = np.random.default_rng(seed).integers(count, size=rows)
    table["customer"] = [f"c{own}" for own in number]
    return table.assign(text=table["text"] + " " + table["customer"], label=np.array(["a", "b"])[number % 2])


def said(result):
    return " ".join(result.verdict.sentences)


def answers(verdict):
    comparison, rows = verdict.comparison, verdict.answers.rows
    return comparison.y[rows], verdict.answers.decided, comparison.fold[rows]


def test_rare_classes_all_count_in_the_promise():
    result = compare(tickets(300, shares=0.7 ** np.arange(20), told=0.9, words=2), **SMALL)
    true, given, _ = answers(result.verdict)
    assert result.verdict.expected.score == pytest.approx(f1_score(true, given, average="macro"))
    assert result.scores["macro_f1"].mean() > result.verdict.expected.score + 0.03


def test_roc_auc_ranks_a_text_only_within_its_fold():
    verdict = compare(
        tickets(200).sort_values("label").groupby("label").head(80), **SMALL, metric="macro_auc"
    ).verdict
    true, _, fold = answers(verdict)
    lead = np.diff(verdict.best.scores)[:, 0]
    by_fold = [roc_auc_score(true[fold == number], lead[fold == number]) for number in range(5)]
    assert verdict.expected.score == pytest.approx(np.mean(by_fold))


def test_held_out_rows_are_set_against_the_promise_for_the_same_classes():
    table = tickets(900, shares=[1] * 6, told=1)
    hard = table["label"] > "class 2"
    table.loc[hard, "text"] = tickets(900, told=0)["text"]
    result = compare(table[:600], test=table[600:][~hard[600:]], **SMALL)
    assert result.verdict.held_out.score > result.verdict.expected.score + 0.2
    assert "classes that both sides have (3)" in said(result) and "clearly higher" not in said(result)


def test_groups_that_recur_through_time_are_refused_with_both_choices():
    with pytest.raises(InputError, match=r"too little to train on.*--time alone.*--group alone"):
        compare(customers(400, 25), group="customer", time="date", **SMALL)


@pytest.mark.parametrize("way", ["test", "split", "time"])
def test_held_out_rows_of_known_groups_are_left_out_and_counted(way):
    table = customers(500, 400)
    known = table["customer"][400:].isin(table["customer"][:400])
    data, options = {
        "test": (table[:400], {"test": table[400:]}),
        "split": (table.assign(split=["train"] * 400 + ["test"] * 100), {}),
        "time": (table, {"time": "date", "holdout": 0.2}),
    }[way]
    result = compare(data, group="customer", **options, **SMALL)
    assert result.verdict.held_out_rows == (~known).sum() and result.verdict.held_out.score < 0.7
    assert f"{known.sum()} rows with a group that is also in the training rows" in said(result)
    assert result.verdict.as_dict()["held_out"]["left_out"] == known.sum()


def test_held_out_copies_are_not_scored():
    train, new = tickets(200), tickets(100, seed=1)
    copies = train[:100].assign(text=train["text"].str.upper())
    mixed, clean = (compare(train, test=test, **SMALL) for test in (pd.concat([copies, new]), new))
    assert mixed.verdict.held_out == clean.verdict.held_out and "100 rows with a text" in said(mixed)
    only = compare(train, test=copies, **SMALL)
    assert only.verdict.held_out is None and "None of the held-out texts" in said(only)


def test_a_holdout_by_group_makes_no_copies():
    table = tickets(150)
    table = pd.concat([table, table]).assign(customer=[f"c{row}" for row in range(300)])
    problem = compare(table, group="customer", holdout=0.2, **SMALL).verdict.comparison.problem
    assert len(problem.final.test) > 30 and set(problem.final.test % 150).isdisjoint(
        problem.final.train % 150
    )


def test_a_group_is_the_same_in_any_case():
    table = customers(400, 100)
    table.loc[::2, "customer"] = table["customer"].str.upper()
    assert compare(table, group="customer", **SMALL).verdict.expected.score < 0.62


def test_pairs_in_both_orders_stay_in_one_fold():
    table = tickets(200, told=0).assign(other=tickets(200, 1, told=0)["text"])
    both = pd.concat([table, table.rename(columns={"text": "other", "other": "text"})])
    verdict = compare(both, text_pair="other", **SMALL).verdict
    assert (
        verdict.comparison.fold[:200] == verdict.comparison.fold[200:]
    ).all() and not verdict.beats_guessing


@pytest.mark.parametrize("large", ["big", "c4", "c13", "acme"])
def test_a_holdout_has_its_size_beside_one_large_group(large):
    table = tickets(300).assign(customer=[large] * 160 + [f"g{row // 4}" for row in range(140)])
    result = compare(table, group="customer", holdout=0.2, **SMALL)
    assert 40 <= result.verdict.held_out_rows <= 80


def test_coarse_dates_say_how_much_is_held_out():
    def dated(*sizes):
        return tickets(300).assign(date=np.repeat(["2024-01-01", "2024-02-01", "2024-03-01"], sizes))

    assert "9% of the rows are held out" in " ".join(
        compare(dated(140, 133, 27), time="date", holdout=0.2, **SMALL).notices
    )
    with pytest.raises(InputError, match="80% of the rows"):
        compare(dated(30, 30, 240), time="date", holdout=0.2, **SMALL)


def test_a_tight_budget_still_scores_every_period():
    table = pd.concat([tickets(250, told=1), tickets(150, 1, told=0)]).assign(
        date=tickets(400)["date"].tolist()
    )
    tight = compare(table, time="date", budget=0.01, **SMALL).verdict
    assert tight.expected.score == compare(table, time="date", **SMALL).leaderboard["macro_f1"][0]


def test_a_tight_budget_still_scores_the_rare_classes():
    table = tickets(300, shares=0.7 ** np.arange(20))
    tight = compare(table, budget=0.01, **SMALL).verdict
    assert tight.expected.score == pytest.approx(compare(table, **SMALL).verdict.expected.score, abs=0.04)


def tagged(rows, seed, late):
    table = tickets(rows, seed, shares=[1] * 4)
    table["label"] = [[label] for label in table["label"]]
    for row in range(rows - late, rows):
        table.at[row, "text"] += " outage"
        table.at[row, "label"] = [*table.at[row, "label"], "outage"]
    return table


@pytest.mark.parametrize("late", [50, 70, 73])
def test_a_label_of_only_the_last_rows_goes_to_its_own_texts(late):
    model = compare(tagged(700, 0, late), time="date", **SMALL).model
    given = np.array(["outage" in labels for labels in model.predict(tagged(300, 1, 100))])
    assert given[:200].mean() < 0.05 and given[200:].mean() > 0.8


def test_no_answer_or_confidence_changes_with_a_later_period():
    table = tagged(400, 0, 100)
    changed = table.assign(label=[*table["label"][:360], *table["label"][:40]])
    first, second = (compare(data, time="date", **SMALL).verdict.answers for data in (table, changed))
    earlier = first.rows < 360
    assert (first.decided[earlier] == second.decided[earlier]).all()
    assert first.confidence[earlier] == pytest.approx(second.confidence[earlier])


def test_without_drift_shuffled_folds_flatter_nothing_and_the_promise_is_for_all_rows():
    runs = [
        compare(tickets(500, seed, [1] * 10, told=1, words=20), time="date", **SMALL) for seed in range(4)
    ]
    gains = [result.verdict.shuffled - result.leaderboard["macro_f1"][0] for result in runs]
    assert abs(np.mean(gains)) < 0.025 and sum("flattered" in said(result) for result in runs) <= 1
    fresh = tickets(2000, 9, [1] * 10, told=1, words=20)
    scores = np.mean([f1_score(fresh["label"], one.model.predict(fresh), average="macro") for one in runs])
    periods = np.mean([result.leaderboard["macro_f1"][0] for result in runs])
    promised = np.mean([result.verdict.expected.score for result in runs])
    assert abs(scores - promised) < (scores - periods) / 2


@pytest.mark.parametrize(
    ("options", "rows"), [({"sample": 100, "holdout": 0.4}, 100), ({"holdout": 0.85}, 1000)]
)
def test_a_model_that_learns_from_held_out_rows_has_its_own_promise(options, rows):
    table, fresh = (tickets(1000, seed, [1] * 5, told=1, words=40) for seed in (0, 1))
    result = compare(table, refit_all=True, **options, **SMALL)
    score = f1_score(fresh["label"], result.model.predict(fresh), average="macro")
    assert result.verdict.refitted_rows == rows and result.verdict.expected.score == pytest.approx(
        score, abs=0.1
    )
    assert result.model.record.promise[0] == result.verdict.expected.score


def test_class_weights_follow_the_metric():
    table, fresh = (tickets(500, seed, (0.85, 0.1, 0.05), told=0.3) for seed in (0, 1))
    plain, weighted, off = (
        compare(table, metric="accuracy", balanced=balanced, **SMALL) for balanced in (None, True, False)
    )
    assert plain.verdict.expected == off.verdict.expected
    scores = [accuracy_score(fresh["label"], result.model.predict(fresh)) for result in (plain, weighted)]
    assert scores[0] > scores[1] + 0.02
    assert compare(table, **SMALL).verdict.comparison.config["balanced"] is True


def test_a_budget_recommends_the_model_within_the_size_limit_from_a_warm_cache():
    table = tickets(400, shares=[1] * 4)
    large = compare(table, **SMALL | {"candidates": "chars"}).leaderboard["size_mb"][0]
    compare(table, **SMALL | {"candidates": "tfidf"}, budget=0.01)
    limit = 0.9 * large
    result = compare(table, **SMALL | {"candidates": "chars,tfidf"}, budget=0.01, max_size=limit)
    assert result.verdict.recommended.size_mb <= limit and result.model is not None


def test_naive_bayes_explanations_add_up_however_sure_it_is():
    table = tickets(200, shares=[1] * 3, told=1)
    model = compare(table, **SMALL | {"candidates": "bow", "classifiers": "naivebayes"}).model
    text = "k0x1 k0x2 w5 " * 20
    explanation, scores = model.explain(text), np.sort(model.scores([text])[0])
    assert (
        explanation.exact
        and explanation.lead == pytest.approx(scores[-1] - scores[-2])
        and explanation.lead > 17
    )
    assert sum(share for _, share in explanation.words) == pytest.approx(explanation.lead, rel=1e-4)


def test_a_feature_that_gives_the_label_away_is_in_the_verdict_with_the_score_without_it():
    table = tickets(300, told=0.3)
    result = compare(table.assign(team="team " + table["label"]), feature="team", **SMALL)
    assert result.verdict.expected.score == 1
    assert result.verdict.without_leaks == compare(table, **SMALL).verdict.expected
    assert "'team' gives the label away" in said(result) and "Trained without 'team'" in said(result)
    assert result.verdict.as_dict()["notices"] == result.notices
