"""Small weights for many classes: a class keeps only the terms that matter to it.

Nearly all of a class's weights on sparse columns are close to zero. Those under a small share of their length
are dropped. On 400 classes of news sentences and on Reuters' 90 topics, shares up to 0.4% cost under half a
point and as often gained. Fewer classes can afford a smaller share. Dense and block parts keep every weight.
"""

import numpy as np
from scipy import sparse

from vectorduel.features.matrix import Features

MANY_CLASSES, MANY_WEIGHTS = 200, 2**22
_MOST_WEIGHTS = 2**24  # With fewer classes.
_MOST_SHARE, _CLASSES_FOR_MOST = 0.004, 400


def prunable(n_columns: int, n_classes: int) -> bool:
    return n_classes * n_columns > (MANY_WEIGHTS if n_classes > MANY_CLASSES else _MOST_WEIGHTS)


def prune(weights: np.ndarray, columns: np.ndarray, n_classes: int) -> sparse.csr_array:
    """``weights`` has a row for some of the classes, and is overwritten. ``columns`` marks sparse ones."""
    share = _MOST_SHARE * min(n_classes / _CLASSES_FOR_MOST, 1) ** 0.5
    for of_class in weights:
        sizes = np.abs(of_class) * columns
        of_class *= ~columns | (sizes > share * np.sqrt(np.square(sizes).sum()))
    return sparse.csr_array(weights)


def sparse_columns(features: Features) -> np.ndarray:
    is_csr = [sparse.issparse(part) and part.format == "csr" for part in features.parts]
    return np.repeat(is_csr, [part.shape[1] for part in features.parts])
