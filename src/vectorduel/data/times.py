"""Dates and times as people and programs write them, read as seconds since 1970."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from vectorduel.data.cells import is_missing
from vectorduel.utils.errors import InputError

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
TIME_HINT = (
    "Write its dates as 2024-03-31, or give --time-format: day-first, month-first, or a pattern such as "
    "%d/%m/%Y."
)

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_COMPACT = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_HOURLY = "%Y%m%d%H"  # As many digits as Unix time has, so only the whole column can tell.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_1970 = 25_569  # Spreadsheets count days from 1900.
_NO_YEAR = datetime(4, 1, 1)
_ZONE_NAME = re.compile(r"\[?\b([A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+)+)\]?$")
_ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11,
}  # fmt: skip


def infer_time_format(cells: Iterable[str], column: object, given: str | None = None) -> str:
    """The format of a column, or "" if each date speaks for itself. Day against month is never guessed."""
    values = [value.strip() for value in dict.fromkeys(cells) if not is_missing(value)]
    dates = [match for value in values if (match := _YEAR_LAST.search(value))]
    _check_not_half_swapped(values, dates, column)
    if given:
        return given
    tens = [value for value in values if re.fullmatch(r"(19|20)\d{8}(\.0)?", value)]
    if sum(read_time(value, _HOURLY) is not None for value in tens) * 2 > len(values):
        return _HOURLY
    day_first = next((date[0] for date in dates if int(date[1]) > 12), None)
    month_first = next((date[0] for date in dates if int(date[3]) > 12), None)
    either = next((date[0] for date in dates if int(date[1]) != int(date[3])), None)
    short = [date for date in dates if len(date[4]) == 2]
    if len({date[1] for date in short}) < len({date[4] for date in short}) > 3:  # More years than days.
        raise InputError(
            f"In column {column!r}, {short[0][0]!r} could start or end with its year. {TIME_HINT}"
        )
    if day_first and month_first:
        raise InputError(
            f"Column {column!r} mixes day-first dates, such as {day_first!r}, with month-first ones, such as "
            f"{month_first!r}. Write them all as 2024-03-31."
        )
    if either and not (day_first or month_first):
        raise InputError(
            f"The dates in column {column!r} could be day-first or month-first, as {either!r} could. "
            + TIME_HINT
        )
    return DAY_FIRST if day_first else MONTH_FIRST if month_first else ""


def _check_not_half_swapped(values: list[str], dates: list[re.Match[str]], column: object) -> None:
    """A spreadsheet of another locale reads 05/01 the wrong way round, and leaves 13/01 as text."""
    if not dates or len(values) < 6 or any(max(int(date[1]), int(date[3])) <= 12 for date in dates):
        return
    others = [read_time(value, "") for value in values if not _YEAR_LAST.search(value)]
    days = [_EPOCH + timedelta(seconds=seconds) for seconds in others if seconds is not None]
    swapped = [day for day in days if day.day != day.month]
    if swapped and all(day.day <= 12 for day in days):
        raise InputError(
            f"Column {column!r} has dates as text, such as {dates[0][0]!r}, wherever the day is over 12, and "
            f"real dates elsewhere. A spreadsheet may have swapped day and month in those, as in "
            f"{swapped[0]:%Y-%m-%d}. Use the file from before it was opened there, with --time-format."
        )


def read_time(text: str, time_format: str) -> float | None:
    """Seconds since 1970, or None for a cell that does not fit. ISO 8601 fits every format."""
    text = re.sub(r"^(\d+)\.0+$", r"\1", text.strip())
    try:
        if "%" in time_format:
            moment = _from_pattern(text, time_format)
        elif re.fullmatch(r"\d+|\d{5,}[.,]\d+|\d\.\d+e\+\d\d", text):
            moment = _from_number(text.replace(",", "."))
        else:
            moment = _from_words(text, time_format)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, ArithmeticError, LookupError, re.error):
        return None
    return seconds if 1000 <= moment.year < 9999 else None


def as_iso(seconds: float) -> str:
    return (_EPOCH + timedelta(seconds=seconds)).isoformat()


def _from_pattern(text: str, pattern: str) -> datetime:
    if not re.search("%[YyGcx]", pattern):
        raise ValueError("no year")
    try:
        moment = datetime.strptime(text, pattern)
    except ValueError:
        if not re.match(r"\d{4}-\d\d-\d\d", text):
            raise
        return datetime.fromisoformat(text)
    if text.isdigit() and moment.strftime(pattern) != text:
        raise ValueError(text)  # strptime would take 2024013209 for the 3rd of January.
    return moment


def _from_number(digits: str) -> datetime:
    """20240331, a spreadsheet's count of days, or Unix time in seconds to nanoseconds."""
    if len(digits) in _COMPACT and digits.startswith(("18", "19", "20")):
        with suppress(ValueError):
            return _from_pattern(digits, _COMPACT[len(digits)])
    number = float(digits)
    if 10_000 <= number < 80_000:
        return _EPOCH + timedelta(seconds=round((number - _SPREADSHEET_1970) * 86_400, 3))
    for unit in (1, 1e3, 1e6, 1e9):
        if 3e8 <= number / unit < 1e10:  # From 1979, so that a wrong 202413011200 is no time in 1976.
            return _EPOCH + timedelta(seconds=number / unit)
    raise ValueError(digits)


def _from_words(text: str, order: str) -> datetime:
    """ISO 8601, numbers with ``/``, ``.`` or ``-``, or English month names."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if named := _ZONE_NAME.search(text):
        moment = _from_words(text[: named.start()].strip(), order)
        return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(named[1]))
    from dateutil.parser import parse

    def zone(name: str | None, offset: int | None) -> int:
        return (_ZONE_HOURS[name] * 3600 if name else 0) if offset is None else offset

    text = re.sub(r"(GMT|UTC)(?=[+-]\d)|\([\w ]+\)$", "", text)  # dateutil reads GMT+1 as POSIX does: west.
    text = re.sub(r"^(\d{4})年(\d+)月(\d+)日", r"\1-\2-\3 ", text)
    text = re.sub(r"^(\d\d?)\.(\d{4})$", r"\2-\1", text)
    return parse(_YEAR_LAST.sub(lambda date: _year_first(date, order), text), default=_NO_YEAR, tzinfos=zone)


def _year_first(date: re.Match[str], order: str) -> str:
    first, second = int(date[1]), int(date[3])
    if not order and first != second and max(first, second) <= 12:
        raise ValueError(date[0])
    day, month = (first, second) if order == DAY_FIRST or (not order and first > 12) else (second, first)
    year = datetime.strptime(date[4], "%Y" if len(date[4]) == 4 else "%y").year
    return f"{datetime(year, month, day):%Y-%m-%d}"
