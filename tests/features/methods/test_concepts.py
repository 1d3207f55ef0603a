import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import normalize

from vectorduel import VLAC, BagOfConcepts, InputError, PooledEmbeddings, Tokenizer
from vectorduel.features.methods import concepts
from vectorduel.features.methods.concepts import spherical_kmeans

COMPASS = {"east": [9, 0], "eastish": [0.1, 0.03], "eastward": [1, 0.1], "north": [0, 9], "up": [0, 0.1]}


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(3, 12))
def test_spherical_kmeans_ends_at_a_fixed_point_with_unit_centres(seed, k, dim):
    random = np.random.default_rng(seed)
    points = normalize(random.standard_normal((40, dim), np.float32))
    centres = spherical_kmeans(points, k, random)
    concept = (points @ centres.T).argmax(axis=1)
    assert_allclose(np.linalg.norm(centres, axis=1), 1, atol=1e-6)
    assert_allclose(centres, normalize([points[concept == c].sum(axis=0) for c in range(k)]), atol=1e-5)


def test_on_many_points_one_more_round_gains_next_to_nothing():
    random = np.random.default_rng(0)
    points = normalize(random.standard_normal((3000, 10), np.float32))
    cosines = points @ spherical_kmeans(points, 10, random).T
    again = normalize([points[cosines.argmax(axis=1) == c].sum(axis=0) for c in range(10)])
    assert (points @ again.T).max(axis=1).sum() < 1.0002 * cosines.max(axis=1).sum()


def test_concepts_follow_direction_and_ignore_length_and_frequency():
    vlac = VLAC(COMPASS, n_concepts=2).fit(["east " * 50, "eastish eastward north up"])
    east = int(vlac.concepts_[:, 0].argmax())
    mean = normalize([COMPASS[word] for word in ("east", "eastish", "eastward")]).sum(axis=0)
    assert_allclose(vlac.concepts_[[east, 1 - east]], normalize([mean, [0, 1]]), atol=1e-6)
    assert vlac.concept_words()[east] == ["eastward", "east", "eastish"]
    assert vlac.get_feature_names_out()[2 * east + 1] == f"concept{east}[eastward east eastish]1"


def test_words_outside_the_training_texts_shape_no_concept():
    assert VLAC(COMPASS, n_concepts=1).fit(["north up"]).concepts_.tolist() == [[0, 1]]


def test_a_large_vocabulary_is_sampled_by_the_seed(monkeypatch, tickets, vectors):
    monkeypatch.setattr(concepts, "MAX_POINTS", 10)
    first, again, other = (VLAC(vectors, n_concepts=2, random_state=s).fit(tickets.texts) for s in (0, 0, 1))
    assert sum(map(len, first.concept_words(40))) == 10
    assert first.concept_words(40) == again.concept_words(40) != other.concept_words(40)


def test_more_concepts_than_words_is_said():
    with pytest.warns(UserWarning, match="fewer words than the 30 concepts"):
        assert VLAC(COMPASS).fit_transform(["east north"]).shape == (1, 4)


@pytest.mark.parametrize("method", [VLAC, BagOfConcepts])
def test_words_with_one_vector_leave_concepts_empty_but_finite(method):
    fitted = method({word: [1, 2] for word in "abcd"}, n_concepts=3).fit(["a b", "c d"])
    assert np.isfinite(fitted.concepts_).all()
    assert np.isfinite(fitted.transform(["a", "b c"]).sum())


def test_keyed_vectors_and_a_dict_agree(tickets, vectors):
    keyed = KeyedVectors(8)
    keyed.add_vectors(list(vectors), list(vectors.values()))
    assert_array_equal(
        *(VLAC(given, n_concepts=3).fit_transform(tickets.texts) for given in (keyed, vectors))
    )


def test_given_vectors_are_looked_up_unstemmed_and_trained_ones_stemmed():
    stemming = Tokenizer(stem="english")
    given = PooledEmbeddings({"running": [1, 0], "run": [0, 1]}, tokenizer=stemming)
    assert given.fit_transform(["running"]).tolist() == [[1, 0]]
    trained = PooledEmbeddings("word2vec(dim=4,epochs=1)", tokenizer=stemming).fit(["running cats"])
    runs, running = trained.transform(["runs", "running"])
    assert runs.any()
    assert_array_equal(runs, running)


def test_coverage_is_reported_and_a_zero_vector_counts_as_none():
    with pytest.warns(UserWarning, match="Under 70% of the texts' words have a vector"):
        pooled = PooledEmbeddings({"a": [1, 2], "b": [0, 0]}).fit(["a a b", "c d"])
    assert pooled.coverage_ == 0.4
    assert pooled.transform(["a b"]).tolist() == [[1, 2]]
    with pytest.raises(InputError, match="No word of the training texts has a vector"):
        VLAC(COMPASS).fit(["leste norte"])
