"""What every vectorizer promises. A new entry of METHODS or TRAINERS is enrolled by being there."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from vectorduel import BagOfConcepts, InputError, Tokenizer, make_vectorizer
from vectorduel.features.embeddings.checkpoints import Checkpoint
from vectorduel.features.embeddings.conversion import transformer_from_checkpoint
from vectorduel.features.embeddings.sources import TRAINERS
from vectorduel.features.methods.embedded import CHUNK
from vectorduel.features.methods.registry import METHODS
from vectorduel.features.text.documents import Documents

pytestmark = pytest.mark.filterwarnings("ignore:There are fewer words", "error::RuntimeWarning")

SMALL = "(dim=12,epochs=3)"
ON_EMBEDDINGS = [name for name, method in METHODS.items() if method.takes_embeddings]
CANDIDATES = [
    *(name for name in METHODS if name not in (*ON_EMBEDDINGS, "layers")),
    "layers:tiny",
    *(f"{name}:given" for name in ON_EMBEDDINGS),
    *(f"{name}:encoder" for name in ("mean", "sif", "boc", "vlac")),
    *(f"vlac(n_concepts=8):{trainer}{SMALL}" for trainer in TRAINERS),
    f"tfidf+vlac(n_concepts=8):word2vec{SMALL}",
]
AWKWARD = ["", " \n", "?!", "zzqj xqzj", "खाता 账户", "refund " * 300]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.fixture(scope="module", params=CANDIDATES)
def fitted(request, tickets, vectors, encoder, tiny_bert, tmp_path_factory):
    method, _, source = request.param.partition(":")
    if source == "tiny":
        folder = tmp_path_factory.mktemp("converted")
        encoder = transformer_from_checkpoint(Checkpoint.read(tiny_bert), into=folder)
        return make_vectorizer(method).set_params(embeddings=encoder).fit(tickets.texts[:60])
    if source in (objects := {"given": vectors, "encoder": encoder}):
        return make_vectorizer(method).set_params(embeddings=objects[source]).fit(tickets.texts[:60])
    return make_vectorizer(request.param).fit(tickets.texts[:60])


@pytest.fixture(scope="module")
def texts(tickets):
    return [*tickets.texts[55:65], *AWKWARD[:5]]


def test_a_clone_is_unfitted_and_learns_the_same(fitted, tickets, texts):
    fresh = clone(fitted)
    with pytest.raises(NotFittedError):
        fresh.transform(texts)
    with pytest.raises(NotFittedError):
        fresh.get_feature_names_out()
    train = tickets.texts[:60]
    fresh.fit([f"other {text}" for text in tickets.texts[100:]])  # A second fit must forget the first.
    assert_array_equal(dense(fresh.fit_transform(iter(train))), dense(fitted.transform(train)))
    assert_array_equal(dense(fresh.transform(texts)), dense(fitted.transform(texts)))


def test_it_is_saved_and_loaded(fitted, texts):
    loaded = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(dense(loaded.transform(texts)), dense(fitted.transform(texts)))


def test_a_bare_string_is_refused(fitted):
    for use in (clone(fitted).fit, clone(fitted).fit_transform, fitted.transform):
        with pytest.raises(InputError, match="not one string"):
            use("my parcel is late")


def test_every_text_gets_a_finite_row_with_a_name_for_each_column(fitted):
    matrix, names = fitted.transform(AWKWARD), fitted.get_feature_names_out()
    assert (matrix.shape, matrix.dtype) == ((len(AWKWARD), len(set(names))), np.float32)
    assert np.isfinite(dense(matrix)).all()
    assert not dense(matrix)[:2].any()
    assert fitted.transform([]).shape == (0, len(names))


def test_texts_without_words_are_refused_or_give_zeros(fitted):
    for nothing in ([], ["", " "]):
        try:
            assert not dense(clone(fitted).fit_transform(nothing)).any()
        except InputError as error:
            assert "no vocabulary" in str(error).lower()


def test_a_vector_does_not_depend_on_its_batch(fitted, texts):
    alone = np.vstack([dense(fitted.transform([text])) for text in texts])
    assert_allclose(dense(fitted.transform(texts)), alone, atol=1e-6)
    assert_array_equal(dense(fitted.features(texts).matrix()), dense(fitted.transform(texts)))


def test_a_vector_does_not_depend_on_the_threads(fitted, texts, monkeypatch):
    many = [*texts, *[""] * (CHUNK - len(texts) - 5), *texts]
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("VECTORDUEL_THREADS", threads)
        results.append(sparse.csr_array(fitted.transform(many)))
    assert not (results[0] != results[1]).nnz
    assert abs(results[1][: len(texts)] - results[1][-len(texts) :]).max() < 1e-6


def test_analysing_all_folds_at_once_leaks_nothing_into_a_fit(fitted, tickets, texts):
    everything = Documents([*tickets.texts[:60], "aardvark refund aardvark", "aardvark", *texts])
    for analysis in fitted.analyses():
        everything.analysed(analysis)
    on_fold = clone(fitted).fit(everything[np.arange(60)])
    rest = everything[np.arange(60, len(everything))]
    assert_allclose(dense(on_fold.transform(rest)), dense(fitted.transform(rest.texts)), atol=1e-6)


def test_its_output_size_matches_what_it_gives(fitted, texts):
    outline, matrix = fitted.output_size(60, 7), fitted.transform(texts)
    assert outline.sparse == sparse.issparse(matrix)
    assert outline.signed or matrix.min() >= 0


def test_pandas_output_keeps_the_index_and_the_numbers(fitted, tickets):
    series = pd.Series(tickets.texts[:60]).sample(frac=1, random_state=0)
    plain = clone(fitted).fit_transform(series)
    with config_context(transform_output="pandas"):
        again = clone(fitted).fit(series).transform(series)
    for made in (clone(fitted).set_output(transform="pandas").fit_transform(series), again):
        assert_array_equal(dense(made), dense(plain))
        if not sparse.issparse(plain) or isinstance(fitted, BagOfConcepts):
            assert made.index.equals(series.index)


def test_it_works_in_a_pipeline_and_a_grid_search(fitted, tickets):
    grid = {"svm__C": [10]}
    if "tokenizer" in fitted.get_params():
        grid["vectors__tokenizer"] = [Tokenizer(stop_words="english")]
    pipeline = Pipeline([("vectors", fitted), ("svm", LinearSVC(random_state=0))])
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(
        tickets.texts[:60], tickets.labels[:60]
    )
    assert search.score(tickets.texts[:60], tickets.labels[:60]) > 0.5
