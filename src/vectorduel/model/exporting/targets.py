"""Each kind of ``Target`` in a graph, with its calibration.

An exporter takes the scores as (row, class), the blank rows as (row, 1), and the classes' positions in the
order of ``Model.classes_``. It gives the label as text, the confidence as (row, 1), and the probabilities.
For a tree, the label and the confidence have a column for each level.
"""

import numpy as np

from vectorduel.model.exporting.exporters import exported, exports
from vectorduel.model.exporting.graph import Value
from vectorduel.task.calibration import RIVALS, Calibration
from vectorduel.task.ordered import Ordered
from vectorduel.task.target import SEPARATOR, OneLabel, SeveralLabels
from vectorduel.task.thresholds import Thresholds
from vectorduel.task.tree import Tree

Answers = tuple[Value, Value, Value]


@exports(OneLabel, Ordered)
def _one_label(
    target: OneLabel, calibration: Calibration, scores: Value, blank: Value, order: list[int]
) -> Answers:
    top, confidence, probabilities = exported(calibration, scores, blank, len(target.classes))
    return top.reshape(-1).pick(np.array(target.classes, object)), confidence, probabilities


@exports(Tree)
def _tree(target: Tree, calibration: Calibration, scores: Value, blank: Value, order: list[int]) -> Answers:
    graph = scores.graph
    top, confidence, probabilities = exported(calibration, scores, blank, len(target.classes))
    found = [confidence]
    for own, node in reversed([*zip(calibration.upper, target.node_numbers().T, strict=False)]):
        sizes, sure = np.bincount(node), confidence * 0 + 1
        if own:
            leaves = (scores.op("Gather", np.flatnonzero(node == at), axis=1) for at in range(len(sizes)))
            sure = exported(own, graph.concat(*(one.max() for one in leaves), axis=1), blank, len(sizes))[1]
        found.insert(0, top.pick(sizes[node] > 1).where(sure.at_least(found[0]), found[0]))
    paths = [top.reshape(-1).pick(level).column() for level in target.paths().T]
    return graph.concat(*paths, axis=1), graph.concat(*found, axis=1), probabilities


@exports(SeveralLabels)
def _several_labels(
    target: SeveralLabels, thresholds: Thresholds, scores: Value, blank: Value, order: list[int]
) -> Answers:
    given, confidence, probabilities = exported(thresholds, scores, blank, len(target.classes))
    names, given = np.array(target.classes, object)[order], given.op("Gather", order, axis=1)
    cells = given.where(given.cumsum(axis=1).equals(1).where(names, SEPARATOR + names), "")
    label = cells.op("Gather", 0, axis=1)
    for column in range(1, len(names)):
        label = label.op("StringConcat", cells.op("Gather", column, axis=1))
    return label, confidence, probabilities


@exports(Calibration)
def _calibration(fitted: Calibration, scores: Value, blank: Value, n_classes: int) -> Answers:
    scaled, rivals = scores.astype(np.float64) / fitted.temperature, min(RIVALS, n_classes - 1)
    best, order = scores.graph.ops("TopK", [scaled, [rivals + 1]], [np.float64, np.int64])
    top, first, second = order.sliced(0, 1, axis=1), best.sliced(0, 1, axis=1), best.sliced(1, 2, axis=1)
    odds = first - second - (best.sliced(1, axis=1) - second).op("Exp").sum().op("Log")
    confidence = (odds * fitted.slope + fitted.intercept).op("Sigmoid")
    confidence = blank.where(confidence.at_most(top.pick(np.array(fitted.shares))), confidence)

    is_top, kept = top.equals(np.arange(n_classes)), confidence.at_least(1 / n_classes + 1e-6)
    others, rest = is_top.where(0, (scaled - second).op("Exp")), 1 - kept
    largest, level = rest / others.sum(), rest / (n_classes - 1)
    room = kept - 1e-7 - level
    levelled = level + (others * largest - level) * (room / (largest - level).at_least(room))
    return top, confidence, is_top.where(kept, levelled.at_least(0))


@exports(Thresholds)
def _thresholds(fitted: Thresholds, scores: Value, blank: Value, n_classes: int) -> Answers:
    odds = scores.astype(np.float64) * fitted.slopes + fitted.intercepts
    given = odds > _logit(scores.graph.value(fitted.thresholds, np.float64))
    if fitted.at_least_one:
        best = scores.graph.ops("TopK", [odds, [1]], [np.float64, np.int64])[1]
        given = given | (given.astype(np.float64).sum().equals(0) & best.equals(np.arange(n_classes)))
    chances = blank.where(fitted.shares.astype(np.float64), odds.op("Sigmoid"))
    all_right = given.where(chances, 1 - chances).op("Log").sum().op("Exp")
    slope, intercept = fitted.exact_match
    return given, (_logit(all_right) * slope + intercept).op("Sigmoid"), chances


def _logit(chances: Value) -> Value:
    chances = chances.at_least(1e-9).at_most(1 - 1e-9)
    return (chances / (1 - chances)).op("Log")
