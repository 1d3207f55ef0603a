import pytest

from vectorduel import InputError, make_vectorizer
from vectorduel.features.methods.names import Term, hide_secrets, join_candidate, split_candidate, split_names
from vectorduel.features.methods.registry import METHODS


@pytest.mark.parametrize(
    ("candidate", "parts"),
    [
        ("tfidf", [("tfidf", None)]),
        (" TFIDF + vlac( n_concepts = 4 ): glove ", [("tfidf", None), ("vlac(n_concepts=4)", "glove")]),
        ("mean:word2vec(dim=+8)+chars", [("mean", "word2vec(dim=+8)"), ("chars", None)]),
        ("mean:https://example.org/v.vec", [("mean", "https://example.org/v.vec")]),
        (r"mean:C:\v.vec+bow", [("mean", r"C:\v.vec"), ("bow", None)]),
        ("mean:en+pt.vec+max:a.vec", [("mean", "en+pt.vec"), ("max", "a.vec")]),
        ("mean:c++/en+pt+es.vec+bow", [("mean", "c++/en+pt+es.vec"), ("bow", None)]),
    ],
)
def test_a_candidate_splits_into_parts_and_joins_again(candidate, parts):
    split = split_candidate(candidate, METHODS)
    assert [(str(term), embeddings) for term, embeddings in split] == parts
    assert split_candidate(join_candidate(split), METHODS) == split


def test_settings_are_typed():
    settings = Term.parse("svm(a=3,b=.5,c=1e-3,d=True,e=none,f=balanced)").settings
    assert repr(list(settings.values())) == "[3, 0.5, 0.001, True, None, 'balanced']"


def test_commas_in_brackets_do_not_split_a_list():
    assert split_names("bow, vlac(idf=true,n_concepts=4):glove,") == [
        "bow",
        "vlac(idf=true,n_concepts=4):glove",
    ]


def test_settings_override_a_methods_defaults():
    ngrams = make_vectorizer("ngrams(ngrams=3)")
    assert (ngrams.ngrams, ngrams.sublinear) == (3, True)
    assert make_vectorizer("vlac", random_state=7).get_params()["random_state"] == 7


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        ("tfdif", "Did you mean 'tfidf'"),
        ("vlac:glove+tfdif", "Did you mean 'tfidf'"),
        ("tfidf:glove", "takes no embeddings"),
        ("vlac(concepts=3)", "Did you mean 'n_concepts'"),
        ("vlac(3)", "Cannot read"),
        ("tfidf+", "Cannot read"),
        ("vlac(n_concepts=0)", "n_concepts must be a whole number"),
        ("vlac(n_concepts=2.5)", "n_concepts must be a whole number"),
        ("vlac(idf=yes)", "idf must be true or false"),
        ("vlac(residuals=units)", "Did you mean 'unit'"),
        ("mean(pooling=sum)", "Unknown pooling"),
        ("mean:word2vec(dims=3)", "Did you mean 'dim'"),
    ],
)
def test_a_bad_candidate_is_refused_before_any_text_is_read(candidate, message):
    with pytest.raises(InputError, match=message):
        make_vectorizer(candidate)


def test_urls_lose_their_secrets_and_keep_their_differences():
    from vectorduel.utils.credentials import reveal

    first, second = (hide_secrets(f"outer:mean:http://me:pw@host/v?id={n}+tfidf", ["tfidf"]) for n in (1, 2))
    assert first != second and "pw" not in first and "id=" not in first and first.endswith("+tfidf")
    assert reveal(first.removeprefix("outer:mean:").removesuffix("+tfidf")) == "http://me:pw@host/v?id=1"
    assert hide_secrets(first, ["tfidf"]) == first
    assert hide_secrets("mean:http://host:80/a@b.txt", []) == "mean:http://host:80/a@b.txt"
    with pytest.raises(InputError, match="Give the whole URL"):
        reveal("http://host/other?hidden-000000")
