import sys
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vectorduel import InputError, Tokenizer, make_vectorizer
from vectorduel.features.text.language import stop_words
from vectorduel.features.text.tokenizer import _TOKEN
from vectorduel.model.loading import read_model
from vectorduel.model.stored import write_model


def tokens(text, **settings):
    return Tokenizer(**settings)([text]).lists()[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("मेरा खाता बंद है", ["मेरा", "खाता", "बंद", "है"]),
        ("It's 9.30, e-mail_me!", ["it", "s", "9", "30", "e", "mail", "me"]),
        ("Ação NÃO é João", ["ação", "não", "é", "joão"]),
        ("Мой счёт", ["мой", "счёт"]),
        ("كَتَبَ الولد", ["كَتَبَ", "الولد"]),
        ("می\u200cخواهم آب\u200c", ["می\u200cخواهم", "آب"]),
        ("买iPhone15了", ["买", "iphone15", "了"]),
        ("パンを食べる", ["パン", "を", "食", "べ", "る"]),
        ("a\u00a0b\0c\ud800d", ["a", "b", "c", "d"]),
        ("👍 … \u0301", []),
        ("", []),
    ],
)
def test_words_of_many_scripts(text, expected):
    assert tokens(text) == expected


@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_path_gives_what_the_pattern_gives(text):
    assert Tokenizer(lowercase=False).split(text) == _TOKEN.findall(text)


@given(st.text("aeoçãéÉñ한й ,\u0301\u0323"))
def test_composed_and_decomposed_text_give_the_same_tokens(text):
    assert tokens(unicodedata.normalize("NFD", text)) == tokens(unicodedata.normalize("NFC", text))


@given(st.text(st.characters(max_codepoint=0x24F)))
def test_no_letter_or_digit_is_lost(text):
    kept = [c for c in unicodedata.normalize("NFC", text) if unicodedata.category(c)[0] in "LN"]
    assert "".join(tokens(text, lowercase=False)) == "".join(kept)


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("The Cats", {"lowercase": False}, "The Cats"),
        ("The cats were running", {"stop_words": "english"}, "cats running"),
        ("The Cats", {"stop_words": "english", "lowercase": False}, "Cats"),
        ("The cats were running", {"stem": "english"}, "the cat were run"),
        ("generously", {"stem": "english"}, "generous"),
        ("generously", {"stem": "porter"}, "gener"),
        ("Os meninos não estão correndo", {"stop_words": "portuguese"}, "meninos correndo"),
        ("Os meninos não estão correndo", {"stop_words": "portuguese", "stem": "portuguese"}, "menin corr"),
        ("Die Katzen sind über dem Haus", {"stop_words": "german"}, "katzen haus"),
        ("Кошки и собаки", {"stop_words": "russian", "stem": "russian"}, "кошк собак"),
        # Stop words and short words are judged before stemming: "being" goes, and "beings" stays.
        ("being beings", {"stop_words": "english", "stem": "english"}, "be"),
        ("an ox going", {"min_length": 3, "stem": "english"}, "go"),
    ],
)
def test_case_stop_words_and_stems(text, settings, expected):
    assert tokens(text, **settings) == expected.split()


def test_a_saved_model_keeps_its_stop_words_and_needs_no_library_for_them(fit, tmp_path, monkeypatch):
    texts, labels = ["die katze", "der hund"] * 3, ["cat", "dog"] * 3
    vectorizer = make_vectorizer("hashing", tokenizer=Tokenizer(stop_words="german"))
    write_model(fit(texts=texts, labels=labels, vectorizer=vectorizer), tmp_path / "model")
    stop_words.cache_clear()
    monkeypatch.setitem(sys.modules, "stopwordsiso", None)
    with_them, without = read_model(tmp_path / "model").predict_proba(["und die katze", "katze"])
    assert with_them.tolist() == without.tolist()


def test_a_copy_for_another_language_has_that_language_s_stop_words():
    german = Tokenizer(stop_words="german")
    assert replace(german, stop_words="french")(["und et"]).lists() == [["und"]]
    assert replace(german, stop_words=None) == Tokenizer()


def test_words_with_one_stem_share_one_id():
    result = Tokenizer(stop_words="english", stem="english")(["runs the running", "the", "cats run"])
    assert result.words.tolist() == ["cat", "run"]
    assert result.counts().toarray().tolist() == [[0, 2], [0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop_words": "portugese"}, "Did you mean 'portuguese'"),
        ({"stem": "englsh"}, "Did you mean 'english'"),
        ({"stem": True}, "Choose from: .*english"),
        ({"stop_words": ["the", "a"]}, "Choose from: .*english.*portuguese"),
        ({"min_length": "3"}, "min_length must be a whole number"),
        ({"lowercase": "no"}, "lowercase must be true or false"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        Tokenizer(**settings)
