import shutil
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from vectorduel import InputError, LinearSVM, compare, load_model, make_vectorizer
from vectorduel.engine.running import run_on_threads
from vectorduel.features.embeddings.sources import load_layers
from vectorduel.features.embeddings.transformer import Transformer
from vectorduel.model.stored import write_model
from vectorduel.selection.config import load_config
from vectorduel.selection.search.exhaustive import exhaustive
from vectorduel.selection.search.plan import make_plan
from vectorduel.selection.verdict.collecting import collect
from vectorduel.utils.files import home
from vectorduel.utils.source import with_imports


def cross_validate(corpus, *candidates, **settings):
    config = load_config(
        candidates=list(candidates), classifiers=["svm"], folds=3, balanced=False, **settings
    )
    plan = make_plan(corpus, config, measure=False)
    comparison = collect(plan, exhaustive(plan, run_on_threads))
    assert not comparison.failures
    return comparison


@pytest.fixture
def encoded(monkeypatch):
    """The texts that have gone through a transformer, in chunks of a few."""
    monkeypatch.setattr("vectorduel.selection.recipes.encoding.CHUNK_CHARACTERS", 800)
    calls = []
    for name in ("pool", "encode"):

        def counted(self, texts, method=getattr(Transformer, name)):  # noqa: B008
            calls.append(list(texts))
            return method(self, texts)

        monkeypatch.setattr(Transformer, name, counted)
    return calls


def test_columns_are_standardised_on_the_training_texts(tiny_bert, tickets):
    train, test = tickets.texts[:80], tickets.texts[80:]
    vectorizer = make_vectorizer(f"layers:{tiny_bert}").fit([*train, ""])
    seen, unseen = (load_layers(tiny_bert).pool(texts)[:, 32:].astype(float) for texts in (train, test))
    expected = normalize(StandardScaler().fit(seen).transform(unseen))
    np.testing.assert_allclose(vectorizer.transform(test), expected, atol=1e-5)
    assert vectorizer.get_feature_names_out()[[0, -1]].tolist() == ["layer3_0", "layer4_31"]


@pytest.mark.parametrize("method", ["layers", "mean", "vlac(n_concepts=2)", "boc(n_concepts=8)"])
def test_chunks_give_what_a_plain_pipeline_gives(method, tiny_bert, tickets, encoded):
    name = f"{method}:{tiny_bert}"
    result = cross_validate(tickets, name)
    assert len(encoded) > 5
    pipeline, folds = make_pipeline(make_vectorizer(name), LinearSVM()), PredefinedSplit(result.fold)
    expected = cross_val_predict(pipeline, tickets.texts, result.y, cv=folds, method="decision_function")
    np.testing.assert_allclose(result.entries[0].scores, expected, atol=1e-2)


def test_each_text_is_encoded_once_for_all_folds_candidates_and_runs(tiny_bert, tickets, encoded):
    names = [f"layers:{tiny_bert}", f"mean:{tiny_bert}", f"tfidf+layers(weight=2):{tiny_bert}"]
    cross_validate(tickets.take([*range(90), 0, 1]), *names)
    assert sorted(chain(*encoded)) == sorted(tickets.texts[:90])

    encoded.clear()
    grown = tickets.take(np.random.default_rng(0).permutation(np.arange(10, 120)).tolist())
    reused = cross_validate(grown, *names)
    assert sorted(chain(*encoded)) == sorted(tickets.texts[90:])

    fresh = cross_validate(grown, *names, store="another")
    for one, other in zip(reused.entries, fresh.entries, strict=True):
        np.testing.assert_array_equal(one.scores, other.scores)


def test_a_lost_chunk_is_encoded_again(tiny_bert, tickets, encoded):
    cross_validate(tickets, f"layers:{tiny_bert}")
    for path in (home() / "store").glob("encode-*"):
        path.write_bytes(b"damaged")
    encoded.clear()
    cross_validate(tickets.take(list(range(60))), f"layers:{tiny_bert}")
    assert set(tickets.texts[:60]) <= {text for chunk in encoded for text in chunk}


def test_shuffled_labels_score_at_chance(tiny_bert, tickets):
    def accuracy(labels):
        result = cross_validate(replace(tickets, labels=list(labels)), f"layers:{tiny_bert}")
        return np.mean(result.entries[0].scores.argmax(axis=1) == result.y)

    shuffled = [
        accuracy(np.random.default_rng(seed).permutation(tickets.labels).tolist()) for seed in range(5)
    ]
    assert abs(np.mean(shuffled) - 1 / 3) < 0.06  # Three standard errors.
    assert accuracy(tickets.labels) > 0.6


def test_a_saved_model_needs_neither_its_source_nor_what_builds_graphs(tiny_bert, tickets, tmp_path):
    source = shutil.copytree(tiny_bert, tmp_path / "source")
    result = compare(tickets, candidates=[f"tfidf+layers(weight=2):{source}"], classifiers=["svm"], folds=2)
    expected = result.model.predict_proba(tickets.texts)
    write_model(result.model, tmp_path / "model")
    for folder in (source, home()):
        shutil.rmtree(folder)
    np.testing.assert_array_equal(load_model(tmp_path / "model").predict_proba(tickets.texts), expected)
    carried = with_imports(["vectorduel.features.methods.layers_fitted"], whole_packages=True)
    assert (
        not {f"vectorduel.features.embeddings.{name}" for name in ("graph", "sources", "conversion")}
        & carried
    )


def test_weights_multiply_the_parts(tickets):
    names = "tfidf(weight=0.5)+vlac(n_concepts=2,weight=3):word2vec(dim=4,epochs=1)"
    plain = ("tfidf", "vlac(n_concepts=2):word2vec(dim=4,epochs=1)")
    words, vlac = (make_vectorizer(name).fit_transform(tickets.texts) for name in plain)
    weighted = make_vectorizer(names).fit_transform(tickets.texts)
    assert weighted.dtype == np.float32
    np.testing.assert_allclose(weighted.toarray(), np.hstack([0.5 * words.toarray(), 3 * vlac]), rtol=1e-6)


@pytest.mark.parametrize("weight", ["0", "-1", "heavy", "none"])
def test_a_weight_must_be_a_positive_number(weight):
    with pytest.raises(InputError, match="weight must be a positive number"):
        make_vectorizer(f"tfidf(weight={weight})+chars")
