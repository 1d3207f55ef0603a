"""The base class of the scikit-learn vectorizers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils._set_output import _get_output_config, _wrap_data_with_container
from sklearn.utils.validation import check_is_fitted

from vectorduel.features.matrix import Features
from vectorduel.features.representation import Representation
from vectorduel.features.text.documents import Analysis, Documents, as_documents
from vectorduel.utils.errors import InputError


@dataclass(frozen=True)
class OutputSize:
    """An estimate of a vectorizer's output, made before fitting, to skip what cannot work."""

    columns: int
    values_per_text: int
    sparse: bool
    signed: bool


class Fitting:
    """The training rows that a vectorizer is fitted on, and an executor for the steps of fitting.

    This class runs each step at once. A comparison's subclass returns placeholders, and builds a graph of
    cached steps. So what these methods return may only be passed to them again.
    """

    def __init__(self, documents: Documents, y: Any) -> None:
        self._documents, self._y = documents, y

    def documents(self, analyses: Sequence[Analysis[Any]]) -> Any:
        """The training texts, of which these analyses will be asked."""
        return self._documents

    def labels(self) -> Any:
        return self._y

    def data(self, value: Any) -> Any:
        """Mark a large input, such as a user's word vectors, to be keyed by its content."""
        return value

    def step(self, kind: str, label: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function whose result is worth storing."""
        return function(*arguments)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function that is cheaper to repeat than to store."""
        return function(*arguments)


class Vectorizer(TransformerMixin, BaseEstimator, ABC, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """The settings of a method, and how it is fitted. The result, ``fitted_``, is a ``Representation``.

    A method implements ``analyses``, ``output_size``, and either ``_learn`` or, to share steps with other
    methods, ``fit_in``.
    """

    fitted_: Any
    _dense_in_a_table: ClassVar[bool] = False
    """Whether a sparse result is narrow enough to become the DataFrame that ``set_output`` asks for."""

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        """Learn from raw texts."""
        self.validate()
        self.fitted_ = self.fit_in(Fitting(as_documents(X), y))
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Any:
        """``fit`` and ``transform``, with one pass over the texts."""
        documents = as_documents(X)
        return self._as_configured(self.fit(documents, y).fitted_.matrix(documents), X)

    def transform(self, X: Iterable[str]) -> Any:
        """A float32 row for each text: a sparse matrix for counts, else an array."""
        check_is_fitted(self)
        return self._as_configured(self.fitted_.matrix(as_documents(X)), X)

    def features(self, X: Iterable[str]) -> Features:
        """Transform texts to the cheapest layout, which ``LinearSVM`` reads without a copy."""
        check_is_fitted(self)
        return self.fitted_.features(as_documents(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(list(self.fitted_.names()), dtype=object)

    def validate(self) -> None:
        """Raise ``InputError`` for a setting that cannot work on any texts."""

    def fit_in(self, fitting: Fitting) -> Any:
        """Fit the ``Representation`` through ``fitting``. Both ``fit`` and a comparison call this."""
        documents = fitting.documents(self.analyses())
        return fitting.step("vectorize", f"fit {type(self).__name__}", type(self)._learn, self, documents)

    @abstractmethod
    def analyses(self) -> list[Analysis[Any]]:
        """The tokenizers or encoders that it uses, which a comparison runs once for all folds."""

    @abstractmethod
    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize: ...

    def _learn(self, documents: Documents) -> Representation:
        raise NotImplementedError

    def _as_configured(self, matrix: Any, X: Iterable[str]) -> Any:
        """Follow ``set_output``, with the index of ``X``. Terms stay sparse, as ``TfidfVectorizer``'s do."""
        if sparse.issparse(matrix):
            if not self._dense_in_a_table or _get_output_config("transform", self)["dense"] == "default":
                return matrix
            matrix = matrix.toarray()
        return _wrap_data_with_container("transform", matrix, X, self)

    def _require_counts(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
                raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")

    def _require_flags(self, *names: str) -> None:
        for name in names:
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be true or false, not {value!r}.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def no_vocabulary(documents: Documents) -> InputError:
    return InputError(
        f"No vocabulary: none of the {len(documents)} training texts has a word that it can use."
    )
