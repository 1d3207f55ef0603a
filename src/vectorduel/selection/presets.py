"""The presets: the candidates and classifiers that a comparison tries unless the config names its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preset:
    description: str
    candidates: tuple[str, ...]
    """For English texts."""
    classifiers: tuple[str, ...] = ("svm", "logreg")
    tune: Mapping[str, Mapping[str, list[Any]]] = field(default_factory=dict)


_QUICK = ("tfidf", "mean:word2vec", "boc:word2vec", "vlac:word2vec", "tfidf+vlac:word2vec")
_STANDARD = (
    *("tfidf", "vlac:word2vec", "ngrams+chars", "layers:e5-small"),
    # On few texts of many topics, the sentence vector beats the layers. In int8 it comes with layers:minilm.
    "mean:minilm(precision=int8)",
    *("ngrams+chars+layers(weight=1.5):e5-small", "ngrams+chars+layers:e5-small+layers:minilm"),
)
_THOROUGH = (
    *dict.fromkeys(_STANDARD + _QUICK),
    *("bow", "ngrams", "chars", "hashing", "lsa", "sif:word2vec", "mean:glove", "mean:fasttext"),
    *("vlac:glove", "vlac:fasttext", "ngrams+chars+vlac:fasttext"),
    *("mean:e5-small", "layers:minilm", "vlac(n_concepts=4):e5-small", "finetune:e5-small"),
)

PRESETS = {
    "quick": Preset("TF-IDF against self-trained Word2Vec. No download", _QUICK),
    "standard": Preset(
        "TF-IDF, VLAC, n-grams, the layers of an encoder for your language, and their fusion",
        _STANDARD,
        ("svm", "logreg", "ridge"),
    ),
    "thorough": Preset(
        "The wide grid, with C and the concept count tuned, and a fine-tuned encoder",
        _THOROUGH,
        ("svm", "logreg", "ridge", "naivebayes", "forest"),
        {"svm": {"C": [0.1, 0.3, 1.0, 3.0]}, "vlac": {"n_concepts": [10, 30]}},
    ),
}
