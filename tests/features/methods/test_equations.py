"""VLAC, Bag-of-Concepts and pooling against plain float64 loops over the words."""

from collections import Counter
from itertools import product
from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vectorduel import VLAC, BagOfConcepts, PooledEmbeddings
from vectorduel.features.methods.pooled import POOLINGS

WORDS = [f"w{number}" for number in range(24)]
TEXTS = st.lists(st.lists(st.sampled_from([*WORDS, "novector"]), max_size=30).map(" ".join), max_size=6)


@st.composite
def worlds(draw):
    """Vectors of unequal lengths, training texts, and texts that may use words unseen in training."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    table = random.standard_normal((len(WORDS), draw(st.integers(2, 19)))) * random.uniform(0.3, 5, (24, 1))
    train = [" ".join(WORDS[:18] * 2), " ".join(WORDS[:5]), *draw(TEXTS)]
    return dict(zip(WORDS, table.astype(np.float32), strict=True)), train, [*train, *draw(TEXTS)]


def unit(vector):
    length = np.linalg.norm(vector)
    return vector / length if length > 1e-6 else 0 * vector


def known(text, vectors):
    return [(word, vectors[word].astype(float)) for word in text.split() if word in vectors]


def nearest_concept(x, centres):
    return max(range(len(centres)), key=lambda c: unit(x) @ unit(centres[c]))


def idf_of(word, train):
    return log((1 + len(train)) / (1 + sum(word in text.split() for text in train))) + 1


def plain_vlac(words, centres, train, residuals="raw", residual_norm=False, intra_norm=False, idf=False):
    v = np.zeros(centres.shape)
    for word, x in words:
        c = nearest_concept(x, centres)
        residual = (unit(x) if residuals == "unit" else x) - centres[c]
        if np.linalg.norm(residual) > 1e-6:  # Else it is its concept's only word, and the residual is 0.
            v[c] += (unit(residual) if residual_norm else residual) * (idf_of(word, train) if idf else 1)
    v = np.sign(v) * np.sqrt(np.abs(v))
    if intra_norm:
        v = np.array([unit(block) for block in v])
    return unit(v.ravel())


OPTIONS = [
    dict(zip(("residuals", "residual_norm", "intra_norm", "idf"), values, strict=True))
    for values in product(("raw", "unit"), *[(False, True)] * 3)
]


@given(worlds(), st.integers(1, 8))
def test_vlac_by_default_is_the_papers_equations(world, k):
    vectors, train, texts = world
    vlac = VLAC(vectors, n_concepts=k).fit(train)
    expected = [plain_vlac(known(text, vectors), vlac.concepts_, train) for text in texts]
    assert_allclose(vlac.transform(texts), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(map(str, options.values())))
@settings(max_examples=10)
@given(worlds(), st.integers(1, 8))
def test_vlac_with_each_option_in_both_layouts(options, world, k):
    vectors, train, texts = world
    vlac = VLAC(vectors, n_concepts=k, **options).fit(train)
    expected = [plain_vlac(known(text, vectors), vlac.concepts_, train, **options) for text in texts]
    assert_allclose(vlac.transform(texts), expected, atol=1e-5, rtol=0)
    assert_allclose(vlac.features(texts).parts[0].toarray(), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("options", [OPTIONS[0], OPTIONS[-1]])
def test_vlac_of_contextual_vectors(options, encoder, tickets):
    train, texts = tickets.texts[:20], [*tickets.texts[:3], *[""] * 600, *tickets.texts[20:25], "new new"]
    vlac = VLAC(encoder, n_concepts=4, **options).fit(train)
    words = [zip(text.split(), np.array(encoder.of(text), float), strict=True) for text in texts]
    expected = [plain_vlac(own, vlac.concepts_, train, **options) for own in words]
    assert_allclose(vlac.transform(texts), expected, atol=1e-5, rtol=0)


@settings(max_examples=40)
@given(worlds(), st.integers(1, 12), st.booleans())
def test_bag_of_concepts_is_cf_idf(world, k, normalize):
    vectors, train, texts = world
    boc = BagOfConcepts(vectors, n_concepts=k, normalize=normalize).fit(train)
    counts = {
        text: Counter(nearest_concept(x, boc.concepts_) for _, x in known(text, vectors)) for text in texts
    }
    idf = [log(len(train) / max(1, sum(c in counts[text] for text in train))) for c in range(k)]
    expected = [np.array([counts[text][c] * idf[c] for c in range(k)]) for text in texts]
    expected = [unit(row) if normalize else row for row in expected]
    assert_allclose(boc.transform(texts).toarray(), expected, atol=1e-5, rtol=0)


def plain_pool(pooling, words, dim, train, frequency):
    v = np.zeros(dim)
    if not words:
        return v
    if pooling == "max":
        return np.max([x for _, x in words], axis=0)
    if pooling == "halving":
        for _, x in words:
            v = (v + x) / 2
        return v
    if pooling == "sif":
        return np.mean(
            [0.001 / (0.001 + frequency[word] / frequency.total()) * x for word, x in words], axis=0
        )
    weights = [idf_of(word, train) if pooling == "idf" else 1 for word, _ in words]
    return np.average([x for _, x in words], axis=0, weights=weights)


def plain_pooled(pooling, words_of, dim, train, texts):
    frequency = Counter(word for text in train for word, _ in words_of(text))
    seen, rows = (
        np.array([plain_pool(pooling, words_of(text), dim, train, frequency) for text in part])
        for part in (train, texts)
    )
    if pooling == "sif":
        direction = np.linalg.svd(seen)[2][0]
        rows -= np.outer(rows @ direction, direction)
    return rows


@pytest.mark.parametrize("pooling", POOLINGS)
@settings(max_examples=15)
@given(worlds())
def test_pooling_of_word_vectors(pooling, world):
    vectors, train, texts = world
    expected = plain_pooled(pooling, lambda text: known(text, vectors), len(vectors["w0"]), train, texts)
    pooled = PooledEmbeddings(vectors, pooling=pooling).fit(train).transform(texts)
    assert_allclose(pooled, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_normalised_pooling_of_contextual_vectors(pooling, encoder, tickets):
    def words_of(text):
        return list(zip(text.split(), np.array(encoder.of(text), float), strict=True))

    train, texts = tickets.texts[:20], [*tickets.texts[:3], *[""] * 600, *tickets.texts[20:25], "new new"]
    expected = [unit(row) for row in plain_pooled(pooling, words_of, encoder.dim, train, texts)]
    pooled = PooledEmbeddings(encoder, pooling=pooling, normalize=True).fit(train).transform(texts)
    assert_allclose(pooled, expected, atol=1e-5, rtol=0)


def test_halving_a_long_text_stays_finite():
    pooled = PooledEmbeddings({"a": [2, 0], "b": [0, 2]}, pooling="halving").fit_transform(
        ["a " * 5000 + "b"]
    )
    assert_allclose(pooled, [[1, 1]], atol=1e-5)
