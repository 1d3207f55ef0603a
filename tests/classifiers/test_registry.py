from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier

from vectorduel.classifiers import limits
from vectorduel.classifiers.fitting import as_head, fit_classifier
from vectorduel.classifiers.limits import obstacle
from vectorduel.classifiers.registry import CLASSIFIERS, make_classifier
from vectorduel.features.matrix import Features
from vectorduel.utils.errors import InputError

QUICK = {
    "forest": {"n_estimators": 10, "min_samples_leaf": 10},
    "boosting": {"n_estimators": 10},
    "adaboost": {"n_estimators": 10},
    "histboost": {"max_iter": 10},
}


def class_scores(estimator, features, n_classes):
    return as_head(estimator, n_classes).scores(features)


def blobs(sizes, distance):
    """Features that are never negative. Class c stands out in column c, by ``distance``."""
    y = np.repeat(range(len(sizes)), sizes)
    X = np.random.default_rng(0).random((len(y), 6))
    X[np.arange(len(y)), y] += distance
    return Features((X.astype("f4"),)), y


def fitted(name, features, y, balanced=False):
    return fit_classifier(make_classifier(name, QUICK.get(name, {}), seed=0), features, y, balanced=balanced)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("sizes", [(40, 0, 40, 0), (40, 40, 0, 40)])
def test_scores_agree_with_predictions_and_put_absent_classes_last(name, sizes):
    features, y = blobs(sizes, 0.8)
    model = fitted(name, features, y)
    scores, absent = class_scores(model, features, 4), np.equal(sizes, 0)
    assert scores.dtype == np.float32 and np.isfinite(scores).all()
    np.testing.assert_array_equal(scores.argmax(axis=1), model.predict(features.matrix()))
    assert (scores.argmax(axis=1) == y).mean() > 0.8
    assert (scores[:, absent].max(axis=1) < scores[:, ~absent].min(axis=1)).all()
    np.testing.assert_array_equal(class_scores(fitted(name, features, y), features, 4), scores)


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if name != "naivebayes"])
def test_balancing_finds_more_of_a_rare_class(name):
    features, y = blobs((300, 20), 0.2)
    plain, balanced = (class_scores(fitted(name, features, y, on), features, 2) for on in (False, True))
    assert balanced[y == 1].argmax(axis=1).sum() > plain[y == 1].argmax(axis=1).sum()


@pytest.mark.parametrize("sizes", [(40, 40), (40, 40, 40)])
def test_a_networks_plain_weights_give_scikit_learns_probabilities(sizes):
    features, y = blobs(sizes, 0.3)
    estimator = make_classifier("mlp", {"hidden_layer_sizes": (8, 4)}, seed=0)
    scores = class_scores(fit_classifier(estimator, features, y, balanced=True), features, len(sizes))
    np.testing.assert_allclose(softmax(scores, axis=1), estimator.predict_proba(features.matrix()), atol=1e-5)


def test_balancing_leaves_given_class_weights():
    model = make_classifier("svm", {"class_weight": {0: 3}}, seed=0)
    assert fit_classifier(model, *blobs((30, 10), 1), balanced=True).class_weight == {0: 3}


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize(("is_sparse", "signed"), [(True, False), (False, True)])
def test_an_obstacle_is_named_exactly_when_the_fit_fails(name, is_sparse, signed):
    features, y = blobs((30, 30), 1)
    X = features.matrix() - np.float32(signed)
    first = sparse.csr_array(X) if is_sparse else X
    features = Features((first, sparse.bsr_array(X, blocksize=(1, 3))))
    if obstacle(name, limits.Size(60, 12, stored_values=720, sparse=is_sparse, signed=signed, n_classes=2)):
        with pytest.raises((ValueError, TypeError), match=r"Negative|[Ss]parse"):
            fitted(name, features, y)
    else:
        assert class_scores(fitted(name, features, y), features, 2).shape == (60, 2)


def test_only_our_solvers_fit_wide_block_sparse_features_in_4_gb(monkeypatch):
    monkeypatch.setattr(limits, "total_memory", lambda: 4 * 10**9)
    size = limits.Size(17_000, 60_000, stored_values=250_000_000, sparse=False, signed=True, n_classes=20)
    assert not any(obstacle(name, size) for name in ("svm", "logreg", "ridge"))
    assert "there are 4.0 GB" in obstacle("linearsvc", size)


class FirstColumns(ClassifierMixin, BaseEstimator):
    """A user's classifier that has no scores to give."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, : len(self.classes_)].argmax(axis=1)


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), FirstColumns()])
def test_a_users_own_estimator(estimator):
    features, y = blobs((20, 20, 20), 2)
    scores = class_scores(fit_classifier(estimator, features, y, balanced=True), features, 3)
    assert np.isfinite(scores).all()
    np.testing.assert_array_equal(scores.argmax(axis=1), y)


def test_linearsvc_repeats_on_several_threads():
    features, y = blobs((300, 300, 300), 0.2)

    def fit(_):
        model = make_classifier("linearsvc", {"dual": True}, seed=0)
        return fit_classifier(model, features, y, balanced=False).coef_

    alone = fit(0)
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(coef, alone) for coef in pool.map(fit, range(8)))


def test_settings_override_the_defaults_and_the_seed():
    model = make_classifier("logreg", {"C": 1.0, "solver": "lbfgs"}, seed=7)
    assert (model.C, model.solver, model.random_state) == (1.0, "lbfgs", 7)
    assert make_classifier("forest", {"random_state": 42}, seed=7).random_state == 42


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("forrest", {}, "Did you mean 'forest'"),
        ("forest", {"n_estimator": 5}, "Did you mean 'n_estimators'"),
        ("svm", {"C": -1}, "Bad setting for svm.*'C'"),
    ],
)
def test_mistakes_are_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        make_classifier(name, settings, seed=0)
