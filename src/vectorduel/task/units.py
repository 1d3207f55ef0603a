"""Which rows belong together: copies of a text, rows of one group, and pairs that share a text.

Folds, periods, held-out rows, ``evaluate`` and promotion all ask ``Unit``, so that no model is scored on a
row that is like one it has learnt from.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vectorduel.data.corpus import Corpus, comparable

NONE = 0
"""The hash that links nothing, such as that of a missing group."""

_TOPIC_SHARE, _TOPIC_PAIRS = 0.05, 10
"""A text in more pairs than both is a topic, like the target of a stance. New pairs will have it too."""
_LARGEST_CHAIN = 0.25
"""The share of the rows that indirect links may join into one unit. More would not fit in a fold."""
_DEFUSED = re.compile(r"(^| )'(?=[ =+\-@])")


@dataclass(frozen=True, eq=False)
class Unit:
    """For each row, the 64-bit hashes of all that ties it to other rows. Case and spacing do not count."""

    text: np.ndarray
    """The row's whole text."""
    pair: np.ndarray
    """For pairs, three columns: the pair in the other order, its first text and its second. Else none."""
    group: np.ndarray
    group_as_written: np.ndarray
    """The group in its own letter case, as models of format 2 recorded it."""

    @classmethod
    def of(
        cls, texts: Sequence[str], pairs: Sequence[str] | None = None, groups: Sequence[str] | None = None
    ) -> Self:
        """``pairs`` has each row's second text. A row whose group is empty has none."""
        first = list(map(_plain, texts))
        if pairs is None:
            text, pair = _hashes(first), np.empty((len(first), 0), np.uint64)
        else:
            second = list(map(_plain, pairs))
            text = _hashes(f"{a} {b}".strip() for a, b in zip(first, second, strict=True))
            swapped = _hashes(f"{b} {a}".strip() for a, b in zip(first, second, strict=True))
            pair = np.column_stack([swapped, _names(first), _names(second)])
        if groups is None:
            return cls(text, pair, np.zeros_like(text), np.zeros_like(text))
        return cls(text, pair, _names(map(comparable, groups)), _names(map(str.strip, groups)))

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> Self:
        return cls.of(corpus.texts, corpus.text_pairs, groups_of(corpus))

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.text[rows], self.pair[rows], self.group[rows], self.group_as_written[rows])

    @property
    def ids(self) -> np.ndarray:
        """Each row's group or else its text: a unit that needs no other row, for rows in batches."""
        return np.where(self.group == NONE, self.text, self.group)

    def numbers(self) -> np.ndarray:
        """A number for each row, from 0, that all rows linked to it share, directly or through others.

        Where copies would chain many groups into one unit, only the groups count. ``seen_in`` still finds
        those copies.
        """
        numbers = _components(self.without_topics()._texts, self.group)
        if self.group.any() and _is_a_chain(numbers, by_groups := _components(self.ids)):
            return by_groups
        return numbers

    def without_topics(self) -> Self:
        """The same, but the texts that stand in too many of these pairs link nothing.

        Those are the topics and then, for as long as the pairs chain into one large unit, the commonest.
        """
        sides = self.pair[:, 1:]
        if not sides.size:
            return self
        _, position, counts = np.unique(sides, return_inverse=True, return_counts=True)
        pairs_with = counts[position].reshape(sides.shape)
        most, copies = max(_TOPIC_PAIRS, int(_TOPIC_SHARE * len(self))), _components(self._texts[:, :2])
        while True:
            linking = np.where(pairs_with <= most, sides, np.uint64(NONE))
            unit = replace(self, pair=np.column_stack([self.pair[:, 0], linking]))
            if most <= 1 or not _is_a_chain(_components(unit._texts), copies):
                return unit
            most //= 2

    def text_hashes(self) -> np.ndarray:
        """What a model keeps of its training texts, for ``text_in``. Sorted."""
        return np.setdiff1d(self.without_topics()._texts, np.uint64(NONE))

    def group_hashes(self) -> np.ndarray:
        """What a model keeps of its training groups, for ``group_in``. Sorted."""
        return np.setdiff1d(self.group, np.uint64(NONE))

    def text_in(self, hashes: np.ndarray) -> np.ndarray:
        """Which rows have a text that is among the sorted ``hashes``."""
        return np.logical_or.reduce(among(hashes, self._texts), axis=1)

    def group_in(self, hashes: np.ndarray) -> np.ndarray:
        """Which rows have a group that is among the sorted ``hashes``."""
        return among(hashes, self.group) | among(hashes, self.group_as_written)

    def seen_in(self, other: "Unit") -> np.ndarray:
        """Which rows share a text or a group with a row of ``other``, whose topics are left out already."""
        texts = np.setdiff1d(other._texts, np.uint64(NONE))
        return self.text_in(texts) | self.group_in(other.group_hashes())

    @property
    def _texts(self) -> np.ndarray:
        return np.column_stack([self.text, self.pair])


def groups_of(corpus: Corpus) -> Sequence[str] | None:
    """Each row's group as it is written, or empty."""
    return corpus.groups if corpus.group_cells is None else corpus.group_cells


def among(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """``np.isin`` without sorting all the training hashes again for each batch."""
    return ordered.searchsorted(values, "right") > ordered.searchsorted(values, "left")


def _components(*hashes: np.ndarray) -> np.ndarray:
    """Number the sets of rows that are linked by a hash. Each argument is a namespace of its own."""
    n, rows, nodes = len(hashes[0]), [], []
    size = n
    for table in hashes:
        table = table if table.ndim == 2 else table[:, None]
        row, column = np.nonzero(table != NONE)
        distinct, node = np.unique(table[row, column], return_inverse=True)
        rows.append(row)
        nodes.append(size + node)
        size += len(distinct)
    ends = np.concatenate(rows), np.concatenate(nodes)
    links = coo_array((np.ones(len(ends[0]), bool), ends), shape=(size, size))
    return connected_components(links, directed=False)[1][:n].astype(np.intp)


def _is_a_chain(numbers: np.ndarray, smaller_units: np.ndarray) -> bool:
    """Whether the largest unit is too large, and only because many of ``smaller_units`` are linked."""
    largest = np.bincount(numbers).max()
    return bool(
        largest > max(_LARGEST_CHAIN * len(numbers), 2 * np.bincount(smaller_units).max(), _TOPIC_PAIRS)
    )


def _plain(text: str) -> str:
    """Without case and spacing, and without the apostrophe that keeps a spreadsheet from running a text."""
    text = comparable(text)
    return _DEFUSED.sub(r"\1", text).lstrip() if text.startswith("'") or " '" in text else text


def _names(strings: Iterable[str]) -> np.ndarray:
    """The hashes, with ``NONE`` for an empty string."""
    hashes = _hashes(strings)
    return np.where(hashes == _hashes([""]), np.uint64(NONE), hashes)


def _hashes(strings: Iterable[str]) -> np.ndarray:
    digests = (blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in strings)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)
