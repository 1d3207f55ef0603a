"""Terms that a model must not keep: addresses, keys and long numbers that only one training text has.

A vocabulary is shipped with its model. Such terms would disclose a text, and say nothing about new ones.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from vectorduel.features.text.documents import Documents
from vectorduel.features.text.tokenizer import Tokenizer, Tokens

_KEY_OR_NUMBER = re.compile(r"(?:\d\D*){3}\d|[a-zA-Z]{16}|\b(?=\w{8})[^\W\d]*\d")
"""Four digits, 16 Latin letters in a row, or a word of eight characters with a digit."""
_ADDRESS = re.compile(r"\w@\w|://|www\.")


def one_off_secrets(
    terms: np.ndarray, texts_with: np.ndarray, texts: Iterable[str], tokenizer: Tokenizer
) -> np.ndarray:
    """Mark the words and runs of words to leave out. ``texts_with`` has the number of texts with each."""
    once = np.flatnonzero(texts_with == 1)
    addresses = tokenizer(_addresses(texts)).lists()
    pairs = {pair for words in addresses for pair in pairwise(words)}
    parts = {word for words in addresses for word in words}
    rare_parts = parts.intersection(terms[once])

    def is_secret(term: str) -> bool:
        words = term.split(" ")
        is_address = not (rare_parts.isdisjoint(words) and pairs.isdisjoint(pairwise(words)))
        return is_address or bool(_KEY_OR_NUMBER.search(term))

    # Of a million terms, few have a word that calls for a closer look.
    doubtful = parts | {term for term in terms if " " not in term and (len(term) >= 16 or not term.isalpha())}
    is_plain = map(doubtful.isdisjoint, map(str.split, terms[once]))
    once = once[~np.fromiter(is_plain, bool, len(once))]
    marked = np.zeros(len(terms), bool)
    marked[once] = np.fromiter(map(is_secret, terms[once]), bool, len(once))
    return marked


def without_one_off_secrets(documents: Documents, tokenizer: Tokenizer) -> Tokens:
    """The documents' tokens, less the words that ``one_off_secrets`` marks."""
    tokens = documents.analysed(tokenizer)
    texts_with = np.bincount(tokens.counts().indices, minlength=len(tokens.words))
    return tokens.only(~one_off_secrets(tokens.words, texts_with, documents, tokenizer))


def _addresses(texts: Iterable[str]) -> list[str]:
    """The e-mail addresses and URLs in the texts."""
    pieces = (piece for text in texts if _has_address_sign(text) for piece in text.split())
    return [piece for piece in pieces if _has_address_sign(piece) and _ADDRESS.search(piece)]


def _has_address_sign(text: str) -> bool:
    return "@" in text or "://" in text or "www." in text
