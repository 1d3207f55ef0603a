"""Why a model gave one text its label: the words that pushed it ahead of the runner-up."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import regex

from vectorduel.features.methods.terms_fitted import Terms
from vectorduel.features.text.documents import Documents
from vectorduel.features.text.tokenizer import UNSPACED
from vectorduel.model.scorer import FeatureScorer, Scorer
from vectorduel.task.calibration import Calibration
from vectorduel.task.target import Target
from vectorduel.task.thresholds import Thresholds

_LETTER = r"\p{L}\p{N}\p{M}\u200c\u200d"
# Signs count as words too: an encoder or a character model may well go by "?" or an emoji.
_WORD = regex.compile(rf"(?V1)[{UNSPACED}]|[[{_LETTER}]--[{UNSPACED}]]+|[^\s{_LETTER}]+")
_SAMPLES = 512
_MOST_SAMPLES = 2048


@dataclass(frozen=True)
class Explanation:
    """The words behind one prediction.

    With several labels, it explains the label that is furthest above its threshold, or least below it.
    """

    prediction: str
    confidence: float
    runner_up: str
    lead: float
    """The prediction's score less the runner-up's."""
    words: list[tuple[str, float]]
    """Each word's part in ``lead``, the largest first. A negative one spoke for the runner-up."""
    exact: bool
    """If so, the words and the classifier's intercept add up to ``lead``."""


def explain(
    scorer: Scorer, target: Target, calibration: Calibration | Thresholds, row: Sequence[str]
) -> Explanation:
    """Explain one row: exactly for a linear classifier on one text's terms, and else as LIME does."""
    raw, blank = scorer.read([[cell] for cell in row])
    margins = calibration.margins(raw)
    first, second = target.rivals(margins[0])
    cut, confidence = 0.0, calibration.confidence(raw, blank)[0]
    if isinstance(calibration, Thresholds):
        cut, confidence = calibration.cut(first), calibration.probabilities(raw, blank)[0, first]

    def lead(raw: np.ndarray) -> np.ndarray:
        return raw[:, first] - (cut if second is None else raw[:, second])

    weights, methods = scorer.weights_between(first, second), scorer.methods()
    terms = [method for method in methods if isinstance(method, Terms)]
    if weights is not None and len(row) == 1 and len(terms) == len(methods):
        shares = _split_exactly(terms, row[0], np.asarray(weights))
        lowest = raw[0, first if second is None else second]
        exact = not (isinstance(scorer, FeatureScorer) and scorer.head.is_clipped(lowest))
    else:
        shares, exact = _estimate(scorer, row, lead), False
    winner = target.classes[first]
    return Explanation(
        prediction=winner,
        confidence=float(confidence),
        runner_up=f"not {winner}" if second is None else target.classes[second],
        lead=float(lead(raw)[0]),
        words=sorted(shares.items(), key=lambda item: -abs(item[1])),
        exact=exact,
    )


def _split_exactly(parts: Sequence[Terms], text: str, weights: np.ndarray) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    items: Iterable[tuple[str, float]]
    start = 0
    for part in parts:
        own = weights[start : (start := start + len(part.vocabulary))]
        if part.characters and regex.search(f"[{UNSPACED}]", text):
            # Without spaces a "word" is a whole sentence, so the runs of characters themselves say more.
            row = part.features(Documents([text])).parts[0]
            items = zip(part.vocabulary.words[row.indices], row.data * own[row.indices], strict=True)
        else:
            items = part.contributions(text, own).items()
        for word, share in items:
            shares[_bare(word) if part.characters else word] += float(share)
    return dict(shares)


def _bare(word: str) -> str:
    """``"Refund,"`` as ``"refund"``, so that a word has one line however many parts read it."""
    return regex.sub(r"^\p{P}+|\p{P}+$", "", word.strip().lower()) or word.strip() or "(spaces)"


def _estimate(
    scorer: Scorer, row: Sequence[str], lead: Callable[[np.ndarray], np.ndarray]
) -> dict[str, float]:
    """Score copies of the row that lack some of its words and values, and fit a line to the lead."""
    inputs = scorer.inputs
    found = [(at, word.lower()) for at in range(inputs.n_texts) for word in _WORD.findall(row[at])]
    found += [(at, row[at]) for at in range(inputs.n_texts, len(row)) if row[at]]
    words = list(dict.fromkeys(found))
    if not words:
        return {}
    kept = _samples(len(words), np.random.default_rng(0))
    copies: list[list[str]] = [[] for _ in row]
    for sample in kept:
        gone = [words[position] for position in np.flatnonzero(~sample)]
        for column, text in enumerate(row):
            own = {word for at, word in gone if at == column}
            copies[column].append(_remove(text, own) if column < inputs.n_texts else "" if own else text)
    distance = 1 - np.sqrt(kept.mean(axis=1))  # The cosine distance of a copy from the whole text.
    slopes = _ridge(kept, lead(scorer.scores(copies)), np.exp(-((distance / 0.25) ** 2) / 2))
    places = (
        ["text 1", "text 2", *inputs.column_names[2:]] if "text_pair" in inputs.roles else inputs.column_names
    )
    names = [f"{word} ({places[column]})" if len(row) > 1 else word for column, word in words]
    return dict(zip(names, slopes.tolist(), strict=True))


def _ridge(x: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float = 0.01) -> np.ndarray:
    """The slopes of a weighted ridge regression with an intercept."""
    root = np.sqrt(weights)
    x, y = (x - np.average(x, 0, weights)) * root[:, None], (y - np.average(y, 0, weights)) * root
    if x.shape[1] > len(x):  # More words than copies: solve the smaller system.
        return x.T @ np.linalg.solve(x @ x.T + penalty * np.eye(len(x)), y)
    return np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ y)


def _remove(text: str, words: set[str]) -> str:
    def replacement(match: regex.Match[str]) -> str:
        if match[0].lower() not in words:
            return match[0]
        return "" if regex.match(f"[{UNSPACED}]", match[0]) else " "  # Its neighbours must not join.

    return _WORD.sub(replacement, text)


def _samples(n_words: int, random: np.random.Generator) -> np.ndarray:
    """Which words each copy keeps: every choice if there are few, else any number of words at random."""
    if 2**n_words <= _SAMPLES:
        return np.array(list(product([True, False], repeat=n_words)))
    n = int(np.clip(3 * n_words, _SAMPLES, _MOST_SAMPLES))
    share_kept = np.append(1.0, random.random(n - 1))
    return random.random((n, n_words)) < share_kept[:, None]
