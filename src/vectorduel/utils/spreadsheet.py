"""CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import IO

import pandas as pd

from vectorduel.utils.escaping import for_terminal

FORMULA = re.compile(r"'*([\t\r]|\s*[=+\-@])")  # '=x gets an apostrophe too, or it would be taken for =x.
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def write_csv(frame: pd.DataFrame, path_or_file: str | Path | IO[str], header: bool = True) -> None:
    """Write UTF-8 without the index. Text that would run as a formula gets a leading apostrophe.

    Numbers are left alone, also those held as text, such as the label ``-1``. A terminal gets spaces for
    control characters. A file object must have been opened with ``newline=""``.
    """
    is_terminal = hasattr(path_or_file, "isatty") and path_or_file.isatty()

    def defuse(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        text = for_terminal(cell) if is_terminal else cell
        return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text

    safe = frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, frame.iloc[:, position].map(defuse))
    # With CRLF as the row's end, a cell that holds either character is quoted, and cannot start a new row.
    safe.rename(columns=defuse).to_csv(path_or_file, index=False, header=header, lineterminator="\r\n")
