"""Whether new texts are like those that a model learnt from, without their labels.

Three checks ask if some mark is on a larger share of the new texts than of the labelled ones, by Fisher's
exact test, and a fourth takes all words together. A check alarms only if the change is beyond luck and also
large, since on enough rows every change is beyond luck.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import hypergeom

from vectorduel.model.familiarity import NUMBER, Familiarity, words_in
from vectorduel.model.model import Model
from vectorduel.model.training_record import TrainingRecord
from vectorduel.monitoring.word_shift import shift_in_wording

SAMPLE = 2_000
"""A larger file is judged by this many different texts."""
FALSE_ALARMS = 0.05
LEVEL = FALSE_ALARMS / 4
"""The chance of a false alarm that each of the four checks may have."""
UNFAMILIAR = 0.2
"""A text under this familiarity is unfamiliar. Stored models hold a count by it."""
LEAST_UNFAMILIAR, LEAST_MOVED, LEAST_WORDED = 0.05, 0.06, 0.03
"""For each check, the share of the texts that a change must touch."""
SURGE = 2
"""A word is new if it is this many times as common as it was."""
FEW_TEXTS = 100
_SHOWN = 20


@dataclass(frozen=True)
class Change:
    """The share of texts that have a mark: among the labelled texts, and now."""

    name: str
    usual: float
    now: float


@dataclass(frozen=True)
class Check:
    alarm: bool
    p_value: float
    """Corrected for the number of classes or words that were tested."""
    size: float
    """The share of the texts that the change touches."""
    changes: list[Change]
    """The largest first."""


@dataclass(frozen=True)
class Drift:
    """``alarm`` is true if one of the checks alarms."""

    alarm: bool
    false_alarm_rate: float
    """The most that it is for independent texts from the source of the labelled ones."""
    texts: int
    """How many different texts were compared."""
    familiarity: Check
    predictions: Check
    words: Check
    """Words that are new, or far commoner than they were."""
    wording: Check
    """The shares of all words together."""
    examples: list[dict[str, Any]]
    """The texts behind it: the ``row``, ``text``, ``familiarity`` and ``new_words`` of each."""


def class_flags(model: Model, raw: np.ndarray) -> np.ndarray:
    """Rows x classes: whether the model gives the row that class."""
    return model.target.flags(model.target.decide(model.calibration.margins(raw)))


def find_drift(model: Model, texts: list[str], raw: np.ndarray, numbers: np.ndarray) -> Drift:
    """``texts`` are different from each other and from the training texts. ``numbers`` are their rows."""
    known, record = model.known, model.record
    assert known and record
    familiarity = known.of(texts, raw)
    holds, words = words_in(texts)
    new_words, held = _new_words(known, holds, words)
    checks = (
        _unfamiliar(record, familiarity),
        _mix(model, record, raw),
        new_words,
        _wording(known, holds, words),
    )
    has_none = np.array([not own for own in held]) if new_words.alarm else np.zeros(len(texts), bool)
    examples = [
        {"row": numbers[at], "text": texts[at], "familiarity": float(familiarity[at]), "new_words": held[at]}
        for at in np.lexsort((familiarity, has_none))[:_SHOWN]
    ]
    return Drift(any(check.alarm for check in checks), FALSE_ALARMS, len(texts), *checks, examples)


def _unfamiliar(record: TrainingRecord, familiarity: np.ndarray) -> Check:
    count = np.count_nonzero(familiarity < UNFAMILIAR)
    p_value = float(_more_often(count, len(familiarity), record.usual_unfamiliar, record.usual_texts))
    change = Change("unfamiliar", record.usual_unfamiliar / record.usual_texts, count / len(familiarity))
    size = float(max(change.now - change.usual, 0))
    return Check(p_value < LEVEL and size >= LEAST_UNFAMILIAR, p_value, size, [change])


def _mix(model: Model, record: TrainingRecord, raw: np.ndarray) -> Check:
    counts, n = class_flags(model, raw).sum(axis=0), len(raw)
    usual, m = record.usual_answers, record.usual_texts
    either_way = 2 * np.minimum(_more_often(counts, n, usual, m), _more_often(usual, m, counts, n))
    p_values = np.minimum(either_way * len(counts), 1)
    moved = counts / n - usual / m
    sure = moved[p_values < LEVEL]
    size = float(max(sure[sure > 0].sum(), -sure[sure < 0].sum()))
    changes = [
        Change(model.target.classes[at], float(usual[at] / m), float(counts[at] / n))
        for at in np.argsort(-np.abs(moved), kind="stable")[:_SHOWN]
    ]
    return Check(size >= LEAST_MOVED, float(p_values.min()), size, changes)


def _new_words(
    known: Familiarity, holds: sparse.csr_array, words: np.ndarray
) -> tuple[Check, list[list[str]]]:
    """Also the new words of each text."""
    counts, n = np.bincount(holds.indices, minlength=len(words)), holds.shape[0]
    usual, m = known.words.count(words), known.words.texts
    # A word in under three texts of both sides together is not tested, and so does not raise the bar.
    tested = np.count_nonzero(known.words.counts >= 3) + np.count_nonzero((usual < 3) & (usual + counts >= 3))
    surging = np.flatnonzero((counts >= 3) & (counts / n >= SURGE * usual / m) & (words != NUMBER))
    p_values = np.minimum(_more_often(counts[surging], n, usual[surging], m) * tested, 1)
    new = surging[p_values < LEVEL]
    new = new[np.argsort(usual[new] / m - counts[new] / n, kind="stable")]
    held = [words[new[columns]].tolist() for columns in holds[:, new].tolil().rows]
    # Each word's usual share is taken off, but never more than a surge leaves room for.
    share = sum(map(bool, held)) / n
    size = float(share - min(usual[new].sum() / m, share / SURGE))
    changes = [Change(words[at], float(usual[at] / m), float(counts[at] / n)) for at in new[:_SHOWN]]
    return Check(size >= LEAST_WORDED, float(p_values.min(initial=1)), size, changes), held


def _wording(known: Familiarity, holds: sparse.csr_array, words: np.ndarray) -> Check:
    usual, m = known.words.count(words), known.words.texts
    shift = shift_in_wording(holds, usual, known.words.counts_of_others(words), m)
    now = np.bincount(holds.indices, minlength=len(words)) / holds.shape[0]
    risen = np.flatnonzero((now > usual / m) & (shift.by_word > 0) & (words != NUMBER))
    changes = [
        Change(words[at], float(usual[at] / m), float(now[at]))
        for at in risen[np.argsort(-shift.by_word[risen], kind="stable")[:_SHOWN]]
    ]
    is_sure = shift.p_value < LEVEL
    return Check(is_sure and shift.size >= LEAST_WORDED, shift.p_value, shift.size * is_sure, changes)


def _more_often(count: Any, total: int, other_count: Any, other_total: int) -> np.ndarray:
    """Fisher's one-sided p-value for the first share being the larger."""
    return hypergeom.sf(count - 1, total + other_total, count + other_count, total)
