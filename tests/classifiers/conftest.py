import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

from vectorduel.features.matrix import Features


def _problem(n_classes, rows=300, block=7, seed=0):
    """Features in each layout, and unbalanced labels that they predict with noise."""
    draw = np.random.default_rng(seed)
    terms = normalize(sparse.random_array((rows, 90), density=0.05, format="csr", dtype="f4", rng=draw))
    dense = normalize(draw.normal(1, 1, (rows, 13))).astype("f4")
    blocks = draw.normal(size=(rows, 6, block)) * (draw.random((rows, 6, 1)) < 0.3)
    blocks = sparse.bsr_array(normalize(blocks.reshape(rows, -1)).astype("f4"), blocksize=(1, block))
    parts = {"csr": sparse.csr_array(terms), "dense": dense, "bsr": blocks}
    X = Features(tuple(parts.values())).matrix()
    noise = draw.normal(size=(rows, n_classes)) / 2 + np.linspace(0, 1, n_classes)
    y = (X @ draw.normal(size=(X.shape[1], n_classes)) + noise).argmax(axis=1)
    y[:n_classes] = range(n_classes)
    return parts, y


@pytest.fixture(scope="session")
def problem():
    return _problem
