"""Splitting texts into the windows of tokens that an encoder reads."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import regex

from vectorduel.features.embeddings.base import TokenVectors
from vectorduel.features.text.tokenizer import Tokens
from vectorduel.utils.errors import InputError
from vectorduel.utils.threads import thread_map

T = TypeVar("T")

TOKEN_LIMIT = 1024
WIDEST_WINDOW = 256
_BATCH_WINDOWS = 32
_CHARACTERS_A_TOKEN = 100  # No more is tokenised, as that takes hundreds of bytes for each character.
# ELMo and Flair were trained on cased text with its punctuation. No real word has 50 characters.
_WORD = regex.compile(r"\w{1,50}|[^\w\s\p{C}]")


@dataclass(frozen=True)
class Tokenization:
    """A transformer's prompt and limits. The defaults suit one without sentence-transformers' settings."""

    window: int = WIDEST_WINDOW
    """The most tokens that the model sees at once, with the prompt and the special tokens."""
    limit: int | None = TOKEN_LIMIT
    """The most tokens of a text that are read. ``None`` means as many as fit one window."""
    prompt: str = ""
    lowercase: bool = False
    keeps_end: bool = False
    """Whether a long text loses its start, and with it the prompt, in place of its end."""

    @classmethod
    def of(cls, manifest: Mapping[str, Any]) -> Self:
        return cls(**{field.name: manifest[field.name] for field in fields(cls) if field.name in manifest})


class Splitter:
    """Turns texts into windows of token ids. Any number of threads may use it at once."""

    def __init__(self, tokenizer_file: Path, tokenization: Tokenization) -> None:
        from tokenizers import Tokenizer

        described = json.loads(tokenizer_file.read_text("utf-8"))
        tokenizer = Tokenizer.from_str(json.dumps(described | {"truncation": None, "padding": None}))
        # From version 1.0, a tokenizer is compiled before use.
        self.tokenizer: Any = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self.tokenization = tokenization
        bare, framed = self.pieces("a"), self.tokenizer.encode("a").ids
        at = framed.index(bare[0])
        self.before, self.after = framed[:at], framed[at + len(bare) :]
        self.prompt_length = len(self.pieces(tokenization.prompt))
        self.width = tokenization.window - len(self.before) - self.prompt_length - len(self.after)
        if self.width < 1:
            raise InputError(f"The model's window of {tokenization.window} tokens leaves no room for a text.")

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """For each text, its windows, each with the prompt and the special tokens. An empty text has none."""
        limit = self.tokenization.limit or self.width
        by_text, lengths = [], []
        for text in texts:
            text, most = text.strip(), _CHARACTERS_A_TOKEN * limit
            read = text[-most:] if self.tokenization.keeps_end else text[:most]
            # The two are split together, as a piece may begin with the space that ends the prompt.
            pieces = self.pieces(self.tokenization.prompt + read)
            lengths.append(len(pieces) - self.prompt_length if len(text) <= most else limit + 1)
            if self.tokenization.keeps_end:
                pieces = pieces[-self.prompt_length - limit :]
            prompt, own = pieces[: self.prompt_length], pieces[self.prompt_length :]
            by_text.append(
                [self.before + prompt + part + self.after for part in windows(own[:limit], self.width)]
            )
        warn_if_cut(lengths, limit)
        return by_text

    def pieces(self, text: str) -> list[int]:
        without_surrogates = text.strip().encode(errors="replace").decode()
        cased = without_surrogates.lower() if self.tokenization.lowercase else without_surrogates
        return self.tokenizer.encode(cased, add_special_tokens=False).ids


def warn_if_cut(lengths: Sequence[int], limit: int = TOKEN_LIMIT) -> None:
    if max(lengths, default=0) > limit:
        warnings.warn(  # It names no count, so that it is shown once, however the texts are batched.
            f"Some texts have more than {limit:,} tokens, and an encoder reads only "
            "that many. Other methods, such as tfidf, read the whole text.",
            stacklevel=2,
        )


def windows(tokens: list[T], width: int) -> list[list[T]]:
    """The tokens up to the limit, in the fewest windows of at most ``width``, as equal as they can be."""
    length = min(len(tokens), TOKEN_LIMIT)
    count = -(-length // width)
    edges = [length * i // count for i in range(count + 1)] if count else []
    return [tokens[start:end] for start, end in pairwise(edges)]


def as_float16(vectors: np.ndarray) -> np.ndarray:
    if not np.isfinite(vectors).all():
        raise InputError("The encoder gives NaN or infinity for these texts. Use another model or export.")
    return vectors.clip(-65504, 65504).astype(np.float16)


def encode_words(
    texts: Sequence[str], dim: int, run: Callable[[list[list[str]]], list[np.ndarray]]
) -> TokenVectors:
    """Encode texts with a model of whole words. ``run`` gives a matrix for each of a batch of windows."""
    words = [[match[0] for match in islice(_WORD.finditer(text), TOKEN_LIMIT + 1)] for text in texts]
    warn_if_cut([len(text) for text in words])
    parts = list(chain.from_iterable(windows(text, WIDEST_WINDOW) for text in words))
    edges = np.cumsum([0, *map(len, parts)])
    vectors = np.empty((edges[-1], dim), np.float16)
    order = np.argsort(-np.diff(edges), kind="stable")

    def fill(start: int) -> None:
        batch = order[start : start + _BATCH_WINDOWS]
        for at, matrix in zip(batch, run([parts[at] for at in batch]), strict=True):
            vectors[edges[at] : edges[at + 1]] = as_float16(matrix)

    thread_map(fill, range(0, len(parts), _BATCH_WINDOWS))
    # The names serve IDF weights and explanations, where case does not count.
    return TokenVectors(Tokens.of([word.lower() for word in text[:TOKEN_LIMIT]] for text in words), vectors)
