"""The presets: the candidates and classifiers that a comparison tries unless the config names its own.

``benchmarks/portfolio.py`` scores what they hold, and what they leave out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

MANY_CLASSES, FEW_ROWS = 10, 100


@dataclass(frozen=True)
class Preset:
    description: str
    candidates: tuple[str, ...]
    """For English texts."""
    classifiers: tuple[str, ...] = ("svm", "logreg")
    tune: Mapping[str, Mapping[str, list[Any]]] = field(default_factory=dict)
    for_many_classes: tuple[str, ...] = ()
    """Further candidates, from ``MANY_CLASSES`` classes up."""
    for_few_rows: tuple[str, ...] = ()
    """The only candidates under ``FEW_ROWS`` rows, where a weak one would often tie with them by luck."""

    def candidates_for(self, n_classes: int, n_rows: int = FEW_ROWS) -> list[str]:
        if self.for_few_rows and n_rows < FEW_ROWS:
            return list(self.for_few_rows)
        return [*self.candidates, *(self.for_many_classes if n_classes >= MANY_CLASSES else ())]


_QUICK = ("tfidf", "mean:word2vec", "boc:word2vec", "vlac:word2vec", "tfidf+vlac:word2vec")
# An encoder reads the texts once, for both mean and layers.
_STANDARD = (
    *("tfidf", "ngrams+chars"),
    *("mean:e5-small", "layers:e5-small", "ngrams+chars+layers(weight=1.5):e5-small"),
)
_STRONGEST = ("mean:mpnet", "ngrams+chars+layers:e5-small+layers:mpnet", "finetune:e5-small")
_FOR_TOPICS = ("mean:minilm(precision=int8)",)  # It wins on few texts of many topics, and only there.
_LINEAR = ("svm", "logreg", "ridge")

PRESETS = {
    "quick": Preset("TF-IDF against self-trained Word2Vec. No download", _QUICK),
    "standard": Preset(
        "TF-IDF, n-grams, a small encoder for your language, and their fusion",
        _STANDARD,
        _LINEAR,
        for_many_classes=_FOR_TOPICS,
    ),
    "thorough": Preset(
        "Also a larger encoder and a fine-tuned one, with the SVM's C tuned",
        (*_STANDARD, *_STRONGEST),
        _LINEAR,
        {"svm": {"C": [0.1, 0.3, 1.0, 3.0]}, "vlac": {"n_concepts": [10, 30]}},
        _FOR_TOPICS,
        _STRONGEST,
    ),
}
