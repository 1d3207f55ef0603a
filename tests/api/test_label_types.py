"""Labels that were given in Python come back in their type, and in scikit-learn's order."""

import io
import json

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.pyfunc.scoring_server import predictions_to_json
from sklearn.metrics import get_scorer

from vectorduel import compare, evaluate, load_model
from vectorduel.api.predicting import predict_file
from vectorduel.tracking.models import save_model

SMALL = {"candidates": ["tfidf"], "classifiers": ["svm"], "folds": 2}


def perfect(labels):
    rows = range(8 * len(labels))
    texts, y = [f"topic{n % len(labels)} row{n}" for n in rows], [labels[n % len(labels)] for n in rows]
    return compare((texts, y), **SMALL).model, texts, y


def same(ours, theirs):
    """1, 1.0 and True are equal in Python, but not as JSON."""
    return json.dumps(ours) == json.dumps(theirs)


@pytest.mark.parametrize(
    ("labels", "signature"),
    [(list(range(10, -2, -1)), "long"), ([True, False], "boolean"), ([10.0, 0.123456], "double")],
)
def test_labels_keep_their_type_in_python_in_a_saved_model_and_in_json(labels, signature):
    model, texts, y = perfect(labels)
    save_model(model, "model")
    for one in (model, load_model("model")):
        assert same(one.classes_.tolist(), sorted(labels)) and same(one.predict(texts).tolist(), y)
        for scores in (one.predict_proba(texts), one.scores(texts)):
            assert one.classes_[scores.argmax(axis=1)].tolist() == y
        assert one.score(texts, y) == 1
    assert evaluate(model, ([f"{text} new" for text in texts], y)).metrics["accuracy"].score == 1

    served, response = mlflow.pyfunc.load_model("model"), io.StringIO()
    assert served.metadata.get_output_schema().input_types()[0].name == signature
    predictions_to_json(served.predict([texts[0], ""], {"min_confidence": 0.6, "top": 1}), response)
    sure, declined = json.loads(response.getvalue())["predictions"]
    assert same([sure["prediction"], sure["top_1"], declined["prediction"]], [y[0], y[0], None])

    pd.DataFrame({"text": texts}).to_csv("new.csv", index=False)
    predict_file("model", "new.csv", "out.csv")
    assert same(pd.read_csv("out.csv").prediction.tolist(), y)


@pytest.mark.parametrize(("labels", "scorer"), [(range(12), "roc_auc_ovr"), ([True, False], "roc_auc")])
def test_scikit_learn_finds_a_perfect_model_perfect(labels, scorer):
    model, texts, y = perfect(labels)
    assert get_scorer(scorer)(model, texts, y) == get_scorer("f1_macro")(model, texts, y) == 1


def test_several_labels_keep_their_type():
    model, texts, y = perfect([[2], [10], [2, 10]])
    assert model.predict(texts).tolist() == y and model.classes_.tolist() == [2, 10]
    assert model.predict_table(texts[:3]).prediction.tolist() == ["2", "10", "2|10"]
    assert np.array_equal(model.predict_proba(texts[:2]) > 0.5, np.eye(2))


def test_a_files_labels_stay_text():
    _, texts, y = perfect([2, 10])
    pd.DataFrame({"text": texts, "label": y}).to_csv("rows.csv", index=False)
    assert compare("rows.csv", **SMALL).model.classes_.tolist() == ["10", "2"]
