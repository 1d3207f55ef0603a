import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline

from vectorduel import InputError, TextClassifier, compare

SMALL = {"candidates": ["tfidf"], "classifiers": ["svm"], "folds": 2}


def numbered(n_classes, rows=8):
    """Texts that give their class away."""
    y = np.tile(np.arange(n_classes), rows)
    return [f"topic{label} word{row}" for row, label in enumerate(y)], y


def tagged(n_labels):
    y = np.random.default_rng(0).integers(0, 2, (90, n_labels))
    return [" ".join([f"row{n}", *(f"tag{at}" for at in np.flatnonzero(row))]) for n, row in enumerate(y)], y


def test_it_is_cloned_searched_and_pickled_and_gives_what_compare_gives(tickets):
    model = TextClassifier(**SMALL, settings={"svm": {"C": 0.5}})
    assert clone(model).get_params() == model.get_params()
    assert repr(TextClassifier(preset="quick")) == "TextClassifier(preset='quick')"
    with pytest.raises(TypeError, match="fold"):
        TextClassifier(fold=2)
    with pytest.raises(NotFittedError):
        model.predict(["refund"])
    search = GridSearchCV(model, {"candidates": [["hashing(n_features=2)"], ["tfidf"]]}, cv=2)
    best = pickle.loads(pickle.dumps(search.fit(tickets.texts, tickets.labels).best_estimator_))
    expected = compare(tickets, **SMALL, settings={"svm": {"C": 0.5}}).model
    np.testing.assert_allclose(best.predict_proba(tickets.texts), expected.predict_proba(tickets.texts))
    assert best.result_.verdict.recommended.candidate == "tfidf"


@pytest.mark.parametrize(
    "labels",
    [
        np.arange(12),
        np.array([True, False]),
        np.array([-1, 1]),
        np.array([10.0, 2.0]),
        np.array([" a|b", "c"]),
    ],
    ids=str,
)
def test_scorers_find_a_perfect_model_perfect(labels):
    texts, y = numbered(len(labels))
    scoring = ["accuracy", "f1_macro", "roc_auc_ovr" if len(labels) > 2 else "roc_auc"]
    found = cross_validate(
        TextClassifier(**SMALL), texts, labels[y], cv=2, scoring=scoring, return_estimator=True
    )
    assert all((found[f"test_{name}"] == 1).all() for name in scoring)
    assert found["estimator"][0].predict(texts).dtype == labels.dtype
    np.testing.assert_array_equal(found["estimator"][0].classes_, np.unique(labels))


@pytest.mark.parametrize(("n_labels", "form"), [(12, np.array), (3, sparse.csr_matrix), (3, pd.DataFrame)])
def test_a_matrix_of_several_labels_comes_back_as_one(n_labels, form):
    texts, y = tagged(n_labels)
    model = TextClassifier(**SMALL).fit(texts, form(y))
    assert (model.predict(texts) == y).mean() > 0.98
    assert all(
        get_scorer(name)(model, texts, y) > 0.97 for name in ("f1_micro", "roc_auc", "average_precision")
    )


def test_two_labels_work_in_cross_validation_and_as_lists():
    texts, y = tagged(2)
    found = cross_validate(
        TextClassifier(**SMALL), texts, y, cv=2, scoring=["f1_micro", "roc_auc"], error_score="raise"
    )
    assert min(*found["test_f1_micro"], *found["test_roc_auc"]) > 0.95
    assert cross_val_predict(TextClassifier(**SMALL), texts, y, cv=2, method="predict_proba").shape == y.shape
    lists = [["ab"[at] for at in np.flatnonzero(row)] for row in y]
    model = TextClassifier(**SMALL).fit(texts, lists)
    assert model.predict(texts).tolist() == lists and model.score(texts, lists) == 1


def test_it_takes_a_table_and_ends_a_pipeline():
    texts, y = numbered(3)
    table = pd.DataFrame({"label": "spare", "body": texts}, index=np.arange(len(y))[::-1] // 2)
    assert TextClassifier(**SMALL, text="body").fit(table, y).score(table, y) == 1
    pipeline = make_pipeline(ColumnTransformer([("body", "passthrough", ["body"])]), TextClassifier(**SMALL))
    assert pipeline.fit(table, pd.Series(y)).score(table, y) == 1


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"max_size": 1e-9}, list, "No model"),
        ({}, lambda y: ["a", "A", "b", "b"] * 4, "would never be predicted"),
        ({}, lambda y: y[1:], "as many of each"),
        ({}, lambda y: [None, *y[1:]], "1 of the labels in y are missing"),
    ],
)
def test_a_fit_without_a_model_says_why(options, change, message):
    texts, y = numbered(2)
    with pytest.raises(InputError, match=message):
        TextClassifier(**SMALL, **options).fit(texts, change(y))


def test_a_class_that_y_lacks_is_refused_in_fit(tickets):
    with pytest.raises(InputError, match="not in y"):
        TextClassifier(candidates=["tfidf"], rename={"login": "access"}).fit(tickets.texts, tickets.labels)
