"""Features from columns that are not texts: categories and numbers. None is ever negative."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from vectorduel.data.cells import BOOLEANS, MISSING, plain_value
from vectorduel.data.schema import Cells
from vectorduel.features.matrix import Features
from vectorduel.features.text.vocabulary import Vocabulary

WEIGHT = 0.5
"""Of a column, beside a text's features of length 1."""
_MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-"})
"""Never a category. ``NAT`` and ``?`` may be one, so they mean missing only if training did not see them."""


@dataclass(frozen=True, eq=False)
class Categories:
    """A feature for each known value, in any spelling. A value that is not known has none."""

    values: Vocabulary

    def encode(self, cells: Sequence[str]) -> np.ndarray:
        """A table may hand over the code ``01`` as the number 1, and ``True`` as 1."""
        exact = {value: at for at, value in enumerate(self.values.words)}
        alike = dict.fromkeys(MISSING, exact.get("", -1))
        alike |= {_loosely(value): at for value, at in exact.items()}
        found = {cell: exact.get(as_category(cell), alike.get(_loosely(cell), -1)) for cell in set(cells)}
        return np.array([found[cell] for cell in cells], int)[:, None] == np.arange(len(exact))


@dataclass(frozen=True, eq=False)
class Numbers:
    """A linear spline: a value is shared between the two knots round it. One more feature says "missing"."""

    knots: np.ndarray
    decimal_comma: bool = False
    """Only in model format 2, whose schema is made from it."""
    codes: Categories | None = None
    """For whole numbers that may be codes: each common one has a feature of its own too."""

    def encode(self, cells: Sequence[str]) -> np.ndarray:
        values = as_floats(cells)
        spline = np.column_stack([np.interp(values, self.knots, peak) for peak in np.eye(len(self.knots))])
        spline[np.isnan(values)] = 0
        return np.column_stack(
            [spline, np.isnan(values), *([self.codes.encode(cells)] if self.codes else [])]
        )


Column = Categories | Numbers


def with_columns(features: Features, columns: Sequence[Column], cells: Cells) -> Features:
    """The features of the texts, and beside them those of the other columns."""
    if not columns:
        return features
    encoded = [column.encode(own) for column, own in zip(columns, cells, strict=True)]
    return Features((*features.parts, WEIGHT * np.hstack(encoded, dtype=np.float32)))


def as_category(cell: str) -> str:
    """A table may hand a code over as ``7`` or ``7.0``."""
    plain = " ".join(cell.casefold().split())
    return "" if plain in _MISSING else re.sub(r"^(\d+)\.0$", r"\1", plain)


def _loosely(cell: str) -> str:
    plain = plain_value(cell)
    return BOOLEANS[plain] if plain in ("true", "false") else plain


def as_floats(cells: Sequence[str]) -> np.ndarray:
    """The numbers, or the dates in seconds, of cells that a schema has parsed. NaN for a missing one."""
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        with suppress(ValueError):
            values[row] = datetime.fromisoformat(cell).timestamp() if "T" in cell else float(cell)
    return np.where(np.isfinite(values), values, np.nan)
