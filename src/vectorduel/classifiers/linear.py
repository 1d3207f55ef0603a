"""What the SVM, logistic regression and ridge share: their input, their binary problems and their weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from vectorduel.classifiers.heads import product
from vectorduel.classifiers.pruning import prunable, prune, sparse_columns
from vectorduel.features.matrix import Features
from vectorduel.utils.simd import LANES

MOST_AT_ONCE = 2**23  # Weights, or pairs of row and class, in the problems that are solved together.

Matrix: TypeAlias = Features | ArrayLike | sparse.sparray | sparse.spmatrix

Solve = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the numbers of some binary problems to their weights (problems x columns) and intercepts."""


@dataclass(frozen=True)
class Labels:
    """``y`` as binary problems: one for two classes, else one for each class or label."""

    members: sparse.csc_array
    """Rows x problems, true where the row is a positive."""
    codes: np.ndarray | None
    """Each row's class, or ``None`` with several labels a text."""
    sample_weight: np.ndarray
    row_weight: np.ndarray
    """``sample_weight`` times the weight of the row's class."""
    balance_each: bool = False

    @property
    def n_problems(self) -> int:
        return int(self.members.shape[1])

    def signed_weights(self, problems: np.ndarray, *, weigh_rest: bool) -> np.ndarray:
        """Rows x problems: each row's weight, negative where it is not a positive.

        With ``weigh_rest``, a row has its class's weight in the other classes' problems too.
        """
        positive = self.members[:, problems].toarray(order="C")
        own = self.row_weight[:, None]
        rest = own if weigh_rest or self.n_problems == 1 else self.sample_weight[:, None]
        if self.balance_each:
            share = (self.members[:, problems].T @ self.sample_weight) / self.sample_weight.sum()
            own, rest = own / (2 * share), rest / (2 * (1 - share))
        return np.where(positive, own, -rest)


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose scores are ``X @ coef_.T + intercept_``, and which reads a ``Features`` in place.

    ``y`` is a class for each row, or a 0/1 matrix with a column for each label. Each column is then a binary
    problem of its own, which ``class_weight="balanced"`` balances by itself.

    ``coef_`` is a float32 array, or a sparse array where it was pruned: see ``pruning``.
    """

    class_weight: dict[Any, float] | str | None
    _multi_label = False

    def decision_function(self, X: Matrix) -> np.ndarray:
        """Scores: rows x classes, or with two classes one a row, positive for ``classes_[1]``."""
        check_is_fitted(self)
        scores = product(self._features(X, reset=False), self.coef_.T) + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Matrix) -> np.ndarray:
        scores = self.decision_function(X)
        if self._multi_label:
            return (scores > 0).astype(int)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def _features(self, X: Matrix, *, reset: bool) -> Features:
        if isinstance(X, Features):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        X = validate_data(self, X, reset=reset, accept_sparse=["csr", "bsr"], dtype=np.float32, order="C")
        return Features((X,))

    def _read(self, X: Matrix, y: Any, sample_weight: ArrayLike | None) -> tuple[Features, Labels]:
        """Check the settings and the data, and set ``classes_``."""
        self._validate_params()
        y = y if y is None or sparse.issparse(y) else np.asarray(y)
        self._multi_label = y is not None and y.ndim == 2 and y.shape[1] > 1
        y = validate_data(self, y=y, multi_output=self._multi_label)
        features = self._features(X, reset=True)
        if y.shape[0] != features.shape[0]:
            raise ValueError(f"X has {features.shape[0]} rows, but y has {y.shape[0]} labels.")
        weight = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        return features, self._label_matrix(y, weight) if self._multi_label else self._classes(y, weight)

    def _classes(self, y: np.ndarray, weight: np.ndarray) -> Labels:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            name = type(self).__name__
            raise ValueError(f"{name} needs at least 2 classes, but y has one class: {self.classes_[0]}.")
        with np.errstate(divide="ignore"):  # A class whose rows all weigh nothing.
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=y, sample_weight=weight
            )
        members = sparse.csc_array((np.ones(len(y), bool), (np.arange(len(y)), codes)))
        row_weight = weight * np.where(weight > 0, by_class[codes], 0)
        return Labels(members[:, 1:] if len(self.classes_) == 2 else members, codes, weight, row_weight)

    def _label_matrix(self, y: Any, weight: np.ndarray) -> Labels:
        members = sparse.csc_array(y)
        if not np.isin(members.data, (0, 1)).all():
            raise ValueError("A y with several columns must hold only 0 and 1.")
        if self.class_weight not in (None, "balanced"):
            raise ValueError('With several labels a text, class_weight must be None or "balanced".')
        self.classes_ = np.arange(y.shape[1])
        return Labels(members.astype(bool), None, weight, weight, self.class_weight == "balanced")

    def _fit_problems(self, features: Features, labels: Labels, solve: Solve, certain: float = 1.0) -> None:
        """Set ``coef_`` and ``intercept_``, from so few problems at a time that their arrays stay small.

        A label that every row has, or none, gets no weights, and the intercept ``certain`` or its negative.
        """
        counted = labels.sample_weight > 0
        positives = labels.members.T @ counted.astype(int)
        mixed = (positives > 0) & (positives < counted.sum())
        self.intercept_ = np.where(positives > 0, certain, -certain).astype(np.float32)
        size = max(MOST_AT_ONCE // max(features.shape) // LANES, 1) * LANES
        terms = sparse_columns(features)
        pruned = prunable(int(terms.sum()), labels.n_problems)
        shape, blocks = (labels.n_problems, features.shape[1]), []
        for first in range(0, labels.n_problems, size):
            chosen = np.flatnonzero(mixed[first : first + size])
            block = np.zeros((min(size, labels.n_problems - first), features.shape[1]), np.float32)
            if len(chosen):
                block[chosen], self.intercept_[first + chosen] = solve(first + chosen)
            blocks.append(prune(block, terms, labels.n_problems) if pruned else block)
        # Column-major, so that sparse products read it without a copy.
        if pruned:
            self.coef_ = sparse.vstack(blocks, format="csr").tocsc()
        else:
            self.coef_ = np.concatenate(blocks, out=np.empty(shape, np.float32, order="F"))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags
