"""fastText's character n-grams, which give a vector to a word that training never saw."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy import sparse


def ngram_hashes(words: Sequence[str] | np.ndarray, shortest: int, longest: int) -> tuple[np.ndarray, ...]:
    """fastText's 32-bit hash of each n-gram of each ``<word>``, and the position of the word it is from."""
    encoded = [f"<{word}>".encode(errors="replace") for word in words]
    ends = np.cumsum([len(word) for word in encoded], dtype=np.int64)
    return _hashes(np.frombuffer(b"".join(encoded), np.int8), ends, shortest, longest)


def mean_rows(matrix: np.ndarray, rows: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """For each of ``count`` owners, the mean of its ``rows`` of ``matrix``, or zeros. Reads no other row."""
    used, columns = np.unique(rows, return_inverse=True)
    shares = (1 / np.bincount(owners)[owners]).astype(np.float32)
    return sparse.csr_array((shares, (owners, columns)), (count, len(used))) @ matrix[used].astype(np.float32)


@njit(nogil=True, cache=True)
def _hashes(text: np.ndarray, ends: np.ndarray, shortest: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """FNV-1a over signed bytes, as in fastText. A byte 10xxxxxx continues a UTF-8 character."""
    hashes = np.empty(len(text) * max(0, longest - shortest + 1), np.uint32)
    owners = np.empty(len(hashes), np.int32)
    found = start = 0
    for owner, end in enumerate(ends):
        for first in range(start, end):
            if text[first] & 0xC0 == 0x80:
                continue
            value, characters = 2166136261, 0
            for at in range(first, end):
                value = ((value ^ text[at]) * 16777619) & 0xFFFFFFFF
                if at + 1 < end and text[at + 1] & 0xC0 == 0x80:
                    continue
                characters += 1
                if characters > longest:
                    break
                if characters >= shortest and not (characters == 1 and (first == start or at + 1 == end)):
                    hashes[found], owners[found] = value, owner
                    found += 1
        start = end
    return hashes[:found], owners[:found]
