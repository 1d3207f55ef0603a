"""Which rows a comparison uses, which it holds out, and which of those can score a model."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vectorduel.data.corpus import Corpus, comparable
from vectorduel.task.units import NONE, Unit, groups_of
from vectorduel.utils.errors import InputError

_NEAR = 0.15
"""A share that is held out is as asked, if it is off by at most this part of the one that was asked."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The held-out rows, by whether they can score a model of the other rows. Each row is in one array."""

    new: np.ndarray
    seen_text: np.ndarray
    seen_group: np.ndarray
    early: np.ndarray
    """Dated before the last training row, so that the model has learnt from their future."""
    picked: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus) -> "HeldOut":
        held = held_out(corpus)
        rows = np.flatnonzero(held)
        chosen = picked(corpus)[held]
        if held.all() or not held.any():
            return cls(rows[~chosen], rows[:0], rows[:0], rows[:0], rows[chosen])
        unit = Unit.of_corpus(corpus)
        text = unit[held].text_in(unit[~held].text_hashes())
        group = unit[held].group_in(unit[~held].group_hashes()) & ~text
        early = np.zeros(len(rows), bool)
        if corpus.times is not None:
            times = np.asarray(corpus.times)
            early = (times[held] < times[~held].max()) & ~text & ~group
        new = ~(text | group | early)
        return cls(rows[new & ~chosen], rows[text], rows[group], rows[early], rows[new & chosen])


def held_out(corpus: Corpus) -> np.ndarray:
    return np.zeros(len(corpus), bool) if corpus.held_out is None else np.asarray(corpus.held_out, bool)


def picked(corpus: Corpus) -> np.ndarray:
    return np.zeros(len(corpus), bool) if corpus.picked is None else np.asarray(corpus.picked, bool)


def strata(corpus: Corpus) -> Sequence[str]:
    """What folds and samples keep in proportion: each row's label or, of several, the rarest."""
    if not corpus.multi_label:
        return corpus.labels
    sizes = Counter(label for labels in corpus.labels for label in labels)
    return [min(labels, key=sizes.__getitem__, default="") for labels in corpus.labels]


def with_holdout(corpus: Corpus, share: float) -> Corpus:
    """Hold out about ``share`` of the rows, unless some are held out already.

    With times, those are the latest. Else they are whole units. A notice says if the share is far off.
    """
    if not share or held_out(corpus).any():
        return corpus
    held = _by_hash(corpus, share) if corpus.times is None else _latest(corpus, share)
    if not held.any() or len({label for label, out in zip(corpus.labels, held, strict=True) if not out}) < 2:
        raise InputError(
            f"{corpus.name} has too few rows, or groups, to hold out {share:.0%}. Add rows, or give --test."
        )
    notices = list(corpus.notices)
    if not _is_near(held, share):
        together = "of one group or text" if corpus.times is None else "of one date"
        notices.append(
            f"{held.mean():.0%} of the rows are held out, and not the {share:.0%} that you asked for, "
            f"because rows {together} stay together."
        )
    if corpus.picked and corpus.times is None:  # A unit of picked rows could score nothing, so it trains.
        unit = Unit.of_corpus(corpus).numbers()
        held &= np.isin(unit, unit[~picked(corpus)])
    return replace(corpus, held_out=held.tolist(), notices=notices)


def sampled(corpus: Corpus, size: int | None, seed: int) -> Corpus:
    """``size`` training rows in the classes' proportions, at least one of each, and all held-out rows."""
    held = held_out(corpus)
    if size is None or size >= np.count_nonzero(~held):
        return corpus
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~held))
    _, y, counts = np.unique(np.array(strata(corpus), object)[rows], return_inverse=True, return_counts=True)
    if size < len(counts):
        raise InputError(f"A sample of {size} rows cannot hold all {len(counts)} classes. Raise it.")
    by_class = np.argsort(y, kind="stable")
    rank = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    kept = rows[by_class[np.argsort(rank / counts[y[by_class]], kind="stable")[:size]]]
    return corpus.take(sorted([*kept.tolist(), *np.flatnonzero(held).tolist()]))


def _by_hash(corpus: Corpus, share: float) -> np.ndarray:
    """A hash of each unit's group or text decides, unless large units make the share come out far off.

    So a row stays on its side as the file grows, and last week's model has not seen today's held-out rows.
    """
    unit = Unit.of_corpus(corpus)
    numbers, names = unit.numbers(), list(map(comparable, corpus.texts))
    if corpus.text_pairs is not None:  # Pairs of one topic are not one unit.
        for row in np.flatnonzero(unit.without_topics().pair[:, 1] == NONE).tolist():
            names[row] += comparable(corpus.text_pairs[row])
    least: dict[int, str] = {}
    for number, name, group in zip(numbers.tolist(), names, groups_of(corpus) or names, strict=True):
        least[number] = min(group or name, least.get(number, group or name))
    hashes = (hashlib.sha256(least[at].encode("utf-8", "surrogatepass")).digest() for at in range(len(least)))
    draws = np.array([int.from_bytes(digest[:4]) / 2**32 for digest in hashes])
    if _is_near(held := draws[numbers] < share, share):
        return held
    sizes, taken, missing = np.bincount(numbers), np.zeros(len(draws), bool), share * len(corpus)
    for number in np.argsort(draws, kind="stable"):
        if sizes[number] < 2 * missing:  # It brings the total nearer.
            taken[number] = True
            missing -= sizes[number]
    return taken[numbers]


def _latest(corpus: Corpus, share: float) -> np.ndarray:
    times = np.asarray(corpus.times)
    held = times >= start_of_the_latest(times, share)
    if held.mean() > max(0.5, 2 * share):
        raise InputError(
            f"--holdout takes whole dates, and the latest in {corpus.time_column!r} has {held.mean():.0%} of "
            f"the rows, not {share:.0%}. Give finer dates, or leave out --time or --holdout."
        )
    return held


def _is_near(held: np.ndarray, share: float) -> bool:
    """Whether the share is as asked, or no further off than chance leaves it with independent rows."""
    return bool(abs(held.mean() - share) <= max(_NEAR * share, 3 * np.sqrt(share * (1 - share) / len(held))))


def start_of_the_latest(times: np.ndarray, share: float) -> float:
    """The time from which the rows make up most nearly ``share``, with some rows before it."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        raise InputError("All rows have the same time, so there is no past to train on. Leave out --time.")
    later = 1 - np.cumsum(counts)[:-1] / len(times)
    return float(distinct[1:][np.abs(later - share).argmin()])
