from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest

from vectorduel import InputError
from vectorduel.features.text.documents import Documents
from vectorduel.selection.recipes.finetuning.fitting import fine_tune
from vectorduel.selection.recipes.finetuning.settings import Examples, Settings
from vectorduel.selection.recipes.finetuning.trainable import load_trainable

BRISK = Settings(epochs=4, learning_rate=0.003)


@pytest.fixture
def y(tickets):
    return np.unique(tickets.labels, return_inverse=True)[1]


@pytest.fixture
def scores(bert, tickets, y, tmp_path):
    """Train on the first 90 tickets, and score the other 30."""
    numbers = count()

    def scores(labels=y, settings=BRISK, seed=0, texts=tickets.texts):
        folder = tmp_path / f"encoder-{next(numbers)}"
        examples = Examples(labels[:90], 3, np.empty((90, 0)))
        layers, head = fine_tune(load_trainable(str(bert)), texts[:90], examples, settings, seed, folder)
        return head.scores(layers.features(Documents(texts[90:])))

    return scores


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta", "mpnet"])
def test_the_two_halves_give_what_the_whole_model_does_without_padding(family, tiny):
    folder = tiny(family)
    import torch
    from transformers import AutoModel

    from vectorduel.selection.recipes.finetuning.network import SplitEncoder

    whole, texts = AutoModel.from_pretrained(folder), [[0, 5, 6, 7, 8, 9, 2], [0, 10, 2]]
    encoder = SplitEncoder(folder, 2, torch.device("cpu"))
    encoder._bfloat16 = False
    for text, found in zip(texts, encoder.upper(encoder.lower(texts)), strict=True):
        states = whole(torch.tensor([text]), output_hidden_states=True).hidden_states
        assert torch.allclose(found, torch.cat([state[0].mean(0) for state in states[-2:]]), atol=5e-3)


def test_the_encoder_learns_what_the_head_alone_does_not(scores, tickets):
    """A random encoder knows no topics, but it can learn to look for a word."""
    y = np.array([int("please" in text) for text in tickets.texts])
    both, head_alone = (scores(y, Settings(epochs=8, learning_rate=rate)) for rate in (0.003, 1e-9))
    assert (both.argmax(1) == y[90:]).mean() >= 0.9 > (head_alone.argmax(1) == y[90:]).mean()


def test_the_shipped_encoder_scores_as_the_trained_one_did(scores, tickets, bert, monkeypatch):
    import torch

    from vectorduel.features.embeddings.windows import Splitter, Tokenization
    from vectorduel.selection.recipes.finetuning.training import TrainingLoop

    finished, run = [], TrainingLoop.run
    monkeypatch.setattr(
        TrainingLoop, "run", lambda self, settings: (run(self, settings), finished.append(self))
    )
    shipped, (training,) = scores(), finished
    ids = [own[0] for own in Splitter(bert / "tokenizer.json", Tokenization()).windows(tickets.texts[90:])]
    with torch.no_grad():
        trained = training.head.scores(training._encoder.upper(training._encoder.lower(ids))).cpu().numpy()
    assert np.abs(shipped - trained).max() < 0.05 * np.ptp(trained)


def test_a_seed_repeats_on_any_cores_and_beside_other_fits(scores, bert, monkeypatch):
    monkeypatch.setattr("vectorduel.selection.recipes.finetuning.training._CHUNK_TOKENS_ON_CPU", 30)
    monkeypatch.setenv("VECTORDUEL_THREADS", "1")
    once = Settings(epochs=1, learning_rate=0.003)
    alone = scores(settings=once)
    monkeypatch.setenv("VECTORDUEL_THREADS", "3")
    with ThreadPoolExecutor(2) as pool:
        same, other = pool.map(lambda seed: scores(settings=once, seed=seed), [0, 1])
    assert same.tolist() == alone.tolist()
    assert other.tolist() != alone.tolist()


@pytest.mark.parametrize(
    ("name", "value"), [("training._KEPT_BYTES", 20_000), ("network.has_bfloat16", lambda device: True)]
)
def test_little_memory_and_bfloat16_give_nearly_the_same_scores(scores, name, value, monkeypatch):
    once = Settings(epochs=1, learning_rate=0.003)
    expected = scores(settings=once)
    monkeypatch.setattr(f"vectorduel.selection.recipes.finetuning.{name}", value)
    assert np.corrcoef(scores(settings=once).ravel(), expected.ravel())[0, 1] > 0.99


def test_several_labels_a_text(scores, tickets):
    from sklearn.metrics import roc_auc_score

    flags = np.array(
        [[word in text.split() for word in ("refund", "please", "late")] for text in tickets.texts]
    )
    found = scores(flags, Settings(epochs=10, learning_rate=0.003))
    assert roc_auc_score(flags[90:], found) > 0.9


def test_a_class_without_a_training_row_is_never_the_answer(scores, y):
    assert set(scores(y.clip(1)).argmax(1)) == {1, 2}


def test_empty_texts_are_left_out(scores, tickets):
    assert np.isfinite(scores(texts=["", " ", *tickets.texts[2:], ""], settings=Settings(epochs=1))).all()
    with pytest.raises(InputError, match="two texts that are not empty"):
        scores(texts=[""] * 120)
