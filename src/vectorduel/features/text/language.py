"""The language of a corpus, and the stop words of a language."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

# The languages that have both a Snowball stemmer and a list of stop words, by their ISO 639-1 codes.
STOP_WORD_LANGUAGES = {
    "arabic": "ar", "armenian": "hy", "basque": "eu", "catalan": "ca", "czech": "cs", "danish": "da",
    "dutch": "nl", "english": "en", "esperanto": "eo", "estonian": "et", "finnish": "fi", "french": "fr",
    "german": "de", "greek": "el", "hindi": "hi", "hungarian": "hu", "indonesian": "id", "irish": "ga",
    "italian": "it", "lithuanian": "lt", "norwegian": "no", "persian": "fa", "polish": "pl",
    "portuguese": "pt", "romanian": "ro", "russian": "ru", "sesotho": "st", "spanish": "es",
    "swedish": "sv", "turkish": "tr",
}  # fmt: skip
OWN_STOP_WORDS = ("english", "portuguese")

_NAMES = {code: name.title() for name, code in STOP_WORD_LANGUAGES.items()} | {
    "bg": "Bulgarian", "bn": "Bengali", "he": "Hebrew", "ja": "Japanese", "ko": "Korean", "th": "Thai",
    "uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip
_SAMPLED_TEXTS = 300
_CHARACTERS_A_TEXT = 300
_CONFIDENCE = 0.5
_NO_LANGUAGE = "zxx"  # ISO 639's code for numbers, links and the like.
_ENGLISH_SHARE = 0.8  # Tweets and text messages in English get up to 5% of votes for other languages.


@dataclass(frozen=True)
class Language:
    code: str
    """ISO 639, such as ``de``."""

    @property
    def name(self) -> str:
        return _NAMES.get(self.code, f"language {self.code!r}")

    @property
    def english(self) -> bool:
        return self.code == "en"


def corpus_language(texts: Sequence[str]) -> Language | None:
    """English if at least 80% of the texts are, else the commonest other language. None if it is unclear.

    A fixed sample of the texts votes. Those too short to judge alone are judged together.
    """
    rows = np.random.default_rng(0).permutation(len(texts))[:_SAMPLED_TEXTS]
    return _language_of(tuple(texts[row].strip()[:_CHARACTERS_A_TEXT] for row in rows))


@lru_cache(maxsize=1)  # Loading the identifier takes a second, and a study asks for each classifier.
def _language_of(sample: tuple[str, ...]) -> Language | None:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    votes: Counter[str] = Counter()
    unclear = []
    for text in sample:
        code, confidence = identifier.classify(text)
        if confidence > _CONFIDENCE:
            votes[code] += 1
        elif any(map(str.isalpha, text)):
            unclear.append(text)
    code, confidence = identifier.classify(" ".join(unclear))
    if confidence > _CONFIDENCE:
        votes[code] += len(unclear)

    del votes[_NO_LANGUAGE]
    if not votes:
        return None
    if votes["en"] >= _ENGLISH_SHARE * votes.total():
        return Language("en")
    del votes["en"]
    return Language(votes.most_common(1)[0][0])


@cache
def stop_words(language: str) -> frozenset[str]:
    """In lower case. English and Portuguese have short lists of their own; the rest are Stopwords ISO's."""
    if language in OWN_STOP_WORDS:
        return frozenset((files(__package__) / f"stop_words_{language}.txt").read_text("utf-8").split())
    import stopwordsiso

    words = stopwordsiso.stopwords(STOP_WORD_LANGUAGES[language])
    return frozenset(unicodedata.normalize("NFC", word.lower()) for word in words)
