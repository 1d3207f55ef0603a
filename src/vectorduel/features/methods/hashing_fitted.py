"""Word counts in columns that a hash picks."""

from collections.abc import Iterable
from dataclasses import dataclass

import mmh3
import numpy as np
from scipy import sparse

from vectorduel.features.matrix import Features, unit_sparse_rows
from vectorduel.features.representation import Representation
from vectorduel.features.text.documents import Documents
from vectorduel.features.text.tokenizer import Tokenizer


@dataclass(frozen=True, eq=False)
class Hashed(Representation):
    """A fitted ``HashedWords``. MurmurHash3 gives a word its column and sign, as in ``FeatureHasher``."""

    tokenizer: Tokenizer
    n_features: int
    normalize: bool

    requirements = ("mmh3",)

    def features(self, documents: Documents) -> Features:
        tokens = documents.analysed(self.tokenizer).compact()
        hashes = np.array([mmh3.hash(word.encode()) for word in tokens.words], np.int64)
        signs = np.where(hashes < 0, -1, 1).astype(np.float32)
        columns = (np.abs(hashes) % self.n_features).astype(np.int32)
        one_a_word = np.arange(len(hashes) + 1, dtype=np.int32)
        hashed = tokens.counts() @ sparse.csr_array(
            (signs, columns, one_a_word), (len(hashes), self.n_features)
        )
        hashed.sort_indices()
        return Features((unit_sparse_rows(hashed) if self.normalize else hashed,))

    def names(self) -> Iterable[str]:
        return (f"hash{column}" for column in range(self.n_features))
