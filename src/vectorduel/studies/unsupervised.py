"""How well a representation serves retrieval and clustering. The labels only score the result."""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

NEIGHBOURS, CLUSTERINGS = 10, 10


def precision_at_10(matrix: Any, y: np.ndarray) -> float:
    """The share of each row's ten nearest others, by cosine, that are of its class."""
    likeness = cosine_similarity(matrix)
    np.fill_diagonal(likeness, -np.inf)
    nearest = np.argsort(-likeness, axis=1, kind="stable")[:, :NEIGHBOURS]
    return float(np.mean(y[nearest] == y[:, None]))


def mutual_information(matrix: Any, y: np.ndarray) -> float:
    """The mean normalised mutual information of the classes with as many k-means clusters of unit rows."""
    points, classes = normalize(matrix), len(np.unique(y))
    found = (KMeans(classes, random_state=seed).fit_predict(points) for seed in range(CLUSTERINGS))
    return float(np.mean([normalized_mutual_info_score(y, clusters) for clusters in found]))
