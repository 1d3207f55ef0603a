"""For long texts, give each of a preset's encoders a twin that reads only their start."""

from collections.abc import Sequence

import numpy as np

from vectorduel.features.embeddings.sources import ENCODERS
from vectorduel.features.methods.names import Term, join_candidate, split_candidate
from vectorduel.features.methods.registry import METHODS
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.selection.recipes.costs import TOKENS_A_WORD
from vectorduel.selection.recipes.registry import named_kind

SHORT_TOKENS = 128
SHORT_WORDS = round(SHORT_TOKENS / TOKENS_A_WORD)
_FULL_WORDS = round(512 / TOKENS_A_WORD)
_LEAST_SAVING = 1 / 3


def short_twins(candidates: Sequence[str], texts: Sequence[str]) -> dict[str, str]:
    """For each candidate with a frozen encoder, its twin. Empty if a short read would save little."""
    words = np.array([len(Tokenizer().split(text)) for text in texts[:: max(1, len(texts) // 500)]])
    if np.minimum(words, SHORT_WORDS).sum() >= (1 - _LEAST_SAVING) * np.minimum(words, _FULL_WORDS).sum():
        return {}
    return {name: twin for name in candidates if not named_kind(name) and (twin := _shortened(name)) != name}


def _shortened(candidate: str) -> str:
    parts = []
    for method, source in split_candidate(candidate, METHODS):
        if source and (encoder := Term.parse(source)).name in ENCODERS:
            source = str(encoder.over({"max_tokens": SHORT_TOKENS}))
        parts.append((method, source))
    return join_candidate(parts)
