import pytest

from vectorduel.selection.presets import PRESETS
from vectorduel.selection.recipes.language import for_language

GERMAN = ["Mein Paket ist immer noch nicht angekommen.", "Die Rechnung wurde zweimal abgebucht."] * 5
ENGLISH = ["My parcel has still not arrived at the house.", "I was charged twice for the same order."] * 5


def test_a_preset_follows_the_language_and_says_so():
    assert for_language("standard", None, ENGLISH) == (list(PRESETS["standard"].candidates), [])
    candidates, (notice,) = for_language("standard", None, GERMAN)
    assert candidates == [
        *("tfidf", "ngrams+chars", "mean:multilingual", "layers:multilingual"),
        "ngrams+chars+layers(weight=1.5):multilingual",
    ]
    assert "German" in notice and "multilingual" in notice


def test_a_second_encoder_is_tried_only_with_many_classes():
    few, many = (for_language("standard", None, ENGLISH, n_classes)[0] for n_classes in (9, 10))
    assert many == [*few, "mean:minilm(precision=int8)"] and "minilm" not in " ".join(few)
    assert for_language("standard", None, GERMAN, 10) == for_language("standard", None, GERMAN, 9)


def test_a_chosen_english_encoder_stays_with_a_notice():
    chosen = ["my own (old) vectorizer", "tfidf+mean:minilm", "layers"]
    candidates, (notice,) = for_language("standard", chosen, GERMAN)
    assert candidates == chosen and "German, but minilm and e5-small can read only English" in notice


def test_without_an_encoder_the_language_is_not_looked_for(monkeypatch):
    monkeypatch.setattr("vectorduel.selection.recipes.language.corpus_language", pytest.fail)
    assert for_language("quick", None, GERMAN) == (list(PRESETS["quick"].candidates), [])
