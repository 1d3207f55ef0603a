"""Which texts to label next: those that the model is least sure of, and of those, the ones least alike.

Doubt alone fills a batch with variants of one hard text. So a pool of doubtful texts is kept, and from it
each pick is the one that best stands for the doubtful texts that no earlier pick stands for.

Such picks cannot score a model, so random rows are mixed in. If those were drawn from whatever earlier picks
had left, they would get easier with each round. So a hash of the text reserves a share of all texts for them.

A model is sure of texts like its training rows, so its picks avoid them. A fold that leaves such a row out
then knows less about it than about a new text, and scores too low. So once the picks are many, they are
chosen by a model that has seen no scored row.
"""

import numpy as np
from scipy import sparse

from vectorduel.data.picks import HARMLESS_SHARE
from vectorduel.features.matrix import unit_sparse_rows
from vectorduel.model.familiarity import words_in
from vectorduel.model.model import Model
from vectorduel.model.scorer import Scorer

POOL = 6
"""Doubtful texts for each pick."""
RANDOM_SHARE = 0.2
_AT_ONCE = 2_000
"""Texts whose likeness is held as one square matrix."""
_SAME = 0.95
"""From this cosine up, two texts are near copies."""


def doubter(model: Model, picks: int) -> Scorer | None:
    """Whose doubt may choose so many more picks. None if no scorer's may, so that typical texts are taken."""
    record = model.record
    if not (record and record.promise) or record.picked + picks <= HARMLESS_SHARE * record.usual_texts:
        return model.scorer
    return model.picker


def sureness(model: Model, scorer: Scorer, raw: np.ndarray) -> np.ndarray:
    """How far each row's answer is from being another. The model's thresholds do not hold for its picker."""
    return model.target.lead(raw if scorer is model.picker else model.calibration.margins(raw))


def distance_from(model: Model, raw: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How far each row's answer is from being one of the ``classes`` that are marked. Under 0 if it is."""
    margins = model.calibration.margins(raw)
    rival = margins[:, ~classes].max(axis=1) if model.target.exclusive and not classes.all() else 0
    return rival - margins[:, classes].max(axis=1)


def random_draws(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each text's place in the order of random picks, and whether it is reserved for those."""
    places = hashes.byteswap()  # Other samples go by the high bits.
    return places, places < np.uint64(RANDOM_SHARE * 2**64)


def originals(texts: list[str]) -> np.ndarray:
    """The positions of the texts that are no near copy of an earlier one."""
    vectors, is_copy = _vectors(texts), np.zeros(len(texts), bool)
    for start in range(0, len(texts), _AT_ONCE):
        for other in range(0, start + 1, _AT_ONCE):
            likeness = vectors[start : start + _AT_ONCE] @ vectors[other : other + _AT_ONCE].T
            rows, columns = (likeness >= _SAME).nonzero()
            is_copy[start + rows[other + columns < start + rows]] = True
    return np.flatnonzero(~is_copy)


def varied(texts: list[str], count: int) -> np.ndarray:
    """The positions of up to ``count`` texts, best first. ``texts`` come with the most doubtful first."""
    vectors = _vectors(texts)
    doubt = np.linspace(1, 0.5, len(texts), dtype=np.float32)
    parts = -(-len(texts) // _AT_ONCE)
    chosen: list[int] = []
    places: list[int] = []
    for part in range(parts):
        rows = np.arange(part, len(texts), parts)
        covered = np.zeros(len(rows), np.float32)
        for start in range(0, len(chosen), _AT_ONCE):
            likeness = vectors[rows] @ vectors[chosen[start : start + _AT_ONCE]].T
            covered = np.maximum(covered, likeness.max(axis=1).toarray().ravel())
        picks = _pick(vectors[rows], doubt[rows], covered, count * (part + 1) // parts - len(chosen))
        chosen += rows[picks].tolist()
        places += range(len(picks))
    return np.array(chosen, int)[np.argsort(places, kind="stable")]


def _vectors(texts: list[str]) -> sparse.csr_array:
    """The TF-IDF of each text's words, at unit length."""
    vectors = words_in(texts)[0]
    vectors.data *= 1 + np.log((1 + len(texts)) / (1 + np.bincount(vectors.indices)))[vectors.indices]
    unit_sparse_rows(vectors)
    return vectors


def _pick(vectors: sparse.csr_array, doubt: np.ndarray, covered: np.ndarray, count: int) -> list[int]:
    """Greedy facility location. ``covered`` is each text's likeness to the nearest pick so far."""
    likeness = (vectors @ vectors.T).toarray()
    gains = doubt @ np.maximum(likeness - covered[:, None], 0)
    picks: list[int] = []
    open_ = covered < _SAME
    while len(picks) < count and open_.any():
        picks.append(best := int(np.where(open_, gains * doubt, -np.inf).argmax()))
        nearer = np.flatnonzero(likeness[best] > covered)
        was, now = covered[nearer, None], likeness[best, nearer, None]
        gains -= doubt[nearer] @ (np.clip(likeness[nearer], was, now) - was)
        covered[nearer] = now[:, 0]
        open_ &= covered < _SAME
        open_[best] = False
    return picks
