"""A text as code points in a graph, with Python's ``lower`` and NFC.

ONNX's own string operators depend on the machine's locale, so all is done on integers, by tables.
A text always has a space at each end, so every character has a neighbour on both sides.
"""

import sys
from collections.abc import Callable
from functools import cache
from unicodedata import combining, normalize

import numpy as np
import regex

from vectorduel.model.exporting.graph import Value

SPACE = ord(" ")
_UNKNOWN = 0xD800
"""Stands for a character that no table knows. No valid text has this code."""
_LONGEST_DECOMPOSITION = 4


@cache
def assigned() -> str:
    """Every character that Unicode gives a meaning."""
    every = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return regex.sub(r"[\p{Cn}\p{Co}\p{Cs}]+", "", every)


def code_points(text: Value, alphabet: str) -> Value:
    """The characters of one text. All white space becomes a space."""
    codes = dict(zip(alphabet, map(ord, alphabet), strict=True))
    codes |= dict.fromkeys(filter(str.isspace, assigned()), SPACE)
    padded = (
        text.graph.value(" ", object).op("StringConcat", text).op("StringConcat", np.array([" "], object))
    )
    characters = padded.op("Tokenizer", mark=0, mincharnum=1, pad_value="", separators=[""])
    return characters.reshape(-1).mapped(codes, _UNKNOWN)


def normalised(codes: Value, lowercase: bool) -> Value:
    """``normalize("NFC", text.lower())``. Most texts need only one look-up for each character."""

    def plain() -> Value:
        shifts = {code: ord(lower) - code for code, lower in _changes(str.lower).items() if len(lower) == 1}
        return codes + codes.mapped(shifts, 0) if lowercase else codes

    def in_full() -> Value:
        return _composed(replaced(_final_sigmas(codes), str.lower) if lowercase else codes)

    return codes.graph.choose(codes.find(_in_need_of_context()).max() >= 0, in_full, plain)


def replaced(codes: Value, change: Callable[[str], str]) -> Value:
    """Put ``change(character)``, which may be several characters, in place of each."""
    changes = _changes(change)
    lengths = np.array([*map(len, changes.values()), 1])
    new = np.array([*map(ord, "".join(changes.values())), -1])
    found = codes.find(changes)
    at, source = found.pick(lengths.cumsum() - lengths).spans(found.pick(lengths))
    return (found[source] < 0).where(codes[source], at.pick(new))


def utf8(codes: Value) -> tuple[Value, Value]:
    """Four bytes for each character, and how many of them count."""
    extra = (codes.column() >= [0x80, 0x800, 0x10000]).astype(np.int64).sum(keepdims=False)
    divisors = np.array([[64 ** max(more - byte, 0) for byte in range(4)] for more in range(4)])
    marks = np.array([[first, 0x80, 0x80, 0x80] for first in (0, 0xC0, 0xE0, 0xF0)])
    return codes.column() // extra.pick(divisors) % [128, 64, 64, 64] + extra.pick(marks), extra + 1


def _final_sigmas(codes: Value) -> Value:
    """A capital sigma that ends a word has a small letter of its own. Marks and apostrophes do not count."""
    roles = codes.mapped(_case_roles(), 0)
    counts = roles >= 0
    cased = roles[counts] > 0
    ends_word = (cased.previous() & ~cased.following())[counts.cumsum() - 1]
    return (ends_word & codes.equals(ord("Σ"))).where(ord("ς"), codes)


def _composed(codes: Value) -> Value:
    """NFC: decompose, sort the marks after each base, then let each base absorb one character at a time."""
    graph, classes = codes.graph, {ord(one): combining(one) for one in filter(combining, assigned())}
    codes = replaced(codes, _decomposed)
    rank = codes.mapped(classes, 0)
    order = rank.equals(0).cumsum() * 256 + rank
    codes = codes[graph.ops("TopK", [order, order.size], [np.int64] * 2, largest=0)[1]]
    for _ in range(_LONGEST_DECOMPOSITION - 1):
        rank = codes.mapped(classes, 0)
        is_base, before = rank.equals(0), rank.previous()
        base = codes.positions[is_base][is_base.cumsum(exclusive=True) - 1]
        joined = (codes[base] * 2**21 + codes).mapped(_compositions())
        able = (joined >= 0) & (before.equals(0) | (before < rank))
        so_far = able.cumsum()
        absorbed = able & (so_far - so_far[base]).equals(1)
        codes = codes.op("ScatterElements", base[absorbed], joined[absorbed])[~absorbed]
    return codes


def _decomposed(character: str) -> str:
    return (
        character if "가" <= character <= "힣" else normalize("NFD", character)
    )  # Hangul would only rejoin.


@cache
def _changes(change: Callable[[str], str]) -> dict[int, str]:
    return {ord(one): new for one in assigned() if (new := change(one)) != one}


@cache
def _compositions() -> dict[int, int]:
    """Two codes in one number, and the character that they compose."""
    parts = {one: normalize("NFD", one) for one in assigned() if normalize("NFC", one) == one}
    return {
        ord(normalize("NFC", own[:-1])) * 2**21 + ord(own[-1]): ord(one)
        for one, own in parts.items()
        if len(own) > 1
    }


@cache
def _case_roles() -> dict[int, int]:
    """1 for a letter with case, and -1 for what the rule of the final sigma skips, as Python has them."""
    roles = {ord(one): -1 for one in assigned() if f"A{one}Σ".lower().endswith("ς")}
    return roles | {code: 1 for code in roles if f"{chr(code)}Σ".lower().endswith("ς")}


@cache
def _in_need_of_context() -> list[int]:
    """The characters whose lower case or normal form depends on their neighbours, or has another length."""
    absorbed = {chr(pair % 2**21) for pair in _compositions()}
    odd = {one for one in assigned() if combining(one) or normalize("NFC", one) != one} | absorbed
    capitals = {chr(code) for code, lower in _changes(str.lower).items() if lower[1:] or lower in odd}
    return sorted(map(ord, {"Σ", *odd, *capitals}))
