"""Splits into training rows and scored rows. Identical texts and groups always stay on one side."""

import heapq
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vectorduel.data.corpus import Corpus, comparable
from vectorduel.task.holdout import held_out, start_of_the_latest, strata
from vectorduel.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of a corpus to train on, and rows to score. Both are sorted."""

    name: str
    train: np.ndarray
    test: np.ndarray
    texts_from: np.ndarray | None = None
    """The rows whose texts the representation is fitted on, if they are not those of ``train``."""


def make_folds(corpus: Corpus, folds: int, seed: int) -> np.ndarray:
    """Stratified, seeded folds: each row's, from 0, or -1 for a held-out row.

    A class with fewer rows than folds stays in, spread over as many folds as it has rows.
    """
    if folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {folds}.")
    rows = np.flatnonzero(~held_out(corpus))
    training = corpus.take(rows.tolist())
    unit = find_units(training)
    if (n_units := len(np.unique(unit))) < folds:
        kind = "different texts" if corpus.groups is None else "groups that share no text"
        raise InputError(
            f"{folds} folds need at least {folds} {kind} to train on, and {corpus.name} has {n_units}. "
            "Add rows, or ask for fewer folds."
        )
    fold = np.full(len(corpus), -1)
    fold[rows] = _deal(unit, _number(strata(training)), folds, np.random.default_rng(seed))
    return fold


def forward_splits(corpus: Corpus, folds: int) -> list[Split]:
    """The later half of the rows, in up to ``folds`` periods. Each is scored by a model of all before it.

    Rows of the same time stay in one period. An earlier row is left out if its text or group recurs there.
    """
    rows = np.flatnonzero(~held_out(corpus))
    times, unit = np.asarray(corpus.times)[rows], find_units(corpus.take(rows.tolist()))
    starts = np.unique([start_of_the_latest(times, 0.5 * (folds - k) / folds) for k in range(folds)])
    splits: list[Split] = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        test = (start <= times) & (times < end)
        train = rows[(times < start) & ~np.isin(unit, unit[test])]
        if len({corpus.labels[row] for row in train}) > 1:
            splits.append(Split(f"period {len(splits) + 1}", train, rows[test]))
    if not splits:
        raise InputError(
            f"No period of {corpus.name} has earlier rows of two classes, and of other texts and groups, to "
            f"train on. Check the column {corpus.time_column!r}, or leave out --time."
        )
    return splits


def find_units(corpus: Corpus) -> np.ndarray:
    """Number the independent units: rows linked by a group, or by the same text in any case or spacing."""
    columns = [corpus.texts] if corpus.text_pairs is None else [corpus.texts, corpus.text_pairs]
    text = _number(zip(*(map(comparable, column) for column in columns), strict=True))
    if corpus.groups is None:
        return text
    n = len(corpus)
    links = coo_array((np.ones(n), (text, n + _number(corpus.groups))), shape=(2 * n, 2 * n))
    return _number(connected_components(links, directed=False)[1][text].tolist())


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
