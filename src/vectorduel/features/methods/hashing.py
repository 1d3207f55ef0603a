"""Feature hashing."""

from typing import Any

from vectorduel.features.methods.base import OutputSize, Vectorizer
from vectorduel.features.methods.hashing_fitted import Hashed
from vectorduel.features.text.documents import Analysis, Documents
from vectorduel.features.text.tokenizer import Tokenizer


class HashedWords(Vectorizer):
    """Word counts in ``n_features`` columns, as scikit-learn's signed ``FeatureHasher`` gives them.

    Use it when the model must hold no vocabulary. TF-IDF is usually more accurate, and can be explained.
    """

    def __init__(
        self, *, n_features: int = 2**16, normalize: bool = True, tokenizer: Tokenizer | None = None
    ) -> None:
        self.n_features = n_features
        self.normalize = normalize
        self.tokenizer = tokenizer

    def validate(self) -> None:
        self._require_counts("n_features")
        self._require_flags("normalize")

    def analyses(self) -> list[Analysis[Any]]:
        return [self.tokenizer or Tokenizer()]

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        return OutputSize(self.n_features, int(words_per_text), sparse=True, signed=True)

    def _learn(self, documents: Documents) -> Hashed:
        return Hashed(self.tokenizer or Tokenizer(), int(self.n_features), bool(self.normalize))
