"""Rows that a model picked for labelling. They are no random sample, so they train and never score."""

from itertools import compress

from vectorduel.data.columns import Columns
from vectorduel.data.lists import YES

PICKED_BY = "picked_by"
"""The column in which ``suggest`` says why it chose each row."""
RANDOM, DOUBT, TYPICAL, CLASS = REASONS = "random", "doubt", "typical", "class"
HARMLESS_SHARE = 0.25
"""A model's picks avoid texts like its training rows, so those rows score too low in the next folds. Up to
this many picks for each scored row, that costs the expected score about two points at most."""


def reasons(columns: Columns) -> list[str]:
    """Why ``suggest`` chose each row. Empty for other rows, and where the column is the user's own."""
    column = columns.find_field(PICKED_BY)
    cells = [""] * len(columns.rows) if column is None else columns.trimmed(column)
    return [cell.lower() if cell.lower() in REASONS else "" for cell in cells]


def picked_rows(labelled: Columns) -> list[bool]:
    """Which of these labelled rows were picked: by ``suggest``, or by the threshold of ``predict``."""
    pairs = zip(reasons(labelled), _routed(labelled), strict=True)
    return [reason != RANDOM if reason else routed for reason, routed in pairs]


def steered_notices(labelled: Columns, picked: list[bool]) -> list[str]:
    """A warning if many rows were chosen by a model that had learnt from the rows that will score."""
    if not any(picked):
        return []
    steered = sum(reason in ("", CLASS) for reason in compress(reasons(labelled), picked))
    if steered <= HARMLESS_SHARE * picked.count(False):
        return []
    return [
        f"An earlier model declined {steered:,} of these rows, or found them for --class. If they train, "
        "the expected score may be too low. A random --test file gives a fair one."
    ]


def _routed(labelled: Columns) -> list[bool]:
    """The rows of each file of predictions in which only declined or audited rows have a label."""
    header, none = labelled.header or [], [""] * len(labelled.rows)
    if not {"prediction", "confidence", "declined"} <= set(header):
        return [False] * len(none)
    declined, audit = (
        labelled.trimmed(header.index(name)) if name in header else none for name in ("declined", "audit")
    )
    files = [getattr(number, "file", None) for number, _ in labelled.rows]
    rows = list(zip(files, declined, audit, strict=True))
    whole = {file for file, *flags in rows if flags[0] and YES.isdisjoint(map(str.lower, flags))}
    return [bool(flag) and file not in whole for file, flag, _ in rows]
