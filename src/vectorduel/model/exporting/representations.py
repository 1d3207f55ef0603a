"""Each fitted method in a graph. An exporter gives the parts of one text's features."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from vectorduel.features.embeddings.base import Encoder
from vectorduel.features.embeddings.transformer import TextEncoding
from vectorduel.features.methods.concepts_fitted import ConceptCounts, Concepts
from vectorduel.features.methods.embedded import OnVectors, WordWeights
from vectorduel.features.methods.layers_fitted import Layers
from vectorduel.features.methods.pooled_fitted import Pooled, mean_encoding, pooled_width
from vectorduel.features.methods.terms_fitted import Projected, Terms
from vectorduel.features.methods.vlac_fitted import Residuals
from vectorduel.features.representation import SideBySide, Weighted
from vectorduel.features.text.counts import CharNgrams, WordNgrams
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.model.exporting.exporters import exported, exports
from vectorduel.model.exporting.graph import Value
from vectorduel.model.exporting.rows import Text
from vectorduel.model.exporting.words import character_runs, keys_of, word_runs


@dataclass(frozen=True)
class Part:
    """``width`` features of one row. With ``columns``, ``values`` has only those, and -1 has the value 0."""

    values: Value
    width: int
    columns: Value | None = None

    def times(self, weight: float) -> "Part":
        return replace(self, values=self.values * weight)


@exports(SideBySide)
def _side_by_side(fitted: SideBySide, text: Text) -> list[Part]:
    return [part for method in fitted.parts for part in exported(method, text)]


@exports(Weighted)
def _weighted(fitted: Weighted, text: Text) -> list[Part]:
    return [part.times(fitted.weight) for part in exported(fitted.part, text)]


@exports(Tokenizer)
def _words(tokenizer: Tokenizer, text: Text, terms: np.ndarray) -> Value:
    return word_runs(text.words(tokenizer), 1, terms)


@exports(WordNgrams)
def _word_ngrams(ngrams: WordNgrams, text: Text, terms: np.ndarray) -> Value:
    return word_runs(text.words(ngrams.tokenizer), ngrams.longest, terms)


@exports(CharNgrams)
def _char_ngrams(ngrams: CharNgrams, text: Text, terms: np.ndarray) -> Value:
    return character_runs(text.codes(ngrams.lowercase), ngrams.longest, terms)


@exports(Terms)
def _terms(fitted: Terms, text: Text) -> list[Part]:
    found, width = exported(fitted.analysis, text, fitted.vocabulary.words), len(fitted.vocabulary)
    columns, _, counts = text.graph.concat(found, [-1]).unique()
    values = counts.astype(np.float32)
    if fitted.sublinear:
        values = values.op("Log") + 1
    idf = np.ones(width) if fitted.idf is None else fitted.idf
    values = values * columns.pick(np.append(idf, 0).astype(np.float32))
    return [Part(values if fitted.idf is None else values.unit(), width, columns)]


@exports(Projected)
def _projected(fitted: Projected, text: Text) -> list[Part]:
    (terms,) = exported(fitted.terms, text)
    projected = terms.values @ terms.columns.pick(fitted.projection.astype(np.float32))
    return [Part(projected.unit(), fitted.projection.shape[1])]


@exports(Layers)
def _layers(fitted: Layers, text: Text) -> list[Part]:
    means = text.pooled(fitted.encoder)[fitted.encoder.sentence_dim :]
    standard = (abs(means).max() > 0).where((means - fitted.mean) / fitted.scale, 0)
    return [Part(standard.unit(), len(fitted.mean))]


@exports(Pooled)
def _pooled(fitted: Pooled, text: Text) -> list[Part]:
    width = pooled_width(fitted.embeddings, fitted.pooling)
    if isinstance(mean_encoding(fitted.embeddings, fitted.pooling), TextEncoding):
        pooled = text.pooled(fitted.embeddings)[:width]
    else:
        vectors, weigh = _embedded(fitted, text)
        count, weights = vectors.size.astype(np.float32), weigh(fitted.word_weights)
        if fitted.pooling == "halving":
            weights = text.graph.op("Pow", np.float32(0.5), count - vectors.positions.astype(np.float32))
        else:
            weights = weights / (weights.sum() if fitted.pooling == "idf" else count)
        if fitted.pooling == "max":
            pooled = (count > 0).where(vectors.max(0, keepdims=False), 0)
        else:
            pooled = (vectors * weights.column()).sum(0, keepdims=False)
    if fitted.common_direction is not None:
        pooled = pooled - (pooled * fitted.common_direction).sum() * fitted.common_direction
    return [Part(pooled.unit() if fitted.normalize else pooled, width)]


@exports(ConceptCounts)
def _concept_counts(fitted: ConceptCounts, text: Text) -> list[Part]:
    (vectors, weigh), count = _embedded(fitted, text), len(fitted.concepts.centres)
    weighted = weigh(None).sums(_nearest(vectors, fitted.concepts), text.graph.value([count])) * fitted.idf
    return [Part(weighted.unit() if fitted.normalize else weighted, count)]


@exports(Residuals)
def _residuals(fitted: Residuals, text: Text) -> list[Part]:
    (vectors, weigh), centres = _embedded(fitted, text), fitted.concepts.centres
    concept = _nearest(vectors, fitted.concepts)
    if fitted.residuals == "unit" or fitted.residual_norm:
        exact = vectors.astype(np.float64)
        if fitted.residuals == "unit":
            exact = exact / (exact * exact).sum().op("Sqrt").at_least(1e-300)
        exact = exact - concept.pick(centres).astype(np.float64)
        square = (exact * exact).sum()
        residuals = (square >= 1e-12).where(exact / square.op("Sqrt") if fitted.residual_norm else exact, 0)
    else:
        residuals = vectors - concept.pick(centres)
    weighted = residuals.astype(np.float32) * weigh(fitted.word_weights).column()
    blocks = weighted.sums(concept, text.graph.value([len(centres)]), centres.shape[1])
    if fitted.intra_norm:
        blocks = blocks / abs(blocks).sum().at_least(1e-30)
    return [Part(blocks.reshape(-1).signed_root().unit(), centres.size)]


def _embedded(fitted: OnVectors, text: Text) -> tuple[Value, Callable[[WordWeights | None], Value]]:
    """The vector of each token that has one, and a function that gives each of those tokens its weight."""
    embeddings = fitted.embeddings
    if in_context := isinstance(embeddings, Encoder):
        tokens, vectors = text.encoded(embeddings)
    else:
        words = text.words(fitted.tokenizer)
        vectors = exported(embeddings, words, not fitted.tokenizer.lowercase)
        known = abs(vectors).max(keepdims=False) > 0
        tokens, vectors = words.keys[known], vectors[known]

    def weigh(weights: WordWeights | None) -> Value:
        if weights is None:
            return text.graph.full(tokens.size, 1, np.float32)
        if in_context:
            return tokens.pick(weights.of(text.encoding(embeddings).piece_names()))
        return tokens.find(keys_of(weights.vocabulary.words)).pick(weights.weights)

    return vectors, weigh


def _nearest(vectors: Value, concepts: Concepts) -> Value:
    return (vectors @ concepts.centres.T).argmax(keepdims=False)
