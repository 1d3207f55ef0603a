"""Which unlabelled rows a model may learn from, so that it has not seen the rows that score it."""

import numpy as np

from vectorduel.data.corpus import Corpus
from vectorduel.task.holdout import held_out
from vectorduel.task.units import Unit


class Unlabelled:
    """The unlabelled rows, less repeats, copies of labelled rows, and all that are like held-out ones."""

    def __init__(self, labelled: Corpus) -> None:
        self.corpus = labelled.unlabelled or labelled.take([])
        self._times = labelled.times
        if not len(self.corpus):
            return
        self._labelled, self._unit = Unit.of_corpus(labelled).without_topics(), Unit.of_corpus(self.corpus)
        firsts = np.unique(self._unit.text, return_index=True)[1]
        new = firsts[~np.isin(self._unit.text[firsts], self._labelled.text)]
        kept = np.intersect1d(new, self.apart_from(np.flatnonzero(held_out(labelled))))
        self.corpus, self._unit = self.corpus.take(kept.tolist()), self._unit[kept]

    def __len__(self) -> int:
        return len(self.corpus)

    def apart_from(self, scored: np.ndarray) -> np.ndarray:
        """The rows that share no text or group with these labelled rows and, with dates, are earlier."""
        if not (len(scored) and len(self)):
            return np.arange(len(self))
        usable = ~self._unit.seen_in(self._labelled[scored])
        if self._times is not None:
            usable &= np.asarray(self.corpus.times) < np.asarray(self._times)[scored].min()
        return np.flatnonzero(usable)
