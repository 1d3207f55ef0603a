"""What a model remembers of its training, so that it can be judged later."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """Hashes of a model's training rows, and its out-of-fold figures. The record holds no text."""

    texts: np.ndarray
    """The sorted 64-bit hashes of the texts that the model was trained on."""
    groups: np.ndarray
    """The sorted 64-bit hashes of the training groups. Empty if there were none."""
    group_column: str | int | None
    label_column: str | int | None
    metric: str
    promise: tuple[float, float, float] | None
    """The score by ``metric`` that the verdict said to expect, and the ends of its 95% interval."""
    usual_texts: int
    """How many different texts were scored out of fold for the two counts below."""
    usual_unfamiliar: int
    """How many of ``usual_texts`` the drift test counts as unfamiliar."""
    usual_answers: np.ndarray
    """For each class, how many of ``usual_texts`` were predicted as that class."""
