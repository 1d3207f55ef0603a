"""The methods without embeddings, against scikit-learn's own vectorizers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from vectorduel import Tokenizer, make_vectorizer

TEXTS = st.lists(st.text("abAéñ \n.", max_size=30), min_size=1, max_size=6)
WORDS = {"token_pattern": r"\w+"}
PEERS = {
    "bow": CountVectorizer(**WORDS),
    "tfidf": TfidfVectorizer(**WORDS),
    "tfidf(min_df=2)": TfidfVectorizer(min_df=2, **WORDS),
    "ngrams": TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **WORDS),
    "ngrams(ngrams=3)": TfidfVectorizer(ngram_range=(1, 3), sublinear_tf=True, **WORDS),
    "chars": TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True, min_df=2),
    "hashing(n_features=8)": HashingVectorizer(n_features=8, **WORDS),
    "hashing(n_features=64,normalize=false)": HashingVectorizer(n_features=64, norm=None, **WORDS),
}


@pytest.mark.parametrize("candidate", PEERS)
@settings(max_examples=15)
@given(TEXTS, TEXTS)
def test_it_equals_scikit_learns(candidate, train, others):
    train = ["ab a", "a b1", *train]
    ours, theirs = make_vectorizer(candidate).fit(train), PEERS[candidate].fit(train)
    for texts in (train, others):
        assert_allclose(ours.transform(texts).toarray(), theirs.transform(texts).toarray(), atol=1e-6)
    if not candidate.startswith("hashing"):
        assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()


def test_max_features_keeps_the_most_frequent_terms():
    texts = ["d d d d a", "c c b", "c b"]
    ours, theirs = make_vectorizer("tfidf(max_features=2)"), TfidfVectorizer(max_features=2, **WORDS)
    assert_allclose(ours.fit_transform(texts).toarray(), theirs.fit_transform(texts).toarray(), atol=1e-6)
    assert ours.get_feature_names_out().tolist() == ["c", "d"]


def test_word_pairs_are_made_after_stop_words_and_stems():
    ngrams = make_vectorizer("ngrams", tokenizer=Tokenizer(stop_words="english", stem="english"))
    assert ngrams.fit(["cats are running"]).get_feature_names_out().tolist() == ["cat", "cat run", "run"]


def test_lsa_gives_the_cosines_of_an_exact_svd(tickets):
    weights = TfidfVectorizer(sublinear_tf=True).fit_transform(tickets.texts).toarray()
    exact = normalize(weights @ np.linalg.svd(weights)[2][:30].T)
    ours = make_vectorizer("lsa(dim=30)").fit_transform(tickets.texts)
    assert_allclose(ours @ ours.T, exact @ exact.T, atol=1e-3)
