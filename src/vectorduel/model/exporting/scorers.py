"""Each kind of ``Scorer`` in a graph. An exporter gives each row's scores, and whether the row is blank."""

import sys
import unicodedata
from functools import reduce
from itertools import accumulate
from operator import add

import numpy as np
from scipy import sparse

from vectorduel.classifiers.heads import LEAST_PROBABILITY, Linear, PerLabel, Weights
from vectorduel.data.cells import MISSING, plain_value
from vectorduel.features.columns import WEIGHT, Categories, Numbers, as_floats
from vectorduel.features.representation import Representation
from vectorduel.model.exporting.characters import SPACE, assigned, code_points, replaced
from vectorduel.model.exporting.exporters import exported, exports, refusal
from vectorduel.model.exporting.graph import Value
from vectorduel.model.exporting.representations import Part
from vectorduel.model.exporting.rows import GraphRow, Ports, Text
from vectorduel.model.exporting.words import Words, keys_of
from vectorduel.model.scorer import FeatureScorer
from vectorduel.task.inputs import JoinedPair, OneText, SeveralTexts, TextPair

_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


@exports(FeatureScorer)
def _features_and_head(scorer: FeatureScorer, ports: Ports) -> tuple[Value, Value]:
    alphabet = "".join(word for method in scorer.methods() for word in method.words(sys.maxsize))

    def read(number: Value) -> list[Value]:
        row = GraphRow(ports, number, alphabet)
        parts = exported(scorer.inputs, row, scorer.representation)
        for at, column in enumerate(scorer.columns, scorer.inputs.n_texts):
            parts += [part.times(WEIGHT) for part in exported(column, row.cell(at))]
        mass = ports.graph.concat(*(part.values for part in parts)).op("ReduceL1")
        return [exported(scorer.head, parts), mass]

    scores, mass = ports.graph.stack(ports.columns[0].size, read)
    return scores.reshape(-1, scorer.head.n_classes), mass.reshape(-1, 1).equals(0)


# How a row's texts become its features, as in ``features.rows``.


@exports(OneText)
def _one_text(_: OneText, row: GraphRow, representation: Representation) -> list[Part]:
    return exported(representation, Text(row, (0,)))


@exports(SeveralTexts, JoinedPair)
def _several_texts(inputs: SeveralTexts, row: GraphRow, representation: Representation) -> list[Part]:
    columns = tuple(range(inputs.n_texts))
    texts = [Text(row, columns), *(Text(row, (column,)) for column in columns if inputs.apart)]
    weights = np.array([1] + [0.5] * (len(texts) - 1))
    weighted = zip(texts, weights / np.linalg.norm(weights), strict=True)
    return [part.times(weight) for text, weight in weighted for part in exported(representation, text)]


@exports(TextPair)
def _pair(inputs: TextPair, row: GraphRow, representation: Representation) -> list[Part]:
    first, second = (exported(representation, Text(row, (column,))) for column in (0, 1))
    graph, differences, products = row.ports.graph, [], []
    for one, other in zip(first, second, strict=True):
        u, v, columns = one.values, other.values, None
        if one.columns is not None:
            columns, at, _ = graph.concat(one.columns, other.columns).unique()
            u, v = u.sums(at[: u.size], columns.size), v.sums(at[u.size :], columns.size)
        differences.append(Part(abs(u - v), one.width, columns))
        products.append(Part((u * v).signed_root(), one.width, columns))
    return [*first, *second, *differences, *products]


# The other columns.


@exports(Categories)
def _categories(column: Categories, cell: Value) -> list[Part]:
    """The graph undoes case and spacing. It has a list of the usual other spellings."""
    spellings = {*column.values.words, *MISSING, "true", "false", "0", "1", "0.0", "1.0"}
    for value in column.values.words:
        plain = plain_value(value)
        spellings |= {plain, f"'{plain}", plain.translate(_FULL_WIDTH), unicodedata.normalize("NFD", value)}
        if not np.isnan(as_floats([plain])[0]):
            ends = ("", "0", "00") if "." in plain else ("", ".", ".0", ".00")
            spellings |= {
                start + plain + end for start in ("", "+", "0", "00", "000", "0000") for end in ends
            }
    listed = sorted({spelling.casefold() for spelling in spellings})
    known = [(listed[at], value) for at, value in zip(*column.encode(listed).nonzero(), strict=True)]
    letters = set("".join(listed))
    alphabet = sorted(letters | {one for one in assigned() if one.casefold()[0] in letters})
    codes = replaced(code_points(cell, "".join(alphabet)), str.casefold)
    is_space = codes.equals(SPACE)
    codes = cell.graph.concat([SPACE], codes[~(is_space & is_space.previous())])
    keys = keys_of(" ".join(["", *spelling.split(), ""]) for spelling, _ in known)
    found = Words(codes, codes.positions.equals(0)).keys.find(keys, (value for _, value in known))
    return [Part(found.equals(np.arange(len(column.values))).astype(np.float32), len(column.values))]


@exports(Numbers)
def _numbers(column: Numbers, number: Value) -> list[Part]:
    graph, knots = number.graph, column.knots
    known = (abs(number) < np.inf)[None]
    passed = ((number - knots[:-1]) / np.diff(knots)).at_least(0).at_most(1)
    features = [known.where(graph.concat([1], passed) - graph.concat(passed, [0]), 0), ~known]
    if column.codes:
        codes = column.codes.values.words
        features.append(number.equals(as_floats(codes.tolist())) | (~known & (codes == "")))
    values = graph.concat(*(feature.astype(np.float32) for feature in features))
    return [Part(values, len(knots) + 1 + (len(column.codes.values) if column.codes else 0))]


# Heads.


@exports(Linear)
def _linear(head: Linear, parts: list[Part]) -> Value:
    scores = _product(parts, head.matrix()) + head.intercepts
    if head.log_probabilities:
        scores = scores.astype(np.float64).op("LogSoftmax")
        scores = (scores.at_least(np.log(LEAST_PROBABILITY)) if head.clipped else scores).astype(np.float32)
    if len(head.intercepts) < len(head.seen):
        scores = scores * [-0.5, 0.5]
    if np.array_equal(head.seen, np.arange(head.n_classes)):
        return scores
    lowest, places = scores.op("ReduceMin"), np.full(head.n_classes, -1)
    places[head.seen] = np.arange(len(head.seen))
    return scores.graph.concat(scores, lowest - 1 - abs(lowest))[places]


@exports(PerLabel)
def _per_label(head: PerLabel, parts: list[Part]) -> Value:
    """Each label's lead of yes over no is linear too, so one matrix serves all."""
    weights = np.zeros((sum(part.width for part in parts), head.n_classes), np.float32)
    intercepts, limits = np.zeros(head.n_classes), np.full(head.n_classes, np.inf)
    for label, own in enumerate(head.heads):
        if isinstance(own, float):
            intercepts[label] = own
        elif type(own) is Linear:
            weights[:, label] = own.weights_between(1, 0)
            intercepts[label] = own.intercepts[-1] - own.intercepts[:-1].sum()
            limits[label] = -np.log(LEAST_PROBABILITY) if own.log_probabilities and own.clipped else np.inf
        else:
            raise refusal(own)
    return (_product(parts, weights) + intercepts).at_least(-limits).at_most(limits)


def _product(parts: list[Part], weights: Weights) -> Value:
    products = []
    for part, end in zip(parts, accumulate(part.width for part in parts), strict=True):
        own: sparse.csr_array = weights[end - part.width : end]
        if part.columns is None:
            products.append(part.values @ (own.toarray() if sparse.issparse(own) else own))
        elif sparse.issparse(own):  # Pruned weights stay pruned.
            edges = own.indptr.astype(np.int64)
            at, term = part.columns.pick(edges[:-1]).spans(part.columns.pick(np.diff(edges)))
            classes = part.values.graph.value([own.shape[1]])
            products.append((at.pick(own.data) * part.values[term]).sums(at.pick(own.indices), classes))
        else:
            products.append(part.values @ part.columns.pick(own))
    return reduce(add, products)
