import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from vectorduel.features.methods.combined import OwnTransformer
from vectorduel.model.overview import class_words, describe_concepts

TEXT = "Please refund my invoice, the parcel was late"
BILLING = {"invoice", "refund", "charge", "payment", "card", "price", "receipt", "overcharged"}


@pytest.mark.parametrize("classifier", ["svm", "linearsvc", "logreg", "naivebayes"])
@pytest.mark.parametrize("candidate", ["bow", "ngrams+chars"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_exact_shares_add_up_to_what_the_text_adds_to_the_lead(
    fit, tickets, candidate, classifier, n_classes
):
    labels = [label if n_classes == 3 or label == "billing" else "other" for label in tickets.labels]
    model = fit(candidate, classifier, labels=labels)
    explanation = model.explain(TEXT)
    first, second = map(model.target.classes.index, (explanation.prediction, explanation.runner_up))
    scores = model.scores([TEXT, ""])
    lead, without_words = scores[:, first] - scores[:, second]
    assert explanation.exact
    assert explanation.prediction == model.predict([TEXT])[0]
    assert sum(share for _, share in explanation.words) == pytest.approx(lead - without_words, abs=1e-4)
    assert {word for word, _ in explanation.words} == set(TEXT.lower().replace(",", "").split())


@pytest.mark.parametrize("text", [TEXT, TEXT + " again today hello order problem card password"])
def test_the_estimate_finds_the_exact_shares_of_a_linear_model_that_it_cannot_see_into(fit, text):
    exact = dict(fit("bow").explain(text).words)
    hidden = fit("own", vectorizer=OwnTransformer(CountVectorizer(token_pattern=r"\w+")))
    estimate = hidden.explain(text)
    assert not estimate.exact
    assert dict(estimate.words) == pytest.approx({**exact, ",": 0}, abs=0.02)


def test_the_estimate_repeats_and_names_the_telling_word(fit, vector_file):
    model = fit(f"mean:{vector_file}")
    text = "hello please help with the refund today thanks again my order"
    explanation = model.explain(text)
    weights = dict(explanation.words)
    assert (explanation.prediction, max(weights, key=weights.get)) == ("billing", "refund")
    scores = model.scores(" ".join(other for other in text.split() if other != word) for word in weights)
    leads = scores[:, 0] - scores[:, model.target.classes.index(explanation.runner_up)]
    assert np.corrcoef(list(weights.values()), explanation.lead - leads)[0, 1] > 0.95
    assert explanation == model.explain(text)
    assert model.explain("").words == []


def test_a_pair_is_explained_side_by_side(fit, tickets):
    model = fit("tfidf", texts=[("hello refund", text) for text in tickets.texts])
    explanation = model.explain(("hello refund", "my password please"))
    assert (explanation.prediction, explanation.words[0][0]) == ("login", "password (text 2)")
    assert "password" in class_words(model)["login"]


def test_a_text_without_spaces_is_not_one_word(fit):
    model = fit("chars", texts=["质量很好", "真的很好", "质量很差", "真的很差"], labels=["+", "+", "-", "-"])
    explanation = model.explain("东西很差")
    assert explanation.exact
    assert "差" in explanation.words[0][0] and len(explanation.words[0][0]) <= 2


def test_class_words_follow_a_linear_models_weights(fit):
    model = fit("tfidf")
    heaviest = model.scorer.representation.names()[np.argsort(-model.scorer.head.weights[:, 0])[:5]]
    assert class_words(model, 5)["billing"] == heaviest.tolist()


@pytest.mark.parametrize(("candidate", "classifier"), [("bow", "forest"), ("lsa(dim=10)", "logreg")])
def test_class_words_of_other_models_are_the_topics_words(fit, candidate, classifier):
    assert set(class_words(fit(candidate, classifier), 4)["billing"]) <= BILLING


def test_a_model_without_words_or_concepts_describes_none(fit):
    model = fit("hashing")
    assert (class_words(model), describe_concepts(model)) == ({}, [])


@pytest.mark.parametrize("method", ["boc", "tfidf+vlac"])
def test_a_topics_concept_speaks_for_its_class(fit, vector_file, method):
    concepts = describe_concepts(fit(f"{method}(n_concepts=4):{vector_file}"))
    assert sorted(concept["concept"] for concept in concepts) == [0, 1, 2, 3]
    about_billing = max(concepts, key=lambda concept: len(BILLING & set(concept["words"])))
    assert about_billing["classes"] == ["billing"]
    assert not BILLING & set(concepts[-1]["words"])  # The filler words matter least.
