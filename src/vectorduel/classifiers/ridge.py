"""A ridge classifier that chooses its own penalty."""

import warnings
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from vectorduel.classifiers.linear import Labels, LinearClassifier, Matrix
from vectorduel.classifiers.solvers.ascent import Ascent, Loss
from vectorduel.classifiers.solvers.cholesky import FactoredRidge, worth_factoring
from vectorduel.classifiers.solvers.rows import Rows
from vectorduel.classifiers.solvers.spectrum import RidgePath
from vectorduel.features.matrix import Features

EXACT_ROWS, EXACT_COLUMNS = 2000, 1024  # One eigendecomposition then takes about a second.
_SAMPLED_CLASSES = 100  # So that each has some 20 rows in the sample.
_PENALTIES = np.logspace(-3, 2, 21)  # Times a row's mean squared distance from the mean row.
_LEAST_FOR_ASCENT = 0.03  # Under this it needs hundreds of passes.


class Ridge(LinearClassifier):
    """The model of scikit-learn's ``RidgeClassifier``, with the penalty chosen by leave-one-out.

    For each class against the rest, with ``y`` in {-1, 1}, it minimises::

        alpha * |w|^2 + sum_i weight_i * (y_i - w @ x_i - b)^2

    It suits an encoder's layers, alone or beside TF-IDF, where no one penalty fits every corpus.

    Up to 2,000 rows, or with up to 1,024 columns, one eigendecomposition gives the fit and every row's exact
    leave-one-out scores for 21 penalties. The one with the fewest weighted mistakes wins. On more data the
    penalty is chosen so on 2,000 rows, and dual coordinate ascent fits all rows, or with many classes or
    labels a Cholesky factorisation. The penalty carries over because the loss is a sum, not a mean. With
    several labels a text, the unweighted squared error chooses one penalty.

    Parameters
    ----------
    alpha : the penalty, or ``None`` to choose it. ``alpha_`` holds the one in use. A larger one shrinks the
        scores, so a model multiplies them by ``scale_``: its calibration then holds whichever a fold chose.
    class_weight : ``None``, ``"balanced"`` or a dict of class to weight.
    tol, max_iter : the ascent stops at this relative duality gap, or after so many passes.
    random_state : seeds the sample, and the order in which rows are visited.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["refund my order", "charged twice", "cannot log in", "reset my password"]
    >>> labels = ["billing", "billing", "login", "login"]
    >>> model = make_pipeline(TfidfVectorizer(), Ridge(alpha=1.0)).fit(texts, labels)
    >>> model.predict(["I was charged twice"]).tolist()
    ['billing']
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "alpha": [None, Interval(Real, 0, None, closed="neither")],
        "class_weight": [None, dict, StrOptions({"balanced"})],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        alpha: float | None = None,
        *,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-3,
        max_iter: int = 1000,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.alpha = alpha
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Matrix, y: Matrix, sample_weight: ArrayLike | None = None) -> Self:
        features, labels = self._read(X, y, sample_weight)
        random, self.n_iter_ = check_random_state(self.random_state), 1
        rows = np.flatnonzero(labels.row_weight > 0)
        small = len(rows) <= EXACT_ROWS or features.shape[1] <= EXACT_COLUMNS
        exact = small and not labels.balance_each
        taken = rows if small else _sample(rows, labels, random)
        if exact or self.alpha is None:
            path = _path(features, labels, taken)
        self.alpha_, self.scale_ = self.alpha, 1.0
        if self.alpha is None:
            self.alpha_ = _best_penalty(path, labels, _PENALTIES[exact | (_PENALTIES >= _LEAST_FOR_ASCENT)])
            if labels.codes is not None:
                self.scale_ = _scale(path, self.alpha_ * len(taken) / len(rows))
        assert self.alpha_ is not None
        chosen = self.alpha is None  # A smaller penalty than those could be lost in float32's rounding.
        if exact:
            self._fit_problems(features, labels, partial(path.solve, self.alpha_))
        elif chosen and worth_factoring(features.shape[0], labels.n_problems, labels.balance_each):
            penalty = self.alpha_ * (2 if labels.balance_each else 1)  # Each side gets half the weight.
            factored = FactoredRidge(features, labels.members, labels.row_weight, penalty)
            solve = factored.solve_balanced if labels.balance_each else factored.solve
            self._fit_problems(features, labels, solve)
        else:
            self._fit_problems(features, labels, partial(self._ascend, Rows(features), labels, random))
        return self

    def _ascend(
        self, rows: Rows, labels: Labels, random: np.random.RandomState, problems: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        ascent = Ascent(rows, Loss.SQUARED, labels.signed_weights(problems, weigh_rest=True) / self.alpha_)
        solved, passes = ascent.run(self.tol, self.max_iter, random)
        self.n_iter_ = max(self.n_iter_, passes)
        if not solved.all():
            warnings.warn(
                "Ridge did not converge. Raise alpha or max_iter.", ConvergenceWarning, stacklevel=4
            )
        return ascent.weights(np.arange(len(problems)))


def _path(features: Features, labels: Labels, rows: np.ndarray) -> RidgePath:
    if len(rows) == features.shape[0]:
        return RidgePath(features, labels.members, labels.row_weight)
    return RidgePath(features[rows], labels.members[rows], labels.row_weight[rows])


def _sample(rows: np.ndarray, labels: Labels, random: np.random.RandomState) -> np.ndarray:
    """``EXACT_ROWS`` of ``rows``. Of very many classes, the rows of a few."""
    rows = random.permutation(rows)
    if labels.codes is not None and labels.n_problems > _SAMPLED_CLASSES:
        batch = random.permutation(labels.n_problems) // _SAMPLED_CLASSES
        rows = rows[np.argsort(batch[labels.codes[rows]], kind="stable")]
    return np.sort(rows[:EXACT_ROWS])


def _best_penalty(path: RidgePath, labels: Labels, relative: np.ndarray) -> float:
    """The fewest weighted mistakes, smoothed over neighbouring penalties. The squared error breaks ties.

    Against the best penalty, this loses a third of a point of macro F1, and the squared error alone one.
    """
    penalties = relative * (path.spread or 1.0)
    mistakes, squares = np.zeros(len(penalties)), np.zeros(len(penalties))
    for number, weight, targets, scores in path.left_out(penalties):
        squares[number] += weight @ ((targets - scores) ** 2).sum(axis=1)
        if labels.n_problems == 1:
            mistakes[number] += weight @ (targets * scores <= 0)[:, 0]
        elif labels.codes is not None:
            mistakes[number] += weight @ (scores.argmax(axis=1) != targets.argmax(axis=1))
    smooth = np.convolve(np.pad(mistakes, 1, mode="edge"), [1, 2, 1], mode="valid")
    return float(penalties[np.lexsort((squares, smooth.round(6)))[0]])


def _scale(path: RidgePath, penalty: float) -> float:
    """The factor that gives the scores of unseen rows a spread of one half."""
    squares = total = 0.0
    for _, weight, _, scores in path.left_out(np.array([penalty])):
        squares += weight @ (scores.var(axis=1) if scores.shape[1] > 1 else scores[:, 0] ** 2)
        total += weight.sum()
    return float(0.5 / np.sqrt(squares / total)) if squares > 0 else 1.0
