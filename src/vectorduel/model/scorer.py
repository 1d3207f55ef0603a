"""What a recipe fits: the way from a row's cells to its scores."""

from dataclasses import dataclass

import numpy as np

from vectorduel.classifiers.heads import Head
from vectorduel.features.columns import Column, with_columns
from vectorduel.features.matrix import Features
from vectorduel.features.representation import Representation
from vectorduel.features.rows import combine
from vectorduel.features.text.documents import Documents
from vectorduel.task.inputs import Cells, Inputs

_BATCH = 1000


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model before it has class names and a calibration."""

    inputs: Inputs
    representation: Representation
    head: Head
    columns: tuple[Column, ...] = ()
    """How each column that is not a text is encoded."""

    def scores(self, cells: Cells) -> np.ndarray:
        """Margins or log-probabilities: a row for each row, and a column for each class."""
        return self.read(cells)[0]

    def features(self, cells: Cells) -> Features:
        """What the head is given."""
        of_texts = combine(self.inputs, self.representation.features(Documents(self.inputs.texts(cells))))
        return with_columns(of_texts, self.columns, cells[self.inputs.n_texts :])

    def read(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and which rows are blank: they have no feature at all."""
        n_rows = len(cells[0])
        scores, blank = np.empty((n_rows, self.head.n_classes), np.float32), np.empty(n_rows, bool)
        for start in range(0, n_rows, _BATCH):
            batch = slice(start, start + _BATCH)
            features = self.features([column[batch] for column in cells])
            scores[batch] = self.head.scores(features)
            blank[batch] = sum(abs(part) @ np.ones(part.shape[1], np.float32) for part in features.parts) == 0
        return scores, blank
