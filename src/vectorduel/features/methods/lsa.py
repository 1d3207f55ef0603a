"""Latent semantic analysis."""

from typing import Any

import numpy as np
from sklearn.utils.extmath import randomized_svd

from vectorduel.features.methods.base import OutputSize, Vectorizer
from vectorduel.features.methods.terms import TermWeights
from vectorduel.features.methods.terms_fitted import Projected
from vectorduel.features.text.documents import Analysis, Documents
from vectorduel.features.text.tokenizer import Tokenizer


class LSA(Vectorizer):
    """Sublinear TF-IDF, projected on its first ``dim`` singular vectors and scaled to unit length.

    Use it for dense features without word vectors, as tree ensembles like them. A linear model usually does
    better on TF-IDF itself.
    """

    def __init__(self, *, dim: int = 200, tokenizer: Tokenizer | None = None, random_state: int = 0) -> None:
        self.dim = dim
        self.tokenizer = tokenizer
        self.random_state = random_state

    def validate(self) -> None:
        self._require_counts("dim")

    def analyses(self) -> list[Analysis[Any]]:
        return [self.tokenizer or Tokenizer()]

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        return OutputSize(self.dim, self.dim, sparse=False, signed=True)

    def _learn(self, documents: Documents) -> Projected:
        terms = TermWeights(sublinear=True, tokenizer=self.tokenizer).fit(documents).fitted_
        weights = terms.matrix(documents)
        directions = randomized_svd(weights, min(self.dim, *weights.shape), random_state=self.random_state)[2]
        return Projected(terms, np.ascontiguousarray(directions.T, np.float32))
