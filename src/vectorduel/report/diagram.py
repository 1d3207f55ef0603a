"""The critical-difference diagram."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from vectorduel.report.canvas import BLUE, INK, MUTED, canvas, shorten
from vectorduel.selection.statistics.ranking import Ranking


def critical_difference(ranking: Ranking) -> Figure:
    """Methods on an axis of mean rank. A bar joins those that Nemenyi's test cannot tell apart."""
    ranks, names = ranking.summary["mean_rank"].to_numpy(), ranking.summary.index
    count, reach = len(ranks), ranking.critical_difference
    last = np.searchsorted(ranks, ranks + reach, side="right") - 1
    bars = [(at, end) for at, end in enumerate(last) if end > at and (at == 0 or end > last[at - 1])]
    left, top = (count + 1) // 2, 1 + 0.4 * len(bars)
    depth, worst = top + left, max(count, 2)
    overhang, height = 0.03 * (worst - 1), 0.22 * depth + 0.8

    with canvas(11, height) as figure:
        axes = figure.add_axes((0.29, 0, 0.42, 1 - 0.8 / height), xlim=(1, worst), ylim=(depth, 0))
        axes.grid(False)
        axes.patch.set_visible(False)
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        axes.set_yticks([])
        axes.set_xticks(
            sorted({1, *(t for t in MaxNLocator(integer=True).tick_values(1, worst) if 1 < t <= worst)})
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
            axes.text(
                x + side * overhang / 2, y, label, ha="right" if side < 0 else "left", va="center", color=INK
            )
        for level, (first, end) in enumerate(bars):
            axes.plot(ranks[[first, end]], [0.6 + 0.4 * level] * 2, color=BLUE, linewidth=3, clip_on=False)
    return figure
