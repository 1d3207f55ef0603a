"""The embeddings ``openai:MODEL``, from any server that speaks OpenAI's protocol."""

from typing import Any

from vectorduel.features.methods.base import OutputSize, Vectorizer, no_vocabulary
from vectorduel.features.methods.hosted_fitted import EmbeddingService, HostedVectors
from vectorduel.features.methods.names import Term
from vectorduel.features.service import present_address
from vectorduel.features.text.documents import Analysis, Documents
from vectorduel.utils.errors import InputError

HOSTED = "openai"
_USUAL_WIDTH = 1536  # For estimates, which must send nothing.


class HostedEmbeddings(Vectorizer):
    """A hosted model's vector of each text, at unit length. The settings are ``EmbeddingService``'s."""

    def __init__(
        self,
        model: str,
        *,
        dimensions: int | None = EmbeddingService.dimensions,
        batch: int = EmbeddingService.batch,
        max_bytes: int = EmbeddingService.max_bytes,
        concurrency: int = EmbeddingService.concurrency,
        timeout: float = EmbeddingService.timeout,
    ) -> None:
        self.model = model
        self.dimensions = dimensions
        self.batch = batch
        self.max_bytes = max_bytes
        self.concurrency = concurrency
        self.timeout = timeout

    @property
    def service(self) -> EmbeddingService:
        return EmbeddingService(trained_at=present_address(), **self.get_params())

    def validate(self) -> None:
        self._require_counts(*([] if self.dimensions is None else ["dimensions"]))
        _ = self.service  # It checks the other settings.

    def analyses(self) -> list[Analysis[Any]]:
        return [self.service]

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        width = self.dimensions or _USUAL_WIDTH
        return OutputSize(width, width, sparse=False, signed=True)

    def _learn(self, documents: Documents) -> HostedVectors:
        if not (dim := documents.analysed(self.service).shape[1]):
            raise no_vocabulary(documents)
        return HostedVectors(dim, self.service)


def hosted_model(method: Term, embeddings: str | None) -> str | None:
    """The MODEL of ``mean:openai:MODEL``, or of ``openai:MODEL`` for short. None for any other part."""
    source = f"{HOSTED}:{embeddings or ''}" if method.name == HOSTED else embeddings or ""
    scheme, _, model = source.partition(":")
    if scheme != HOSTED:
        return None
    if method.name not in ("mean", HOSTED) or not model:
        raise InputError("A hosted model gives one vector a text. Write openai:MODEL, or mean:openai:MODEL.")
    return model
