"""The box, bar, violin and heat-map figures of Sparse Victory, and one of the margins."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vectorduel.report.canvas import BLUE, INK, canvas, shorten
from vectorduel.task.metrics import ONE_LABEL_METRICS


def rows_by_category(sets: pd.DataFrame) -> Figure:
    rows = dict(list(sets.groupby("category")["rows"]))
    with canvas(8, 0.35 * len(rows) + 0.8) as figure:
        axes = figure.add_subplot(xscale="log", xlabel="rows")
        axes.boxplot(list(rows.values()), tick_labels=list(map(shorten, rows)), orientation="horizontal")
        axes.invert_yaxis()
    return figure


def bars(scores: pd.DataFrame) -> Figure:
    with canvas(10, 2.8) as figure:
        for axes, by in zip(
            _panels(figure, ["vectorizers", "classifiers"]), ["method", "classifier"], strict=True
        ):
            means = scores.groupby(by)["macro_f1"].mean().sort_values()
            axes.bar_label(axes.barh(means.index, means, color=BLUE), fmt="%.1f", padding=3)
            axes.set(xlabel="mean macro F1, %", xlim=(0, 100))
            axes.grid(False, axis="y")
    return figure


def violins(panels: Mapping[str, tuple[pd.DataFrame, str]], metric: str) -> Figure:
    """A panel for each title, with a violin for each value in the named column."""
    with canvas(11, 3.4) as figure:
        for axes, (scores, by) in zip(_panels(figure, list(panels)), panels.values(), strict=True):
            groups = dict(list(scores.groupby(by, sort=False)[metric]))
            axes.violinplot(list(groups.values()), showmedians=True, orientation="horizontal", widths=0.8)
            axes.set_yticks(range(1, len(groups) + 1), list(groups))
            axes.set(
                xlabel=f"{ONE_LABEL_METRICS[metric].words}, %", xlim=(0, 100), ylim=(len(groups) + 0.6, 0.4)
            )
    return figure


def heat_maps(scores: pd.DataFrame, names: Sequence[str]) -> Figure:
    with canvas(5.5 * len(names), 3.4) as figure:
        for axes, name in zip(_panels(figure, names), names, strict=True):
            table = scores[scores["dataset"] == name].pivot_table(
                "accuracy", "method", "classifier", sort=False
            )
            axes.imshow(table, cmap="Blues", aspect="auto")
            axes.set_xticks(range(table.shape[1]), table.columns, size=8)
            axes.set_yticks(range(len(table)), table.index)
            axes.grid(False)
            dark = np.interp(0.6, [0, 1], [table.min(axis=None), table.max(axis=None)])
            for (row, column), value in np.ndenumerate(table):
                colour = "white" if value > dark else INK
                axes.text(column, row, f"{value:.1f}", ha="center", va="center", color=colour)
    return figure


def margins(by_title: Mapping[str, pd.Series]) -> Figure:
    with canvas(7, 0.45 * len(by_title) + 0.8) as figure:
        axes = figure.add_subplot(xlabel="best sparse less best dense, points of macro F1")
        axes.axvline(0, color=INK, lw=1)
        for row, values in enumerate(by_title.values()):
            spread = (np.arange(len(values)) % 5 - 2) * 0.08
            axes.plot(values, row + spread, "o", color=BLUE, alpha=0.55, ms=4)
        axes.set_yticks(range(len(by_title)), list(by_title))
        axes.set_ylim(len(by_title) - 0.5, -0.5)
    return figure


def _panels(figure: Figure, titles: Sequence[str]) -> list[Axes]:
    figure.set_layout_engine("constrained")
    return [
        figure.add_subplot(1, len(titles), at, title=shorten(title)) for at, title in enumerate(titles, 1)
    ]
