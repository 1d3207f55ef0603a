import numpy as np
import pytest

from vectorduel import InputError
from vectorduel.features.embeddings.sources import load_embeddings

spacy = pytest.importorskip("spacy", reason="needs the spacy extra")


@pytest.fixture
def package(table, tmp_path, monkeypatch):
    """An installed model. spaCy keys "number" by a symbol, not by its hash, and here it shares a row."""
    nlp = spacy.blank("xx")
    for word, vector in table.items():
        nlp.vocab.set_vector(word, vector)
    nlp.vocab.vectors.add(nlp.vocab.strings.add("number"), row=nlp.vocab.vectors.find(key="code"))
    folder = tmp_path / "site" / "xx_toy"
    folder.mkdir(parents=True)
    (folder / "__init__.py").touch()
    nlp.to_disk(folder / "xx_toy-1.0")
    monkeypatch.syspath_prepend(folder.parent)
    return folder


def test_a_model_by_name_or_folder_gives_its_vectors(package, table):
    vectors = load_embeddings("spacy:xx_toy")
    assert vectors == load_embeddings(f"spacy:{package / 'xx_toy-1.0'}")
    expected = [*table.values(), table["code"], np.zeros(24)]
    np.testing.assert_array_equal(vectors.lookup([*table, "number", "absent"]), expected)


def test_a_model_without_vectors_is_refused():
    spacy.blank("xx").to_disk("blank")
    with pytest.raises(InputError, match="no table of word vectors"):
        load_embeddings("spacy:blank")


def test_every_use(package, check_every_use):
    check_every_use("spacy:xx_toy", package)
