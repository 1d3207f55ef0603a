"""What the reader refuses, so that a wrong or damaged file ends in a message and not in a full memory."""

from vectorduel.utils.errors import InputError

MAX_TEXT = 10_000_000  # Characters in a document or a line: three times War and Peace.
MAX_CLASSES = 5_000
MAX_COLUMNS = 5_000
MAX_NESTING = 100
MAX_ROWS = 5_000_000
MAX_BYTES = 4_000_000_000  # Of a table that is held in memory.
MAX_RATIO = 200  # Of unpacked to packed size. Prose packs about 3 to 1.
ANY_RATIO_BYTES = 100_000_000  # What unpacks to less than this may have any ratio.
TOO_DEEP = f"It is nested deeper than the limit of {MAX_NESTING} levels. Save one flat record a row."


def check_length(length: int, place: str) -> None:
    if length > MAX_TEXT:
        raise InputError(
            f"{place} is longer than the limit of {MAX_TEXT:,} characters. Split it or leave it out."
        )


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"It has more than the limit of {MAX_COLUMNS:,} columns. Save only those you need.")


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > max(ANY_RATIO_BYTES, MAX_RATIO * packed):
        raise InputError(
            f"It unpacks to more than the limit of {MAX_RATIO} times its size. "
            "If it really is your data, unpack it, or save it as CSV."
        )


def check_size(size: int, rows: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS:
        raise InputError(
            f"It is over the limit of {MAX_ROWS:,} rows or {MAX_BYTES / 1e9:g} GB. Use a sample of it."
        )
