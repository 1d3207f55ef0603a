import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import fisher_exact

from vectorduel import evaluate
from vectorduel.monitoring.word_shift import shift_in_wording


def drift_in(model, *parts):
    return evaluate(model, pd.concat(parts).body).drift


def test_texts_from_the_same_source_seldom_alarm(model, draw):
    assert sum(drift_in(model, draw(500, seed)).alarm for seed in range(10, 20)) <= 1


def test_a_new_subject_alarms_and_shows_its_words_and_texts(model, draw):
    strangers = draw(100, seed=2, topics=["garden"])
    found = drift_in(model, draw(400, seed=1), strangers)
    assert found.alarm and found.familiarity.alarm and found.words.alarm and found.wording.alarm
    garden = "roses compost mulch prune tulips hedge spade seedling weeds lawn"
    assert sorted(change.name for change in found.words.changes) == sorted(garden.split())
    assert found.words.size == pytest.approx(0.2) and found.wording.size == pytest.approx(0.2, abs=0.05)
    assert {example["text"] for example in found.examples} <= set(strangers.body)

    usual, now = model.record.usual_unfamiliar, round(500 * found.familiarity.changes[0].now)
    exact = fisher_exact([[now, 500 - now], [usual, 600 - usual]], alternative="greater")
    assert found.familiarity.p_value == pytest.approx(exact.pvalue)


def test_another_mix_of_known_classes_alarms(model, draw):
    found = drift_in(model, draw(350, seed=1), draw(150, seed=2, topics=["login"]))
    assert found.predictions.alarm and not found.familiarity.alarm
    assert found.predictions.changes[0].name == "login"


def test_a_large_file_with_a_trivial_shift_does_not_alarm(train, draw):
    model = train(draw(3000, seed=0), folds=2).model
    rows = pd.concat([draw(10_000, 1), draw(200, 2, ["garden"]), draw(250, 3, ["login"])])
    found = drift_in(model, rows)
    assert found.words.p_value < 0.001, "The shift is real."
    assert not found.alarm


def test_ids_and_dates_are_no_new_words(train, draw):
    def dated(rows, year):
        return rows.assign(
            body=[f"{year}-01-02 ticket a{year}{n} {text}" for n, text in enumerate(rows.body)]
        )

    model = train(dated(draw(400, seed=0), 2025)).model
    assert not drift_in(model, dated(draw(400, seed=1), 2026)).words.alarm


def test_copies_count_once_and_one_text_is_enough_to_answer(model, draw):
    found = drift_in(model, draw(200, seed=1), *[draw(1, seed=2, topics=["garden"])] * 100)
    assert (found.texts, found.alarm) == (201, False)
    assert "So few" in str(evaluate(model, ["roses"]))


def test_the_wording_tests_p_values_are_even_where_nothing_changed():
    """Texts differ in length, so that their words are far from independent."""
    rng, p_values = np.random.default_rng(0), []
    for _ in range(300):
        holds = rng.random((500, 150)) < rng.lognormal(0, 0.6, (500, 1)) * 0.5 / np.arange(2, 152)
        new = sparse.csr_array(holds[:100].astype(np.float32))
        p_values.append(shift_in_wording(new, holds[100:].sum(axis=0), np.zeros(0), 400).p_value)
    assert np.mean(np.less(p_values, 0.1)) == pytest.approx(0.1, abs=0.04)
    assert np.mean(np.less(p_values, 0.0125)) <= 0.03
