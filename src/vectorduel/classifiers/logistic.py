"""Logistic regression, on our row kernels where they apply and on scikit-learn's solvers elsewhere."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import StrOptions

from vectorduel.classifiers.linear import Labels, LinearClassifier, Matrix
from vectorduel.classifiers.solvers.ascent import Ascent, Loss
from vectorduel.classifiers.solvers.rows import Rows
from vectorduel.features.matrix import Features

MOST_JOINT_WEIGHTS = 2**27  # Half a gigabyte.
_GAP_PER_TOL = 10  # With tol=1e-4 the objective is then within 0.1% of its minimum.
_MOST_REACH = 300  # Beyond it, as on raw counts of long texts, Newton's method is quicker.
_THEIRS = LogisticRegression._parameter_constraints


class Logistic(LinearClassifier, LogisticRegression):
    """scikit-learn's ``LogisticRegression`` with one more solver, ``sdca``, which is several times faster.

    ``sdca`` is dual coordinate ascent in float32, and reads a ``Features`` in place. It has the L2 penalty
    and an intercept. Any other setting goes to scikit-learn's ``newton-cg``. So do long unscaled rows, and a
    fit that ``max_iter`` passes leave unsolved.

    The model is multinomial. Where that would have more than 134 million weights, ``sdca`` fits each class
    against the rest instead, a few classes at a time, so that memory stays bounded.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["refund my order", "charged twice", "cannot log in", "reset my password"]
    >>> labels = ["billing", "billing", "login", "login"]
    >>> model = make_pipeline(TfidfVectorizer(), Logistic(solver="sdca")).fit(texts, labels)
    >>> model.predict(["I was charged twice"]).tolist()
    ['billing']
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_THEIRS,
        "solver": [StrOptions({"sdca", *_THEIRS["solver"][0].options})],
    }

    def fit(self, X: Matrix, y: Matrix, sample_weight: ArrayLike | None = None) -> Self:
        features, labels = self._read(X, y, sample_weight)
        random, self.n_iter_ = check_random_state(self.random_state), np.zeros(1, np.int32)
        rows, ours, certain = Rows(features), self._is_ours(), np.log(2 * features.shape[0] + 1)
        if labels.codes is None or (ours and labels.n_problems * rows.columns > MOST_JOINT_WEIGHTS):
            solve = partial(self._each_against_the_rest, features, rows, labels, random)
            self._fit_problems(features, labels, solve, certain)
            return self

        start = (self.coef_, self.intercept_) if self.warm_start and hasattr(self, "coef_") else None
        if ours:
            ascent = self._ascent(rows, labels)
            if ascent.reach <= _MOST_REACH:
                if self._run(ascent, random).all():
                    self._fit_problems(features, labels, ascent.weights, certain)
                    return self
                start = ascent.weights(np.arange(labels.n_problems))
        y = self.classes_[labels.codes]
        self.coef_, self.intercept_ = self._theirs(
            features.matrix(), y, sample_weight, self.class_weight, start
        )
        return self

    def predict_proba(self, X: Matrix) -> np.ndarray:
        scores = self.decision_function(X).astype(np.float64)
        if self._multi_label:
            return special.expit(scores)
        return special.softmax(np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, axis=1)

    def _is_ours(self) -> bool:
        l2 = getattr(self, "penalty", "l2") in ("l2", "deprecated") and not self.l1_ratio and np.inf > self.C
        plain = self.fit_intercept and not (self.dual or self.warm_start) and self.max_iter > 0
        return bool(self.solver == "sdca" and l2 and plain)

    def _ascent(self, rows: Rows, labels: Labels) -> Ascent:
        if labels.n_problems == 1:
            return Ascent(rows, Loss.LOGISTIC, self.C * labels.signed_weights(np.arange(1), weigh_rest=True))
        return Ascent(rows, Loss.SOFTMAX, self.C * labels.row_weight[:, None], labels.codes)

    def _run(self, ascent: Ascent, random: np.random.RandomState) -> np.ndarray:
        solved, passes = ascent.run(_GAP_PER_TOL * self.tol, self.max_iter, random)
        self.n_iter_ = np.maximum(self.n_iter_, passes)
        return solved

    def _each_against_the_rest(
        self,
        features: Features,
        rows: Rows,
        labels: Labels,
        random: np.random.RandomState,
        problems: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        signed = labels.signed_weights(problems, weigh_rest=False)
        ascent, solved = Ascent(rows, Loss.LOGISTIC, self.C * signed), np.zeros(len(problems), bool)
        if self._is_ours() and ascent.reach <= _MOST_REACH:
            solved = self._run(ascent, random)
        weights, intercepts = ascent.weights(np.arange(len(problems)))
        matrix = None if solved.all() else features.matrix()
        for c in np.flatnonzero(~solved):
            fitted = self._theirs(matrix, signed[:, c] > 0, np.abs(signed[:, c]), None, None)
            weights[c : c + 1], intercepts[c : c + 1] = fitted
        return weights, intercepts

    def _theirs(
        self, X: Matrix, y: np.ndarray, sample_weight: ArrayLike | None, class_weight: Any, start: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """scikit-learn's weights and intercepts, from those in ``start`` if it is given."""
        solver = "newton-cg" if self.solver == "sdca" else self.solver
        changes = {"solver": solver, "class_weight": class_weight, "warm_start": start is not None}
        model = LogisticRegression(**self.get_params() | changes)
        if start is not None:
            model.coef_, model.intercept_ = start
        model.fit(X, y, sample_weight)
        self.n_iter_ = np.maximum(self.n_iter_, model.n_iter_)
        return model.coef_, model.intercept_
