"""A corpus with its inputs, its target and the splits to score on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from vectorduel.data.corpus import Corpus
from vectorduel.task.holdout import held_out
from vectorduel.task.inputs import Cells, Inputs, OneText, SeveralTexts, TextPair
from vectorduel.task.splits import Split, find_units, forward_splits, make_folds
from vectorduel.task.target import OneLabel, SeveralLabels, Target

Protocol = Literal["strict", "published"]
"""Under ``strict`` all is fitted on a split's training rows. Under ``published``, which the papers' code
follows, the representation is fitted on the texts of all rows."""


@dataclass(frozen=True, eq=False)
class Problem:
    corpus: Corpus
    """All rows, held-out ones too."""
    splits: Sequence[Split]
    """The splits of the cross-validation. None holds a held-out row, and no row is scored twice."""

    @classmethod
    def of(cls, corpus: Corpus, folds: int, seed: int) -> "Problem":
        """Split forward in time if the corpus has times, and else into stratified folds."""
        if corpus.times is not None:
            return cls(corpus, forward_splits(corpus, folds))
        return cls.with_folds(corpus, make_folds(corpus, folds, seed))

    @classmethod
    def with_folds(cls, corpus: Corpus, fold: np.ndarray, protocol: Protocol = "strict") -> "Problem":
        """``fold`` numbers the fold in which each row is scored, and is -1 for a row that is not."""
        rows, fold = np.flatnonzero(~held_out(corpus)), np.asarray(fold)
        texts_from = rows if protocol == "published" else None
        splits = [
            Split(f"fold {number + 1}", rows[fold[rows] != number], rows[fold[rows] == number], texts_from)
            for number in np.unique(fold[fold >= 0])
        ]
        return cls(corpus, splits)

    @cached_property
    def inputs(self) -> Inputs:
        corpus, features = self.corpus, tuple(self.corpus.features or ())
        if corpus.text_pairs is not None:
            return TextPair((corpus.text_column, corpus.pair_column, *features), len(features))
        if corpus.text_parts is not None:
            return SeveralTexts((*corpus.text_parts, *features), len(features))
        return OneText((corpus.text_column, *features), len(features))

    @cached_property
    def target(self) -> Target:
        classes = tuple(sorted({label for labels in self.corpus.label_sets for label in labels}))
        return SeveralLabels(classes) if self.corpus.multi_label else OneLabel(classes)

    @cached_property
    def y(self) -> np.ndarray:
        return self.target.encode(self.corpus.label_sets)

    @cached_property
    def final(self) -> Split:
        """The split of the model that is shipped: it scores the held-out rows, and learns from the rest."""
        held = held_out(self.corpus)
        return Split("all rows", np.flatnonzero(~held), np.flatnonzero(held))

    @cached_property
    def fold(self) -> np.ndarray:
        """The position of the split that scores each row, or -1."""
        fold = np.full(len(self.corpus), -1)
        for number, split in enumerate(self.splits):
            fold[split.test] = number
        return fold

    @cached_property
    def unit(self) -> np.ndarray:
        """For each row, a number that copies of a text and members of a group share.

        Held-out rows are numbered apart, so that they link no others.
        """
        unit = np.empty(len(self.corpus), np.intp)
        for rows in (self.final.train, self.final.test):
            if len(rows):
                unit[rows] = find_units(self.corpus.take(rows.tolist()))
        return unit

    @property
    def protocol(self) -> Protocol:
        return "published" if any(split.texts_from is not None for split in self.splits) else "strict"

    def cells(self, rows: np.ndarray) -> Cells:
        return cells_of(self.corpus.take(rows.tolist()))


def cells_of(corpus: Corpus) -> Cells:
    """The columns that a model of this corpus reads."""
    if corpus.text_pairs is not None:
        texts = [corpus.texts, corpus.text_pairs]
    else:
        texts = list(corpus.text_parts.values()) if corpus.text_parts else [corpus.texts]
    return [*texts, *(corpus.features or {}).values()]
