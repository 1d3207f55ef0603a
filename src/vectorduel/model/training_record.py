"""What a model remembers of its training, so that it can be judged later."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """A sample of the model's out-of-fold answers, from which its promise is recomputed for other rows."""

    y: np.ndarray
    answers: np.ndarray
    """Encoded as ``y`` is."""
    confidence: np.ndarray
    unit: np.ndarray
    """Rows with the same number are not independent."""
    upper_confidence: np.ndarray | None = None
    """In a tree, a column for each level above the leaves."""

    @property
    def by_level(self) -> np.ndarray:
        """The confidence, with a column for each level."""
        upper = [] if self.upper_confidence is None else [self.upper_confidence]
        return np.column_stack([*upper, self.confidence])


@dataclass(frozen=True, eq=False)
class HeldOutAnswers:
    """The answers for held-out rows. They stand in for a champion that cannot be scored on them again."""

    texts: np.ndarray
    """The rows' sorted hashes."""
    answers: np.ndarray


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
    labels_digest: str | None = None
    """A hash of the training labels. This field and those below are new in format 3."""
    out_of_fold: OutOfFold | None = None
    held_out: HeldOutAnswers | None = None
    renames: tuple[tuple[str, str], ...] = ()
    """The old and the new name of each class that was renamed for training."""
    held_out_texts: np.ndarray | None = None
    """The sorted hashes of all held-out texts. They have a label, so ``suggest`` passes over them."""
    picked: int = 0
    """How many training rows a model had picked for labelling."""

    @property
    def usual_shares(self) -> np.ndarray:
        """For each class, the share of the labelled texts that have it or, in format 2, were given it."""
        if self.out_of_fold is None:
            return self.usual_answers / max(self.usual_texts, 1)
        y = self.out_of_fold.y
        return y.mean(axis=0) if y.ndim == 2 else np.bincount(y, minlength=len(self.usual_answers)) / len(y)
