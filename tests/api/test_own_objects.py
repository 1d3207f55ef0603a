"""Users' own scikit-learn objects, against scikit-learn on the same rows."""

import time

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.svm import SVC, LinearSVC

from vectorduel import compare, load_model
from vectorduel.model.stored import write_model


def run(texts, labels, classifiers, candidates=None, **options):
    candidates = candidates or [TfidfVectorizer(dtype=np.float32)]
    return compare((texts, labels), candidates=candidates, classifiers=classifiers, folds=2, **options)


def by_scikit_learn(texts, labels, classifier):
    return make_pipeline(TfidfVectorizer(dtype=np.float32), classifier).fit(texts, labels)


@pytest.fixture(scope="module")
def binary(tickets):
    return list(tickets.texts), ["urgent" if label == "login" else "calm" for label in tickets.labels]


def wipe(matrix):
    (matrix.data if hasattr(matrix, "nnz") else matrix)[:] = 0
    return matrix


@pytest.mark.parametrize("candidate", ["tfidf", "lsa(dim=10)"])
def test_a_step_that_works_in_place_harms_no_other_pairing(tickets, candidate):
    wiping = ("wiping", make_pipeline(FunctionTransformer(wipe), LogisticRegression()))
    beside = run(tickets.texts, tickets.labels, [wiping, "ridge"], [candidate]).leaderboard
    alone = run(tickets.texts, tickets.labels, ["ridge"], [candidate], store="other").leaderboard
    assert beside.set_index("classifier").macro_f1["ridge"] == alone.macro_f1[0] > 0.7


def test_frozen_transformers_that_were_fitted_differently_keep_their_own_scores(tickets):
    blind = FrozenEstimator(CountVectorizer().fit(["please help"]))
    seeing = FrozenEstimator(CountVectorizer().fit(tickets.texts))
    result = run(tickets.texts, tickets.labels, ["svm"], [("blind", blind), ("seeing", seeing)])
    scores = result.leaderboard.set_index("candidate").macro_f1
    assert scores["blind"] < 0.5 < 0.7 < scores["seeing"]
    assert result.model.predict(["refund invoice", "password reset"]).tolist() == ["billing", "login"]


def test_a_frozen_classifier_keeps_its_classes(tickets):
    labels = [{"billing": 2, "delivery": 10, "login": 1}[label] for label in tickets.labels]
    fitted = by_scikit_learn(tickets.texts, labels, LogisticRegression())
    result = run(tickets.texts, labels, [FrozenEstimator(fitted[1])], [FrozenEstimator(fitted[0])])
    assert not result.failures
    model = result.model
    assert model.predict(tickets.texts).tolist() == fitted.predict(tickets.texts).tolist()
    (failure,) = run(tickets.texts, tickets.labels, [FrozenEstimator(fitted[1])]).failures
    assert "knows the classes ['1', '10', '2']" in failure.reason


def wait(rows):
    time.sleep(0.002 * (rows.shape[0] if hasattr(rows, "shape") else len(rows)))
    return rows


@pytest.mark.parametrize("place", ["candidate", "classifier"])
def test_time_spent_waiting_counts_as_latency(tickets, place):
    texts, labels, waiting = tickets.texts[:30], tickets.labels[:30], FunctionTransformer(wait)
    if place == "candidate":
        candidates, classifiers = [("slow", make_pipeline(waiting, CountVectorizer())), "bow"], ["svm"]
    else:
        candidates, classifiers = ["bow"], [("slow", make_pipeline(waiting, LinearSVC())), "svm"]
    result = run(texts, labels, classifiers, candidates, max_latency=1.5)
    assert result.leaderboard.set_index(place).latency_ms["slow"] >= 1.9
    assert getattr(result.model, place) != "slow"


@pytest.mark.parametrize("names", [(2, 10, 1), ("billing", "delivery", "login")])
@pytest.mark.parametrize("wrap", ["bare", "pipeline", "search"])
def test_class_weight_goes_to_the_class_that_it_names(tickets, names, wrap):
    labels = [dict(zip(sorted(set(tickets.labels)), names, strict=True))[one] for one in tickets.labels]
    weights = {names[2]: 50}
    classifier = {
        "bare": LogisticRegression(class_weight=weights),
        "pipeline": make_pipeline(Normalizer(), LogisticRegression(class_weight=weights)),
        "search": GridSearchCV(LogisticRegression(), {"class_weight": [weights]}, cv=2),
    }[wrap]
    predicted = run(tickets.texts, labels, [classifier]).model.predict(tickets.texts)
    expected = by_scikit_learn(tickets.texts, labels, classifier).predict(tickets.texts)
    assert predicted.tolist() == expected.tolist()
    assert np.mean(expected == names[2]) > 0.5


def test_a_weight_for_a_class_that_is_not_there_is_refused(binary):
    (failure,) = run(*binary, [LogisticRegression(class_weight={"urgnet": 5})]).failures
    assert "Did you mean 'urgent'?" in failure.reason


def test_with_several_labels_a_named_weight_goes_to_that_label(tickets):
    labels = [
        [label, "polite"] if "please" in text else [label]
        for text, label in zip(tickets.texts, tickets.labels, strict=True)
    ]
    model = run(tickets.texts, labels, [LogisticRegression(class_weight={"login": 50})]).model
    raw, _ = model.scorer.read([tickets.texts])
    for at, name in enumerate(model.classes_):
        classifier = LogisticRegression(class_weight={1: 50 if name == "login" else 1})
        expected = by_scikit_learn(tickets.texts, [int(name in own) for own in labels], classifier)
        np.testing.assert_allclose(raw[:, at], expected.decision_function(tickets.texts), atol=1e-2)


@pytest.mark.parametrize("classifier", [LogisticRegression(), MultinomialNB()], ids=type)
def test_classes_are_balanced_inside_a_pipeline_too(binary, classifier):
    bare, inside = (
        run(*binary, [one], balanced=True).model.scores(binary[0])
        for one in (classifier, make_pipeline(Normalizer(), classifier))
    )
    np.testing.assert_allclose(np.diff(inside), np.diff(bare), atol=1e-2)


@pytest.mark.parametrize(
    "classifier",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.25),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.75, pos_label="calm"),
        make_pipeline(Normalizer(), FixedThresholdClassifier(LinearSVC(), threshold=-0.9)),
        TunedThresholdClassifierCV(
            LogisticRegression(C=0.1), scoring=make_scorer(f1_score, pos_label="calm"), cv=2
        ),
    ],
    ids=["fixed", "pos_label", "margin", "tuned"],
)
def test_a_threshold_is_kept_also_in_the_saved_model(binary, classifier, tmp_path):
    texts, labels = binary
    expected = by_scikit_learn(texts, labels, classifier)
    assert (
        expected.predict(texts) != np.where(expected.decision_function(texts) > 0, "urgent", "calm")
    ).any()
    model = run(texts, labels, [classifier]).model
    assert model.predict(texts).tolist() == expected.predict(texts).tolist()
    ours, theirs = np.diff(model.scores(texts))[:, 0], expected.decision_function(texts)
    assert roc_auc_score(labels, ours) == pytest.approx(roc_auc_score(labels, theirs), abs=1e-3)
    if isinstance(classifier, Pipeline):  # skops is slow, so one kind stands for all.
        write_model(model, tmp_path / "model")
        assert (load_model("model").predict(texts) == model.predict(texts)).all()


def test_the_positive_one_of_two_numbers_is_the_larger(binary):
    texts, labels = binary[0], [10 if label == "urgent" else 2 for label in binary[1]]
    classifier = FixedThresholdClassifier(LogisticRegression(), threshold=0.25)
    predicted = run(texts, labels, [classifier]).model.predict(texts)
    assert predicted.tolist() == by_scikit_learn(texts, labels, classifier).predict(texts).tolist()


class Cautious(LogisticRegression):
    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] > 0.2).astype(int)]


def test_a_classifiers_own_predict_has_the_last_word(binary):
    expected = by_scikit_learn(*binary, Cautious()).predict(binary[0])
    assert run(*binary, [Cautious()], balanced=False).model.predict(binary[0]).tolist() == expected.tolist()


def test_scores_of_pairs_of_classes_are_refused(tickets):
    result = compare(tickets, candidates="tfidf", classifiers=["svm", SVC(decision_function_shape="ovo")])
    assert ["ovr" in failure.reason for failure in result.failures] == [True]
