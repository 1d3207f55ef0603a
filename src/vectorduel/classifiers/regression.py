"""Ridge regression on real-valued targets, one for each class, as a linear head."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from vectorduel.classifiers.heads import Linear
from vectorduel.classifiers.pruning import prunable, prune, sparse_columns
from vectorduel.features.matrix import Features

_CLASSES_AT_ONCE, _TOLERANCE = 32, 1e-2


def fit_regression(features: Features, targets: np.ndarray, alpha: float) -> Linear:
    """Fit the model of scikit-learn's ``Ridge``, whose iterative solvers take one target at a time.

    Conjugate gradients solve the dual problem for many classes in each pass over the features.
    """
    matrix, n_classes = features.matrix(), targets.shape[1]
    mean_row, mean_target = np.ones(len(targets), np.float32) @ matrix / len(targets), targets.mean(axis=0)

    def weights_of(duals: np.ndarray) -> np.ndarray:
        return matrix.T @ (duals - duals.mean(axis=0))

    def product(flat: np.ndarray) -> np.ndarray:
        duals = flat.reshape(len(targets), -1)
        scores = matrix @ weights_of(duals)
        return (scores - scores.mean(axis=0) + alpha * duals).ravel()

    terms = sparse_columns(features)
    pruned, blocks = prunable(int(terms.sum()), n_classes), []
    for first in range(0, n_classes, _CLASSES_AT_ONCE):
        columns = slice(first, first + _CLASSES_AT_ONCE)
        centred = (targets[:, columns] - mean_target[columns]).astype(np.float32)
        system = LinearOperator((centred.size, centred.size), product, dtype=np.float32)
        duals, _ = cg(system, centred.ravel(), rtol=_TOLERANCE)
        block = weights_of(duals.reshape(centred.shape)).T
        blocks.append(prune(block, terms, n_classes) if pruned else block)
    coef = sparse.vstack(blocks, format="csr") if pruned else np.vstack(blocks)
    return Linear.of(n_classes, np.arange(n_classes), coef, mean_target - coef @ mean_row)
