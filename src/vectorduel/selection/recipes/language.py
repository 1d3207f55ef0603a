"""Swap a preset's English encoders for the multilingual one, where the texts are in another language."""

from collections.abc import Sequence

from vectorduel.features.methods.names import join_candidate, split_candidate
from vectorduel.features.methods.registry import DEFAULT_ENCODER, METHODS
from vectorduel.features.text.language import corpus_language
from vectorduel.selection.presets import FEW_ROWS, PRESETS
from vectorduel.selection.recipes.registry import RECIPES, named_kind
from vectorduel.utils.errors import InputError

_ENGLISH_ENCODERS = ("e5-small", "minilm", "mpnet")
_OTHER_ENCODER = "multilingual"


def for_language(
    preset: str,
    chosen: Sequence[str] | None,
    texts: Sequence[str],
    n_classes: int = 2,
    n_rows: int = FEW_ROWS,
) -> tuple[list[str], list[str]]:
    """The candidates for these texts, and notices about their language.

    A preset's English encoders give way to the multilingual one. Candidates that a user has ``chosen`` stay.
    """
    candidates = list(chosen or PRESETS[preset].candidates_for(n_classes, n_rows))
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
        named, parts = named_kind(candidate), split_candidate(candidate, METHODS)
    except InputError:  # The name of a user's own object, or a mistake that the grid reports.
        return []
    if named and RECIPES[named[0].name].takes_recipe:
        return _english_encoders(named[1])
    sources = [source or DEFAULT_ENCODER * (method.name == "layers") for method, source in parts]
    return [source.partition("(")[0] for source in ([named[1]] if named else sources) if _is_english(source)]


def _is_english(source: str | None) -> bool:
    return (source or "").partition("(")[0] in _ENGLISH_ENCODERS


def _multilingual(candidate: str) -> str:
    parts = (
        join_candidate([(method, _OTHER_ENCODER if _is_english(source) else source)])
        for method, source in split_candidate(candidate, METHODS)
    )
    return "+".join(dict.fromkeys(parts))
