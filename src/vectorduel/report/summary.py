"""Several comparisons as one ranking of methods, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from vectorduel.report.leaderboard import PROTOCOLS
from vectorduel.selection.statistics.evidence import ALPHA
from vectorduel.selection.statistics.ranking import Ranking, rank_across
from vectorduel.selection.verdict.comparison import Comparison
from vectorduel.selection.verdict.formatting import estimated_score, some
from vectorduel.task.metrics import Scale
from vectorduel.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Summary:
    table: pd.DataFrame
    """Data sets x methods, as each report shows them. NaN where a method did not run."""
    ranking: Ranking | None
    """None when no method ran on every data set."""
    metric: str
    metric_in_words: str
    protocol: str
    scale: Scale
    estimated: int = 0
    """How many of the scores are of pairings that were stopped early."""

    @property
    def caption(self) -> str:
        return f"{len(self.table)} data sets, {self.metric_in_words}, {PROTOCOLS[self.protocol]}"

    @property
    def sentences(self) -> list[str]:
        if self.ranking is None:
            return ["No method ran on every data set, so they cannot be ranked across them."]
        rows, (sets, methods) = self.ranking.summary, self.ranking.table.shape
        left_out = self.ranking.left_out
        among = "of those that ran on every data set" if left_out else "overall"
        sentences = [
            f"The best {among} is {rows.index[0]}: rank {rows['mean_rank'].iloc[0]:.1f} of {methods} "
            f"on average, and first on {rows['firsts'].iloc[0]} of the {sets} data sets."
        ]
        if methods > 1:
            sentences += _significance(self.ranking)
        if left_out:
            sentences.append(f"Not ranked, for lack of a score on some data set: {some(left_out)}.")
        if self.estimated:
            sentences.append(
                f"Stopped early: {self.estimated} of the scores. Each is estimated from its gap to "
                "its data set's top score, on the folds that it scored."
            )
        return sentences


def summarise(comparisons: Sequence[Comparison]) -> Summary:
    kinds = {(comparison.metric, comparison.protocol) for comparison in comparisons}
    if len(kinds) != 1:
        raise InputError("Only comparisons with the same metric and protocol can be ranked together.")
    ((metric, protocol),) = kinds
    names = [comparison.corpus.name for comparison in comparisons]
    exact, table = (
        pd.DataFrame(list(scores), index=names) for scores in zip(*map(_scores, comparisons), strict=True)
    )
    scoring = comparisons[0].scoring
    stopped = sum(
        int((one.leaderboard["folds"] < one.leaderboard["folds"].max()).sum()) for one in comparisons
    )
    ranking = rank_across(exact, scoring.scale.sign) if table.notna().all().any() else None
    return Summary(table, ranking, metric, scoring.words, protocol, scoring.scale, stopped)


def _scores(comparison: Comparison) -> tuple[dict[str, float], dict[str, float]]:
    """Each method's score to rank it by, and as the report writes it. They differ only by rounding."""
    board, scale = comparison.leaderboard, comparison.scoring.scale
    exact, shown, scores = {}, {}, board[comparison.metric]
    for entry, score, gap, folds in zip(comparison.ranked, scores, board["gap"], board["folds"], strict=True):
        exact[entry.name] = shown[entry.name] = score
        if folds < board["folds"].iloc[0]:
            exact[entry.name] = scale.improved(scores.iloc[0], -gap)
            shown[entry.name] = estimated_score(scores.iloc[0], gap, scale)
    return exact, shown


def _significance(ranking: Ranking) -> list[str]:
    sets, methods = ranking.table.shape
    differ = "differ by more than luck" if ranking.friedman_p < ALPHA else "could be in this order by luck"
    p = "< 0.001" if ranking.friedman_p < 0.001 else f"= {ranking.friedman_p:.3f}"
    overall = f"Taken together, the methods {differ} (Friedman test, p {p})."
    if methods * (methods - 1) / 2**sets >= ALPHA:  # Even a method that won on every data set would not pass.
        return [
            overall,
            f"{sets} data sets are too few to tell {methods} methods apart pair by pair (Wilcoxon tests).",
        ]
    beaten = int((ranking.summary["p_value"] < ALPHA).sum())
    return [
        overall,
        f"The top one is clearly ahead of {beaten or 'none'} of the other {methods - 1} (Wilcoxon tests).",
    ]
