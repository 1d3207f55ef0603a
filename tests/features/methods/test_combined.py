import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.pipeline import make_pipeline

from vectorduel import VLAC, LinearSVM, make_vectorizer
from vectorduel.features.methods.combined import Concatenation, OwnTransformer
from vectorduel.features.rows import combine
from vectorduel.task.inputs import TextPair

SMALL = "word2vec(dim=6,epochs=2)"


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def of_pairs(vectorizer, rows):
    pair = TextPair((None, None))
    return combine(pair, vectorizer.features(pair.texts(pair.select(rows))))


def test_concatenation_is_its_parts_and_stays_sparse(tickets, vectors):
    parts = [make_vectorizer("tfidf"), VLAC(vectors, n_concepts=12)]
    joined = Concatenation(parts).fit(tickets.texts)
    expected = np.hstack([dense(part.fit_transform(tickets.texts)) for part in parts])
    matrix = joined.transform(tickets.texts)
    assert_array_equal(matrix.toarray(), expected)
    assert (matrix.format, matrix.indices.dtype, matrix.nnz) == ("csr", np.int32, np.count_nonzero(expected))
    assert [part.format for part in joined.features(tickets.texts).parts] == ["csr", "bsr"]


def test_dense_parts_join_to_an_array(tickets):
    matrix = make_vectorizer(f"lsa(dim=3)+vlac(n_concepts=2):{SMALL}").fit_transform(tickets.texts)
    assert (type(matrix), matrix.shape) == (np.ndarray, (120, 3 + 2 * 6))


@pytest.mark.parametrize("candidate", ["tfidf", "hashing(n_features=16)", f"mean:{SMALL}", f"vlac:{SMALL}"])
def test_a_pair_is_both_sides_their_difference_and_their_product(candidate, tickets):
    first, second = [*tickets.texts[:30], "", ""], [*tickets.texts[30:61], ""]
    rows = list(zip(first, second, strict=True))
    side = make_vectorizer(candidate).fit(first + second)
    u, v = dense(side.transform(first)), dense(side.transform(second))
    expected = np.hstack([u, v, abs(u - v), np.sign(u * v) * np.sqrt(abs(u * v))])
    assert_allclose(dense(of_pairs(side, rows).matrix()), expected, atol=1e-6)
    assert_allclose(dense(of_pairs(side, pd.DataFrame(rows)).matrix()), expected, atol=1e-6)
    assert_allclose(dense(of_pairs(side, rows[-1:]).matrix()), expected[-1:], atol=1e-6)


def test_a_linear_model_learns_whether_two_texts_match(tickets):
    texts = tickets.texts
    rows = [(text, text) for text in texts] + list(zip(texts, [*texts[1:], texts[0]], strict=True))
    same = np.arange(len(rows)) < len(texts)
    side = make_vectorizer(f"tfidf+vlac(n_concepts=5):{SMALL}").fit(np.ravel(rows[::2]).tolist())
    svm = LinearSVM().fit(of_pairs(side, rows[::2]), same[::2])
    assert svm.score(of_pairs(side, rows[1::2]), same[1::2]) > 0.95


def test_a_users_transformer_gets_the_labels_and_is_left_unfitted(tickets):
    own = make_pipeline(CountVectorizer(), SelectKBest(chi2, k=5))
    wrapped = OwnTransformer(own).fit(tickets.texts, tickets.labels)
    assert not hasattr(own[0], "vocabulary_")
    expected = own.fit_transform(tickets.texts, tickets.labels).toarray()
    assert_array_equal(wrapped.transform(tickets.texts).toarray(), expected)
    assert_array_equal(wrapped.get_feature_names_out(), own.get_feature_names_out())
