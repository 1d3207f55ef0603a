"""Seeded samples of public corpora, for accuracy.py and defaults.py."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vectorduel.data.corpus import Corpus
from vectorduel.data.reading import read_corpus
from vectorduel.task.splits import make_folds


def sample(folder: Path, name: str, rows: int, words: int) -> Corpus:
    """Random rows of ``folder/name.csv.gz``, up to both limits, with a stratified quarter held out.

    A set's own split is ignored. Identical texts stay on one side.
    """
    corpus = replace(read_corpus(folder / f"{name}.csv.gz", multi_label=False), held_out=None, name=name)
    order = np.random.default_rng(0).permutation(len(corpus))[:rows]
    lengths = [len(corpus.texts[row].split()) for row in order]
    corpus = corpus.take(order[np.cumsum(lengths) <= words].tolist())
    return replace(corpus, held_out=(make_folds(corpus, 4, seed=0) == 0).tolist())


def parts(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """The training rows and the held-out rows."""
    held_out = np.asarray(corpus.held_out)
    return corpus.take(np.flatnonzero(~held_out).tolist()), corpus.take(np.flatnonzero(held_out).tolist())
