"""Learning how to encode the columns that are not texts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from vectorduel.data.feature_kinds import FEW_VALUES
from vectorduel.data.schema import Cells
from vectorduel.features.columns import Categories, Column, Numbers, as_category, as_floats
from vectorduel.features.text.vocabulary import Vocabulary

_MOST_CATEGORIES = 200
_KNOTS = 8


def fit_columns(roles: Sequence[str], cells: Cells, y: np.ndarray) -> tuple[Column, ...]:
    """Choose each column's categories or knots. Its role is the schema's, and so the same in every fold."""
    return tuple(
        _categories(column)
        if role == "category"
        else _numbers(column, role == "code" and _are_codes(column, y))
        for role, column in zip(roles, cells, strict=True)
    )


def _numbers(cells: Sequence[str], are_codes: bool) -> Numbers:
    values = as_floats(cells)
    values = values[~np.isnan(values)]
    knots = np.unique(values) if len(values) else np.zeros(1)
    if len(knots) > FEW_VALUES:
        knots = np.unique(np.quantile(values, np.linspace(0, 1, _KNOTS)))
    return Numbers(knots, codes=_categories(cells) if are_codes else None)


def _are_codes(cells: Sequence[str], y: np.ndarray) -> bool:
    """Whether the labels jump between neighbouring values, by more than chance. Along a quantity they glide.

    This is an F test on the successive differences of the values' class shares, at three standard errors.
    """
    values = as_floats(cells)
    known = as_floats(_categories(cells).values.words.tolist())
    if len(known := np.sort(known[~np.isnan(known)])) < 2:
        return False
    groups = [y[values == value] for value in known]
    if y.ndim == 1:
        classes = np.unique(y)
        groups = [labels[:, None] == classes for labels in groups]
    sizes, shares = np.array(list(map(len, groups))), np.array([flags.mean(axis=0) for flags in groups])
    within = sizes @ (shares * (1 - shares)).sum(axis=1) / (sizes - 1).sum()
    between = np.mean((np.diff(shares, axis=0) ** 2).sum(axis=1) / (1 / sizes[1:] + 1 / sizes[:-1]))
    return bool(between > within * (1 + 3 * np.sqrt(3 / len(known))))


def _categories(cells: Sequence[str]) -> Categories:
    """A value that only one row has, such as an id, could teach nothing about another row."""
    counts = Counter(map(as_category, cells))
    commonest = sorted(counts, key=lambda value: (-counts[value], value))[:_MOST_CATEGORIES]
    return Categories(Vocabulary(np.array(sorted(value for value in commonest if counts[value] > 1), object)))
