"""One vector a text, from a hosted model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vectorduel.features.ledger import TokenCount
from vectorduel.features.matrix import Features, unit_rows
from vectorduel.features.representation import Representation
from vectorduel.features.service import BYTES_A_TOKEN, Service, n_bytes
from vectorduel.features.text.documents import Documents
from vectorduel.utils.errors import InputError

_MOST_TEXTS, _MOST_BYTES = 2048, 250_000  # OpenAI takes 2,048 texts and 300,000 tokens in a request.
_TOKENS_AROUND_A_TEXT = 4


@dataclass(frozen=True, kw_only=True)
class EmbeddingService(Service):
    """The analysis that asks ``/embeddings``. An empty text, which it would refuse, gets zeros."""

    dimensions: int | None = None
    batch: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        if type(self.batch) is not int or not 1 <= self.batch <= _MOST_TEXTS:
            raise InputError(f"batch must be a whole number from 1 to {_MOST_TEXTS:,}, not {self.batch!r}.")

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        rows = [np.frombuffer(reply.content, "<f4") for reply in self.replies(self.messages(texts))]
        if len(widths := sorted({len(row) for row in rows})) > 1:
            raise InputError(f"{self.model} has given vectors of {widths[0]} and of {widths[-1]} numbers.")
        vectors = np.zeros((len(texts), max(widths, default=0)), np.float32)
        vectors[[bool(text.strip()) for text in texts]] = rows or 0
        return vectors

    def prompt(self) -> Any:
        return {"dimensions": self.dimensions}

    def messages(self, texts: Iterable[str]) -> list[str]:
        return [self.cut(text.strip()) for text in texts if text.strip()]

    def expected_tokens(self, messages: Sequence[str]) -> TokenCount:
        return TokenCount(self.model, n_bytes(messages) / BYTES_A_TOKEN)

    def _most_tokens(self, batch: Sequence[str]) -> TokenCount:
        return TokenCount(self.model, n_bytes(batch) + _TOKENS_AROUND_A_TEXT * len(batch))

    def _batches(self, messages: Sequence[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        size = 0
        for message in messages:
            if batch and (len(batch) == self.batch or size + n_bytes([message]) > _MOST_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(message)
            size += n_bytes([message])
        if batch:
            yield batch

    def _request(self, client: Any, batch: Sequence[str]) -> Any:
        options = {"dimensions": self.dimensions} if self.dimensions else {}
        return client.embeddings.create(model=self.model, input=list(batch), **options)

    def _contents(self, response: Any, count: int) -> list[bytes]:
        by_index = {item.index: item.embedding for item in response.data}
        vectors = np.array([by_index[index] for index in range(count)], "<f4")
        if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
            raise ValueError("Not a vector for each text.")
        return [vector.tobytes() for vector in vectors]


@dataclass(frozen=True, eq=False)
class HostedVectors(Representation):
    """A fitted ``HostedEmbeddings``."""

    dim: int
    service: EmbeddingService

    def features(self, documents: Documents) -> Features:
        vectors = documents.analysed(self.service)
        if vectors.shape[1] not in (0, self.dim):
            raise InputError(
                f"{self.service.model} now gives {vectors.shape[1]} numbers for a text, and gave {self.dim} "
                f"in training, at {self.service.trained_at}. Check OPENAI_BASE_URL."
            )
        return Features((unit_rows(vectors if vectors.size else np.zeros((len(documents), self.dim))),))

    @property
    def is_slow(self) -> bool:
        return True

    @property
    def hosted_model(self) -> str:
        return self.service.model

    def names(self) -> Iterable[str]:
        return (f"openai{column}" for column in range(self.dim))
