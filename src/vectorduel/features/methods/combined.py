"""The concatenation of vectorizers, and the wrapper of a user's own transformer."""

from collections.abc import Sequence
from copy import copy
from numbers import Real
from typing import Any

from sklearn.base import clone

from vectorduel.features.methods.base import Fitting, OutputSize, Vectorizer
from vectorduel.features.methods.transformer_fitted import FittedTransformer
from vectorduel.features.representation import SideBySide, Weighted
from vectorduel.features.text.documents import Analysis, Documents
from vectorduel.utils.errors import InputError


class Concatenation(Vectorizer):
    """The columns of several vectorizers, side by side. A sparse part stays sparse.

    ``weights`` has a number for each part, by which its columns are multiplied.
    """

    def __init__(self, parts: Sequence[Vectorizer], weights: Sequence[float] | None = None) -> None:
        self.parts = parts
        self.weights = weights

    def validate(self) -> None:
        for part in self.parts:
            part.validate()
        if self.weights is not None and len(self.weights) != len(self.parts):
            raise InputError(f"There are {len(self.weights)} weights for {len(self.parts)} parts.")
        for weight in self._weights():
            if isinstance(weight, bool) or not isinstance(weight, Real) or not 1e-6 <= float(weight) <= 1e6:
                raise InputError(f"weight must be a positive number, from 1e-6 to 1e6, not {weight!r}.")

    def _weights(self) -> Sequence[float]:
        return [1] * len(self.parts) if self.weights is None else self.weights

    def analyses(self) -> list[Analysis[Any]]:
        return [analysis for part in self.parts for analysis in part.analyses()]

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        parts = [part.output_size(n_texts, words_per_text) for part in self.parts]
        return OutputSize(
            sum(part.columns for part in parts),
            sum(part.values_per_text for part in parts),
            sparse=any(part.sparse for part in parts),
            signed=any(part.signed for part in parts),
        )

    def fit_in(self, fitting: Fitting) -> Any:
        fitted = []
        for part, weight in zip(self.parts, self._weights(), strict=True):
            plain = part.fit_in(fitting)
            fitted.append(plain if weight == 1 else fitting.call(Weighted, plain, float(weight)))
        return fitting.call(SideBySide, tuple(fitted))


class OwnTransformer(Vectorizer):
    """A user's scikit-learn transformer of raw strings. It is given the training labels too."""

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def analyses(self) -> list[Analysis[Any]]:
        return []

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        return OutputSize(1, 1, sparse=False, signed=False)  # Unknown, so nothing is skipped in advance.

    def fit_in(self, fitting: Fitting) -> Any:
        label = f"fit {type(self.transformer).__name__}"
        return fitting.step(
            "vectorize", label, _fit, self.transformer, fitting.documents([]), fitting.labels()
        )


def _fit(transformer: Any, documents: Documents, y: Any) -> FittedTransformer:
    return FittedTransformer(clone(transformer).fit(list(documents), copy(y)))
