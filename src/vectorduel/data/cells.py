"""Single cells: how a typed value becomes one, and which cells are missing, numbers or equal."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal
from numbers import Integral, Real

from vectorduel.data.limits import TOO_DEEP
from vectorduel.utils.errors import InputError

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "none", "\\n", "-", "?"})
"""How people and programs write that a number, a date or a flag is not known, in lower case."""
BOOLEANS = dict.fromkeys(("true", "t", "yes", "y"), "1") | dict.fromkeys(("false", "f", "no", "n"), "0")

_AROUND_A_NUMBER = re.compile(r"[\s$€£¥₹%'’]")
_NUMBER = re.compile(
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,3})?", re.ASCII
)
_SWAP_MARKS = str.maketrans(",.", ".,")
_DECIMAL = re.compile(r"\+?(-?)0*(\d+)(?:\.(\d*?)0*)?", re.ASCII)
_DEFUSED = re.compile(r"^'+(?=\s*[=+\-@])")


class Nested(str):
    """A list in a cell, as JSON. It may hold labels, and is never a text."""


class Number(str):
    """A cell that was given as a number. Its point is a decimal point, whatever a file would write."""


class Integer(Number):
    """A cell that was given as an integer."""


class Boolean(str):
    """A cell that was given as true or false."""


def cell(value: object) -> str:
    """A typed value as a person would write it: 1.0 is ``1``, and a missing value is empty."""
    if isinstance(value, str):
        return value if value.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", value)  # Half an emoji.
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Collection):
        first = next(iter(value), None)
        if isinstance(first, Real) and first % 1:
            return Nested("[...]")  # A vector, which is large and holds no labels.
        try:
            return Nested(json.dumps(value, default=_for_json, skipkeys=True))
        except RecursionError:
            raise InputError(TOO_DEEP) from None
    if value is None or type(value).__name__ == "NAType" or value != value:  # pandas' NA cannot be compared.
        return ""
    if type(value).__name__ in ("bool", "bool_"):  # NumPy's too.
        return Boolean(value)
    if isinstance(value, Integral):
        return Integer(value)
    return Number(str(value).removesuffix(".0")) if isinstance(value, Real | Decimal) else str(value)


def _for_json(value: object) -> object:
    if isinstance(value, bytes):
        return None
    if isinstance(value, Collection):
        return list(value)
    plain = value.item() if hasattr(value, "item") else value
    return plain if isinstance(plain, int | float) else cell(value)


def joined_text(parts: Iterable[str]) -> str:
    """The cells of several text columns as one text."""
    return "\n".join(part for part in parts if part.strip())


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def as_number(text: str, decimal_mark: str) -> Number | None:
    """``$1,200.50`` or, with a decimal comma, ``1.200,50 €``, as Python writes it. None for no number."""
    plain = _AROUND_A_NUMBER.sub("", unicodedata.normalize("NFKC", text).lower()).replace("\u2212", "-")
    if plain[:1] + plain[-1:] == "()":  # As accountants write a loss.
        plain = f"-{plain[1:-1]}"
    if decimal_mark == "," and not isinstance(text, Number):
        plain = plain.translate(_SWAP_MARKS)
    return Number(plain.replace(",", "")) if _NUMBER.fullmatch(plain) else None


def plain_value(text: str) -> str:
    """What the spellings of a class or a category have in common.

    Case, spacing and Unicode form do not count, nor the apostrophe that keeps a spreadsheet from running
    ``=1+1``. Equal numbers, such as ``1``, ``01`` and ``1.0``, are one value.
    """
    plain = _DEFUSED.sub("", " ".join(unicodedata.normalize("NFKC", text).lower().split()))
    if number := _DECIMAL.fullmatch(plain):
        sign, whole, fraction = number.groups()
        return f"{sign}{whole}.{fraction}" if fraction else f"{sign}{whole}"
    return plain
