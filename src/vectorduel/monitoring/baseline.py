"""The baseline that monitoring compares with: a new model's familiarity, and its training record."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from vectorduel.model.familiarity import Familiarity, KnownWords, row_texts
from vectorduel.model.model import Model
from vectorduel.model.training_record import TrainingRecord
from vectorduel.monitoring.drift import UNFAMILIAR, class_flags
from vectorduel.monitoring.overlap import NO_GROUP, Keys
from vectorduel.selection.statistics.evidence import Estimate
from vectorduel.task.problem import Problem

MOST_TEXTS = 20_000
"""A sample of this many texts stands for a larger corpus, so that time and size stay bounded."""


@dataclass(frozen=True)
class _Texts:
    """What all models of one problem have in common."""

    keys: Keys
    rows: np.ndarray
    """A sample of the training rows, with no text twice."""
    words: KnownWords
    word_shares: np.ndarray


_by_problem: WeakKeyDictionary[Problem, _Texts] = WeakKeyDictionary()


def with_baseline(
    model: Model, problem: Problem, raw: np.ndarray, metric: str, promise: Estimate | None
) -> Model:
    """``raw`` has the head's out-of-fold scores for each row of the corpus, and NaN where there are none."""
    if problem not in _by_problem:
        _by_problem[problem] = _read(problem)
    texts = _by_problem[problem]
    scored = ~np.isnan(raw[texts.rows, 0])
    raw, word_shares = raw[texts.rows[scored]], texts.word_shares[scored]
    known = Familiarity.fit(texts.words, word_shares, raw, centred=model.target.exclusive)
    trained = problem.final.train
    record = TrainingRecord(
        texts=np.unique(texts.keys.texts[trained]),
        groups=np.setdiff1d(texts.keys.groups[trained], np.uint64(NO_GROUP)),
        group_column=problem.corpus.group_column,
        label_column=problem.corpus.label_column,
        metric=metric,
        promise=(float(promise.score), float(promise.ci_low), float(promise.ci_high)) if promise else None,
        usual_texts=len(raw),
        usual_unfamiliar=int(np.count_nonzero(known.of_signals(word_shares, raw) < UNFAMILIAR)),
        usual_answers=class_flags(model, raw).sum(axis=0),
    )
    return replace(model, known=known, record=record)


def _read(problem: Problem) -> _Texts:
    keys, train = Keys.of_corpus(problem.corpus), problem.final.train
    first_of_each = np.unique(keys.texts[train], return_index=True)[1]  # In the order of their hashes.
    rows = np.sort(train[first_of_each[:MOST_TEXTS]])
    units = np.unique(problem.unit[rows], return_inverse=True)[1]
    return _Texts(keys, rows, *KnownWords.learn(row_texts(problem.inputs, problem.cells(rows)), units))
