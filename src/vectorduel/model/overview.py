"""What a model has learnt: the words and the concepts that matter most to each class.

Each word that the model knows is scored as a text of its own. That works for every classifier, and for a
linear one on word counts it gives the classifier's own weights.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vectorduel.features.representation import Representation
from vectorduel.model.model import Model

_MOST_WORDS = 20_000
_MOST_WORDS_FOR_AN_ENCODER = 2000
_WORDS_OF_A_CONCEPT = 20


def class_words(model: Model, n: int = 10) -> dict[str, list[str]]:
    """For each class, the ``n`` words that push a text furthest towards it.

    Empty for a model that keeps no words: hashing, or pooled pretrained vectors.
    """
    parts = _methods(model)
    limit = _MOST_WORDS_FOR_AN_ENCODER if any(part.is_slow for part in parts) else _MOST_WORDS
    # Runs of characters are harder to read than words, so they stand in only when there are no words.
    parts = [part for part in parts if not getattr(getattr(part, "part", part), "characters", False)] or parts
    words = next(filter(None, (part.words(limit) for part in parts)), None)
    if words is None:
        return {}
    push = _push(model, words)
    return {
        name: [words[row] for row in np.argsort(-column, kind="stable")[:n] if column[row] > 0]
        for name, column in zip(model.target.classes, push.T, strict=True)
    }


def describe_concepts(model: Model) -> list[dict[str, Any]]:
    """Each concept's number, its nearest words, and the classes that its words speak for (up to three).

    The concepts that matter most come first. Empty for a model without concepts.
    """
    concepts = [
        (number, words)
        for part in _methods(model)
        for number, words in enumerate(part.concept_words(_WORDS_OF_A_CONCEPT))
        if words
    ]
    if not concepts:
        return []
    push = _push(model, [word for _, words in concepts for word in words])
    ends = np.cumsum([len(words) for _, words in concepts])
    by_concept = np.array([rows.mean(axis=0) for rows in np.split(push, ends[:-1])])

    def classes(row: np.ndarray) -> list[str]:
        strongest = np.argsort(-row, kind="stable")[:3]
        return [model.target.classes[column] for column in strongest if row[column] > max(row.max() / 2, 0)]

    return [
        {"concept": concepts[at][0], "words": concepts[at][1][:8], "classes": classes(by_concept[at])}
        for at in np.argsort(-by_concept.max(axis=1), kind="stable")
    ]


def _methods(model: Model) -> Sequence[Representation]:
    """None of a model with a hosted part, as each word that is scored would have to be paid for."""
    return [] if model.scorer.hosted_models else model.scorer.methods()


def _push(model: Model, words: Sequence[str]) -> np.ndarray:
    """Words x classes: the change from an empty text's scores, less its mean over the classes."""
    texts, columns = ["", *words], range(len(model.inputs.names))
    scores = np.zeros((len(texts), len(model.target.classes)), np.float32)
    for filled in range(model.inputs.n_texts):
        scores += model.scorer.scores(
            [texts if column == filled else [""] * len(texts) for column in columns]
        )
    change = scores[1:] - scores[0]
    return change - change.mean(axis=1, keepdims=True)
