"""What a trial costs: estimated from the size of the data, or measured.

Estimates are CPU seconds on a server core of 2024, good to a factor of about three. They use no clock, so a
race that orders its candidates by them is the same on every machine.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Literal

from vectorduel.classifiers.limits import Size
from vectorduel.features.embeddings.folders import manifest
from vectorduel.features.embeddings.transformer import Transformer
from vectorduel.features.embeddings.windows import Tokenization
from vectorduel.features.matrix import Features
from vectorduel.features.methods.base import Vectorizer
from vectorduel.features.methods.combined import Concatenation, OwnTransformer
from vectorduel.features.methods.concepts import OnConcepts
from vectorduel.features.methods.on_embeddings import EmbeddingVectorizer
from vectorduel.features.representation import Representation
from vectorduel.features.rows import combine
from vectorduel.features.service import Service
from vectorduel.features.text.documents import Documents
from vectorduel.model.packing import Packed
from vectorduel.task.inputs import Cells, Inputs
from vectorduel.utils.threads import on_this_thread, waiting_clock, with_no_other_step

_LEAST_SECONDS = 0.02
"""Windows counts a thread's time in ticks of 15.6 ms, so a shorter run could seem to take none."""
_MOST_WAITING = 0.5
"""After waiting for so many seconds, work is not run again."""
_HOSTED_SECONDS_A_TEXT = 0.003
TOKENS_A_WORD = 1.4


@dataclass(frozen=True)
class Cost:
    """The resources that some work takes. A sum is the cost of doing one thing after another."""

    cpu_seconds: float = 0.0
    wait_seconds: float = 0.0
    """Time spent on no core, such as waiting for a hosted model."""
    memory: int = 0
    """The peak, in bytes."""

    @property
    def seconds(self) -> float:
        """The time on one idle core."""
        return self.cpu_seconds + self.wait_seconds

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.cpu_seconds + other.cpu_seconds,
            self.wait_seconds + other.wait_seconds,
            max(self.memory, other.memory),
        )

    def __truediv__(self, parts: float) -> "Cost":
        return Cost(self.cpu_seconds / parts, self.wait_seconds / parts, self.memory)


Phase = Literal["tokenising", "encoding", "embedding", "vectorizing", "fitting"]
"""Tokenising and running a frozen encoder happen once for all splits. Each split then trains word vectors,
fits the rest of the representation, and fits the classifier."""

CostByPhase = Mapping[Phase, Cost]


def representation_cost(
    vectorizers: Sequence[Vectorizer], all_texts: int, training_texts: int, words_per_text: float
) -> CostByPhase:
    """Estimate the phases before the classifier's. Work that ``vectorizers`` share is counted once."""
    parts = [part for whole in vectorizers for part in parts_of(whole)]
    words, tokenising, encoding, vectorizing = max(training_texts * words_per_text, 1), 0.0, 0.0, 0.0
    waiting = 0.0
    for analysis in dict.fromkeys(analysis for part in parts for analysis in part.analyses()):
        if isinstance(analysis, Service):
            waiting += all_texts * _HOSTED_SECONDS_A_TEXT
        elif encoder := getattr(analysis, "encoder", None):
            encoding += all_texts * encoder_seconds(encoder, words_per_text)
        else:
            tokenising += 1e-6 * all_texts * (words_per_text + 5)
    trainers = {own for part in parts if isinstance(part, EmbeddingVectorizer) and (own := part.trainer())}
    embedding = sum(trainer.pace * words * trainer.dim * _epochs(trainer, words) for trainer in trainers)
    for part in parts:
        vectorizing += 0.01 + 2e-7 * words + isinstance(part, OnConcepts) * 2e-3 * words**0.5
    return {
        "tokenising": Cost(tokenising),
        "encoding": Cost(encoding, waiting),
        "embedding": Cost(embedding),
        "vectorizing": Cost(vectorizing),
    }


def encoder_seconds(encoder: Any, words_per_text: float) -> float:
    """Estimate the time to encode one text. It grows with the depth, and with the square of the width."""
    depth, tokens = max(getattr(encoder, "layers", None) or [6]), TOKENS_A_WORD * words_per_text + 4
    if isinstance(encoder, Transformer):
        reading = Tokenization.of(manifest(encoder.folder))
        tokens = min(tokens, reading.limit or reading.window)
    return float(2.5e-4 * tokens * depth / 12 * (encoder.dim / 384) ** 2)


def transform_seconds(vectorizer: Vectorizer, n_texts: int, words_per_text: float) -> float | None:
    """Estimate the time from one raw text to its features. None if a part runs code of unknown speed."""
    seconds = 0.0
    for analysis in dict.fromkeys(vectorizer.analyses()):
        if isinstance(analysis, Service):
            return None
        if (encoder := getattr(analysis, "encoder", None)) is None:
            seconds += 1e-6 * words_per_text
        elif isinstance(encoder, Transformer):
            seconds += encoder_seconds(encoder, words_per_text)
        else:
            return None
    for part in parts_of(vectorizer):
        if isinstance(part, OwnTransformer) or not type(part).__module__.startswith("vectorduel."):
            return None
        size = part.output_size(n_texts, words_per_text)
        seconds += (5e-7 if size.sparse else 1e-8) * size.values_per_text
    return seconds


def feature_seconds(size: Size) -> float:
    return (4e-8 if size.sparse else 1e-8) * size.stored_values


def parts_of(vectorizer: Vectorizer) -> Sequence[Vectorizer]:
    return vectorizer.parts if isinstance(vectorizer, Concatenation) else [vectorizer]


def _epochs(trainer: Any, words: float) -> float:
    """The trainer's epochs. Where it picks its own, skip-gram's rule stands in."""
    return float(trainer.epochs or min(max(9 * (1e6 / words) ** (1 / 3), 2), 100))


@dataclass(frozen=True)
class FeatureTiming:
    """The way from raw cells to features, which all of a candidate's classifiers share."""

    features: Features
    in_a_batch: Cost
    """Of all the rows."""
    alone: Cost
    """Of the middle row."""


def middle_row(cells: Cells) -> Cells:
    """The row of median length, of rows in order of their length."""
    return [[column[len(column) // 2]] for column in cells]


def time_features(inputs: Inputs, representation: Representation, cells: Cells) -> FeatureTiming:
    """Measure the making of features for these rows."""

    def features(cells: Cells) -> Features:
        return combine(inputs, representation.features(Documents(inputs.texts(cells))))

    row, may_wait, made = middle_row(cells), _holds_code(representation), list[Features]()
    features(row)  # Loads the model, and builds its indexes.
    in_a_batch = measured_cost(lambda: made.append(features(cells)), may_wait)
    return FeatureTiming(made[0], in_a_batch, measured_cost(lambda: features(row), may_wait))


def _holds_code(representation: Representation) -> bool:
    """Whether a part of it is a user's own object, and not plain data."""
    packed = Packed()
    packed.add(representation, "representation")
    return bool(packed.estimators)


def measured_cost(work: Callable[[], object], may_wait: bool = False) -> Cost:
    """Time ``work`` on one core, as the mean of as many runs as it takes for the clock to tell.

    Work that ``may_wait``, as a user's own code may, is also timed by the wall clock. It then runs alone,
    or its waits for Python's lock would count. Of its runs, the one that waited least is taken.
    """
    runs = 0
    waits: list[float] = []
    with with_no_other_step() if may_wait else nullcontext(), on_this_thread():
        start = time.thread_time()
        while (elapsed := time.thread_time() - start) < _LEAST_SECONDS and sum(waits) < _MOST_WAITING:
            before = waiting_clock() if may_wait else None
            work()
            runs += 1
            if before is not None:
                waits.append(max(waiting_clock() - before, 0))
    return Cost(elapsed / runs, min(waits, default=0.0))
