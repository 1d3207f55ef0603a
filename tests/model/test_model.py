from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, get_scorer, log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.validation import check_is_fitted

from vectorduel import InputError, compare
from vectorduel.model.overview import class_words
from vectorduel.model.scorer import Scorer

ODD_TEXTS = ["refund my card", "", "parcel\nis\r\nlate", "zzz qqq", "मेरा खाता बंद है"]


def test_it_predicts_as_the_same_scikit_learn_pipeline_does_across_batches(fit, tickets):
    plain = make_pipeline(TfidfVectorizer(token_pattern=r"\w+"), LogisticRegression(C=10, tol=1e-10))
    texts = [" ".join(text.split()[:3]) for text in tickets.texts] * 10
    expected = plain.fit(tickets.texts, tickets.labels).predict(texts)
    result = fit("tfidf", solver="newton-cg").predict_table(texts)
    assert result["prediction"].tolist() == expected.tolist()
    assert result["confidence"].between(0, 1).all()


def test_a_list_a_series_and_a_table_give_a_row_for_each_text(fit):
    model = fit("tfidf")
    expected = model.predict_table(ODD_TEXTS)
    assert len(expected) == len(ODD_TEXTS)
    for texts in (pd.Series(ODD_TEXTS), pd.DataFrame({"body": ODD_TEXTS}), np.array(ODD_TEXTS)):
        pd.testing.assert_frame_equal(model.predict_table(texts), expected)
    assert model.predict_table([]).shape == (0, 2) and model.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize("candidate", ["tfidf", "vlac(n_concepts=3):word2vec(dim=8)"])
def test_a_text_without_a_known_word_is_no_surer_than_its_answer_is_common(fit, tickets, candidate):
    labels = ["billing" if label == "billing" else "other" for label in tickets.labels]
    model, texts = fit(candidate, labels=labels), ["", "zzz qqq", "parcel late"]
    model.scorer.head.intercepts[:] = 20
    calibrated = model.calibration.confidence(model.scores(texts))
    assert calibrated.min() > 0.9
    assert model.predict_table(texts)["confidence"].tolist() == pytest.approx([2 / 3, 2 / 3, calibrated[2]])


def test_what_is_not_a_list_of_texts_is_refused(fit, tickets):
    with pytest.raises(InputError, match="not one string"):
        fit("tfidf").predict("refund")
    pairs = fit("tfidf", texts=list(zip(tickets.texts, tickets.texts, strict=True)))
    with pytest.raises(InputError, match="pairs of texts"):
        pairs.predict(["ab"])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_add_up_and_agree_with_the_prediction_and_its_confidence(fit, tickets, n_classes):
    labels = [label if n_classes == 3 or label == "billing" else "other" for label in tickets.labels]
    model, texts = fit("tfidf", "svm", labels=labels), [*ODD_TEXTS, *tickets.texts]
    probabilities, table = model.predict_proba(texts), model.predict_table(texts)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == model.predict(texts).tolist()
    np.testing.assert_allclose(probabilities.max(axis=1), table["confidence"].clip(1 / n_classes), atol=1e-5)


def test_scikit_learn_takes_it_for_a_fitted_classifier(fit, tickets):
    model, texts, labels = (
        fit(texts=tickets.texts[:30], labels=tickets.labels[:30]),
        tickets.texts,
        tickets.labels,
    )
    check_is_fitted(model)
    assert is_classifier(model)
    assert get_scorer("f1_macro")(model, texts, labels) == f1_score(
        labels, model.predict(texts), average="macro"
    )
    assert get_scorer("neg_log_loss")(model, texts, labels) == -log_loss(labels, model.predict_proba(texts))
    assert model.score(texts, labels) == accuracy_score(labels, model.predict(texts))
    recalibrated = CalibratedClassifierCV(FrozenEstimator(model)).fit(texts, labels)
    assert recalibrated.score(texts, labels) > 0.8
    with pytest.raises(InputError, match="fitted for good"):
        cross_val_score(model, texts, labels, error_score="raise")


def test_a_scorer_needs_neither_features_nor_a_head(fit):
    class Keywords(Scorer):
        def read(self, cells):
            scores = np.array(
                [[text.count(word) for word in ("refund", "parcel", "login")] for text in cells[0]]
            )
            return scores.astype(np.float32), ~scores.any(axis=1)

    fitted = fit()
    model = replace(fitted, scorer=Keywords(fitted.inputs))
    assert list(model.predict(["my parcel", "a refund"])) == [model.classes_[1], model.classes_[0]]
    assert model.explain("where is my parcel").words[0][0] == "parcel"
    assert class_words(model) == {}


@pytest.mark.parametrize("form", ["joined", "flags"])
def test_score_reads_several_labels_as_training_did(tickets, form):
    sets = [sorted({label, "login"} if row % 2 else {label}) for row, label in enumerate(tickets.labels)]
    texts = [text + " password" * (row % 2) for row, text in enumerate(tickets.texts)]
    y = list(map("|".join, sets)) if form == "joined" else MultiLabelBinarizer().fit_transform(sets)
    model = compare((texts, y), candidates="tfidf", classifiers="svm", multi_label=True).model
    assert model.score(texts, y) > 0.9


def test_a_frame_as_a_dict_gives_its_texts_and_not_its_index(tickets):
    model, frame = compare(tickets, candidates="tfidf").model, pd.DataFrame({"text": tickets.texts})
    assert model.predict(frame.to_dict()).tolist() == model.predict(frame).tolist()
