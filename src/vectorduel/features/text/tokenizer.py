"""The one tokeniser, and texts as integer ids."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import regex
import Stemmer
from scipy import sparse

from vectorduel.features.matrix import segments
from vectorduel.features.text.language import OWN_STOP_WORDS, STOP_WORD_LANGUAGES, stop_words
from vectorduel.utils.errors import InputError, unknown

# Han and hiragana are written without spaces, so each character is a token. Elsewhere a token is a run of
# letters and digits with their combining marks, and with the joiners that Persian and Indic words contain.
UNSPACED = r"\p{Han}\p{Hiragana}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
_TOKEN = regex.compile(
    rf"(?V1)[{UNSPACED}]\p{{M}}*|{_LETTER}(?:[{_LETTER}\p{{M}}]+|[\u200c\u200d](?=\p{{L}}))*"
)
_LONG_TEXT = 50_000
_ASCII_BREAKS = {code: " " for code in range(128) if not chr(code).isalnum()}


@dataclass(frozen=True)
class Tokens:
    """Documents as ids into ``words``: document i is ``ids[offsets[i]:offsets[i + 1]]``.

    ``words`` is sorted, and may hold words that these documents lack: a fold keeps its corpus's ids.
    Whatever is fitted must start from ``compact()``, or otherwise ignore the absent words.
    """

    ids: np.ndarray
    offsets: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, documents: Iterable[Iterable[str]]) -> "Tokens":
        index: defaultdict[str, int] = defaultdict(count().__next__)
        ids: list[int] = []
        offsets = [0]
        for document in documents:
            ids.extend(map(index.__getitem__, document))
            offsets.append(len(ids))
        return cls(np.array(ids, np.int32), np.array(offsets, np.int64), np.empty(0)).renamed(list(index))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: np.ndarray) -> "Tokens":
        at, offsets = segments(self.offsets, rows)
        return Tokens(self.ids[at], offsets, self.words)

    def renamed(self, names: Sequence[str]) -> "Tokens":
        """Call word i ``names[i]``. Equal names merge, and an empty name drops the word."""
        words = sorted(set(names))
        position = {word: i for i, word in enumerate(words)}
        ids = np.array([position[name] for name in names], np.int32)[self.ids]
        tokens = Tokens(ids, self.offsets, np.array(words, dtype=object))
        return tokens.only(tokens.words != "") if "" in position else tokens

    def only(self, wanted: np.ndarray) -> "Tokens":
        """The documents without the words for which ``wanted`` is false."""
        ids, offsets = self.ids, self.offsets
        if not (kept := wanted[ids]).all():
            ids, offsets = ids[kept], np.concatenate([[0], np.cumsum(kept)])[offsets]
        return Tokens((np.cumsum(wanted, dtype=np.int32) - 1)[ids], offsets, self.words[wanted])

    def compact(self) -> "Tokens":
        """The same documents, with only the words that occur in them."""
        return self.only(np.bincount(self.ids, minlength=len(self.words)) > 0)

    def counts(self) -> sparse.csr_array:
        """The document-term matrix, float32."""
        matrix = sparse.csr_array(
            (np.ones(len(self.ids), np.float32), self.ids.copy(), self.offsets.astype(np.int32)),
            shape=(len(self), len(self.words)),
        )
        matrix.sum_duplicates()
        return matrix

    def lists(self) -> list[list[str]]:
        flat = self.words[self.ids].tolist()
        return [flat[start:end] for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True)]


@dataclass(frozen=True)
class Tokenizer:
    """Split texts into words: runs of letters, digits and their marks, after Unicode NFC normalisation.

    Parameters
    ----------
    lowercase
        Put the texts in lower case first.
    stop_words
        The language whose stop words are dropped, such as ``english``.
    stem
        The language of the Snowball stemmer that runs last. ``porter`` is the original English algorithm.
    min_length
        Words with fewer characters are dropped, before stemming.

    Examples
    --------
    >>> from vectorduel import Tokenizer
    >>> Tokenizer(stop_words="english", stem="english")(["The parcels arrived!"]).lists()
    [['parcel', 'arriv']]
    """

    lowercase: bool = True
    stop_words: str | None = None
    stem: str | None = None
    min_length: int = 1
    _listed: tuple[str, tuple[str, ...]] | None = field(default=None, kw_only=True, repr=False)
    """A language and the library's stop words for it. A saved model holds them, as a library's can change."""

    def __post_init__(self) -> None:
        if not isinstance(self.lowercase, bool | np.bool_):
            raise InputError(f"lowercase must be true or false, not {self.lowercase!r}.")
        if not isinstance(self.min_length, int | np.integer):
            raise InputError(f"min_length must be a whole number, not {self.min_length!r}.")
        if self.stop_words is not None and str(self.stop_words) not in STOP_WORD_LANGUAGES:
            raise unknown("stop word language", str(self.stop_words), STOP_WORD_LANGUAGES)
        if self.stem is not None and self.stem not in Stemmer.algorithms():
            raise unknown("stemming language", str(self.stem), Stemmer.algorithms())
        language = None if self.stop_words in OWN_STOP_WORDS else self.stop_words
        if language != (self._listed[0] if self._listed else None):
            object.__setattr__(self, "_listed", language and (language, tuple(sorted(stop_words(language)))))

    @property
    def only_splits(self) -> bool:
        """Whether it keeps every word as ``split`` gives it."""
        return not (self.stop_words or self.stem or self.min_length > 1)

    def split(self, text: str) -> list[str]:
        """The words of a text, before stop words and stemming."""
        return list(self._words(text))

    def _words(self, text: str) -> Iterable[str]:
        if self.lowercase:
            text = text.lower()
        if text.isascii():  # The same tokens as the pattern gives, several times faster.
            return text.translate(_ASCII_BREAKS).split()
        text = unicodedata.normalize("NFC", text)
        if len(text) > _LONG_TEXT:  # A list would hold some 80 bytes for each Han character.
            return (match[0] for match in _TOKEN.finditer(text))
        return _TOKEN.findall(text)

    def __call__(self, texts: Sequence[str]) -> Tokens:
        tokens = Tokens.of(map(self._words, texts))
        if self.only_splits:
            return tokens
        stops = self.stops()
        kept = ["" if len(word) < self.min_length or word.lower() in stops else word for word in tokens.words]
        return tokens.renamed(Stemmer.Stemmer(self.stem).stemWords(kept) if self.stem else kept)

    def stops(self) -> frozenset[str]:
        if self._listed:
            return frozenset(self._listed[1])
        return stop_words(self.stop_words) if self.stop_words else frozenset()
