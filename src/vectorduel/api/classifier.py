"""``TextClassifier``: the whole comparison as a scikit-learn classifier."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from vectorduel.api.comparing import Choices, compare
from vectorduel.data.cells import cell
from vectorduel.data.corpus import Corpus
from vectorduel.data.options import ReadOptions
from vectorduel.data.reading import read_corpus
from vectorduel.selection.config import Config
from vectorduel.utils.errors import InputError
from vectorduel.utils.options import keywords

if TYPE_CHECKING:
    from vectorduel.utils.keywords import TextClassifierKeywords


class TextClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier of raw texts, whose ``fit`` compares models and keeps the recommended one.

    ``X`` is a list, an array or a Series of texts, a list of pairs of texts, or a table. ``y`` has a label
    for each text. For several labels a text, it is a matrix of 0 and 1, or a list of labels for each.
    Predictions have the form and the type of ``y``.

    Parameters
    ----------
    candidates, classifiers
        Names or scikit-learn objects, in place of the preset's.
    **options
        The other options of ``compare``, such as ``preset="quick"``, or ``text="body"`` for a table.

    Attributes
    ----------
    classes_
        The labels, sorted. After fitting on a matrix, the numbers of its columns (of two columns,
        the values of each).
    result_
        What ``compare`` returned: the verdict, the leaderboard, the model, and ``save``.

    Examples
    --------
    >>> from vectorduel import TextClassifier
    >>> texts = [f"{word} number {n}" for word in ("refund", "parcel") for n in range(10)]
    >>> model = TextClassifier(candidates=["tfidf"]).fit(texts, [1] * 10 + [0] * 10)
    >>> model.predict(["a refund, please"]).tolist()
    [1]
    """

    @keywords(Config, without=("label", "levels", "multi_label", "test"))
    def __init__(
        self,
        *,
        candidates: Choices | None = None,
        classifiers: Choices | None = None,
        **options: "Unpack[TextClassifierKeywords]",
    ) -> None:
        arguments = inspect.signature(TextClassifier).bind(
            candidates=candidates, classifiers=classifiers, **options
        )
        for name, parameter in arguments.signature.parameters.items():
            setattr(self, name, arguments.arguments.get(name, deepcopy(parameter.default)))

    def fit(self, X: Any, y: Any) -> Self:
        """Compare the candidates on these rows, and fit the recommended one."""
        if y is None:
            raise InputError("TextClassifier requires y to be passed, but the target y is None.")
        labels, n_columns = _read_labels(y)
        several = isinstance(labels[0], list)
        data, label = _with_labels(_rows(X), labels)
        options = self.get_params(deep=False) | {"label": label, "multi_label": several}
        if not several:
            corpus = read_corpus(data, **{name: options.get(name) for name in ReadOptions.model_fields})
            self._positions = _positions_by_name(corpus, np.ravel(y))
        result = compare(data, **options)
        if result.model is None:
            reasons = dict.fromkeys(failure.reason for failure in result.failures)
            raise InputError("\n".join([str(result.verdict), *reasons]))

        self.result_, self._model = result, result.model
        self._several, self._as_matrix = several, n_columns > 0
        if several:
            self.classes_ = np.arange(n_columns) if n_columns else result.model.classes_
            self._positions = {cell(value): at for at, value in enumerate(self.classes_)}
        else:
            self.classes_ = np.unique(np.ravel(y))
        if new := [label for label in result.model.classes_.tolist() if cell(label) not in self._positions]:
            raise InputError(f"The classes {new} are not in y. Rename or correct the labels in y itself.")
        if n_columns == 2:  # Scorers would take 0 and 1 for the classes of one label. Forests do as this.
            self.classes_ = np.array([[0, 1], [0, 1]])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label, its list of labels, or its row of 0 and 1.

        Every row gets an answer, as scikit-learn expects. ``result_.model`` applies ``target_precision``.
        """
        check_is_fitted(self)
        predictions = self._model.predict(_rows(X), min_confidence=0)
        if not self._several:
            return self.classes_[[self._positions[cell(label)] for label in predictions]]
        if not self._as_matrix:
            return predictions
        matrix = np.zeros((len(predictions), len(self.classes_)), int)
        for row, labels in enumerate(predictions):
            matrix[row, [self._positions[cell(label)] for label in labels]] = 1
        return matrix

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, in the order of ``classes_``. Of several labels, each has its own."""
        check_is_fitted(self)
        known = self._model.predict_proba(_rows(X))
        probabilities = np.zeros((len(known), len(self.classes_)))
        probabilities[:, [self._positions[cell(label)] for label in self._model.classes_]] = known
        return probabilities

    def score(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> float:
        """The share of rows whose prediction equals ``y``."""
        check_is_fitted(self)
        if self._several and not self._as_matrix:
            right = [set(ours) == set(theirs) for ours, theirs in zip(self.predict(X), y, strict=True)]
            return float(np.average(right, weights=sample_weight))
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.classifier_tags.multi_label = True
        return tags


def _rows(X: Any) -> Any:
    """A table as a DataFrame, and an array of one column, as a pipeline may pass on, as that column."""
    if isinstance(X, str) or sparse.issparse(X):
        raise InputError(f"TextClassifier takes a list of raw texts or a table, not {type(X).__name__}.")
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "columns"):
        return pd.DataFrame({name: list(X[name]) for name in X.columns})
    if isinstance(X, Mapping):
        return pd.DataFrame(X)
    rows = list(X[:, 0] if isinstance(X, np.ndarray) and X.shape[1:] == (1,) else X)
    if rows and isinstance(rows[0], Mapping):
        return pd.DataFrame(rows)
    return [tuple(row) if isinstance(row, np.ndarray) else row for row in rows]


def _read_labels(y: Any) -> tuple[list[Any], int]:
    """Each row's label or list of labels, and the number of columns if ``y`` is a matrix of 0 and 1."""
    if getattr(y, "ndim", 1) == 2 or hasattr(y, "columns"):
        table = y.toarray() if sparse.issparse(y) else np.asarray(y)
        if table.shape[1] > 1 and not np.isin(table, (0, 1)).all():
            raise InputError("A y with several columns must hold only 0 and 1.")
        y = table if table.shape[1] > 1 else table[:, 0]
    rows = y.tolist() if hasattr(y, "tolist") else list(y)
    if not rows:
        raise InputError("There are no labels to learn from.")
    if not all(isinstance(row, list | tuple | set | frozenset | np.ndarray) for row in rows):
        if missing := sum(not cell(row).strip() for row in rows):
            raise InputError(f"{missing:,} of the labels in y are missing. Leave those rows out.")
        return rows, 0
    rows = [row.tolist() if isinstance(row, np.ndarray) else list(row) for row in rows]
    width = len(rows[0])
    if width > 1 and all(len(row) == width and set(row) <= {0, 1} for row in rows):
        return [np.flatnonzero(row).tolist() for row in rows], width
    return rows, 0


def _with_labels(rows: Any, labels: list[Any]) -> tuple[Any, str | None]:
    """The data for ``compare``, and the name of its column of labels."""
    if len(rows) != len(labels):
        raise InputError(f"There are {len(rows):,} rows and {len(labels):,} labels. Give as many of each.")
    if not isinstance(rows, pd.DataFrame):
        return (rows, labels), None
    name = "label"
    while name in (str(column).strip().casefold() for column in rows.columns):
        name += "_"
    return rows.assign(**{name: pd.Series(labels, rows.index, object)}), name


def _positions_by_name(corpus: Corpus, y: np.ndarray) -> dict[str, int]:
    """Where each class of the corpus is among the sorted labels. Refuse if the reader lost one of them."""
    classes, codes = np.unique(y, return_inverse=True)
    positions = dict(zip(corpus.labels, codes[np.array(corpus.row_numbers) - 1].tolist(), strict=True))
    if lost := np.delete(classes, list(positions.values())).tolist():
        cause = " ".join(corpus.notices)
        raise InputError(f"The labels {lost} would never be predicted. {cause} Mend or rename them.")
    return positions
