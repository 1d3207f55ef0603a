"""Splits into training rows and scored rows. No unit is ever on both sides."""

import heapq
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array

from vectorduel.data.corpus import Corpus
from vectorduel.task.holdout import held_out, picked, start_of_the_latest, strata
from vectorduel.task.units import Unit
from vectorduel.utils.errors import InputError

_ENOUGH_TO_SCORE = 200


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of a corpus to train on, and rows to score. Both are sorted."""

    name: str
    train: np.ndarray
    test: np.ndarray
    texts_from: np.ndarray | None = None
    """The rows whose texts the representation is fitted on, if they are not those of ``train``."""


def make_folds(corpus: Corpus, folds: int, seed: int, stratified: bool = True) -> np.ndarray:
    """Stratified, seeded folds: each row's, from 0, or -1 for a held-out row.

    A class with fewer rows than folds stays in, spread over as many folds as it has rows.
    """
    if folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {folds}.")
    rows = np.flatnonzero(~held_out(corpus))
    training = corpus.take(rows.tolist())
    unit = Unit.of_corpus(training).numbers()
    if (n_units := len(np.unique(unit))) < folds:
        kind = "different texts" if corpus.groups is None else "groups that share no text"
        raise InputError(
            f"{folds} folds need at least {folds} {kind} to train on, and {corpus.name} has {n_units}. "
            "Add rows, or ask for fewer folds."
        )
    fold = np.full(len(corpus), -1)
    classes = _number(strata(training)) if stratified else np.zeros(len(rows), np.intp)
    if training.picked:  # The others are the scored rows, and must be in proportion by themselves.
        classes = _number(zip(classes.tolist(), training.picked, strict=True))
    fold[rows] = _deal(unit, classes, folds, np.random.default_rng(seed))
    return fold


def fold_splits(corpus: Corpus, fold: np.ndarray) -> list[Split]:
    """A split for each fold, which trains on all other rows that are not held out."""
    rows = np.flatnonzero(~held_out(corpus))
    return [
        Split(f"fold {number + 1}", rows[fold[rows] != number], rows[fold[rows] == number])
        for number in np.unique(fold[fold >= 0])
    ]


def shuffled_splits(corpus: Corpus, folds: int, seed: int, stratified: bool = True) -> list[Split]:
    """Stratified folds. A text that stands in groups of several folds is trained on, and never scored."""
    splits = fold_splits(corpus, make_folds(corpus, folds, seed, stratified))
    if corpus.groups is None and not corpus.picked:
        return splits
    unit, is_picked = _training_unit(corpus), picked(corpus)
    splits = [_training_on_picked_rows(split, is_picked, unit) for split in splits]
    if len(splits := _scoring_new_rows(splits, unit)) < 2 and corpus.groups is not None:
        raise InputError(
            f"The groups of {corpus.name} share nearly all their texts, so none is left that is new to a "
            "fold. Leave out --group, or remove the copies."
        )
    return splits


def forward_splits(corpus: Corpus, folds: int) -> list[Split]:
    """The later half of the rows, in up to ``folds`` periods. Each is scored by a model of all before it.

    Rows of the same time stay in one period. Where a unit recurs, its later rows are not scored or, if that
    leaves too few, its earlier rows are not trained on.
    """
    rows, times = np.flatnonzero(~held_out(corpus)), np.asarray(corpus.times)
    starts = np.unique([start_of_the_latest(times[rows], 0.5 * (folds - k) / folds) for k in range(folds)])
    periods = [
        Split("", rows[times[rows] < start], rows[(start <= times[rows]) & (times[rows] < end)])
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
    ]
    unit = _training_unit(corpus)
    splits = _scoring_new_rows(periods, unit)
    scored, later = (sum(len(split.test) for split in each) for each in (splits, periods))
    if scored < min(later / 2, _ENOUGH_TO_SCORE):
        splits = [replace(one, train=one.train[~unit[one.train].seen_in(unit[one.test])]) for one in periods]
        trained, earlier = (sum(len(split.train) for split in each) for each in (splits, periods))
        if trained < earlier / 2:
            raise _too_much_recurs(corpus, scored, trained // len(periods))
    splits = [split for split in splits if len({corpus.labels[row] for row in split.train}) > 1]
    if not splits:
        raise InputError(
            f"No period of {corpus.name} has earlier rows of two classes to train on. Check the column "
            f"{corpus.time_column!r}, or leave out --time."
        )
    return [replace(split, name=f"period {number}") for number, split in enumerate(splits, start=1)]


def _training_unit(corpus: Corpus) -> Unit:
    """The units of the training rows, which index it by their place in the corpus."""
    unit, training = Unit.of_corpus(corpus), ~held_out(corpus)
    unit.pair[training] = unit[training].without_topics().pair
    return unit


def _training_on_picked_rows(split: Split, is_picked: np.ndarray, unit: Unit) -> Split:
    """The split with its fold's picked rows among the training rows, unless one is tied to a scored row."""
    scored, spare = split.test[~is_picked[split.test]], split.test[is_picked[split.test]]
    return replace(
        split, train=np.union1d(split.train, spare[~unit[spare].seen_in(unit[scored])]), test=scored
    )


def _scoring_new_rows(splits: list[Split], unit: Unit) -> list[Split]:
    """The splits without the test rows whose unit they train on. One that has no others is dropped."""
    splits = [
        replace(split, test=split.test[~unit[split.test].seen_in(unit[split.train])]) for split in splits
    ]
    return [split for split in splits if len(split.test)]


def _too_much_recurs(corpus: Corpus, scored: int, trained: int) -> InputError:
    left = (
        f"Only {scored:,} later rows are new, and without those that recur, about {trained:,} earlier rows "
        "are left to train on."
    )
    if corpus.groups is None:
        return InputError(
            f"The same texts recur all through {corpus.name}, so --time leaves too little. {left} "
            "Leave out --time: copies then stay in one fold."
        )
    return InputError(
        f"--group and --time together leave too little to train on, as the same groups recur all through "
        f"{corpus.name}. {left} Use --time alone to learn how a model does on later texts of these groups, "
        "or --group alone to learn how it does on new groups."
    )


def _number(values: Iterable[Hashable]) -> np.ndarray:
    seen: dict[Hashable, int] = {}
    return np.fromiter((seen.setdefault(value, len(seen)) for value in values), dtype=np.intp)


def _deal(unit: np.ndarray, y: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Give each unit, largest first, to the fold that most lacks its classes; on a tie, to the smallest."""
    sizes, class_sizes = np.bincount(unit), np.bincount(y)
    content = coo_array((np.ones(len(y)), (unit, y))).tocsr()
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    counts, totals = np.zeros((folds, len(class_sizes))), np.zeros(folds)
    placed = np.empty(len(sizes), dtype=np.intp)

    for large in order[sizes[order] > 1]:
        span = slice(content.indptr[large], content.indptr[large + 1])
        classes, amounts = content.indices[span], content.data[span]
        crowding = counts[:, classes] @ (amounts / class_sizes[classes])
        placed[large] = fold = np.lexsort((totals, crowding))[0]
        counts[fold, classes] += amounts
        totals[fold] += sizes[large]

    # The same rule for single rows, which are most of them, without NumPy's cost for each call.
    singles = order[sizes[order] == 1]
    labels = content.indices[content.indptr[singles]]
    for label in np.unique(labels):
        queue = sorted(zip(counts[:, label].tolist(), totals.tolist(), range(folds), strict=True))
        for single in singles[labels == label].tolist():
            count, total, fold = queue[0]
            placed[single] = fold
            heapq.heapreplace(queue, (count + 1, total + 1, fold))
        for _, total, fold in queue:
            totals[fold] = total
    return placed[unit]
