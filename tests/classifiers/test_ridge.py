import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.utils.class_weight import compute_sample_weight

from vectorduel.classifiers import ridge
from vectorduel.classifiers.fitting import as_head
from vectorduel.classifiers.ridge import Ridge
from vectorduel.classifiers.solvers import cholesky, gram
from vectorduel.classifiers.solvers.spectrum import RidgePath
from vectorduel.features.matrix import Features

LAYOUTS = ["dense", "csr+dense+bsr"]  # Fewer columns than rows, and more.


def chosen(problem, layout, n_classes, rows):
    parts, y = problem(n_classes, rows=rows)
    features = Features(tuple(parts[name] for name in layout.split("+")))
    return features, sparse.csr_array(features.matrix()).toarray().astype(float), y


@pytest.fixture
def many_rows(monkeypatch):
    monkeypatch.setattr(ridge, "EXACT_ROWS", 100)
    monkeypatch.setattr(ridge, "EXACT_COLUMNS", 0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_left_out_scores_are_those_of_a_fit_without_the_row(problem, layout):
    features, X, y = chosen(problem, layout, 3, rows=40)
    members, weight = y[:, None] == np.arange(3), compute_sample_weight("balanced", y)
    [(_, _, targets, scores)] = RidgePath(features, sparse.csc_array(members), weight).left_out([0.1])
    for row in range(0, 40, 3):
        rest = np.arange(40) != row
        without = linear_model.Ridge(0.1).fit(X[rest], targets[rest], weight[rest])
        np.testing.assert_allclose(scores[row], without.predict(X[[row]])[0], atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("exact", [True, False])
def test_is_the_model_of_ridge_classifier(problem, request, layout, n_classes, exact):
    if not exact:
        request.getfixturevalue("many_rows")
    features, X, y = chosen(problem, layout, n_classes, rows=200)
    model = Ridge(class_weight="balanced", tol=1e-9).fit(features, y)
    theirs = linear_model.RidgeClassifier(model.alpha_, class_weight="balanced").fit(X, y)
    np.testing.assert_allclose(model.decision_function(features), theirs.decision_function(X), atol=2e-3)
    assert (model.n_iter_ == 1) == exact


@pytest.mark.parametrize("layout", LAYOUTS)
def test_many_classes_share_one_factorisation(problem, many_rows, monkeypatch, layout):
    monkeypatch.setattr(cholesky, "_LEAST_CLASSES", 4)
    monkeypatch.setattr(gram, "_SLAB", 30)
    monkeypatch.delattr(ridge, "Ascent")
    features, X, y = chosen(problem, layout, 5, rows=200)
    weight = np.random.default_rng(0).choice([0, 1, 2], 200)
    model = Ridge().fit(features, y, weight)
    theirs = linear_model.RidgeClassifier(model.alpha_).fit(X, y, weight)
    np.testing.assert_allclose(model.decision_function(features), theirs.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("layout", [*LAYOUTS, "csr"])
def test_labels_that_are_solved_early_keep_their_own_weights(problem, monkeypatch, layout):
    features, X, _ = chosen(problem, layout, 3, rows=200)
    Y = np.random.default_rng(0).random((200, 40)) < np.random.default_rng(1).uniform(0.03, 0.5, 40)
    left, set_aside = [], ridge.Ascent._set_aside
    monkeypatch.setattr(ridge.Ascent, "_set_aside", lambda *given: left.append(set_aside(*given)))
    scores = Ridge(1.0, class_weight="balanced", tol=1e-9).fit(features, Y).decision_function(features)
    assert len(left) > 1
    for label, y in enumerate(Y.T):
        theirs = linear_model.RidgeClassifier(1.0, class_weight="balanced").fit(X, y)
        np.testing.assert_allclose(scores[:, label], theirs.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("layout", [*LAYOUTS, "csr"])
@pytest.mark.parametrize("class_weight", ["balanced", None])
def test_many_labels_share_one_factorisation(problem, many_rows, monkeypatch, layout, class_weight):
    monkeypatch.setattr(cholesky, "_LEAST_CLASSES", 4)
    monkeypatch.delattr(ridge, "Ascent")
    features, X, _ = chosen(problem, layout, 3, rows=200)
    rows, draw = np.r_[:200, :30], np.random.default_rng(0)  # Copies, whose labels may differ.
    features, X, weight = features[rows], X[rows], draw.choice([0, 1, 2], 230)
    Y = draw.random((230, 20)) < np.geomspace(0.02, 0.95, 20)
    Y[:, 0], Y[:, 1] = False, np.arange(230) == weight.argmax()
    model = Ridge(class_weight=class_weight).fit(features, Y, weight)
    scores = model.decision_function(features)
    assert (scores[:, 0] == -1).all()
    for label, y in list(enumerate(Y.T))[1:]:
        share = np.average(y, weights=weight)
        balance = 0.5 / np.where(y, share, 1 - share) if class_weight else 1
        theirs = linear_model.RidgeClassifier(model.alpha_).fit(X, y, weight * balance)
        np.testing.assert_allclose(scores[:, label], theirs.decision_function(X), atol=3e-3)


def test_the_penalty_grows_with_the_noise_and_with_the_scale():
    draw = np.random.default_rng(0)
    X = draw.normal(size=(300, 60)) * np.logspace(0, -2, 60)
    fine, coarse = X[:, -1] > 0, X[:, 0] + draw.normal(size=300) > 0
    small, large = Ridge().fit(X, fine).alpha_, Ridge().fit(X, coarse).alpha_
    assert 100 * small < large
    assert Ridge().fit(10 * X, coarse).alpha_ == pytest.approx(100 * large, rel=1e-3)


@pytest.mark.parametrize("X", [np.ones((9, 2)), sparse.csr_array((9, 40))])
def test_rows_that_are_all_alike_give_the_majority(X):
    assert set(Ridge().fit(X, list("aabbbbbcc")).predict(X)) == {"b"}


@pytest.mark.parametrize("exact", [True, False])
def test_a_heads_scores_have_one_scale_whichever_penalty_is_chosen(problem, monkeypatch, request, exact):
    if not exact:
        request.getfixturevalue("many_rows")
    features, _, y = chosen(problem, LAYOUTS[1], 3, rows=600)
    train, test, spreads, raw = np.arange(300), np.arange(300, 600), [], []
    for penalty in (1.0, 10.0):
        monkeypatch.setattr(ridge, "_PENALTIES", np.array([penalty]))
        model = Ridge(class_weight="balanced").fit(features[train], y[train])
        spreads.append(np.sqrt(as_head(model, 3).scores(features[test]).var(axis=1).mean()))
        raw.append(np.sqrt(model.decision_function(features[test]).var(axis=1).mean()))
    assert raw[0] > 3 * raw[1]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.25)
