"""Dates and times as people and programs write them, read as seconds since 1970."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from vectorduel.utils.errors import InputError

_HINT = "Write its dates as 2024-03-31, or name another column with --time."
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_COMPACT = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SPREADSHEET_1970 = 25_569  # Spreadsheets count days from 1900.
_NO_YEAR = datetime(4, 1, 1)
_ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11,
}  # fmt: skip


def is_day_first(values: Sequence[str], column: str | int) -> bool:
    """Whether 01/02/2024 is in February, as the column's other dates show. It is never guessed."""
    dates = [match for value in dict.fromkeys(values) if (match := _YEAR_LAST.search(value))]
    day_first = next((date[0] for date in dates if int(date[1]) > 12), None)
    month_first = next((date[0] for date in dates if int(date[3]) > 12), None)
    either = next((date[0] for date in dates if int(date[1]) != int(date[3])), None)
    short = [date for date in dates if len(date[4]) == 2]
    if len({date[1] for date in short}) < len({date[4] for date in short}) > 3:  # More years than days.
        raise InputError(f"In column {column!r}, {short[0][0]!r} could start or end with its year. {_HINT}")
    if day_first and month_first:
        raise InputError(
            f"Column {column!r} mixes day-first dates, such as {day_first!r}, with month-first ones, such as "
            f"{month_first!r}. {_HINT}"
        )
    if either and not (day_first or month_first):
        raise InputError(
            f"The dates in column {column!r} could be day-first or month-first, as {either!r} could. {_HINT}"
        )
    return day_first is not None


def read_times(
    values: Sequence[str], numbers: Sequence[int], column: str | int, day_first: bool
) -> list[float]:
    """Read ISO 8601, numbers with ``/``, ``.`` or ``-``, English month names, or a plain number."""
    seconds: dict[str, float] = {}
    for number, value in zip(numbers, values, strict=True):
        try:
            if value not in seconds:
                seconds[value] = _seconds(value.strip(), day_first)
        except (ValueError, ArithmeticError):
            raise InputError(
                f"Row {number} has {value[:60]!r} in column {column!r}, which is not a date with a year. "
                + _HINT
            ) from None
    return [seconds[value] for value in values]


def _seconds(value: str, day_first: bool) -> float:
    if re.fullmatch(r"\d+|\d{5,}[.,]\d+|\d\.\d+e\+\d\d", value):
        return _from_number(value.replace(",", "."))
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        moment = _from_words(value, day_first)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _from_number(digits: str) -> float:
    """20240331, a spreadsheet's count of days, or seconds since 1970 or their thousandths."""
    if len(digits) in _COMPACT and digits.startswith(("18", "19", "20")):
        with suppress(ValueError):
            return datetime.strptime(digits, _COMPACT[len(digits)]).replace(tzinfo=UTC).timestamp()
    number = float(digits)
    if 10_000 <= number < 80_000:
        return round((number - _SPREADSHEET_1970) * 86_400, 3)
    for unit in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / unit < 1e10:
            return number / unit
    raise ValueError(digits)


def _from_words(value: str, day_first: bool) -> datetime:
    from dateutil.parser import parse

    def zone(name: str | None, offset: int | None) -> int:
        if offset is None and name and name not in _ZONE_HOURS:
            raise ValueError(name)
        return _ZONE_HOURS.get(name or "", 0) * 3600 if offset is None else offset

    value = re.sub(r"(GMT|UTC)(?=[+-]\d)|\([\w ]+\)$", "", value)  # dateutil reads GMT+1 as POSIX does: west.
    value = re.sub(r"^(\d{4})年(\d+)月(\d+)日", r"\1-\2-\3 ", value)
    value = re.sub(r"^(\d\d?)\.(\d{4})$", r"\2-\1", value)
    swapped = day_first and _YEAR_LAST.search(value) is not None  # Or 2024/01/02 would be in February.
    moment = parse(value, default=_NO_YEAR, dayfirst=swapped, tzinfos=zone)
    if moment.year < 1000:
        raise ValueError(value)
    return moment
