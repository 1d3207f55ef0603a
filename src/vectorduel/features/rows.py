"""How the features of a row's texts become the features of the row."""

import numpy as np
from scipy import sparse

from vectorduel.features.matrix import Features, Part
from vectorduel.task.inputs import Inputs, SeveralTexts, TextPair


def combine(inputs: Inputs, features: Features) -> Features:
    """The features of each row, given those of ``inputs.texts``."""
    if isinstance(inputs, TextPair):
        return _pair_features(features)
    if isinstance(inputs, SeveralTexts) and inputs.apart:
        return _column_features(features, inputs.n_texts)
    return features


def _pair_features(features: Features) -> Features:
    first, second = (run.parts for run in _runs(features, 2))
    differences = [abs(u - v) for u, v in zip(first, second, strict=True)]
    products = [_signed_root(u * v) for u, v in zip(first, second, strict=True)]
    return Features((*first, *second, *differences, *products))


def _column_features(features: Features, n_columns: int) -> Features:
    """The joined text, then each column at half the weight."""
    weights = np.array([1] + [0.5] * n_columns, np.float32)
    runs = zip(_runs(features, 1 + n_columns), weights / np.linalg.norm(weights), strict=True)
    return Features(tuple(part * weight for run, weight in runs for part in run.parts))


def _runs(features: Features, count: int) -> list[Features]:
    return [features[rows] for rows in np.split(np.arange(features.shape[0]), count)]


def _signed_root(product: Part) -> Part:
    values = product.data if sparse.issparse(product) else product
    np.copysign(np.sqrt(np.abs(values)), values, out=values)
    return product
