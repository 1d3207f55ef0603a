"""What a recipe fits: the way from a row's cells to its class scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vectorduel.classifiers.heads import Head
from vectorduel.features.columns import Column, with_columns
from vectorduel.features.matrix import Features, Part
from vectorduel.features.representation import Representation
from vectorduel.features.rows import combine
from vectorduel.features.text.documents import Documents
from vectorduel.task.inputs import Cells, Inputs

_BATCH = 1000


@dataclass(frozen=True, eq=False)
class Scorer(ABC):
    """A model before it has class names and a calibration. A new kind needs only ``read``.

    To be saved, a kind is a frozen dataclass with a word in ``model/kinds.py``. Its fields are stored, and
    its attribute ``requirements``, if it has one, names the distributions that it needs to predict.
    """

    inputs: Inputs

    @abstractmethod
    def read(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and which rows are blank: they hold nothing that the scorer knows."""

    def read_to_score(self, cells: Cells, flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``read``, but a row that it cannot answer must come out wrong by its true ``flags``."""
        return self.read(cells)

    @property
    def hosted_models(self) -> list[str]:
        """The hosted models that it sends each text to."""
        return [method.hosted_model for method in self.methods() if method.hosted_model]

    def scores(self, cells: Cells) -> np.ndarray:
        """Margins or log-probabilities: a row for each row, and a column for each class."""
        return self.read(cells)[0]

    def methods(self) -> Sequence[Representation]:
        """The fitted methods whose words and concepts can be shown."""
        return []

    def weights_between(self, first: int, second: int | None) -> np.ndarray | None:
        """Each feature's weight for one class against another, if the scores are linear in the features."""
        return None


@dataclass(frozen=True, eq=False)
class FeatureScorer(Scorer):
    """A representation that makes features, and a classifier's head that scores them."""

    representation: Representation
    head: Head
    columns: tuple[Column, ...] = ()
    """How each column that is not a text is encoded."""

    def features(self, cells: Cells) -> Features:
        """The features that the head is given."""
        of_texts = combine(self.inputs, self.representation.features(Documents(self.inputs.texts(cells))))
        return with_columns(of_texts, self.columns, cells[self.inputs.n_texts :])

    def read(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        n_rows = len(cells[0])
        scores, blank = np.empty((n_rows, self.head.n_classes), np.float32), np.empty(n_rows, bool)
        for start in range(0, n_rows, _BATCH):
            batch = slice(start, start + _BATCH)
            features = self.features([column[batch] for column in cells])
            scores[batch] = self.head.scores(features)
            blank[batch] = ~np.any([_has_a_value(part) for part in features.parts], axis=0)
        return scores, blank

    def methods(self) -> Sequence[Representation]:
        return self.representation.methods()

    def weights_between(self, first: int, second: int | None) -> np.ndarray | None:
        return self.head.weights_between(first, second)


def _has_a_value(part: Part) -> np.ndarray:
    """For each row of a dense, CSR or block matrix, whether it holds anything but zeros."""
    if isinstance(part, np.ndarray):
        return np.asarray(part.any(axis=1))
    filled = part.data.any(axis=tuple(range(1, part.data.ndim)))
    return np.diff(np.concatenate([[0], filled.cumsum()])[part.indptr]) > 0
