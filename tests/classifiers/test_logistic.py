import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.utils.class_weight import compute_sample_weight

from vectorduel.classifiers import logistic
from vectorduel.classifiers.registry import make_classifier
from vectorduel.features.matrix import Features


def ours(**settings):
    return make_classifier("logreg", settings, seed=0)


def oracle(X, y, sample_weight=None, **settings):
    settings = {"C": 10, "solver": "newton-cg", "tol": 1e-9} | settings
    return LogisticRegression(**settings).fit(X.astype(float), y, sample_weight)


def objective(model, X, y, weight):
    scores = X @ model.coef_.T.astype(float) + model.intercept_
    scores = np.c_[0 * scores, scores] if scores.shape[1] == 1 else scores
    losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    return (model.coef_.astype(float) ** 2).sum() / 2 + model.C * weight @ losses


@pytest.mark.parametrize("n_classes", [2, 3, 19])
@pytest.mark.parametrize("layout", ["csr", "dense", "bsr", "bsr+csr+dense+csr"])
def test_reaches_the_objective_of_scikit_learn_without_its_help(problem, monkeypatch, layout, n_classes):
    monkeypatch.setattr(logistic, "LogisticRegression", None)
    parts, y = problem(n_classes)
    features = Features(tuple(parts[name] for name in layout.split("+")))
    X, weight = features.matrix(), compute_sample_weight("balanced", y)
    model, theirs = ours(class_weight="balanced").fit(features, y), oracle(X, y, class_weight="balanced")
    assert objective(model, X, y, weight) == pytest.approx(objective(theirs, X, y, weight), rel=1e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 5.0, 1: 0.2}])
def test_weights_mean_what_they_mean_in_scikit_learn(problem, n_classes, class_weight):
    parts, y = problem(n_classes)
    features, weight = Features(tuple(parts.values())), np.random.default_rng(0).integers(0, 4, len(y))
    model = ours(C=0.3, class_weight=class_weight, tol=1e-10).fit(features, y, weight)
    X = features.matrix()
    expected = oracle(X, y, weight, C=0.3, class_weight=class_weight).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(features), expected, atol=1e-3)


@pytest.mark.parametrize(
    "settings",
    [{"solver": "lbfgs"}, {"solver": "saga", "l1_ratio": 1}, {"fit_intercept": False}, {"C": np.inf}],
)
@pytest.mark.filterwarnings("ignore")
def test_other_settings_are_scikit_learns_own(problem, settings):
    parts, y = problem(3)
    theirs = LogisticRegression(**{"C": 10, "solver": "newton-cg", "random_state": 0} | settings)
    expected = theirs.fit(parts["dense"], y).coef_
    np.testing.assert_array_equal(ours(**settings).fit(Features((parts["dense"],)), y).coef_, expected)


@pytest.mark.parametrize(("scale", "max_iter"), [(1, 100), (0.003, 8)])
@pytest.mark.filterwarnings("ignore")
def test_newton_takes_over_what_the_ascent_cannot_finish(scale, max_iter):
    X, y = load_wine(return_X_y=True)
    X, weight = (scale * X).astype("f4"), np.ones(len(y))
    theirs = oracle(X, y, tol=1e-4)
    model = ours(max_iter=max_iter).fit(X, y)
    assert objective(model, X, y, weight) < 1.05 * objective(theirs, X, y, weight)


def test_too_many_weights_are_fitted_against_the_rest(problem, monkeypatch):
    monkeypatch.setattr(logistic, "MOST_JOINT_WEIGHTS", 100)
    parts, y = problem(3)
    expected = np.vstack([oracle(parts["csr"], y == c).coef_ for c in range(3)])
    np.testing.assert_allclose(ours(tol=1e-9).fit(parts["csr"], y).coef_, expected, atol=1e-2)


def test_a_label_with_one_positive_needs_no_help(monkeypatch):
    monkeypatch.setattr(logistic, "LogisticRegression", None)
    X = normalize(sparse.random_array((5000, 500), density=0.02, format="csr", dtype="f4", rng=0))
    y = np.arange(5000)[:, None] < [1, 3]
    assert (ours(class_weight="balanced", max_iter=50).fit(X, y).predict(X) == y).mean() > 0.999
