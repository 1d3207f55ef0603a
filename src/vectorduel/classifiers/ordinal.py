"""A linear head for classes that have an order."""

import numpy as np
from scipy import sparse
from sklearn.utils.class_weight import compute_sample_weight

from vectorduel.classifiers.heads import Linear
from vectorduel.classifiers.linear import LinearClassifier
from vectorduel.features.matrix import Features


def fit_ordinal(
    estimator: LinearClassifier, features: Features, y: np.ndarray, n_classes: int, *, balanced: bool
) -> Linear:
    """Fit "is it above this class?" for each class but the last (Frank and Hall, 2001).

    A class's score is the sum of the margins of the cuts below it. So the highest score is where the answers
    turn from yes to no: the median, which has the least absolute error. The sums keep the head linear.
    """
    seen = np.unique(y)
    above = (y[:, None] > seen[:-1]).astype(int)
    weights = compute_sample_weight("balanced", y) if balanced else None
    estimator.fit(features, above if len(seen) > 2 else y, weights)
    cuts = estimator.coef_.toarray() if sparse.issparse(estimator.coef_) else estimator.coef_
    sums = np.tri(len(seen), len(seen) - 1, -1, np.float32)
    sums -= sums.mean(axis=0)  # Centred, so that no class scores the same for every text.
    return Linear.of(n_classes, seen, sums @ cuts, sums @ estimator.intercept_)
