"""A list of words that can be searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np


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

    def find(self, words: Sequence[str] | np.ndarray) -> np.ndarray:
        """The position of each word, or -1."""
        return np.fromiter(map(self._index.get, words, repeat(-1)), np.int64, len(words))
