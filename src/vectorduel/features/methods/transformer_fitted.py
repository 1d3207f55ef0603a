"""A user's own scikit-learn transformer, once it is fitted. It is stored by skops."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from vectorduel.features.matrix import Features
from vectorduel.features.representation import Representation
from vectorduel.features.text.documents import Documents


@dataclass(frozen=True, eq=False)
class FittedTransformer(Representation):
    estimator: Any

    def features(self, documents: Documents) -> Features:
        matrix = self.estimator.transform(list(documents))
        layout = sparse.csr_array if sparse.issparse(matrix) else np.ascontiguousarray
        return Features((layout(matrix, dtype=np.float32),))

    def names(self) -> Iterable[str]:
        return self.estimator.get_feature_names_out()
