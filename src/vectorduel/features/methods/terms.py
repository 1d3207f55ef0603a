"""Bag-of-Words and TF-IDF, over words, word n-grams or character n-grams."""

from typing import Any

import numpy as np

from vectorduel.features.methods.base import OutputSize, Vectorizer, no_vocabulary
from vectorduel.features.methods.terms_fitted import Terms, count_terms
from vectorduel.features.text.counts import CharNgrams, WordNgrams
from vectorduel.features.text.documents import Analysis, Documents
from vectorduel.features.text.one_offs import one_off_secrets
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.features.text.vocabulary import Vocabulary


class TermWeights(Vectorizer):
    """Counts or TF-IDF weights, with the counting split off so that folds share it.

    It gives what ``CountVectorizer`` (``idf=False``) or ``TfidfVectorizer`` gives on the same tokens, less
    any address, key or long number that only one text has. Terms are runs of 1 to ``ngrams`` words, or of
    characters within words if ``characters`` is set.
    """

    def __init__(
        self,
        *,
        characters: bool = False,
        ngrams: int = 1,
        idf: bool = True,
        sublinear: bool = False,
        min_df: int = 1,
        max_features: int | None = None,
        tokenizer: Tokenizer | None = None,
    ) -> None:
        self.characters = characters
        self.ngrams = ngrams
        self.idf = idf
        self.sublinear = sublinear
        self.min_df = min_df
        self.max_features = max_features
        self.tokenizer = tokenizer

    def validate(self) -> None:
        self._require_counts("ngrams", "min_df", *([] if self.max_features is None else ["max_features"]))
        self._require_flags("characters", "idf", "sublinear")

    def analyses(self) -> list[Analysis[Any]]:
        tokenizer = self.tokenizer or Tokenizer()
        if self.characters:
            return [CharNgrams(tokenizer.lowercase, self.ngrams)]
        return [tokenizer if self.ngrams == 1 else WordNgrams(tokenizer, self.ngrams)]

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        per_text = words_per_text * self.ngrams * (3 if self.characters else 1)
        columns = int(15 * (n_texts * words_per_text) ** 0.5 * self.ngrams)  # Heaps' law.
        return OutputSize(
            min(columns, self.max_features or columns), int(per_text), sparse=True, signed=False
        )

    def _learn(self, documents: Documents) -> Terms:
        (analysis,) = self.analyses()
        counts = count_terms(documents, analysis)
        texts_with = np.bincount(counts.matrix.indices, minlength=len(counts.terms))
        wanted = texts_with >= self.min_df
        if self.min_df == 1 and not self.characters:
            wanted &= ~one_off_secrets(counts.terms, texts_with, documents, self.tokenizer or Tokenizer())
        kept = np.flatnonzero(wanted)
        if not len(kept):
            raise no_vocabulary(documents)
        if self.max_features is not None:
            frequency = counts.matrix.sum(axis=0)[kept]
            kept = np.sort(kept[np.argsort(-frequency, kind="stable")[: self.max_features]])
        idf = np.log(np.float32(len(documents) + 1) / (texts_with[kept] + 1).astype(np.float32)) + 1
        return Terms(
            analysis, Vocabulary(counts.terms[kept]), idf if self.idf else None, bool(self.sublinear)
        )
