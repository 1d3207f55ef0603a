"""Which rows a comparison uses, and which it holds out."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vectorduel.data.corpus import Corpus, comparable
from vectorduel.utils.errors import InputError


def held_out(corpus: Corpus) -> np.ndarray:
    return np.zeros(len(corpus), bool) if corpus.held_out is None else np.asarray(corpus.held_out, bool)


def strata(corpus: Corpus) -> Sequence[str]:
    """What folds and samples keep in proportion: each row's label or, of several, the rarest."""
    if not corpus.multi_label:
        return corpus.labels
    sizes = Counter(label for labels in corpus.labels for label in labels)
    return [min(labels, key=sizes.__getitem__, default="") for labels in corpus.labels]


def with_holdout(corpus: Corpus, share: float) -> Corpus:
    """Hold out about ``share`` of the rows, unless some are held out already.

    With times, those are the latest. Else a hash of the group or text decides, so a row stays on its side
    as the file grows, and a model trained on last week's file has not seen today's held-out rows.
    """
    if corpus.times is not None:
        return _with_latest_held_out(corpus, share)
    if not share or held_out(corpus).any():
        return corpus
    keys = corpus.groups or map(comparable, corpus.texts)
    hashes = (hashlib.sha256(key.encode("utf-8", "surrogatepass")).digest()[:4] for key in keys)
    held = [int.from_bytes(start) < share * 2**32 for start in hashes]
    if not any(held) or len({label for label, out in zip(corpus.labels, held, strict=True) if not out}) < 2:
        raise InputError(f"{corpus.name} has too few rows to hold out {share:.0%}. Add rows, or give --test.")
    return replace(corpus, held_out=held)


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


def _with_latest_held_out(corpus: Corpus, share: float) -> Corpus:
    """Hold out about ``share`` of the rows, the latest. If some are held out already, those stay."""
    times, held = np.asarray(corpus.times), held_out(corpus)
    if not held.any():
        return (
            replace(corpus, held_out=(times >= start_of_the_latest(times, share)).tolist())
            if share
            else corpus
        )
    if early := np.count_nonzero(times[held] < times[~held].max()):
        notice = (
            f"Some held-out rows ({early:,}) are earlier than the last training row, so their score is not "
            "that of a forecast. For that, use --holdout in place of the split."
        )
        return replace(corpus, notices=[*corpus.notices, notice])
    return corpus


def start_of_the_latest(times: np.ndarray, share: float) -> float:
    """The time from which the rows make up most nearly ``share``, with some rows before it."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        raise InputError("All rows have the same time, so there is no past to train on. Leave out --time.")
    later = 1 - np.cumsum(counts)[:-1] / len(times)
    return float(distinct[1:][np.abs(later - share).argmin()])
