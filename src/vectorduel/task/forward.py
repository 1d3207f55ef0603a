"""Splits that train on the past and score what follows."""

import numpy as np

from vectorduel.data.corpus import Corpus
from vectorduel.task.holdout import held_out, start_of_the_latest
from vectorduel.task.splits import Split, find_units
from vectorduel.utils.errors import InputError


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
