"""Word2Vec, trained by gensim."""

from dataclasses import dataclass

from vectorduel.features.embeddings.table import VectorTable
from vectorduel.features.embeddings.training import Trainer, fit_gensim
from vectorduel.features.text.tokenizer import Tokens
from vectorduel.utils.errors import unknown
from vectorduel.utils.threads import off_the_clock

ARCHITECTURES = ("skipgram", "cbow")


@dataclass(frozen=True)
class Word2Vec(Trainer):
    """Word2Vec with negative sampling, trained on your texts."""

    architecture: str = "skipgram"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.architecture not in ARCHITECTURES:
            raise unknown("architecture", str(self.architecture), ARCHITECTURES)

    def train(self, tokens: Tokens, seed: int) -> VectorTable:
        with off_the_clock():
            from gensim import models

        tokens = self.frequent(tokens)
        skipgram = self.architecture == "skipgram"
        model = models.Word2Vec(
            vector_size=self.dim,
            window=self.window,
            epochs=self.passes(tokens, 9 if skipgram else 25),  # A CBOW epoch costs about a third as much.
            sg=int(skipgram),
            min_count=1,
            workers=1,
            seed=seed,
        )
        trained = fit_gensim(model, tokens)
        return VectorTable(trained.index_to_key, trained.vectors)
