"""Pretrained word vectors on disk. Opening them reads nothing, and a look-up reads only its own rows.

A folder has ``vectors.f32`` (the matrix), ``keys.npy`` (sorted 64-bit hashes of the words) and ``rows.npy``
(each key's row). Among 3 million words, one unknown word in 6 trillion collides with a known one.
"""

from array import array
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from vectorduel.features.embeddings.base import Pretrained
from vectorduel.features.embeddings.folders import manifest
from vectorduel.features.embeddings.table import check_numbers, folded
from vectorduel.utils.errors import InputError

Block = tuple[Sequence[str], np.ndarray]
"""The next words and the next rows of the matrix."""


class MappedVectors(Pretrained):
    """Memory-mapped word vectors. A missing word takes another letter case, or fastText's n-grams."""

    @property
    def requirements(self) -> tuple[str, ...]:
        return ("numba",) if manifest(self.folder).get("ngrams") else ()

    @property
    def dim(self) -> int:
        return manifest(self.folder)["dim"]

    def lookup(self, words: Sequence[str] | np.ndarray) -> np.ndarray:
        settings = manifest(self.folder)
        shape = settings["rows"], settings["dim"]
        matrix = np.asarray(np.memmap(self.folder / "vectors.f32", "<f4", "r", shape=shape))
        rows = self._rows(words)
        if ngrams := settings.get("ngrams"):
            from vectorduel.features.embeddings.subwords import (  # Only this needs Numba.
                mean_rows,
                ngram_hashes,
            )

            # As in fastText: the mean of the word's own row, if it has one, and the rows of its n-grams.
            hashes, owners = ngram_hashes(words, ngrams["shortest"], ngrams["longest"])
            known = np.flatnonzero(rows >= 0)
            buckets = settings["words"] + hashes.astype(np.int64) % (settings["rows"] - settings["words"])
            return mean_rows(matrix, np.r_[rows[known], buckets], np.r_[known, owners], len(rows))
        missing = np.flatnonzero(rows < 0)
        rows[missing] = self._rows([folded(words[at]) for at in missing])  # type: ignore[call-overload]
        vectors = matrix[rows]
        vectors[rows < 0] = 0
        return vectors

    def _rows(self, words: Sequence[str] | np.ndarray) -> np.ndarray:
        keys, rows = (np.load(self.folder / name, mmap_mode="r") for name in ("keys.npy", "rows.npy"))
        wanted = np.frombuffer(b"".join(map(_key, words)), "<u8")
        at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[at] == wanted, rows[at], -1)


def write_vectors(
    folder: Path,
    name: str,
    blocks: Iterable[Block],
    rows: np.ndarray | None = None,
    ngrams: dict[str, int] | None = None,
) -> dict[str, Any]:
    """Fill ``folder`` a block at a time, and return its manifest. Word i has row i, or ``rows[i]``."""
    keys, other_keys, other_words = bytearray(), bytearray(), array("q")
    count = height = dim = 0
    with (folder / "vectors.f32").open("wb") as file:
        for words, vectors in blocks:
            check_numbers(vectors, words if rows is None and not ngrams else (), name)
            file.write(vectors.astype("<f4").tobytes())
            for position, word in enumerate(words, count):
                keys += _key(word)
                if not ngrams and (other := folded(word)) != word:
                    other_keys += _key(other)
                    other_words.append(position)
            count, height, dim = count + len(words), height + len(vectors), vectors.shape[1]
    if not (count and dim):
        raise InputError(f"{name} holds no word vectors.")
    # Of equal keys the first wins: a word's own spelling, then its earliest in another case.
    distinct, first = np.unique(np.frombuffer(keys + other_keys, "<u8"), return_index=True)
    positions = np.r_[np.arange(count), np.frombuffer(other_words, np.int64)][first]
    np.save(folder / "keys.npy", distinct)
    np.save(folder / "rows.npy", (positions if rows is None else rows[positions]).astype("<i4"))
    return {"dim": dim, "words": count, "rows": height, "ngrams": ngrams}


def _key(word: str) -> bytes:
    return blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest()
