"""Methods across several data sets, after Demšar (2006): ranks, wins, Friedman, Wilcoxon and Nemenyi."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from vectorduel.selection.statistics.evidence import ALPHA
from vectorduel.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Ranking:
    """Methods in order of their mean rank over several data sets, with the tests between them."""

    table: pd.DataFrame
    """Data sets x methods, best method first."""
    summary: pd.DataFrame
    """A row for each method, best first: ``mean_rank``, ``mean_score``, ``firsts`` (data sets that it tops or
    shares the top of), and against the first method ``wins``, ``ties``, ``losses`` and ``p_value``."""
    p_values: pd.DataFrame
    """Two-sided Wilcoxon signed-rank tests, with Holm's correction over all pairs."""
    friedman_p: float
    critical_difference: float
    """Nemenyi's: mean ranks that are further apart differ at the 5% level."""
    left_out: list[str]
    """Methods that lack a score on some data set."""


def rank_across(table: pd.DataFrame, sign: int = 1) -> Ranking:
    """Rank the columns (methods) of ``table`` over its rows (data sets). ``sign`` is -1 for an error."""
    complete = table.dropna(axis="columns").astype(float).round(12)
    if complete.empty:
        raise InputError("No method has a score on every data set, so they cannot be ranked across them.")
    ranks = complete.rank(axis="columns", ascending=sign < 0)
    summary = pd.DataFrame({"mean_rank": ranks.mean(), "mean_score": complete.mean()})
    summary = summary.sort_values(["mean_rank", "mean_score"], ascending=[True, sign < 0])
    methods, values = summary.index, sign * complete[summary.index].to_numpy()
    n, k = values.shape

    wins, losses = (values > values[:, :1]).sum(axis=0), (values < values[:, :1]).sum(axis=0)
    p_values, pairs = np.ones((k, k)), np.triu_indices(k, k=1)
    raw = np.array([_wilcoxon(first - second) for first, second in combinations(values.T, 2)])
    p_values[pairs] = p_values[pairs[::-1]] = holm(raw)
    summary = summary.assign(
        firsts=(values == values.max(axis=1, keepdims=True)).sum(axis=0),
        wins=wins,
        ties=n - wins - losses,
        losses=losses,
        p_value=p_values[0],
    )
    spread = stats.studentized_range.ppf(1 - ALPHA, k, np.inf) if k > 1 else 0.0
    return Ranking(
        table=complete[methods],
        summary=summary.rename_axis("method"),
        p_values=pd.DataFrame(p_values, methods, methods),
        friedman_p=_friedman(ranks.to_numpy()),
        critical_difference=float(spread * np.sqrt(k * (k + 1) / (12 * n))),
        left_out=[method for method in table.columns if method not in methods],
    )


def _wilcoxon(gaps: np.ndarray) -> float:
    """The signed-rank test, exact even with tied gaps, where SciPy approximates or is slow."""
    gaps = gaps[gaps != 0].round(12)
    doubled_ranks = (2 * stats.rankdata(np.abs(gaps))).astype(int)
    chances = np.zeros(doubled_ranks.sum() + 1)
    chances[0] = 1
    for rank in doubled_ranks:
        chances[rank:] += chances[:-rank]
        chances /= 2
    smaller_side = min(doubled_ranks[gaps > 0].sum(), doubled_ranks[gaps < 0].sum())
    return min(2 * float(chances[: smaller_side + 1].sum()), 1.0)


def _friedman(ranks: np.ndarray) -> float:
    """Friedman's test with the correction for ties. SciPy's refuses two methods, or all tied."""
    k = ranks.shape[1]
    centred = ranks - (k + 1) / 2
    if not centred.any():
        return 1.0
    return float(stats.chi2.sf((k - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum(), k - 1))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's correction of several p-values."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
