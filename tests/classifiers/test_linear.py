"""What svm, logreg and ridge share."""

import numpy as np
import pytest
from scipy import sparse

from vectorduel.classifiers import linear, pruning
from vectorduel.classifiers.fitting import as_head
from vectorduel.classifiers.registry import make_classifier
from vectorduel.features.matrix import Features
from vectorduel.model.packing import saved_size

TIGHT = {"svm": {"tol": 1e-9}, "logreg": {"tol": 1e-10}, "ridge": {"tol": 1e-9, "alpha": 0.5}}
pytestmark = pytest.mark.parametrize("name", TIGHT)


def made(name, **settings):
    return make_classifier(name, TIGHT[name] | settings, seed=0)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_each_label_is_a_binary_problem_of_its_own(problem, name, class_weight):
    parts, y = problem(4)
    features = Features(tuple(parts.values()))
    labels = np.column_stack([y == 0, y < 0, y >= 2, y >= 0]).astype(int)
    model = made(name, class_weight=class_weight).fit(features, labels)
    scores = model.decision_function(features)
    for column in (0, 2):
        alone = made(name, class_weight=class_weight).fit(features, labels[:, column])
        np.testing.assert_allclose(scores[:, column], alone.decision_function(features), atol=0.01)
    np.testing.assert_array_equal(model.predict(features)[:, [1, 3]], labels[:, [1, 3]])
    with pytest.raises(ValueError, match="only 0 and 1"):
        model.fit(features, 2 * labels)


def test_classes_in_chunks_give_the_same_weights(problem, monkeypatch, name):
    parts, y = problem(11)
    features = Features(tuple(parts.values()))
    together = made(name).fit(features, y)
    monkeypatch.setattr(linear, "MOST_AT_ONCE", 1)
    np.testing.assert_allclose(made(name).fit(features, y).coef_, together.coef_, atol=2e-3)


def test_many_classes_get_a_small_head_with_the_same_answers(monkeypatch, name):
    draw, y = np.random.default_rng(0), np.arange(1200) % 300
    own_words = 20 * y[:, None] + draw.integers(20, size=(1200, 8))
    terms = sparse.csr_array(
        (np.full(9600, 0.35, "f4"), own_words.ravel(), 8 * np.arange(1201)), (1200, 6000)
    )
    features = Features((terms, draw.normal(0, 0.1, (1200, 3)).astype("f4")))
    train, test = features[np.arange(900)], features[np.arange(900, 1200)]
    whole = as_head(made(name, tol=1e-3).fit(train, y[:900]), 300)
    monkeypatch.setattr(pruning, "MANY_WEIGHTS", 0)
    small = as_head(made(name, tol=1e-3).fit(train, y[:900]), 300)
    assert saved_size(small) < saved_size(whole) / 5
    assert (small.scores(test).argmax(axis=1) == whole.scores(test).argmax(axis=1)).mean() > 0.98
    scores = small.scores(test)
    lead = test.matrix() @ small.weights_between(3, 7) + small.intercepts[3] - small.intercepts[7]
    np.testing.assert_allclose(lead, scores[:, 3] - scores[:, 7], atol=1e-4)
