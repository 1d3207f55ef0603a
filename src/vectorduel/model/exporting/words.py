"""A text's words and n-grams in a graph.

A graph has no strings of its own making, so each term is known by a 64-bit key: the sum of its code points,
each times a fixed random number for its place. An unknown term has a known one's key once in 10^12 or so.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import shake_128

import numpy as np
import regex

from vectorduel.features.text.tokenizer import UNSPACED, Tokenizer
from vectorduel.model.exporting.characters import SPACE, assigned, normalised
from vectorduel.model.exporting.graph import Value, cannot_export

_RANDOM = np.frombuffer(shake_128(b"places").digest(8 * 257), "<i8") | 1
_PLACES, _NEXT_WORD = _RANDOM[:-1], _RANDOM[-1:]
_EDGE = 1
"""The key of a space by itself, which is counted at each edge of a word."""

_DIGIT, _LETTER, _UNSPACED_LETTER, _UNSPACED_SIGN, _JOINER, _MARK = range(1, 7)
_CONTINUES, _STARTS = 1, 2
_ROLES = np.zeros((_MARK + 1, _MARK + 1), np.int32)
"""What a character does to a word, by the kind before it and its own. 0 is outside any word."""
_ROLES[:, [_DIGIT, _LETTER, _UNSPACED_LETTER, _UNSPACED_SIGN]] = _STARTS
_ROLES[np.ix_([_DIGIT, _LETTER], [_DIGIT, _LETTER])] = _CONTINUES
_ROLES[[_DIGIT, _LETTER, _UNSPACED_LETTER, _UNSPACED_SIGN], _MARK] = _CONTINUES
_PATTERNS = {  # A later one wins.
    _JOINER: "[\u200c\u200d]",
    _DIGIT: r"\p{N}",
    _LETTER: r"\p{L}",
    _UNSPACED_SIGN: f"[{UNSPACED}]",
    _UNSPACED_LETTER: rf"(?=\p{{L}})[{UNSPACED}]",
    _MARK: r"\p{M}",
}


def keys_of(terms: Iterable[str]) -> np.ndarray:
    """The key that the graph gives each of these words or runs of characters."""
    terms = list(terms)
    codes = np.frombuffer("".join(terms).encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)
    edges = np.cumsum([0, *map(len, terms)])
    places = np.arange(len(codes)) - np.repeat(edges[:-1], np.diff(edges))
    return np.diff(np.r_[0, np.cumsum((codes + 1) * _PLACES[places % len(_PLACES)])][edges])


@dataclass(eq=False)
class Words:
    """The characters of a text's words, and which of them start one."""

    codes: Value
    starts: Value

    @classmethod
    def of(cls, codes: Value, tokenizer: Tokenizer) -> "Words":
        """What ``tokenizer`` makes of a normalised text."""
        if tokenizer.stem:
            raise cannot_export(f"the {tokenizer.stem} stemmer")
        kind = codes.pick(_kinds()).astype(np.int32)

        def roles(base: Value) -> Value:
            return (base.previous() * len(_ROLES) + kind).pick(_ROLES.ravel())

        def with_marks() -> Value:
            unmarked = kind < _MARK
            base = kind[unmarked][unmarked.cumsum() - 1]  # A mark goes with the character before it.
            in_run = base.equals(_DIGIT) | base.equals(_LETTER)
            is_letter = kind.equals(_LETTER) | kind.equals(_UNSPACED_LETTER)
            joins = kind.equals(_JOINER) & in_run.previous() & is_letter.following()
            return joins.where(_CONTINUES, roles(joins.where(_LETTER, base)))

        role = codes.graph.choose(kind.max() >= _JOINER, with_marks, lambda: roles(kind))
        inside = role > 0
        words = cls(codes[inside], role[inside] > _CONTINUES)
        if tokenizer.min_length > 1:
            words = words.only(words.lengths >= tokenizer.min_length)
        if stops := sorted(tokenizer.stops()):
            words = words.only(
                (words if tokenizer.lowercase else words.folded()).keys.find(keys_of(stops)) < 0
            )
        return words

    @cached_property
    def word(self) -> Value:
        """For each character, the number of its word."""
        return self.starts.cumsum() - 1

    @cached_property
    def firsts(self) -> Value:
        return self.codes.positions[self.starts]

    @cached_property
    def lengths(self) -> Value:
        return self.total(self.codes.graph.full(self.codes.size, 1))

    @cached_property
    def keys(self) -> Value:
        places = (self.codes.positions - self.firsts[self.word]) % len(_PLACES)
        return self.total((self.codes + 1) * places.pick(_PLACES))

    def total(self, values: Value) -> Value:
        """Each word's sum of a value for each character."""
        return values.sums(self.word, self.firsts.size)

    def only(self, wanted: Value) -> "Words":
        kept = wanted[self.word]
        return Words(self.codes[kept], self.starts[kept])

    def framed(self, before: int, after: int) -> "Words":
        """The words, each with one more character at either end."""
        graph, count = self.codes.graph, self.firsts.size
        size, firsts = self.codes.size + count * 2, self.firsts + self.firsts.positions * 2
        starts = graph.full(count, 1).sums(firsts, size) > 0
        frames = starts.where(before, graph.value(after))
        return Words(
            frames.op("ScatterElements", self.codes.positions + self.word * 2 + 1, self.codes), starts
        )

    def folded(self) -> "Words":
        """The words in lower case."""
        spaced = self.codes.graph.concat([SPACE], self.framed(SPACE, SPACE).codes, [SPACE])
        codes = normalised(spaced, lowercase=True)
        is_space = codes.equals(SPACE)
        inside = ~is_space
        return Words(codes[inside], is_space.previous()[inside])


def word_runs(words: Words, longest: int, terms: np.ndarray) -> Value:
    """For each run of up to ``longest`` words, its position in ``terms``, or -1."""
    runs = [words.keys]
    for length in range(1, longest):
        runs.append(runs[-1][:-1] * _NEXT_WORD + words.keys[length:])
    parts = [term.split(" ") for term in terms]
    keys, lengths = np.zeros(len(parts), np.int64), np.array([len(part) for part in parts])
    for place in range(lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > place)
        keys[longer] = keys[longer] * _NEXT_WORD + keys_of(parts[term][place] for term in longer)
    return words.codes.graph.concat(*runs).find(keys)


def character_runs(codes: Value, longest: int, terms: np.ndarray) -> Value:
    """The same for runs of characters. No term has a space inside, so runs across words are not found."""
    padded = codes.graph.concat(codes, [SPACE] * longest) + 1
    runs = (padded[codes.positions.column() + np.arange(longest)] * np.resize(_PLACES, longest)).cumsum(
        axis=1
    )
    is_space = codes.equals(SPACE)
    edges = (is_space ^ is_space.previous()).astype(np.int64)  # It is _EDGE, or 0.
    return codes.graph.concat(runs.reshape(-1), edges).find(np.where(terms == " ", _EDGE, keys_of(terms)))


@cache
def _kinds() -> np.ndarray:
    kinds = np.zeros(0x110000, np.uint8)
    for kind, pattern in _PATTERNS.items():
        kinds[list(map(ord, regex.findall(pattern, assigned())))] = kind
    return kinds
