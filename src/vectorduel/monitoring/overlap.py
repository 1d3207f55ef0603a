"""Which rows a model has learnt from, by the hashes of their texts and groups."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import numpy as np

from vectorduel.data.corpus import Corpus, comparable
from vectorduel.model.training_record import TrainingRecord

NO_GROUP = 0
_DEFUSED = re.compile(r"(^| )'(?=[ =+\-@])")


@dataclass(frozen=True)
class Keys:
    """The hashes of some rows."""

    texts: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], groups: Sequence[str] | None = None) -> Self:
        """Case and spacing do not count, nor the apostrophe that keeps a spreadsheet from running a text."""
        plain = (_DEFUSED.sub(r"\1", comparable(text)).lstrip() for text in texts)
        of_groups = np.full(len(texts), NO_GROUP, np.uint64)
        if groups is not None:
            named = [row for row, group in enumerate(groups) if group.strip()]
            of_groups[named] = _hashes(groups[row].strip() for row in named)
        return cls(_hashes(plain), of_groups)

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> Self:
        texts = corpus.texts
        if corpus.text_pairs is not None:
            texts = ["\n".join(pair) for pair in zip(texts, corpus.text_pairs, strict=True)]
        return cls.of(texts, corpus.group_cells)

    @property
    def units(self) -> np.ndarray:
        """The same for rows that are not independent: those of one group, or else copies of one text."""
        return np.where(self.groups == NO_GROUP, self.texts, self.groups)

    def text_seen_by(self, record: TrainingRecord | None) -> np.ndarray:
        return among(record.texts if record else self.texts[:0], self.texts)

    def group_seen_by(self, record: TrainingRecord | None) -> np.ndarray:
        return among(record.groups if record else self.groups[:0], self.groups)


def among(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """``np.isin`` without sorting all the training hashes again for each batch."""
    return ordered.searchsorted(values, "right") > ordered.searchsorted(values, "left")


def _hashes(strings: Iterable[str]) -> np.ndarray:
    digests = (blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in strings)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)
