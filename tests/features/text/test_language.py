import pytest
import Stemmer

from vectorduel.features.text.language import STOP_WORD_LANGUAGES, corpus_language, stop_words

ENGLISH = ["The parcel arrived two weeks late and the box was broken.", "I cannot log in to my account."]
GERMAN = ["Das Paket kam zwei Wochen zu spät und war beschädigt.", "Ich kann mich nicht mehr anmelden."]


@pytest.mark.parametrize(
    ("texts", "name"),
    [
        (ENGLISH * 9 + GERMAN, "English"),
        (ENGLISH * 200 + GERMAN * 100, "German"),  # A mixed file, sorted by language.
        (["包裹晚了两个星期才到", "", "12345"], "Chinese"),
        (["Rechnung", "kaputt", "zu spät", "danke", "falsch", "Lieferung", "sehr gut", "teuer"], "German"),
        (["", " ", "42", "👍"], None),
    ],
)
def test_the_language_of_a_corpus(texts, name):
    language = corpus_language(texts)
    assert (language and language.name) == name
    assert bool(language and language.english) == (name == "English")


def test_every_listed_language_has_stop_words_and_a_stemmer():
    assert set(STOP_WORD_LANGUAGES) <= set(Stemmer.algorithms())
    assert min(len(stop_words(language)) for language in STOP_WORD_LANGUAGES) >= 30


def test_english_and_portuguese_keep_their_short_lists():
    assert "good" not in stop_words("english")  # The library's lists hold both.
    assert "bom" not in stop_words("portuguese")
