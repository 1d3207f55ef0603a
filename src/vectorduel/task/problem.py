"""A corpus with its inputs, its target and the splits to score on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np

from vectorduel.data.corpus import Corpus, label_counts
from vectorduel.data.picks import PICKED_BY
from vectorduel.task.calibration import Calibration
from vectorduel.task.holdout import HeldOut, held_out, picked
from vectorduel.task.inputs import Cells, Inputs, inputs_of
from vectorduel.task.ordered import Ordered
from vectorduel.task.splits import Split, fold_splits, forward_splits, shuffled_splits
from vectorduel.task.target import OneLabel, SeveralLabels, Target, TrainingSets
from vectorduel.task.thresholds import Thresholds
from vectorduel.task.tree import Tree
from vectorduel.task.units import Unit
from vectorduel.utils.errors import InputError

Protocol = Literal["strict", "published"]
"""Under ``strict`` all is fitted on a split's training rows. Under ``published``, which the papers' code
follows, the representation is fitted on the texts of all rows."""
_LEAST_SCORED = 5


@dataclass(frozen=True, eq=False)
class Problem:
    corpus: Corpus
    """All rows, held-out ones too."""
    splits: Sequence[Split]
    """The splits of the cross-validation. None holds a held-out row, and no row is scored twice."""

    def __post_init__(self) -> None:
        """A picked row cannot score a model. Nor can a label that stops above the leaves of a tree."""
        can_score = ~picked(self.corpus)
        if self.corpus.schema.labels.path_separator:
            can_score &= self.is_whole
        if not all(can_score[split.test].all() for split in self.splits):
            splits = [replace(split, test=split.test[can_score[split.test]]) for split in self.splits]
            object.__setattr__(self, "splits", [split for split in splits if len(split.test)])
        if any(self.corpus.picked or ()) and sum(len(split.test) for split in self.splits) < _LEAST_SCORED:
            raise InputError(
                f"A model picked nearly all rows that could be scored, so they would give a wrong score. Add "
                f"{_LEAST_SCORED} or more random rows, such as those with 'random' in {PICKED_BY!r}."
            )
        if not self.splits and not can_score.all():
            raise InputError("No row that could be scored has a whole path. Label some to their last level.")

    @classmethod
    def of(cls, corpus: Corpus, folds: int, seed: int) -> "Problem":
        """Split forward in time if the corpus has times, and else into stratified folds."""
        if corpus.times is not None:
            return cls(corpus, forward_splits(corpus, folds))
        return cls(corpus, shuffled_splits(corpus, folds, seed))

    @classmethod
    def with_folds(cls, corpus: Corpus, fold: np.ndarray, protocol: Protocol = "strict") -> "Problem":
        """``fold`` numbers the fold in which each row is scored, and is -1 for a row that is not."""
        texts_from = np.flatnonzero(~held_out(corpus)) if protocol == "published" else None
        splits = fold_splits(corpus, np.asarray(fold))
        return cls(corpus, [replace(split, texts_from=texts_from) for split in splits])

    @cached_property
    def inputs(self) -> Inputs:
        return inputs_of(self.corpus.schema)

    @cached_property
    def target(self) -> Target:
        corpus, labels = self.corpus, self.corpus.schema.labels
        classes = tuple(sorted({*label_counts(corpus.label_sets), *(corpus.class_list or ())}))
        if labels.order:
            return Ordered(tuple(sorted(classes, key=labels.order.index)), labels.order)
        if labels.path_separator:
            return Tree.of(classes, set(compress(corpus.labels, ~held_out(corpus))))
        return SeveralLabels(classes) if corpus.multi_label else OneLabel(classes)

    @cached_property
    def y(self) -> np.ndarray:
        return self.target.encode(self.corpus.label_sets)

    @cached_property
    def is_whole(self) -> np.ndarray:
        """Which rows have a label that can score an answer."""
        return self.target.is_whole(self.y)

    @cached_property
    def final(self) -> Split:
        """The split of the model that is shipped. It scores those held-out rows that are new to it."""
        new = HeldOut.of(self.corpus).new
        return Split("all rows", np.flatnonzero(~held_out(self.corpus)), new[self.is_whole[new]])

    @cached_property
    def fold(self) -> np.ndarray:
        """The position of the split that scores each row, or -1."""
        fold = np.full(len(self.corpus), -1)
        for number, split in enumerate(self.splits):
            fold[split.test] = number
        return fold

    @cached_property
    def unit(self) -> np.ndarray:
        """For each row, the number of its unit.

        Held-out rows are numbered apart, so that they link no others.
        """
        unit = np.zeros(len(self.corpus), np.intp)
        for rows in (self.final.train, self.final.test):
            if len(rows):
                unit[rows] = Unit.of_corpus(self.corpus.take(rows.tolist())).numbers()
        return unit

    @cached_property
    def training_sets(self) -> TrainingSets:
        counts = np.array([self.class_counts(split.train) for split in self.splits])
        sizes = np.array([len(split.train) for split in self.splits])
        return TrainingSets(counts, sizes, forward=self.corpus.times is not None)

    def class_counts(self, rows: np.ndarray) -> np.ndarray:
        """How many of these rows have each class."""
        return self.target.by_class(self.y[rows], self.y[rows])["texts"]

    def margins(self, raw: np.ndarray, metric: str, rows: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        """The scores to decide on, from the ``raw`` out-of-fold scores of ``rows``."""
        return self.target.margins_out_of_fold(raw, self.y[rows], self.fold[rows], metric, self.training_sets)

    def calibration(self, raw: np.ndarray, metric: str) -> Calibration | Thresholds:
        """The calibration of the model that is shipped, from the ``raw`` out-of-fold scores of all rows."""
        informative = self.training_sets.informative(self.class_counts(self.final.train))
        return self.target.calibrate(raw, self.y, metric, informative[self.fold])

    @property
    def protocol(self) -> Protocol:
        return "published" if any(split.texts_from is not None for split in self.splits) else "strict"

    def cells(self, rows: np.ndarray) -> Cells:
        return self.corpus.take(rows.tolist()).cells
