"""What a comparison tries when the config does not say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vectorduel.features.methods.names import join_candidate, split_candidate
from vectorduel.features.methods.registry import DEFAULT_ENCODER, METHODS
from vectorduel.features.text.language import corpus_language
from vectorduel.utils.errors import InputError

_ENGLISH_ENCODERS = ("e5-small", "minilm", "mpnet")
_OTHER_ENCODER = "multilingual"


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


def for_language(
    preset: str, chosen: Sequence[str] | None, texts: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The candidates for these texts, and notices about their language.

    A preset's English encoders give way to the multilingual one. Candidates that a user has ``chosen`` stay.
    """
    candidates = list(chosen or PRESETS[preset].candidates)
    english = list(dict.fromkeys(encoder for name in candidates for encoder in _english_encoders(name)))
    language = corpus_language(texts) if english else None
    if language is None or language.english:
        return candidates, []
    found = f"Many of the texts are in {language.name}"
    if chosen:
        return candidates, [
            f"{found}, but {' and '.join(english)} can read only English. Try {_OTHER_ENCODER}."
        ]
    notice = f"{found}, so the {preset} preset uses the encoder {_OTHER_ENCODER}."
    return list(dict.fromkeys(map(_multilingual, candidates))), [notice]


def _english_encoders(candidate: str) -> list[str]:
    try:
        parts = split_candidate(candidate, METHODS)
    except InputError:  # The name of a user's own object, or a mistake that the grid reports.
        return []
    sources = [
        source or DEFAULT_ENCODER * (method.name in ("layers", "finetune")) for method, source in parts
    ]
    return [source.partition("(")[0] for source in sources if _is_english(source)]


def _is_english(source: str | None) -> bool:
    return (source or "").partition("(")[0] in _ENGLISH_ENCODERS


def _multilingual(candidate: str) -> str:
    parts = (
        join_candidate([(method, _OTHER_ENCODER if _is_english(source) else source)])
        for method, source in split_candidate(candidate, METHODS)
    )
    return "+".join(dict.fromkeys(parts))
