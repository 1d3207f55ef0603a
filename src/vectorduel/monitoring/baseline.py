"""The baseline that monitoring compares with: a new model's familiarity, and its training record."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from vectorduel.model.familiarity import Familiarity, KnownWords, row_texts
from vectorduel.model.model import Model
from vectorduel.model.training_record import HeldOutAnswers, OutOfFold, TrainingRecord
from vectorduel.monitoring.drift import UNFAMILIAR, class_flags
from vectorduel.selection.statistics.evidence import Estimate
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.task.holdout import held_out, picked
from vectorduel.task.inputs import Cells
from vectorduel.task.problem import Problem
from vectorduel.task.units import Unit

MOST_TEXTS = 20_000
"""A sample of this many texts stands for a larger corpus, so that time and size stay bounded."""
_MOST_ANSWERS, _MOST_FLAGS = 10_000, 1_000_000
"""The answers that a model keeps, and with several labels a text, their flags."""


@dataclass(frozen=True)
class _Texts:
    """What all models of one problem have in common."""

    text_hashes: np.ndarray
    group_hashes: np.ndarray
    held_out_hashes: np.ndarray
    rows: np.ndarray
    """A sample of the training rows, with no text twice."""
    words: KnownWords
    word_shares: np.ndarray


_by_problem: WeakKeyDictionary[Problem, _Texts] = WeakKeyDictionary()


def units_of(model: Model, cells: Cells, groups: Sequence[str] | None = None) -> Unit:
    """The units of new rows, as the model's record has those of its training rows."""
    if model.schema.is_pair:
        return Unit.of(cells[0], cells[1], groups)
    return Unit.of(row_texts(model.inputs, cells), groups=groups)


def with_baseline(
    model: Model, problem: Problem, raw: np.ndarray, metric: str, promise: Estimate | None
) -> Model:
    """Add the schema, the familiarity and the record. ``raw`` has each row's out-of-fold scores, or NaN."""
    if problem not in _by_problem:
        _by_problem[problem] = _read(problem)
    texts = _by_problem[problem]
    scored = ~np.isnan(raw[texts.rows, 0])
    raw, word_shares = raw[texts.rows[scored]], texts.word_shares[scored]
    known = Familiarity.fit(texts.words, word_shares, raw, centred=model.target.exclusive)
    record = TrainingRecord(
        texts=texts.text_hashes,
        groups=texts.group_hashes,
        held_out_texts=texts.held_out_hashes,
        group_column=problem.corpus.group_column,
        label_column=problem.corpus.label_column,
        metric=metric,
        promise=(float(promise.score), float(promise.ci_low), float(promise.ci_high)) if promise else None,
        usual_texts=len(raw),
        usual_unfamiliar=int(np.count_nonzero(known.of_signals(word_shares, raw) < UNFAMILIAR)),
        usual_answers=class_flags(model, raw).sum(axis=0),
        labels_digest=hashlib.sha256(problem.y[problem.final.train].astype(np.uint16).tobytes()).hexdigest(),
        picked=int(picked(problem.corpus)[problem.final.train].sum()),
    )
    return replace(model, known=known, record=record, schema=problem.corpus.schema)


def with_verdict(model: Model, verdict: Verdict) -> Model:
    """Give the recommended model its threshold, and the answers that its promises rest on."""
    comparison, folds, held_out = verdict.comparison, verdict.answers, None
    assert model.record and folds
    most = min(_MOST_ANSWERS, _MOST_FLAGS // comparison.y[0].size)
    kept = np.random.default_rng(0).permutation(len(folds.rows))[:most]
    usual = OutOfFold(
        y=_compact(comparison.y[folds.rows[kept]]),
        answers=_compact(folds.decided[kept]),
        confidence=folds.confidence[kept].astype(np.float32),
        unit=_compact(np.unique(folds.unit[kept], return_inverse=True)[1]),
        upper_confidence=folds.levels[1][kept, :-1].astype(np.float32) if folds.levels else None,
    )
    if answers := verdict.held_out_answers:
        texts = Unit.of_corpus(comparison.corpus.take(answers.rows.tolist())).text
        texts, first = np.unique(texts, return_index=True)
        held_out = HeldOutAnswers(texts[:most], _compact(answers.decided[first[:most]]))
    renames = tuple((comparison.config.get("rename") or {}).items())
    record = replace(model.record, out_of_fold=usual, held_out=held_out, renames=renames)
    return replace(model, record=record, routing=verdict.routing)


def _compact(values: np.ndarray) -> np.ndarray:
    return values if values.dtype == bool else values.astype(np.int16)


def _read(problem: Problem) -> _Texts:
    train = problem.final.train
    unit = Unit.of_corpus(problem.corpus)
    trained, held = unit[train], unit[held_out(problem.corpus)]
    first_of_each = np.unique(trained.text, return_index=True)[1]  # In the order of their hashes.
    rows = np.sort(train[first_of_each[:MOST_TEXTS]])
    units = np.unique(problem.unit[rows], return_inverse=True)[1]
    words = KnownWords.learn(row_texts(problem.inputs, problem.cells(rows)), units)
    return _Texts(trained.text_hashes(), trained.group_hashes(), np.unique(held.text), rows, *words)
