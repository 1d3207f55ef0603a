"""A linear support vector machine for text features."""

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
from vectorduel.classifiers.solvers.dual import Descent
from vectorduel.classifiers.solvers.primal import solve_primal
from vectorduel.classifiers.solvers.rows import Rows


class LinearSVM(LinearClassifier):
    """The model of scikit-learn's ``LinearSVC``, fitted several times faster, in float32.

    For each class against the rest, with ``y`` in {-1, 1}, it minimises::

        (|w|^2 + b^2) / 2 + sum_i C_i * max(0, 1 - y_i * (w @ x_i + b))^2

    It takes an array, any SciPy sparse matrix or a ``Features``, and reads float32 dense, CSR and BSR
    (1 x D blocks) data in place. A fit uses one thread and releases the GIL. For an L1 penalty, the plain
    hinge loss or no intercept, use ``LinearSVC``.

    Parameters
    ----------
    C : the cost of errors. Smaller values regularise more.
    class_weight : ``None``, ``"balanced"`` or a dict of class to weight. As in ``LinearSVC``, with more than
        two classes a weight multiplies ``C`` only in the class's own problem, for its own rows.
    tol : stop when the duality gap, measured during a pass, is this share of each class's objective.
    max_iter : the most passes of dual coordinate descent, and the most Newton steps for a class that they
        leave unsolved. A ``ConvergenceWarning`` says when that was too few.
    warm_start : start from the last fit, if it had as many rows and classes. Use it to walk along values of
        ``C``. That starting point is not pickled.
    random_state : seeds the order in which rows are visited.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["refund my order", "charged twice", "cannot log in", "reset my password"]
    >>> labels = ["billing", "billing", "login", "login"]
    >>> model = make_pipeline(TfidfVectorizer(), LinearSVM()).fit(texts, labels)
    >>> model.predict(["I was charged twice"]).tolist()
    ['billing']
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [None, dict, StrOptions({"balanced"})],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "warm_start": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        C: float = 1.0,
        *,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-4,
        max_iter: int = 1000,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(self, X: Matrix, y: Matrix, sample_weight: ArrayLike | None = None) -> Self:
        features, labels = self._read(X, y, sample_weight)
        shape, before = (features.shape[0], labels.n_problems), getattr(self, "_alpha", None)
        if not self.warm_start:
            self._alpha = None
        elif before is None or before.shape != shape:
            self._alpha = np.zeros(shape)
        self.n_iter_ = 0
        solve = partial(self._solve, Rows(features), labels, check_random_state(self.random_state))
        self._fit_problems(features, labels, solve)
        return self

    def _solve(
        self, rows: Rows, labels: Labels, random: np.random.RandomState, problems: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        costs = self.C * labels.signed_weights(problems, weigh_rest=False)
        alpha = np.zeros(costs.shape)
        if self._alpha is not None:
            np.copyto(alpha, self._alpha[:, problems], where=costs != 0)
        descent = Descent(rows, costs, alpha)
        solved, passes = descent.run(self.tol, self.max_iter, random)
        weights, steps = descent.weights(), np.zeros(len(solved), int)
        for c in np.flatnonzero(~solved):
            solved[c], steps[c] = solve_primal(rows, costs[:, c], weights[c], self.tol, self.max_iter)
        if not solved.all():
            warnings.warn(
                "LinearSVM did not converge. Scale the features, lower C or raise max_iter.",
                ConvergenceWarning,
                stacklevel=4,
            )
        self.n_iter_ = max(self.n_iter_, passes, int(steps.max()))
        if self._alpha is not None:
            self._alpha[:, problems] = alpha
        return weights[:, :-1], weights[:, -1]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_alpha"}
