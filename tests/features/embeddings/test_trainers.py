from itertools import pairwise

import numpy as np
import pytest
from gensim import models
from gensim.models.fasttext import ft_ngram_hashes
from scipy.spatial.distance import pdist
from scipy.special import expit

from vectorduel import InputError, Tokenizer
from vectorduel.features.embeddings import word2vec
from vectorduel.features.embeddings.fasttext import FastText
from vectorduel.features.embeddings.glove import GloVe, _epoch, cooccurrences
from vectorduel.features.embeddings.sources import TRAINERS
from vectorduel.features.embeddings.subwords import ngram_hashes
from vectorduel.features.embeddings.word2vec import NEGATIVES, Word2Vec
from vectorduel.features.text.tokenizer import Tokens


@pytest.fixture(scope="module")
def tokens(tickets):
    return Tokenizer()(tickets.texts)


@pytest.mark.parametrize("trainer", [Word2Vec(8), Word2Vec(8, architecture="cbow"), GloVe(8), FastText(8)])
def test_a_seed_decides_the_vectors(trainer, tokens):
    first, again, other = (trainer.train(tokens, seed).lookup(tokens.words) for seed in (0, 0, 1))
    assert first.shape == (len(tokens.words), 8) and first.dtype == np.float32
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("name", TRAINERS)
def test_words_of_one_topic_come_together(name):
    random = np.random.default_rng(0)
    topics = [[f"{letter * 3}{number}" for number in range(15)] for letter in "ab"]
    tokens = Tokenizer()([" ".join(random.choice(topics[row % 2], 8)) for row in range(200)])
    vectors = TRAINERS[name](dim=8).train(tokens, 0).lookup(topics[0] + topics[1])
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2) + np.diag(np.full(30, np.inf))
    assert (distances.argmin(axis=1) // 15 == np.arange(30) // 15).all()


@pytest.mark.parametrize("name", TRAINERS)
def test_a_fold_learns_nothing_of_other_rows(name):
    texts = ["one two three", "two three four", "qqq xyzzy"]
    fold, alone = Tokenizer()(texts)[np.array([0, 1])], Tokenizer()(texts[:2])
    first, second = (TRAINERS[name](dim=4).train(part, 0).lookup(["two", "xyzzy"]) for part in (fold, alone))
    np.testing.assert_array_equal(first, second)
    assert first.any(axis=1).tolist() == [True, False]


@pytest.mark.parametrize("name", TRAINERS)
def test_bad_settings_and_empty_texts_are_refused(name, tokens):
    with pytest.raises(InputError, match="dim must be"):
        TRAINERS[name](dim=0)
    with pytest.raises(InputError, match="Lower min_count"):
        TRAINERS[name](min_count=1000).train(tokens, 0)
    with pytest.raises(InputError, match="no words"):
        TRAINERS[name]().train(Tokenizer()(["", "!"]), 0)


def test_cooccurrences_weigh_by_distance_within_a_document():
    counts = cooccurrences(Tokenizer()(["a b c a", "", "c c"]), window=2).toarray()
    assert counts.tolist() == [[0, 1.5, 1.5], [1.5, 0, 1], [1.5, 1, 2]]


def test_an_update_follows_the_gradient_of_the_glove_objective():
    random = np.random.default_rng(0)
    words, contexts = random.normal(size=(2, 1, 5)).astype("f4")
    word, context = words[0].copy(), contexts[0].copy()
    error = word[:4] @ context[:4] + word[4] + context[4] - 2
    pair, squares = np.zeros(1, "i4"), np.ones((2, 1, 2), "f4")
    loss = _epoch(pair, pair, np.float32([2]), np.float32([0.5]), words, contexts, squares)
    assert loss == pytest.approx(0.5 * error**2, rel=1e-5)
    for before, after, other in (word, words[0], context), (context, contexts[0], word):
        gradient, bias = 0.5 * error * other[:4], 0.5 * error
        step = np.r_[gradient / np.sqrt(1 + np.mean(gradient**2)), bias / np.sqrt(1 + bias**2)]
        np.testing.assert_allclose(before - after, 0.15 * step, atol=1e-6)


@pytest.mark.parametrize("skipgram", [True, False])
def test_an_epoch_of_word2vec_follows_the_gradient_of_negative_sampling(skipgram):
    random = np.random.default_rng(0)
    ids, offsets = np.int32([0, 1, 2, 1, 3, 4, 5, 0]), np.array([0, 5, 5, 6, 8])
    reach, negatives = np.int32([2, 1, 3, 1, 2, 2, 1, 1]), np.int32([6, 1, 7, 8, 3, 9, 0])
    inputs, outputs = random.normal(scale=0.5, size=(2, 12, 16)).astype("f4")
    words, vectors = inputs[:10].astype(float), outputs.astype(float)
    for start, end in pairwise(offsets):
        for at in range(start, end):
            near = [ids[other] for other in range(start, end) if 0 < abs(other - at) <= reach[at]]
            drawn = np.resize(negatives, NEGATIVES * (at + 1))[-NEGATIVES:]
            targets = [ids[at], *drawn[drawn != ids[at]]]
            for context in filter(None, [[word] for word in near] if skipgram else [near]):
                hidden = words[context].mean(axis=0)
                steps = (0.5 - 0.05 * at) * (np.eye(len(targets))[0] - expit(vectors[targets] @ hidden))
                np.add.at(words, context, steps @ vectors[targets])
                vectors[targets] += np.outer(steps, hidden)
    word2vec._epoch(ids, offsets, reach, negatives, inputs, outputs, np.array([0.5, 0.1]), skipgram)
    np.testing.assert_allclose(inputs[:10], words, atol=1e-5)
    np.testing.assert_allclose(outputs, vectors, atol=1e-5)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_word2vec_relates_words_as_gensim_does(architecture):
    random = np.random.default_rng(0)  # Words on a ring, of uneven frequency. A text stays near one place.
    places = random.zipf(1.1, (3000, 1)) + random.normal(scale=4, size=(3000, 12)).round().astype(int)
    texts = [[f"w{number}" for number in row] for row in places % 150]
    words = [f"w{number}" for number in range(150)]
    ours = Word2Vec(20, epochs=10, architecture=architecture).train(Tokens.of(texts), 0).lookup(words)
    settings = {"vector_size": 20, "epochs": 10, "sg": architecture == "skipgram", "workers": 1}
    theirs, again = (models.Word2Vec(texts, seed=seed, **settings).wv[words] for seed in (0, 1))
    _, with_ours, with_itself = np.corrcoef([pdist(own, "cosine") for own in (theirs, ours, again)])[0]
    assert with_ours > with_itself - 0.02 > 0.9
    assert np.linalg.norm(ours) == pytest.approx(np.linalg.norm(theirs), rel=0.05)


def test_the_glove_loss_falls(tokens):
    _, losses = GloVe(dim=20, epochs=30).train_with_losses(tokens, 0)
    assert len(losses) == 30 and (np.diff(losses) < 0).all() and losses[-1] < losses[0] / 2


@pytest.mark.parametrize("word", ["a", "hello", "ação", "日本語", "🙂x"])
def test_ngram_hashes_are_those_of_gensim(word):
    assert sorted(ngram_hashes([word], 3, 6)[0] % 2_000_000) == sorted(ft_ngram_hashes(word, 3, 6, 2_000_000))


def test_fasttext_puts_an_unseen_word_by_its_relative(tokens):
    vectors = FastText(dim=16).train(tokens, 0)
    known, (unseen, foreign) = vectors.lookup(tokens.words), vectors.lookup(["passwords", "日本語"])
    assert tokens.words[np.linalg.norm(known - unseen, axis=1).argmin()] == "password"
    assert not foreign.any()


@pytest.mark.parametrize("name", TRAINERS)
@pytest.mark.slow
def test_every_use(name, check_every_use):
    check_every_use(f"{name}(dim=24,epochs=400)")  # 630 tokens need more passes than the default allows.
