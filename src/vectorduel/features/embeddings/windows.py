"""How every encoder treats a long text."""

import warnings
from collections.abc import Callable, Sequence
from itertools import chain, islice, pairwise
from typing import TypeVar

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
# ELMo and Flair were trained on cased text with its punctuation. No real word has 50 characters.
_WORD = regex.compile(r"\w{1,50}|[^\w\s\p{C}]")


def warn_if_cut(lengths: Sequence[int], limit: int = TOKEN_LIMIT) -> None:
    if max(lengths, default=0) > limit:
        warnings.warn(  # It names no count, so that it is shown once, however the texts are batched.
            f"Some texts have more than {limit:,} tokens, and an encoder reads only the first "
            f"{limit:,}. Other methods, such as tfidf, read the whole text.",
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
    """For an encoder of whole words. ``run`` gives a matrix for each of a batch of windows."""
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
