"""Which texts a model decides, which it hands to a person, and which of its decisions are audited."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from vectorduel.model.familiarity import READ_CHARACTERS


@dataclass(frozen=True)
class Routing:
    """The threshold that ``--target-precision`` saves with a model, and what the folds promise of it."""

    target_precision: float
    min_confidence: float | None
    """None if no threshold can promise that precision. The model then declines every text."""
    coverage: float
    """The share of texts that the model decides."""
    precision: float | None
    """The share of those that were right in the folds."""

    def decides(self, confidence: np.ndarray) -> np.ndarray:
        return confidence >= (np.inf if self.min_confidence is None else self.min_confidence)


def answered(right: np.ndarray, confidence: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Which rows get an answer from this confidence up, and whether each of those answers is right.

    The arrays are rows x levels. An answer goes down to the last level that reaches ``least``.
    """
    depth = (confidence >= least).sum(axis=1)
    return depth > 0, right[depth > 0, depth[depth > 0] - 1]


def changes_by_level(right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each level of each row adds to the answers, and to the right ones, once a threshold admits it."""
    answers = np.broadcast_to(np.arange(right.shape[1]) == 0, right.shape)
    return answers.ravel(), np.diff(right.astype(int), prepend=0).ravel()


def audit_draws(texts: Sequence[str]) -> np.ndarray:
    """A number from 0 to 1 for each text. A text is audited if its number is under the wanted share.

    It is a hash of the text, so a row gets the same number in any file, batch or request.
    """
    starts = (text[:READ_CHARACTERS].encode(errors="surrogatepass") for text in texts)
    digests = (blake2b(start, digest_size=4, person=b"audit").digest() for start in starts)
    return np.frombuffer(b"".join(digests), "<u4") / 2**32
