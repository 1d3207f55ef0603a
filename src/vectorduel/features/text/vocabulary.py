"""A list of words that can be searched."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(eq=False)
class Vocabulary:
    """Distinct words in a fixed order. The index is built on the first search, and is never saved."""

    words: np.ndarray

    def __post_init__(self) -> None:
        self.words = np.array(list(self.words), dtype=object)

    def __len__(self) -> int:
        return len(self.words)

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.words.tolist(),)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words)}

    def count(self, rows: Iterable[Iterable[str]]) -> sparse.csr_array:
        """Count each row's words in the vocabulary's columns, as float32. Unknown words are never kept."""
        columns: list[int | None] = []
        counts: list[int] = []
        offsets = [0]
        for words in rows:
            found = Counter(map(self._index.get, words))
            found.pop(None, None)
            columns.extend(found)
            counts.extend(found.values())
            offsets.append(len(columns))
        arrays = np.array(counts, np.float32), np.array(columns, np.int32), np.array(offsets, np.int32)
        matrix = sparse.csr_array(arrays, (len(offsets) - 1, len(self)))
        matrix.sort_indices()
        return matrix

    def find(self, words: Sequence[str] | np.ndarray) -> np.ndarray:
        """The position of each word, or -1."""
        return np.fromiter(map(self._index.get, words, repeat(-1)), np.int64, len(words))
