"""Deciding once, on all training rows, whether a feature holds categories, numbers or dates."""

import re
from collections import Counter
from collections.abc import Sequence

from vectorduel.data.cells import BOOLEANS, as_number, is_missing, plain_value
from vectorduel.data.schema import Field
from vectorduel.data.table import listed
from vectorduel.data.times import DAY_FIRST, MONTH_FIRST, infer_time_format, read_time
from vectorduel.utils.errors import InputError

KINDS = ("category", "number", "decimal-comma", "date")
"""What may follow a feature's name and a colon."""
FEW_VALUES = 30
"""Up to this many numbers each get a feature of their own, so it does not matter whether they are codes."""
_FEW_WORDS = 5  # Such as "unknown" or "pending", in a column of numbers.


def infer_feature(
    name: str, cells: Sequence[str], kind: str | None, time_format: str | None, notices: list[str]
) -> Field:
    """``kind`` is the user's word for the column, if there is one. Each doubt gets a notice."""
    filled = Counter((type(text), text) for text in cells if not is_missing(text))
    values = [text for _, text in filled]
    if kind == "category":
        return Field("category", name)
    if kind == "date" or (kind is None and _are_dates(values)):
        fits = time_format and all(read_time(text, time_format) is not None for text in values)
        return Field("date", name, infer_time_format(values, name, time_format if fits else None))

    with_point, with_comma = ({text for text in values if as_number(text, mark)} for mark in ".,")
    mark = "," if kind == "decimal-comma" or (len(with_comma) > len(with_point)) else "."
    numbers = with_point | with_comma
    words = sorted({plain_value(text) for text in values if text not in numbers})
    if values and set(words) <= set(BOOLEANS) and set(map(plain_value, numbers)) <= {"0", "1"}:
        return Field("number", name, ".")
    if kind is None:
        are_padded = any(re.fullmatch(r"0\d+", text.strip()) for text in numbers)
        if not numbers or are_padded or not _stand_for_missing(words, numbers):
            return _category(name, filled, len(numbers), notices)
    elif not numbers:
        raise InputError(f"The feature {name!r} holds no number. Use --feature {name}:category.")

    if words:
        notices.append(
            f"The feature {name!r} is read as numbers, and {listed(list(map(repr, words)), 5)} as missing. "
            f"If it holds categories, use --feature {name}:category."
        )
    marked = [text for text in numbers if type(text) is str and re.search("[.,]", text)]
    if kind is None and marked and set(marked) <= with_point & with_comma:
        notices.append(
            f"In the feature {name!r}, {min(marked)!r} is read as {as_number(min(marked), mark)}. "
            f"If it has decimal commas, use --feature {name}:decimal-comma."
        )
    are_whole = all(plain_value(text).isdigit() for text in numbers)
    may_be_codes = kind is None and are_whole and len(numbers) > FEW_VALUES
    if may_be_codes:
        use = (
            "as a quantity and, if labels go with single values, as codes"
            if len(numbers) * 2 <= filled.total()
            else "as a quantity"
        )
        notices.append(
            f"The feature {name!r} holds whole numbers, which are used {use}. To choose, use "
            f"--feature {name}:number or {name}:category."
        )
    is_code = may_be_codes and len(numbers) * 2 <= filled.total()
    return Field("code" if is_code else "number", name, mark, tuple(words))


def _stand_for_missing(words: list[str], numbers: set[str]) -> bool:
    """Whether these words are gaps among quantities, and not codes such as ``A3`` among codes."""
    with_digits = sum(any(map(str.isdigit, word)) for word in words)
    if len(numbers) <= FEW_VALUES and all(plain_value(text).isdigit() for text in numbers):
        return not words or (len(words) == 1 < len(numbers) and not with_digits)
    return with_digits <= max(_FEW_WORDS, len(numbers) / 20) and len(words) <= max(
        _FEW_WORDS, len(numbers) / 4
    )


def _are_dates(values: list[str]) -> bool:
    """Only with a year of four digits, as 1.2.10 may be a version. Plain numbers stay numbers."""

    def is_date(text: str) -> bool:
        has_year = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", text) and not as_number(text, ".")
        orders = (DAY_FIRST, MONTH_FIRST) if has_year and not as_number(text, ",") else ()
        return any(read_time(text, order) is not None for order in orders)

    sample = values[:100]
    return sum(map(is_date, sample)) > len(sample) * 0.9


def _category(name: str, filled: Counter[tuple[type, str]], numbers: int, notices: list[str]) -> Field:
    if numbers > FEW_VALUES:
        notices.append(
            f"The feature {name!r} is read as categories. If it is a quantity, use --feature {name}:number."
        )
    if sum(count for count in filled.values() if count > 1) * 2 < filled.total() or not filled:
        notices.append(
            f"Few values of the feature {name!r} occur twice, so it can teach little. "
            f"If it is a text, use --text {name}."
        )
    return Field("category", name)
