"""Texts that remember their analyses, so that every fold and candidate shares one pass over them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from vectorduel.utils.errors import InputError

T = TypeVar("T")

Analysis = Callable[[Sequence[str]], T]
"""A frozen dataclass that maps texts to a result with one row a text, and learns nothing from them.

The result supports ``result[rows]``. ``Tokenizer``, the n-gram counters and frozen encoders are analyses.
"""


class Documents:
    """Raw strings, with the result of each analysis that has been asked of them."""

    def __init__(self, texts: Sequence[str], results: Mapping[Analysis[Any], Any] | None = None) -> None:
        self.texts = texts
        self._results = dict(results or {})

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)

    def __getitem__(self, rows: np.ndarray) -> "Documents":
        results = {analysis: result[rows] for analysis, result in self._results.items()}
        return Documents([self.texts[row] for row in rows], results)

    def has(self, analysis: Analysis[Any]) -> bool:
        return analysis in self._results

    def analysed(self, analysis: Analysis[T]) -> T:
        if analysis not in self._results:
            self._results[analysis] = analysis(self.texts)
        return self._results[analysis]


def as_documents(texts: Iterable[str]) -> Documents:
    """Check what a user passed as texts. A table must have one column."""
    if isinstance(texts, Documents):
        return texts
    if isinstance(texts, str | bytes):
        raise InputError("Expected a list of texts, not one string.")
    if isinstance(texts, Mapping) or not isinstance(texts, Iterable):
        raise InputError(f"Expected a list of texts, not {type(texts).__name__}.")
    if getattr(texts, "ndim", 1) == 2:
        table = np.asarray(texts, dtype=object)
        if table.shape[1] != 1:
            raise InputError(f"Expected one column of texts, not {table.shape[1]}.")
        texts = table[:, 0]
    texts = list(texts)
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Text {position} is {text!r:.40}, not a string.")
    return Documents(texts)
