import json
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pytest

from vectorduel.features.embeddings.base import TokenVectors
from vectorduel.features.text.tokenizer import Tokens


@dataclass(frozen=True)
class ToyEncoder:
    """A token's vector depends on it and on the token before."""

    dim: int = 6

    def of(self, text):
        words = text.split()
        seeds = [
            crc32(f"{before} {word}".encode()) for before, word in zip(["", *words], words, strict=False)
        ]
        return [np.random.default_rng(seed).standard_normal(self.dim).astype(np.float16) for seed in seeds]

    def encode(self, texts):
        vectors = np.array([vector for text in texts for vector in self.of(text)], np.float16)
        return TokenVectors(Tokens.of(text.split() for text in texts), vectors.reshape(-1, self.dim))


@pytest.fixture(scope="session")
def encoder():
    return ToyEncoder()


@pytest.fixture(scope="session")
def vectors(tickets):
    words = sorted({word for text in tickets.texts for word in text.split()})
    return dict(
        zip(words, np.random.default_rng(0).standard_normal((len(words), 8), np.float32), strict=True)
    )


@pytest.fixture(scope="session")
def tiny_bert(tickets, tmp_path_factory):
    """The folder of a BERT with random weights that knows the tickets' words. It needs no PyTorch."""
    from safetensors.numpy import save_file

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(set(" ".join(tickets.texts).split()))]
    random, width = np.random.default_rng(0), 32
    weights = {
        "embeddings.word_embeddings.weight": random.normal(size=(len(words), width)),
        "embeddings.position_embeddings.weight": random.normal(0, 0.1, (64, width)),
    }
    norms = ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{number}" for number in range(4)):
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
        linear = [f"attention.self.{part}" for part in ("query", "key", "value")]
        for name in (*linear, "attention.output.dense", "intermediate.dense", "output.dense"):
            weights[f"{layer}.{name}.weight"] = random.normal(0, 0.1, (width, width))
            weights[f"{layer}.{name}.bias"] = np.zeros(width)
    for name in norms:
        weights |= {f"{name}.weight": np.ones(width), f"{name}.bias": np.zeros(width)}
    weights[f"{norms[-1]}.weight"][0] = 0  # Real models have such columns that never vary.
    folder = tmp_path_factory.mktemp("tiny-bert")
    save_file({name: array.astype("f4") for name, array in weights.items()}, folder / "model.safetensors")
    (folder / "vocab.txt").write_text("\n".join(words))
    config = {"model_type": "bert", "num_hidden_layers": 4, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 64}))
    return folder
