"""Learning how to encode the columns that are not texts."""

import numpy as np
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

from vectorduel.features.columns import Categories, Column, Numbers, as_category, as_numbers
from vectorduel.features.text.vocabulary import Vocabulary
from vectorduel.task.inputs import Cells

_MOST_CATEGORIES = 200
_KNOTS = 8
_FEW_VALUES = 30
"""Up to this many numbers may be codes, so each gets a feature of its own."""
_NUMERIC_SHARE = 0.95


def fit_columns(cells: Cells) -> tuple[Column, ...]:
    """Fit each column's encoding with scikit-learn, and keep it as plain data."""
    return tuple(_numbers(column) or _categories(column) for column in map(list, cells))


def _numbers(cells: list[str]) -> Numbers | None:
    filled = [cell for cell in cells if as_category(cell)]
    with_point, with_comma = (as_numbers(filled, comma) for comma in (False, True))
    comma = bool(np.isnan(with_comma).sum() < np.isnan(with_point).sum())
    values = with_comma if comma else with_point
    if not filled or np.isfinite(values).mean() < _NUMERIC_SHARE:
        return None
    values = values[np.isfinite(values)]
    if len(knots := np.unique(values)) > _FEW_VALUES:
        spline = SplineTransformer(_KNOTS, degree=1, knots="quantile").fit(values[:, None])
        knots = np.unique(spline.bsplines_[0].t[1:-1])
    return Numbers(knots, comma)


def _categories(cells: list[str]) -> Categories:
    """A value that only one row has, such as an id, could teach nothing about another row."""
    column = np.array([as_category(cell) for cell in cells], object)[:, None]
    encoder = OneHotEncoder(min_frequency=2, max_categories=_MOST_CATEGORIES).fit(column)
    (values,), (rare,) = encoder.categories_, encoder.infrequent_categories_
    return Categories(Vocabulary(values if rare is None else np.setdiff1d(values, rare)))
