"""Whether labelled rows are a random sample, or were picked by the model's confidence.

A threshold and ``suggest`` both send the hardest texts to people. Their score is not that of all.
"""

from typing import Literal

import numpy as np
from scipy.stats import fisher_exact

from vectorduel.model.familiarity import Familiarity
from vectorduel.model.model import Model
from vectorduel.model.routing import Routing, audit_draws

Picked = Literal["labels", "audit", "file"]
"""``labels``: the labelled rows are unlike the file's others. ``audit``: the file has just the declined and
the audited rows. ``file``: the file lacks the confident texts that ordinary traffic has."""

_LEAST_ROWS, _LEVEL = 10, 0.02
_LEAST_GAP, _LEAST_RATIO = 0.02, 1.3
"""Two shares must differ this much, as on enough rows every difference is beyond chance."""
_LOW_CUTS = (0, 0.05, 0.2, 0.5)
_CUTS = np.linspace(0.1, 0.9, 9)
_CLIFF = 0.4
"""Harder traffic thins out the confident texts. Picking leaves less than this share of them."""
_NEW_WORDING = 0.4
"""The share of texts with fewer known words than nine in ten labelled ones. Picking stays far under it."""
_DECIDED_ODDS, _DECIDED_SHARE = 0.2, 0.6
"""Against the promise: the most that a file of declined rows and an audit of the user's own would have."""


def labels_were_picked(labelled: np.ndarray, unlabelled: np.ndarray) -> bool:
    """Whether the confidences of a file's labelled rows differ from those of its other rows.

    Fisher's exact test compares the shares under several cuts, as a threshold may decline only a few texts.
    """
    if not len(labelled) or len(unlabelled) < _LEAST_ROWS:
        return False
    cuts = [*np.quantile(unlabelled, _LOW_CUTS), *np.quantile(labelled, _LOW_CUTS)]
    for cut in cuts:
        table = [
            [np.count_nonzero(side < cut), np.count_nonzero(side >= cut)] for side in (labelled, unlabelled)
        ]
        small, large = sorted(under / (under + over) for under, over in table)
        differ = large - small >= _LEAST_GAP and (
            large >= _LEAST_RATIO * small or 1 - small >= _LEAST_RATIO * (1 - large)
        )
        if differ and fisher_exact(table).pvalue < _LEVEL / len(cuts):
            return True
    return False


def file_was_picked(model: Model, texts: np.ndarray, raw: np.ndarray, by_level: np.ndarray) -> Picked | None:
    """How the file itself was picked, judged by a sample of its new texts. None for ordinary traffic."""
    deciding, confidence = by_level[:, 0], by_level[:, -1]  # A text is decided if its top level is.
    if not (model.record and model.known) or len(confidence) < _LEAST_ROWS:
        return None
    if model.routing and _are_audited(texts[model.routing.decides(deciding)].tolist()):
        return "audit"
    if _have_new_wording(model.known, texts.tolist()):
        return None
    if model.routing and _mostly_declined(model.routing, deciding):
        return "file"
    if model.record.out_of_fold:
        now, usual = confidence, model.record.out_of_fold.confidence
    else:  # Format 2 kept no confidences. Top scores order the texts much as they do.
        now, usual = model.known.tops(raw), model.known.top_scores
    for cut in np.quantile(usual, _CUTS, method="lower"):
        expected = len(now) * np.mean(usual >= cut)
        if expected >= _LEAST_ROWS and np.count_nonzero(now >= cut) < _CLIFF * expected:
            return "file"
    return None


def are_typical(some: np.ndarray, of: np.ndarray) -> bool:
    """Whether ``some`` confidences lie about the middle of those ``of`` the rows they should stand for."""
    ordered = np.sort(of)
    ranks = (ordered.searchsorted(some, "left") + ordered.searchsorted(some, "right")) / 2
    return bool(len(some) and len(of)) and bool(abs(ranks.mean() / len(of) - 0.5) < 0.15)


def _are_audited(texts: list[str]) -> bool:
    """Whether ``--audit`` chose these texts: their draws, which are otherwise uniform, are all small."""
    return bool(texts) and bool(audit_draws(texts).mean() < 0.5 - 3.5 / np.sqrt(12 * len(texts)))


def _have_new_wording(known: Familiarity, texts: list[str]) -> bool:
    """Whether the texts are hard because they have changed. Picked texts have ordinary words."""
    unusual = known.words.share(texts) <= np.quantile(known.word_shares, 0.1)
    return bool(unusual.mean() >= _NEW_WORDING)


def _mostly_declined(routing: Routing, confidence: np.ndarray) -> bool:
    now, usual = routing.decides(confidence).mean(), routing.coverage
    return bool(now < _DECIDED_SHARE * usual and now * (1 - usual) <= _DECIDED_ODDS * usual * (1 - now))
