"""Figures 4 to 6 of the VLAC paper."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vectorduel.report.canvas import INK, MUTED, SERIES, canvas
from vectorduel.studies.vlac import AVERAGED, BOC, BOW, TFIDF, Measured
from vectorduel.task.metrics import macro_roc

_BASELINES = {TFIDF: (INK, "-"), BOW: (MUTED, "--"), AVERAGED: (MUTED, "-."), BOC: (MUTED, ":")}


def by_concepts(means: pd.DataFrame, papers: pd.DataFrame, methods: Sequence[str]) -> Figure:
    datasets, best = list(means["dataset"].unique()), papers.set_index(["dataset", "method"])["best"]
    with canvas(*_size(len(datasets))) as figure:
        for axes, dataset in zip(_panels(figure, datasets), datasets, strict=True):
            own = dict(list(means[means["dataset"] == dataset].groupby("method")))
            for method in (method for method in _BASELINES if method in own):
                colour, line = _BASELINES[method]
                axes.axhline(own[method]["points"].item(), color=colour, ls=line, lw=1, label=method)
            if (dataset, TFIDF) in best:
                axes.axhline(best[dataset, TFIDF], color=INK, ls=":", lw=1, label="the paper's TF-IDF")
            for number, method in enumerate(methods):
                if method in own:
                    colour, curve = SERIES[number % len(SERIES)], own[method].sort_values("concepts")
                    axes.plot(curve["concepts"], curve["points"], ".-", color=colour, lw=1.2, label=method)
                    axes.plot(32, best.get((dataset, method), np.nan), "D", color=colour, ms=5)
            axes.set(xlabel="concepts", ylabel="balanced accuracy, %", xlim=(0, 33))
        _legend(figure)
    return figure


def roc_curves(measured: Mapping[str, Measured]) -> Figure:
    shown, rates = {name: one for name, one in measured.items() if one.roc}, np.linspace(0, 0.3, 301)
    others = dict.fromkeys(method for one in shown.values() for method in one.roc if method not in _BASELINES)
    styles = {method: (SERIES[n % len(SERIES)], "-") for n, method in enumerate(others)} | _BASELINES
    with canvas(*_size(len(shown))) as figure:
        for axes, one in zip(_panels(figure, list(shown)), shown.values(), strict=True):
            curves = {method: macro_roc(one.y, entry.scores, rates) for method, entry in one.roc.items()}
            for method, curve in curves.items():
                axes.plot(rates, curve, color=styles[method][0], ls=styles[method][1], lw=1.1, label=method)
            lowest = min(np.interp(0.02, rates, curve) for curve in curves.values())
            axes.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(0, rates[-1]))
            axes.set_ylim(min(lowest, 0.95), 1.001)
        _legend(figure)
    return figure


def _size(panels: int) -> tuple[float, float]:
    return 5 * min(panels, 2) + 1, 3.3 * -(-panels // 2) + 0.8


def _panels(figure: Figure, titles: Sequence[str]) -> list[Axes]:
    figure.set_layout_engine("constrained")
    rows, columns = -(-len(titles) // 2), min(len(titles), 2)
    return [figure.add_subplot(rows, columns, at, title=title) for at, title in enumerate(titles, 1)]


def _legend(figure: Figure) -> None:
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_legend_handles_labels()[0]}
    figure.legend(handles=lines.values(), loc="outside lower center", ncols=2 * min(len(figure.axes), 2))
