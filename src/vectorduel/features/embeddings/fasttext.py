"""FastText, trained by gensim and used without it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vectorduel.features.embeddings.subwords import mean_rows, ngram_hashes
from vectorduel.features.embeddings.table import VectorTable
from vectorduel.features.embeddings.training import Trainer
from vectorduel.features.text.tokenizer import Tokens
from vectorduel.utils.threads import charged_to_caller, off_the_clock

NGRAMS = 3, 6
_MOST_BUCKETS = 100_000
_LONGEST_SENTENCE = 10_000  # gensim drops whatever follows this many tokens.


@dataclass(frozen=True, eq=False)
class SubwordTable:
    """Word vectors. An unseen word gets the mean of those of its n-grams that occurred in training.

    The n-gram with hash ``hashes[i]`` (sorted) has row ``rows[i]`` of ``ngram_vectors`` (float16).
    """

    words: VectorTable
    hashes: np.ndarray
    rows: np.ndarray
    ngram_vectors: np.ndarray

    requirements = ("numba",)

    @property
    def dim(self) -> int:
        return self.words.dim

    def lookup(self, words: Sequence[str] | np.ndarray) -> np.ndarray:
        vectors = self.words.lookup(words)
        if len(unseen := np.flatnonzero(~vectors.any(axis=1))):
            hashes, owners = ngram_hashes(np.asarray(words, dtype=object)[unseen], *NGRAMS)
            at = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
            met = self.hashes[at] == hashes
            vectors[unseen] = mean_rows(self.ngram_vectors, self.rows[at[met]], owners[met], len(unseen))
        return vectors


@dataclass(frozen=True)
class FastText(Trainer):
    """Skip-gram over words and their character 3- to 6-grams, trained on your texts."""

    def train(self, tokens: Tokens, seed: int) -> SubwordTable:
        with off_the_clock():
            from gensim import models

        tokens = self.frequent(tokens)
        hashes = np.unique(ngram_hashes(tokens.words, *NGRAMS)[0])
        buckets = min(_MOST_BUCKETS, 10 * len(hashes))
        model = models.FastText(
            vector_size=self.dim,
            window=self.window,
            epochs=self.passes(tokens, 5),
            sg=1,
            min_n=NGRAMS[0],
            max_n=NGRAMS[1],
            bucket=buckets,
            min_count=1,
            workers=1,  # With more, the result would not repeat.
            seed=seed,
        )
        model.build_vocab_from_freq(dict(zip(tokens.words, np.bincount(tokens.ids).tolist(), strict=True)))
        model._do_train_job = charged_to_caller(model._do_train_job)  # gensim trains on a thread of its own.
        model.train(_Sentences(tokens), total_words=len(tokens.ids), epochs=model.epochs)
        del model._do_train_job
        trained = model.wv
        touched, rows = np.unique(hashes % buckets, return_inverse=True)
        return SubwordTable(
            VectorTable(trained.index_to_key, trained.vectors),
            hashes,
            rows.astype(np.int32),
            trained.vectors_ngrams[touched].astype(np.float16),
        )


@dataclass(frozen=True)
class _Sentences:
    tokens: Tokens

    def __iter__(self) -> Iterator[list[str]]:
        words, ids = self.tokens.words, self.tokens.ids
        for start, end in pairwise(self.tokens.offsets.tolist()):
            for at in range(start, end, _LONGEST_SENTENCE):
                yield words[ids[at : min(end, at + _LONGEST_SENTENCE)]].tolist()
