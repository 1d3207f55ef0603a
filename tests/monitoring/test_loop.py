"""Rounds of suggest and compare: picked rows train, and random rows score."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vectorduel import InputError, evaluate, load_model, read_corpus
from vectorduel.api.suggesting import suggest


@pytest.fixture(scope="module")
def pool(draw):
    return draw(1000, seed=1).drop_duplicates("body")


def filled(model, pool, count, **options):
    table = suggest(model, pool[["body"]], count, **options).table
    return table.assign(queue=pool.set_index("body").queue[table.body].tolist())


@pytest.mark.parametrize("settings", [{}, {"holdout": 0.2}])
def test_picked_rows_train_in_every_fold_and_never_score(model, train, trained_on, pool, settings):
    table = filled(model, pool, 100)
    assert table.picked_by.value_counts().to_dict() == {"doubt": 80, "random": 20}
    assert (table.picked_by[:50] == "random").sum() in (9, 10), "A file may be left half done."
    Path("labelled").mkdir()
    trained_on[:200].to_csv("labelled/first.csv", index=False)
    table.to_csv("labelled/second.csv", index=False)
    result = train("labelled", **settings)
    problem = result.verdict.comparison.problem
    hard = set(200 + np.flatnonzero(table.picked_by == "doubt"))
    for split in (*problem.splits, problem.final):
        assert hard <= set(split.train) and hard.isdisjoint(split.test)
    assert np.count_nonzero(problem.fold >= 0) + len(problem.final.test) == 220
    assert "not scored: 80 rows" in str(result)


def test_picked_rows_of_a_test_file_do_not_score(model, train, trained_on, pool):
    assert train(trained_on, test=filled(model, pool, 100)).verdict.held_out_rows == 20


def test_picked_rows_alone_are_refused(model, train, pool):
    with pytest.raises(InputError, match="random rows"):
        train(filled(model, pool, 100).query("picked_by == 'doubt'"))


def test_random_rows_do_not_depend_on_any_model_or_on_earlier_picks(model, train, trained_on, pool):
    first = filled(model, pool, 200)
    second = filled(train(pd.concat([trained_on, first])).model, pool, 200)
    at_once = filled(train(trained_on[:200]).model, pool, 400)
    drawn = [set(table.body[table.picked_by == "random"]) for table in (first, second, at_once)]
    assert drawn[0] | drawn[1] == drawn[2]


def test_labels_on_declined_rows_only_are_picked_too(model, pool):
    rows = pool.join(model.predict_table(pool, min_confidence=0.8, audit=0.1))
    assert read_corpus(rows, "body", "queue").picked is None
    assert all(read_corpus(rows[rows.declined | rows.audit], "body", "queue").picked)


def test_a_column_of_the_users_own_is_no_mark(trained_on):
    assert read_corpus(trained_on.assign(picked_by="Ana"), "body", "queue").picked is None


def test_held_out_rows_and_copies_of_labelled_rows_are_not_suggested(train, trained_on, pool):
    model = train(trained_on, holdout=0.5).model
    rows = pd.concat([trained_on[["body"]], pool[:40][["body"]], pool[:10]])
    chosen = suggest(model, rows, 100)
    assert set(chosen.table.body) == set(pool.body[10:40]) and "held out" in chosen.notices[0]


def test_it_finds_texts_of_a_rare_class(train, draw, trained_on, pool):
    model = train(pd.concat([trained_on, draw(6, seed=2, topics=["garden"])])).model
    pool = pd.concat([pool, draw(40, seed=3, topics=["garden"])])
    table = filled(model, pool, 20, class_="Garden")
    assert set(table.queue) == {"garden"} and set(table.picked_by) == {"class"}
    both = filled(model, pool, 40, class_=["garden", "login"])
    assert both.queue.value_counts().to_dict() == {"garden": 20, "login": 20}
    assert evaluate(model, both).status != "good", "Such easy picks say nothing of other texts."
    with pytest.raises(InputError, match="garden"):
        suggest(model, pool[["body"]], class_="gardn")


def test_many_picks_do_not_depend_on_the_labels_of_the_scored_rows(train, trained_on, pool, tmp_path):
    """Else they would avoid texts like those rows, which would then score too low."""
    rows = trained_on[:200]
    both = [rows, rows.assign(queue=rows.queue.sample(frac=1, random_state=0).to_numpy())]
    for reason in ("typical", "doubt"):
        models = [
            load_model(train(own).save(tmp_path / f"{reason}{n}") / "model") for n, own in enumerate(both)
        ]
        first, second = (filled(model, pool, 100) for model in models)
        assert first.body.tolist() == second.body.tolist()
        assert set(first.picked_by) == {reason, "random"}
        assert first.prediction.tolist() == models[0].predict(first).tolist()
        both = [pd.concat([own, first[["body", "queue", "picked_by"]]]) for own in both]


def test_few_picks_go_by_the_models_own_doubt(train, trained_on, pool):
    model = train(trained_on[:200]).model
    table = filled(model, pool, 20).query("picked_by == 'doubt'")
    assert table.confidence.max() < model.predict_table(pool).confidence.quantile(0.25)


def test_a_limit_of_size_leaves_out_the_picker(model, train, trained_on, pool):
    rows = pd.concat([trained_on[:200], filled(model, pool, 100)])
    limited = train(rows, max_size=50).model
    assert limited.picker is None and set(filled(limited, pool, 50).picked_by) == {"typical", "random"}


def test_many_rows_that_the_model_itself_chose_get_a_warning(model, train, trained_on, pool):
    found = filled(model, pool, 60, class_=["login"])
    said = [str(train(pd.concat([trained_on[:size], found])).notices) for size in (200, 600)]
    assert ["may be too low" in one for one in said] == [True, False]


def test_a_class_is_not_mistaken_for_its_negative(train, trained_on, pool):
    signs = {"billing": "-1", "delivery": "0", "login": "1"}
    model = train(trained_on.assign(queue=trained_on.queue.map(signs))).model
    assert set(filled(model, pool, 20, class_=["-1"]).queue) == {"billing"}


def test_a_corpus_keeps_its_picked_rows_in_evaluate(model, pool):
    rows = filled(model, pool, 40, class_=["login"]).assign(queue=["login", "billing"] * 20)
    assert (
        evaluate(model, read_corpus(rows, "body", "queue")).picked == evaluate(model, rows).picked == "file"
    )


def test_the_picker_learns_from_picks_that_were_held_out_as_the_latest(model, train, trained_on, pool):
    rows = pd.concat([trained_on[:200], filled(model, pool, 100)], ignore_index=True)
    rows["day"] = pd.date_range("2026-01-01", periods=len(rows))
    assert train(rows, time="day", holdout=1 / 3, refit_all=True).model.picker is not None
