"""Features from columns that are not texts: categories and numbers. None is ever negative."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vectorduel.features.matrix import Features
from vectorduel.features.text.vocabulary import Vocabulary
from vectorduel.task.inputs import Cells

_WEIGHT = 0.5
"""Of a column, beside a text's features of length 1."""
_MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-"})
_ROUND_A_NUMBER = re.compile(r"[\s$€£¥%']")
_NUMBER = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?")
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True, eq=False)
class Categories:
    """A feature for each known value, in any case or spacing. A value that is not known has none."""

    values: Vocabulary

    def encode(self, cells: Sequence[str]) -> np.ndarray:
        found = self.values.find([as_category(cell) for cell in cells])
        return found[:, None] == np.arange(len(self.values))


@dataclass(frozen=True, eq=False)
class Numbers:
    """A linear spline: a value is shared between the two knots round it. The last feature says "missing"."""

    knots: np.ndarray
    decimal_comma: bool

    def encode(self, cells: Sequence[str]) -> np.ndarray:
        values = as_numbers(cells, self.decimal_comma)
        values = np.where(np.isnan(values), as_numbers(cells, not self.decimal_comma), values)
        spline = np.column_stack([np.interp(values, self.knots, peak) for peak in np.eye(len(self.knots))])
        spline[np.isnan(values)] = 0
        return np.column_stack([spline, np.isnan(values)])


Column = Categories | Numbers


def with_columns(features: Features, columns: Sequence[Column], cells: Cells) -> Features:
    """The features of the texts, and beside them those of the other columns."""
    if not columns:
        return features
    encoded = [column.encode(own) for column, own in zip(columns, cells, strict=True)]
    return Features((*features.parts, _WEIGHT * np.hstack(encoded, dtype=np.float32)))


def as_category(cell: str) -> str:
    """A table may hand a code over as ``7`` or ``7.0``."""
    plain = " ".join(cell.casefold().split())
    return "" if plain in _MISSING else re.sub(r"^(\d+)\.0$", r"\1", plain)


def as_numbers(cells: Sequence[str], decimal_comma: bool) -> np.ndarray:
    """NaN for a cell that is no number. ``$1,200.50`` is one, and with ``decimal_comma``, ``1.200,50 €``."""
    plain = (_ROUND_A_NUMBER.sub("", cell.lower()) for cell in cells)
    spelt = (cell.translate(_SWAP_MARKS) if decimal_comma else cell for cell in plain)
    return np.array([float(cell.replace(",", "")) if _NUMBER.fullmatch(cell) else np.nan for cell in spelt])
