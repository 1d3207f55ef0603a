"""What a model keeps of its training texts, what it may run, and what one text can cost it."""

import random
import string
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from vectorduel import InputError, load_model, make_vectorizer
from vectorduel.features.embeddings.flair_model import Flair
from vectorduel.features.text.documents import Documents
from vectorduel.model.stored import write_model


@pytest.mark.parametrize(
    "candidate",
    ["ngrams+chars", "lsa(dim=5)", "sif:word2vec(dim=4,epochs=1)", "boc(n_concepts=9):glove(dim=4,epochs=1)"],
)
def test_keys_addresses_and_numbers_of_one_text_are_not_kept(fit, tickets, candidate):
    draw = random.Random(0)

    def made(alphabet, length):
        return "".join(draw.choices(alphabet, k=length))

    kinds = [
        ("sk_live_{}", string.ascii_lowercase + string.digits, 24),
        ("key={}", string.ascii_lowercase, 20),
        ("jo.{}@example.com", string.ascii_lowercase, 7),
        ("https://example.com/{}", string.ascii_lowercase, 7),
        ("card {}", string.digits, 16),
        ("call {}", string.digits, 7),
    ] * 20
    planted = [made(alphabet, length) for _, alphabet, length in kinds]
    rows = zip(tickets.texts, kinds, planted, strict=True)
    texts = [f"{text} {kind[0].format(secret)} error 50312" for text, kind, secret in rows]
    write_model(fit(candidate, texts=[texts[0] + " aardvark", *texts[1:]]), Path("model"))
    kept = Path("model/words.json").read_text()
    assert [secret for secret in planted if secret in kept] == []
    assert '"50312"' in kept and '"aardvark"' in kept


def test_a_number_or_an_address_in_pieces_is_not_kept_as_pairs_of_words():
    texts = ["card 4111 2222 of ann.lee@example.com", "lee 4111 ann", "2222 example com"]
    terms = set(make_vectorizer("ngrams").fit(texts).get_feature_names_out())
    assert "lee" in terms and terms.isdisjoint(["4111 2222", "ann lee", "lee example"])


def test_a_flair_checkpoint_is_refused_unless_it_is_trusted(fit, monkeypatch):
    Path("flair-0").mkdir()
    Path("flair-0/model.pt").write_text("never opened")
    model = fit("mean:word2vec(dim=4,epochs=1)")
    representation = replace(model.scorer.representation, embeddings=Flair(Path("flair-0")))
    write_model(replace(model, scorer=replace(model.scorer, representation=representation)), Path("model"))
    with pytest.raises(InputError, match=r"pickle.*trusted=\['flair'\].*VECTORDUEL_TRUSTED=flair"):
        load_model("model")
    assert load_model("model", trusted=["flair"]).candidate == model.candidate
    monkeypatch.setenv("VECTORDUEL_TRUSTED", "flair")
    assert load_model("model").candidate == model.candidate


@pytest.mark.parametrize("alphabet", [string.ascii_letters, [chr(0x4E00 + at) for at in range(500)]])
def test_memory_follows_the_length_of_an_unspaced_text(fit, alphabet):
    model, text = fit("ngrams+chars"), "".join(random.Random(0).choices(alphabet, k=60_000))
    tracemalloc.start()
    model.predict([text])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * len(text)


@pytest.mark.parametrize("candidate", ["ngrams(ngrams=3)", "chars"])
def test_new_texts_get_the_features_that_the_folds_were_scored_on(tickets, candidate):
    vectorizer = make_vectorizer(candidate).fit(tickets.texts[:60])
    texts = [*tickets.texts[60:], "", "late late late 日本", "a"]
    analysed = Documents(texts)
    analysed.analysed(vectorizer.analyses()[0])
    np.testing.assert_array_equal(*(vectorizer.transform(form).toarray() for form in (texts, analysed)))
