"""Rows that a model picked for labelling. They are no random sample, so they train and never score."""

from vectorduel.data.columns import Columns
from vectorduel.data.lists import YES

PICKED_BY = "picked_by"
"""The column in which ``suggest`` says why it chose each row."""
RANDOM, DOUBT, CLASS = "random", "doubt", "class"


def reasons(columns: Columns) -> list[str]:
    """Why ``suggest`` chose each row. Empty for other rows, and where the column is the user's own."""
    column = columns.find_field(PICKED_BY)
    cells = [""] * len(columns.rows) if column is None else columns.trimmed(column)
    return [cell.lower() if cell.lower() in (RANDOM, DOUBT, CLASS) else "" for cell in cells]


def picked_rows(labelled: Columns) -> list[bool]:
    """Which of these labelled rows were picked: by ``suggest``, or by the threshold of ``predict``."""
    pairs = zip(reasons(labelled), _routed(labelled), strict=True)
    return [reason != RANDOM if reason else routed for reason, routed in pairs]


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
