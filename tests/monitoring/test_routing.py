"""``--target-precision``, the ``declined`` column and ``--audit``."""

from dataclasses import replace

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from vectorduel import InputError, evaluate, load_model
from vectorduel.api.predicting import predict_file
from vectorduel.selection.verdict.verdict import decide


@pytest.fixture(scope="module")
def fresh(draw):
    return draw(2000, seed=21)


def test_the_threshold_is_the_lowest_whose_exact_bound_reaches_the_target(routed_result, router, fresh):
    answers, least = routed_result.verdict.answers, router.routing.min_confidence

    def bound(threshold):
        right = answers.right[answers.confidence >= threshold]
        return binomtest(int(right.sum()), len(right)).proportion_ci(0.95).low

    assert bound(least - 0.01) < 0.95 <= bound(least)
    given = router.predict(fresh)
    assert 0.3 < np.mean(given != "") < 0.99 and np.mean((given == fresh.queue)[given != ""]) > 0.95


def test_every_way_in_uses_the_saved_threshold(routed_result, router, fresh):
    rows, folder = fresh[:200], routed_result.save("results")
    rows.to_csv("new.csv", index=False)
    predict_file(folder, "new.csv", "out.csv")
    served = mlflow.pyfunc.load_model(str(folder / "model"))
    declined = router.predict_table(rows).confidence < router.routing.min_confidence
    for table in (
        pd.read_csv("out.csv").fillna(""),
        load_model(folder).predict_table(rows),
        served.predict(rows),
    ):
        assert table.declined.tolist() == (table.prediction == "").tolist() == declined.tolist()
    for table in (
        router.predict_table(rows, min_confidence=0),
        served.predict(rows, {"min_confidence": 0.0}),
    ):
        assert list(table) == ["prediction", "confidence"] and all(table.prediction)


def test_the_verdict_gives_precision_and_coverage_for_each_class(routed_result, router):
    verdict = routed_result.verdict
    answers, y, routing = verdict.answers, verdict.comparison.y, verdict.as_dict()["routing"]
    decided = answers.confidence >= routing["min_confidence"]
    for row in routing["classes"]:
        at = list(router.classes_).index(row["label"])
        assert row["coverage"] == pytest.approx(decided[y == at].mean())
        assert row["precision"] == pytest.approx((y == at)[decided & (answers.decided == at)].mean())
    assert len(routing["classes"]) == 3 and "For a precision of 95%" in str(verdict)


def test_a_precision_out_of_reach_declines_every_text_and_says_so(train, trained_on, fresh):
    result = train(trained_on[:60], target_precision=0.99)
    assert result.model.predict_table(fresh[:50]).declined.all() and "declines every text" in str(result)
    with pytest.raises(InputError, match="target_precision"):
        train(trained_on, target_precision=95)


def test_of_two_with_one_score_the_one_that_decides_more_is_recommended(routed_result):
    comparison = routed_result.verdict.comparison
    (sharp,) = comparison.entries
    # The same answers, with margins that say nothing of which are right. It is also the cheaper one.
    flat = (sharp.raw_scores == sharp.raw_scores.max(axis=1, keepdims=True)).astype("f4")
    cheap = replace(sharp, candidate="flat", margins=flat, estimated_latency_ms=1)
    entries = [replace(sharp, estimated_latency_ms=9), cheap]
    assert decide(replace(comparison, entries=entries)).recommended.candidate == "tfidf"
    assert decide(replace(comparison, entries=entries, config={})).recommended.candidate == "flat"


def test_an_audit_marks_a_share_of_the_decided_rows_whatever_the_batch(router, fresh):
    table = router.predict_table(fresh, audit=0.2)
    assert not (table.audit & table.declined).any()
    assert binomtest(int(table.audit.sum()), int((~table.declined).sum()), 0.2).pvalue > 0.001
    assert router.predict_table(fresh[50:90], audit=0.2).audit.equals(table.audit[50:90])


def test_declined_tells_a_deferred_text_from_one_without_labels(train, tagged):
    rows = tagged(400, seed=0)
    rows.loc[rows.index % 4 == 0, ["body", "queue"]] = [[f"thanks again {n}", ""] for n in range(100)]
    model = train(rows, multi_label=True, target_precision=0.8, folds=3).model
    table = model.predict_table(["thanks again", *tagged(100, seed=1).body])
    assert (table.prediction[0], table.declined[0]) == ("", False) and table.declined.any()


def test_labels_on_a_few_declined_rows_and_an_audit_are_known_as_picked(model, fresh):
    least = np.quantile(model.predict_table(fresh).confidence, 0.01)
    table = model.predict_table(fresh, min_confidence=least, audit=0.1)
    assert (
        evaluate(model, fresh.assign(queue=fresh.queue.where(table.declined | table.audit))).picked
        == "labels"
    )
    assert evaluate(model, fresh.assign(queue=fresh.queue[::10])).picked is None
