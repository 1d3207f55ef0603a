"""The figures of a comparison, and the critical-difference diagram of several.

Each is drawn at the width of a phone, so that a page only ever enlarges its text. Names are long, so a line's
``label`` is left for the page to set as a legend.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from vectorduel.report.canvas import BLUE, GREEN, GREY, INK, MUTED, SERIES, canvas, shorten
from vectorduel.report.leaderboard import Row
from vectorduel.selection.statistics.curve import Curve
from vectorduel.selection.statistics.ranking import Ranking
from vectorduel.selection.verdict.answers import Predictions
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.formatting import amount
from vectorduel.task.metrics import macro_roc

FALSE_ALARMS = np.linspace(0, 1, 161) ** 3
"""Where ROC curves are measured: densely near zero, where good ones bend."""
_COLOURS = {"best": BLUE, "tied": BLUE, "worse": GREY, "stopped": "#c9ced5"}
_PHONE = 3.35
"""The width in inches that a screen of 360 pixels leaves."""
_BADGE = 15
"""The diameter, in points, of a marker that holds a rank."""


@contextmanager
def plot(xlabel: str, ylabel: str, xscale: str = "linear") -> Iterator[Axes]:
    with canvas(_PHONE, 2.7) as figure:
        axes = figure.add_axes((0.17, 0.16, 0.8, 0.82), xlabel=xlabel, ylabel=ylabel, xscale=xscale)
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.xaxis.set_minor_locator(NullLocator())
        yield axes


def legend(figure: Figure) -> list[tuple[str, str]]:
    """The colour and label of each line that has one."""
    lines = [(str(line.get_color()), str(line.get_label())) for line in figure.axes[0].lines]
    return [(colour, label) for colour, label in lines if not label.startswith("_child")]


def score_against_cost(rows: Sequence[Row], metric: str, costs: Sequence[float], label: str) -> Figure:
    """Plot each pairing's score against its cost, with a line through the best at each cost."""
    scale = rows[0].scale
    order = np.argsort([-scale.sign * row.estimate.score for row in rows], kind="stable")
    rows = [rows[at] for at in order]
    x, y = (
        np.maximum(np.array(costs), 1e-4)[order],
        np.array([scale.factor * row.estimate.score for row in rows]),
    )
    front = np.flatnonzero(x < np.minimum.accumulate(np.r_[np.inf, x[:-1]]))[::-1]
    colours = np.array([GREEN if row.recommended else _COLOURS[row.standing] for row in rows])
    with plot(label, metric, "log") as axes:
        across, up = (
            max((x.max() / x.min()) ** 0.08, 1.6),
            scale.sign * max(0.1 * np.ptp(y), scale.factor / 200),
        )
        left, right, bottom = x.min() / across, x.max() * across, y[-1] - up
        axes.set(xlim=(left, right), ylim=(bottom, y[0] + up))  # The best is at the top, also of errors.
        corners = np.r_[x[front[0]], x[front], right], np.r_[bottom, y[front], y[0]]
        axes.step(*corners, where="post", color=MUTED, linewidth=1, zorder=1)
        steps = (1,) if right > 1000 * left else (1, 3) if right > 30 * left else (1, 2, 5)
        round_costs = np.outer(10.0 ** np.arange(-5, 7), steps).ravel()
        ticks = _spaced([cost for cost in round_costs if left <= cost <= right])
        axes.set_xticks(ticks, map(amount, ticks))

        recommended = [at for at, row in enumerate(rows) if row.recommended]
        by_need = [*recommended, *front[::-1], *range(len(rows))]
        numbered = _with_room(axes, x, y, [at for at in by_need if rows[at].rank < 100 or at in recommended])
        axes.scatter(x, y, 22, colours, edgecolors="white", linewidths=0.5, zorder=2)
        axes.scatter(x[numbered], y[numbered], _BADGE**2, colours[numbered], edgecolors="white", zorder=3)
        for at in numbered:
            ink = INK if rows[at].standing == "stopped" else "white"
            axes.text(
                x[at], y[at], str(rows[at].rank), color=ink, size=8.5, ha="center", va="center_baseline"
            )
    return _figure(axes)


def score_against_concepts(rows: Sequence[Row], metric: str) -> Figure | None:
    """A line for each of the best methods that ran with several concept counts. None without such a sweep."""
    lines: dict[str, dict[int, float]] = {}
    without = []
    for row in rows:
        counts = [value for key, value in row.entry.settings.items() if key.endswith("n_concepts")]
        if not counts:
            without.append(row)
        elif not any(key.endswith("n_concepts") for chosen in row.entry.tuned for key in chosen):
            name = re.sub(r"\(n_concepts=\d+\)|n_concepts=\d+, ?|, ?n_concepts=\d+", "", row.entry.name)
            lines.setdefault(name, {}).setdefault(counts[0], row.scale.factor * row.estimate.score)
    sweeps = [(name, sorted(line.items())) for name, line in lines.items() if len(line) > 1][: len(SERIES)]
    if not sweeps:
        return None
    with plot("concepts", metric, "log") as axes:
        for (name, line), colour in zip(sweeps, SERIES, strict=False):
            axes.plot(*zip(*line, strict=True), "o-", color=colour, markersize=4, label=name)
        if without:
            label = f"the best without concepts: {without[0].entry.name}"
            axes.axhline(
                without[0].scale.factor * without[0].estimate.score, color=MUTED, linestyle="--", label=label
            )
        ticks = _spaced(sorted({count for _, line in sweeps for count, _ in line}))
        axes.set_xticks(ticks, map(str, ticks))
    return _figure(axes)


def roc_curves(comparison: Comparison, rows: Sequence[Row]) -> Figure:
    """Plot the ROC curves of the recommended pairing and of the leading candidates."""
    leaders: dict[str, Row] = {}
    for row in sorted(rows, key=lambda row: not row.recommended):
        leaders.setdefault(row.entry.candidate, row)
    shown = sorted(list(leaders.values())[:6], key=lambda row: row.rank)
    curves = [100 * mean_roc(comparison, row.entry) for row in shown]
    # Good curves all lie in the top left corner, so show that corner.
    right = max(FALSE_ALARMS[np.argmax(np.min(curves, axis=0) >= 99)], 0.1)
    bottom = np.interp(right / 50, FALSE_ALARMS, np.min(curves, axis=0))
    with plot("other texts wrongly given the class, %", "texts of the class found, %") as axes:
        axes.set(xlim=(-right, 100 * right), ylim=(10 * (min(bottom, 90) // 10), 100.5))
        for row, curve, colour in zip(shown, curves, SERIES, strict=False):
            label = f"{row.entry.name}: AUC {100 * row.scores['macro_auc']:.1f}%"
            axes.plot(100 * FALSE_ALARMS, curve, color=colour, linewidth=1.2, label=label)
        axes.plot([0, 100], [0, 100], color=MUTED, linewidth=0.8, linestyle=":")
    return _figure(axes)


def mean_roc(comparison: Comparison, entry: Pairing) -> np.ndarray:
    """The macro ROC curve at ``FALSE_ALARMS``, as a mean over its folds that hold two classes or more."""
    rows = comparison.rows_of(entry)
    folds = [rows[comparison.fold[rows] == fold] for fold in np.unique(comparison.fold[rows])]
    folds = [own for own in folds if len(np.unique(comparison.y[own])) > 1]
    return np.mean(
        [macro_roc(comparison.y[own], entry.scores_of(own), FALSE_ALARMS) for own in folds], axis=0
    )


def precision_against_coverage(answers: Mapping[str, Predictions]) -> Figure:
    """Plot precision against coverage, a line for each named set of answers."""
    with plot("texts that the model decides, surest first, %", "right among those, %") as axes:
        lowest = 99.0
        for (name, own), colour in zip(answers.items(), (GREEN, SERIES[1]), strict=False):
            coverage, precision = own.curve()
            steady = coverage >= 0.05  # Before that, one mistake makes the curve jump.
            x, y = (
                100 * values[steady][::-1][:: max(len(coverage) // 300, 1)]
                for values in (coverage, precision)
            )
            axes.plot(x, y, color=colour, linewidth=1.5, marker="o", markersize=4, markevery=[0], label=name)
            lowest = min(lowest, y.min())
        axes.set(xlim=(0, 102), ylim=(lowest - 0.05 * (100 - lowest), 100 + 0.02 * (100 - lowest)))
    return _figure(axes)


def learning_curves(curves: Sequence[tuple[Curve, float]], metric: str) -> Figure:
    """Plot each learning curve up to its score today, and on by a dashed line to twice the labels."""
    with plot("texts to learn from", metric, "log") as axes:
        first = curves[0][0]
        ticks, scale = {round(rows) for rows in first.rows}, first.scale
        for (curve, today), colour in zip(curves, SERIES, strict=False):
            measured = np.isfinite(curve.means)
            rows, scores = curve.rows[measured], curve.means[measured] + today - curve.last_score
            axes.plot(rows, scale.factor * scores, "o-", color=colour, markersize=4, label=curve.name)
            if not (forecast := curve.forecast()):
                continue
            ahead = [rows[-1], curve.labelled, forecast.rows]
            line = scale.factor * np.array([curve.score_at(size, today) for size in ahead])
            axes.plot(ahead, line, "--", color=colour, linewidth=1)
            ticks.add(forecast.rows)
            if curve is first:
                doubt = np.array([forecast.gain_low, forecast.gain_high]) - forecast.gain
                low, high = line[-1] + scale.sign * scale.factor * doubt
                axes.vlines(forecast.rows, low, high, color=colour, linewidth=3, alpha=0.5)
                end = scale.digits(curve.score_with_twice(today) or today)
                axes.annotate(
                    end,
                    (forecast.rows, line[-1]),
                    (4, 0),
                    textcoords="offset points",
                    va="center",
                    color=colour,
                )
        axes.margins(x=0.16)
        shown = _spaced(sorted(max(tick, 1) for tick in ticks))
        axes.set_xticks(shown, [f"{tick:,}" for tick in shown])
    return _figure(axes)


def _figure(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def _with_room(axes: Axes, x: np.ndarray, y: np.ndarray, order: Sequence[int]) -> list[int]:
    """The points, taken in this order, whose numbered markers would cover no earlier one."""
    places = axes.transData.transform(np.column_stack([x, y])) * 72 / _figure(axes).dpi
    numbered: list[int] = []
    for at in order:
        if (np.hypot(*(places[numbered] - places[at]).T) >= _BADGE).all():
            numbered.append(at)
    return numbered


def _spaced(counts: Sequence[float]) -> list[float]:
    """The sorted numbers whose labels fit on a logarithmic axis."""
    least, kept = (counts[-1] / counts[0]) ** (1 / 5), [counts[0]]
    for count in counts[1:]:
        if count >= least * kept[-1]:
            kept.append(count)
    return kept


def critical_difference(ranking: Ranking, narrow: bool = False) -> Figure:
    """Methods on an axis of mean rank. A bar joins those that Nemenyi's test cannot tell apart.

    The ``narrow`` one, for a phone, calls each method by its place in the ranking.
    """
    ranks, names = ranking.summary["mean_rank"].to_numpy(), ranking.summary.index
    count, reach = len(ranks), ranking.critical_difference
    last = np.searchsorted(ranks, ranks + reach, side="right") - 1
    bars = [(at, end) for at, end in enumerate(last) if end > at and (at == 0 or end > last[at - 1])]
    left, top = (count + 1) // 2, 1 + 0.4 * len(bars)
    depth, worst = top + left, max(count, 2)
    overhang, height = 0.03 * (worst - 1), 0.22 * depth + 0.8

    with canvas(_PHONE if narrow else 11, height) as figure:
        beside = 0.18 if narrow else 0.29
        axes = figure.add_axes(
            (beside, 0, 1 - 2 * beside, 1 - 0.8 / height), xlim=(1, worst), ylim=(depth, 0)
        )
        axes.grid(False)
        axes.patch.set_visible(False)
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        axes.set_yticks([])
        axes.set_xticks(
            sorted(
                {
                    1,
                    *(
                        t
                        for t in MaxNLocator(4 if narrow else 10, integer=True).tick_values(1, worst)
                        if 1 < t <= worst
                    ),
                }
            )
        )
        axes.xaxis.tick_top()
        axes.set_title(f"mean rank (critical difference {reach:.2f})", color=MUTED, size=9)
        for at, (name, rank) in enumerate(zip(names, ranks, strict=True)):
            side, y = (-1, top + at) if at < left else (1, top + count - 1 - at)
            x = 1 - overhang if side < 0 else worst + overhang
            axes.plot([rank, rank, x], [0, y, y], color=MUTED, linewidth=0.7, clip_on=False)
            label = (
                f"{shorten(str(name), 46)}  {rank:.2f}"
                if side < 0
                else f"{rank:.2f}  {shorten(str(name), 46)}"
            )
            if narrow:
                label = f"no. {at + 1}"
            axes.text(
                x + side * overhang / 2, y, label, ha="right" if side < 0 else "left", va="center", color=INK
            )
        for level, (first, end) in enumerate(bars):
            axes.plot(ranks[[first, end]], [0.6 + 0.4 * level] * 2, color=BLUE, linewidth=3, clip_on=False)
    return figure
