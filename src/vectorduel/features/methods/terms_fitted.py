"""Counts and TF-IDF weights of terms, and their projection by LSA."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from vectorduel.features.matrix import Features, unit_rows, unit_sparse_rows
from vectorduel.features.representation import Representation
from vectorduel.features.text.counts import CharNgrams, TermCounts, WordNgrams
from vectorduel.features.text.documents import Analysis, Documents
from vectorduel.features.text.tokenizer import Tokens
from vectorduel.features.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Terms(Representation):
    """A column for each term of the vocabulary. With ``idf``, rows are weighted and scaled to length 1."""

    analysis: Analysis[Any]
    """A ``Tokenizer``, ``WordNgrams`` or ``CharNgrams``."""
    vocabulary: Vocabulary
    idf: np.ndarray | None
    sublinear: bool

    @property
    def characters(self) -> bool:
        return isinstance(self.analysis, CharNgrams)

    def features(self, documents: Documents) -> Features:
        matrix = self._counts(documents)
        if self.sublinear:
            matrix.data = np.log(matrix.data) + np.float32(1)
        if self.idf is not None:
            matrix.data *= self.idf[matrix.indices]
            unit_sparse_rows(matrix)
        return Features((matrix,))

    def names(self) -> Iterable[str]:
        return self.vocabulary.words

    def words(self, limit: int) -> list[str]:
        terms = self.vocabulary.words
        if self.idf is not None:
            terms = terms[np.argsort(self.idf, kind="stable")[:limit]]
        return list(filter(None, dict.fromkeys(term.strip() for term in terms)))

    def contributions(self, text: str, weights: np.ndarray) -> dict[str, float]:
        """Split ``weights @ features`` among the text's words. A term's share goes to those that hold it."""
        row = self.features(Documents([text])).parts[0]
        shares = row.data.astype(np.float64) * weights[row.indices]
        by_word: Counter[str] = Counter()
        if self.characters:
            words = text.split()
            holds = self._counts(Documents(words))[:, row.indices].astype(np.float64)
            for word, share in zip(words, holds @ (shares / holds.sum(axis=0)), strict=True):
                by_word[word] += share
        else:
            for term, share in zip(self.vocabulary.words[row.indices], shares, strict=True):
                for word in (words := term.split(" ")):
                    by_word[word] += share / len(words)
        return {word: float(share) for word, share in by_word.items()}

    def _counts(self, documents: Documents) -> sparse.csr_array:
        """Count the documents' terms in the columns of the vocabulary."""
        if isinstance(self.analysis, CharNgrams | WordNgrams) and not documents.has(self.analysis):
            return self.analysis.count(documents.texts, self.vocabulary)
        counts = count_terms(documents, self.analysis)
        used = np.flatnonzero(np.bincount(counts.matrix.indices))
        columns = self.vocabulary.find(counts.terms[used])
        known = counts.matrix[:, used[columns >= 0]]
        indices = columns[columns >= 0].astype(known.indices.dtype)[known.indices]
        return sparse.csr_array((known.data, indices, known.indptr), (known.shape[0], len(self.vocabulary)))


@dataclass(frozen=True, eq=False)
class Projected(Representation):
    """Term weights times a matrix, scaled to length 1."""

    terms: Terms
    projection: np.ndarray

    def features(self, documents: Documents) -> Features:
        return Features((unit_rows(self.terms.matrix(documents) @ self.projection),))

    def names(self) -> Iterable[str]:
        return (f"lsa{column}" for column in range(self.projection.shape[1]))

    def words(self, limit: int) -> list[str]:
        return self.terms.words(limit)


def count_terms(documents: Documents, analysis: Analysis[Any]) -> TermCounts:
    result = documents.analysed(analysis)
    return TermCounts(result.counts(), result.words) if isinstance(result, Tokens) else result
