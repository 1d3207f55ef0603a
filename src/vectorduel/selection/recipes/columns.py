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


def fit_columns(roles: Sequence[str], cells: Cells) -> tuple[Column, ...]:
    """Choose each column's categories or knots. Its role is the schema's, and so the same in every fold."""
    return tuple(
        _categories(column) if role == "category" else _numbers(column, role == "code")
        for role, column in zip(roles, cells, strict=True)
    )


def _numbers(cells: Sequence[str], may_be_codes: bool) -> Numbers:
    values = as_floats(cells)
    values = values[~np.isnan(values)]
    knots = np.unique(values) if len(values) else np.zeros(1)
    if len(knots) > FEW_VALUES:
        knots = np.unique(np.quantile(values, np.linspace(0, 1, _KNOTS)))
    return Numbers(knots, codes=_categories(cells) if may_be_codes else None)


def _categories(cells: Sequence[str]) -> Categories:
    """A value that only one row has, such as an id, could teach nothing about another row."""
    counts = Counter(map(as_category, cells))
    commonest = sorted(counts, key=lambda value: (-counts[value], value))[:_MOST_CATEGORIES]
    return Categories(Vocabulary(np.array(sorted(value for value in commonest if counts[value] > 1), object)))
