"""What a trial will take, worked out from the size of the data alone.

The figures are CPU seconds on a server core of 2024, and are good to a factor of about three. No clock goes
into them, so a race that orders its candidates by them is the same on every machine.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from vectorduel.classifiers.limits import Size
from vectorduel.features.methods.base import Vectorizer
from vectorduel.features.methods.combined import Concatenation
from vectorduel.features.methods.concepts import OnConcepts
from vectorduel.features.methods.on_embeddings import EmbeddingVectorizer


@dataclass(frozen=True)
class Effort:
    """The seconds of each phase, with the steps that other trials share, and the peak of the last step."""

    reading: float = 0.0
    """Tokenising all rows, once for all splits."""
    encoding: float = 0.0
    """Running a frozen encoder over all rows, once for all splits."""
    embedding: float = 0.0
    """Training word vectors."""
    learning: float = 0.0
    """Fitting the rest of the representation."""
    fitting: float = 0.0
    memory: int = 0
    """Bytes."""

    @property
    def seconds(self) -> float:
        return self.reading + self.encoding + self.embedding + self.learning + self.fitting


def of_representation(
    vectorizers: Sequence[Vectorizer], all_texts: int, training_texts: int, words_per_text: float
) -> Effort:
    """The phases before the classifier's. What several of ``vectorizers`` need is counted once."""
    parts = [part for whole in vectorizers for part in _parts(whole)]
    words, reading, encoding, learning = max(training_texts * words_per_text, 1), 0.0, 0.0, 0.0
    for analysis in dict.fromkeys(analysis for part in parts for analysis in part.analyses()):
        if encoder := getattr(analysis, "encoder", None):
            encoding += all_texts * encoder_seconds(encoder, words_per_text)
        else:
            reading += 1e-6 * all_texts * (words_per_text + 5)
    trainers = {part.trainer() for part in parts if isinstance(part, EmbeddingVectorizer)} - {None}
    embedding = sum(6e-8 * words * trainer.dim * _epochs(trainer, words) for trainer in trainers)
    for part in parts:
        learning += 0.01 + 2e-7 * words + isinstance(part, OnConcepts) * 2e-3 * words**0.5
    return Effort(reading, encoding, embedding, learning)


def encoder_seconds(encoder: Any, words_per_text: float) -> float:
    """For one text. A transformer's work grows with its depth and with the square of its width."""
    depth = max(getattr(encoder, "layers", None) or [6])
    return float(2.5e-4 * (1.4 * words_per_text + 4) * depth / 12 * (encoder.dim / 384) ** 2)


def feature_seconds(size: Size) -> float:
    return (4e-8 if size.sparse else 1e-8) * size.stored_values


def _parts(vectorizer: Vectorizer) -> Sequence[Vectorizer]:
    return vectorizer.parts if isinstance(vectorizer, Concatenation) else [vectorizer]


def _epochs(trainer: Any, words: float) -> float:
    """Each trainer's own rule takes about as long as that of skip-gram."""
    return float(trainer.epochs or min(max(9 * (1e6 / words) ** (1 / 3), 2), 100))
