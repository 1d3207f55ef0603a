import pickle
import threading
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from vectorduel.classifiers.svm import LinearSVM
from vectorduel.features.matrix import Features

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def margins(model, X):
    return X @ model.coef_.T.astype(float) + model.intercept_


def objective(model, X, y):
    """The unweighted objective of each binary problem, from its definition."""
    signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    penalty = (model.coef_.astype(float) ** 2).sum(axis=1) + model.intercept_**2
    return penalty / 2 + model.C * (np.maximum(0, 1 - signs * margins(model, X)) ** 2).sum(axis=0)


def oracle(X, y, sample_weight=None, **settings):
    return LinearSVC(dual=False, tol=1e-12, max_iter=100_000, **settings).fit(X, y, sample_weight)


@pytest.mark.parametrize("n_classes", [2, 3, 11])
@pytest.mark.parametrize("layout", ["csr", "dense", "bsr", "csr+bsr", "bsr+csr+dense+csr"])
def test_reaches_the_objective_of_linearsvc(problem, layout, n_classes):
    parts, y = problem(n_classes)
    features = Features(tuple(parts[name] for name in layout.split("+")))
    X = features.matrix()
    model = LinearSVM().fit(features, y)
    np.testing.assert_allclose(objective(model, X, y), objective(oracle(X, y), X, y), rtol=1e-3)
    np.testing.assert_allclose(model.decision_function(features), margins(model, X).squeeze(), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 5.0, 1: 0.2}])
@pytest.mark.parametrize("weighted", [False, True])
def test_weights_mean_what_they_mean_in_linearsvc(problem, n_classes, class_weight, weighted):
    parts, y = problem(n_classes)
    features = Features(tuple(parts.values()))
    weight = np.random.default_rng(0).integers(0, 4, len(y)) if weighted else None
    ours = LinearSVM(C=0.3, class_weight=class_weight, tol=1e-9).fit(features, y, weight)
    theirs = oracle(features.matrix(), y, weight, C=0.3, class_weight=class_weight)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)


@pytest.mark.parametrize("C", [1e-4, 100])
def test_extremes_of_c(problem, C):
    parts, y = problem(3)
    X = Features(tuple(parts.values())).matrix()
    ours, theirs = LinearSVM(C).fit(X, y), oracle(X, y, C=C)
    np.testing.assert_allclose(objective(ours, X, y), objective(theirs, X, y), rtol=1e-3)


def raw_counts(**_):
    draw = np.random.default_rng(0)
    y = draw.integers(3, size=200)
    rates = draw.dirichlet(np.ones(400), 3) * 0.2 + 0.8 / np.arange(1, 401)
    return sparse.csr_matrix(draw.poisson(rates[y] * draw.lognormal(2, 1, (200, 1)))), y


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, raw_counts])
def test_badly_scaled_features(load):
    X, y = load(return_X_y=True)
    assert (objective(LinearSVM().fit(X, y), X, y) <= 1.001 * objective(oracle(X, y), X, y)).all()


def test_momentum_solves_long_rows_with_conflicting_copies_in_the_dual():
    X, y = raw_counts()
    X, y = sparse.vstack([X, X[:20]]), np.r_[y, (y[:20] + 1) % 3]
    model = LinearSVM().fit(X, y)
    assert model.n_iter_ < 500  # Without momentum, nearly 1,000.
    assert (objective(model, X, y) <= 1.001 * objective(oracle(X, y), X, y)).all()


def repeated_entries(X):
    X = sparse.csr_array(X)
    return sparse.csr_array((np.repeat(X.data / 8, 8), np.repeat(X.indices, 8), X.indptr * 8), X.shape)


def wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def tall_blocks(X):
    return sparse.bsr_array(X, blocksize=(2, 3))


@pytest.mark.parametrize("convert", [repeated_entries, wide_indices, tall_blocks, np.asfortranarray])
def test_unusual_storage_gives_the_same_model(problem, convert):
    parts, y = problem(3)
    X = parts["bsr"].toarray()
    expected = LinearSVM().fit(X, y).decision_function(X)
    for given in (convert(X), Features((convert(X),))):
        np.testing.assert_allclose(LinearSVM().fit(given, y).decision_function(given), expected, atol=0.02)


def test_empty_rows_alone_give_the_majority():
    X, y = sparse.csr_array((9, 4), dtype="f4"), np.array(list("aabbbbbcc"))
    assert set(LinearSVM().fit(Features((X,)), y).predict(X)) == {"b"}


def test_a_fit_does_not_copy_the_features(problem):
    parts, y = problem(3, block=600)
    features = Features((parts["csr"], parts["bsr"]))
    LinearSVM().fit(features, y)  # Compiling allocates too.
    tracemalloc.start()
    LinearSVM().fit(features, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < parts["bsr"].data.nbytes / 2


def test_warm_start_follows_a_path_of_c(problem):
    parts, y = problem(3)
    X = Features(tuple(parts.values())).matrix()
    model = LinearSVM(warm_start=True)
    for C in (0.1, 1, 3, 0.5):
        cold = LinearSVM(C).fit(X, y)
        model.set_params(C=C).fit(X, y)
        np.testing.assert_allclose(objective(model, X, y), objective(cold, X, y), rtol=1e-3)
    assert model.fit(X, y).n_iter_ < cold.n_iter_ / 2


@pytest.mark.parametrize("rows", [300, 200])
def test_warm_start_on_other_rows_still_finds_their_optimum(problem, rows):
    parts, y = problem(3)
    model = LinearSVM(warm_start=True).fit(parts["dense"], y)
    parts, y = problem(3, rows=rows, seed=1)
    X = parts["bsr"].toarray()
    np.testing.assert_allclose(objective(model.fit(X, y), X, y), objective(oracle(X, y), X, y), rtol=1e-3)


def test_a_pickle_holds_little_but_the_weights(problem):
    parts, y = problem(11)
    model = LinearSVM(warm_start=True).fit(parts["csr"], y)
    saved = pickle.dumps(model)
    assert len(saved) < model.coef_.nbytes + 1000
    np.testing.assert_array_equal(pickle.loads(saved).predict(parts["csr"]), model.predict(parts["csr"]))


def test_fits_on_several_threads_equal_a_fit_alone(problem):
    parts, y = problem(11)
    features, together = Features(tuple(parts.values())), threading.Barrier(4)

    def fit(_):
        together.wait()
        return LinearSVM().fit(features, y).coef_

    alone = LinearSVM().fit(features, y).coef_
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(coef, alone) for coef in pool.map(fit, range(4)))


def test_warns_when_it_stops_early():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LinearSVM(max_iter=1).fit(*load_wine(return_X_y=True))


def test_bad_features_are_refused(problem):
    parts, y = problem(3)
    model = LinearSVM().fit(Features((parts["dense"],)), y)
    with pytest.raises(ValueError, match="90 features"):
        model.predict(Features((parts["csr"],)))
    with pytest.raises(ValueError, match="300 rows"):
        model.fit(Features((parts["dense"],)), y[1:])
    parts["bsr"].data[5, 0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(Features((parts["bsr"],)), y)


def expected_failures(_):
    reason = "wants agreement to 1e-7, far below tol; LinearSVC fails it too"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks([LinearSVM()], expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Some checks set max_iter to a few.
        check(estimator)
