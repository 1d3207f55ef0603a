import gzip
import json
import pickle
import struct
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors

from vectorduel import InputError, PooledEmbeddings
from vectorduel.features.embeddings import formats, sources, vector_files
from vectorduel.features.embeddings.sources import load_embeddings

WORDS = ["the", "ação", "1990", "#", "日本"]
VECTORS = np.random.default_rng(0).normal(size=(5, 3)).astype("<f4")
GLOVE = "".join(
    f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, VECTORS, strict=True)
).encode()
RECORDS = [word.encode() + b" " + row.tobytes() for word, row in zip(WORDS, VECTORS, strict=True)]
FORMATS = {
    "glove": GLOVE,
    "no final newline": GLOVE.rstrip(),
    "tabs": GLOVE.replace(b" ", b"\t"),
    "double spaces": GLOVE.replace(b" ", b"  "),
    "word2vec text": b"5 3\n" + GLOVE,
    "fasttext vec": b"5 3\n" + GLOVE.replace(b"\n", b" \n"),
    "windows": b"\xef\xbb\xbf5 3\r\n" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
    "binary": b"5 3\n" + b"".join(RECORDS),
    "binary with newlines": b"5 3\n" + b"\n".join(RECORDS) + b"\n",
}


def load(content, name="vectors.txt"):
    Path(name).write_bytes(content)
    return load_embeddings(name)


def zipped(**members):
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Path("made.zip").read_bytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: zipped(README=b"Hello", v=content)])
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_vectors(kind, pack, monkeypatch):
    monkeypatch.setattr(formats, "_BLOCK_BYTES", 7)  # Every record crosses a block.
    vectors = load(pack(FORMATS[kind]))
    assert vectors.dim == 3
    np.testing.assert_array_equal(vectors.lookup([*WORDS, "absent"]), [*VECTORS, [0, 0, 0]])
    assert vectors.lookup([]).shape == (0, 3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GoogleNews-vectors-negative300.26k.bin.gz", {"binary": True}),
        ("glove.840B.300d.head.txt", {"no_header": True}),
        ("lee_fasttext.vec", {}),
    ],
)
def test_real_files_are_read_as_gensim_reads_them(shared, name, options):
    expected = KeyedVectors.load_word2vec_format(shared / "vectors" / name, **options)
    found = load_embeddings(shared / "vectors" / name).lookup(expected.index_to_key)
    np.testing.assert_allclose(found, expected.vectors, rtol=1e-6)


def test_a_fasttext_model_serves_unseen_words_as_gensim_does(shared):
    path = shared / "vectors" / "lee_fasttext_new.bin"
    expected = load_facebook_vectors(str(path))
    words = [*expected.index_to_key, "unseenword", "coração", "GOVERNMENT"]
    np.testing.assert_allclose(load_embeddings(path).lookup(words), expected[words], atol=1e-6)
    for length in (30, 500, 60_000):
        with pytest.raises(InputError, match="cut off"):
            load(path.read_bytes()[:length], f"{length}.bin")


def test_a_quantised_fasttext_model_is_refused():
    settings = struct.pack("<14id3i2q", 793712314, 12, *[2] * 12, 0.1, 1, 1, 0, 1, -1)
    with pytest.raises(InputError, match="quantised"):
        load(settings + b"a\0" + struct.pack("<qb?", 1, 0, True))


def test_a_file_cut_between_lines_is_read_with_a_warning(shared):
    path = shared / "vectors" / "wiki.en.head.vec"
    with pytest.warns(UserWarning, match=r"wiki\.en\.head\.vec holds 99 words.*2,519,370"):
        vectors = load_embeddings(path)
    expected = KeyedVectors.load_word2vec_format(path, limit=99)
    np.testing.assert_allclose(vectors.lookup(expected.index_to_key), expected.vectors, rtol=1e-6)


def test_words_may_hold_spaces():
    words = [". . .", "at name@domain.com", "a\u00a0b", "R$ 0", "at", ".", "a", "\x85"]
    vectors = load("".join(f"{word} {row} 1\n" for row, word in enumerate(words)).encode())
    assert vectors.lookup(words).tolist() == [[row, 1] for row in range(len(words))]


def test_a_word_takes_its_own_spelling_before_its_first_in_another_case():
    table = {"Apple": [1], "apple": [2], "PARIS": [3], "Paris": [4], "cafe\u0301": [5]}
    words = ["apple", "Apple", "APPLE", "paris", "Paris", "café"]
    content = "".join(f"{word} {value}\n" for word, (value,) in table.items())
    for vectors in load(content.encode()), load_embeddings(table):
        assert vectors.lookup(words).ravel().tolist() == [2, 1, 2, 3, 4, 5]


def test_a_zero_vector_counts_as_no_vector():
    load(b"good 3 4\npad 0 0\n")
    with pytest.warns(UserWarning, match="have a vector"):
        features = PooledEmbeddings(embeddings="vectors.txt", normalize=False).fit_transform(
            ["good pad", "pad"]
        )
    assert features.tolist() == [[3, 4], [0, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no word vectors"),
        (b"5 3\n", "no word vectors"),
        (b"text,label\nhello there,yes\n", "not a file of word vectors"),
        (b"<html><body>Not found</body></html>", "not a file of word vectors"),
        (b"2 2\na 0,5 0,25\nb 1,5 2,5\n", "not a file of word vectors"),
        (b"a 1 2\nb 3 4\nc 5\n", "Line 3 of vectors.txt"),
        (b"a 1 2\nb 3 4\nc\n", "Line 3 of vectors.txt"),
        (b"a 1\nb 3 4\nc 5 6\n", "Line 1 of vectors.txt"),
        (b"3 2\na 1 2\n\nb x 4\nc 5 6\n", "Line 4 of vectors.txt"),
        (b"5 2\n" + GLOVE, "promises 2 numbers"),
        (b"5 4\n" + GLOVE, "Line 2 of vectors.txt"),
        (b"a 1 2\nb nan 4\n", "'b' in vectors.txt holds NaN"),
        (b"a 1 2\nb 1e30 4\n", "'b' in vectors.txt holds NaN"),
        (FORMATS["binary"][:-3], "cut off"),
        (gzip.compress(GLOVE, mtime=0)[:-20], "cut off"),
        (b"PK\x03\x04 and no more", "cut off"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_leaves_nothing(content, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(content)
    assert "vectors.txt" in str(refusal.value)
    assert [path.name for path in Path(".vectorduel/embeddings").iterdir()] == ["notes"]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: zipped(**{"m/data.pkl": content})])
def test_a_pickle_is_never_loaded(pack):
    with pytest.raises(InputError, match="is a pickle"):
        load(pack(pickle.dumps(Trap())), "vectors.kv")
    assert not Path("unpickled").exists()


def test_one_of_several_files_in_an_archive_is_chosen_by_name():
    with pytest.raises(InputError, match=r"Choose one, as in v\.zip#small"):
        load(zipped(small=b"a 1\n", large=b"a 1 2\n"), "v.zip")
    assert [load_embeddings(f"v.zip#{name}").dim for name in ("small", "large")] == [1, 2]
    with pytest.raises(InputError, match="Did you mean 'large'"):
        load_embeddings("v.zip#lagre")


def test_a_file_is_converted_once_and_again_when_it_changes(monkeypatch):
    calls = []
    monkeypatch.setattr(vector_files, "convert", lambda *given: calls.append(1) or formats.convert(*given))
    Path("a.txt").write_bytes(GLOVE)
    with ThreadPoolExecutor(4) as pool:
        (first,) = set(pool.map(load_embeddings, ["a.txt", "./a.txt"] * 2))
    sources._loaded.clear()
    assert load(GLOVE, "copy.txt") == first == pickle.loads(pickle.dumps(first))
    assert len(calls) == 1
    assert load(b"the 1 2\n", "a.txt").lookup(["the"]).tolist() == [[1, 2]]
    np.testing.assert_array_equal(first.lookup(WORDS), VECTORS)


def test_a_later_format_is_refused():
    vectors = load(GLOVE)
    (vectors.folder / "vectorduel.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match="has format 3"):
        vectors.lookup(["the"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("minilim", "Did you mean 'minilm'"),
        ("word2vek", "Did you mean 'word2vec'"),
        ("", "Unknown embeddings"),
        ("missing.txt", "no such file"),
        ("models/missing.bin", "no such file"),
        ("empty/missing", "no such file"),
        ("empty", "holds no model"),
        (7, "must be a name"),
        ({}, "no words"),
        ({1: [1.0]}, "must be a string"),
        ({"a": [1], "b": [1, 2]}, "same length"),
        ({"a": [float("inf")]}, "NaN, infinity"),
    ],
)
def test_a_bad_source_is_explained(source, message, monkeypatch):
    monkeypatch.setattr(sources, "hub_folder", pytest.fail)
    Path("empty").mkdir()
    with pytest.raises(InputError, match=message):
        load_embeddings(source)


def test_every_use_of_a_file(table, check_every_use, tmp_path):
    vectors = KeyedVectors(24)
    vectors.add_vectors(list(table), list(table.values()))
    np.testing.assert_array_equal(load_embeddings(vectors).lookup(list(table)), vectors.vectors)
    vectors.save_word2vec_format("v.bin.gz", binary=True)
    check_every_use("v.bin.gz", tmp_path / "v.bin.gz")


def test_every_use_of_a_fasttext_model(tickets, check_every_use, tmp_path):
    from gensim.models.fasttext import FastText, save_facebook_model

    sentences = [text.split() for text in tickets.texts]
    model = FastText(
        sentences, vector_size=24, min_count=1, bucket=5000, workers=1, sg=1, sample=0, epochs=60
    )
    save_facebook_model(model, "v.bin")
    check_every_use("v.bin", tmp_path / "v.bin")
