"""``data tokenize`` and ``data embed``."""

from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from typer.testing import CliRunner

from vectorduel.cli.data import app
from vectorduel.features.embeddings.sources import TRAINERS, load_embeddings
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.utils.errors import InputError


def run(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def written(name, content):
    Path(name).write_text(content, "utf-8")


def test_words_follow_the_config_but_stay_whole():
    written("a.csv", 'text\n"The Parcels, again!"\n?\nCafé closed\n')
    written("c.yaml", "tokenizer: {stop_words: english, stem: english}")
    run("tokenize a.csv --config c.yaml --out new/words.txt")
    assert Path("new/words.txt").read_text("utf-8") == "parcels\ncafé closed\n"


def test_both_texts_of_a_pair_are_kept():
    written("a.csv", "text,text_pair\none two,three four\n")
    run("tokenize a.csv --out words.txt")
    assert Path("words.txt").read_text() == "one two\nthree four\n"


def test_the_compared_texts_never_reach_the_vectors():
    written("compared.csv", "text,label,split\nLate parcel!,a,train\nno refund,b,train\nlost key,a,test\n")
    written("other.txt", "late  parcel\nquite new\nLost key\n")
    assert "1 texts, without 2" in run("tokenize other.txt --without compared.csv --out words.txt")
    with pytest.raises(InputError, match="would see the test folds"):
        run("tokenize compared.csv --without compared.csv --out words.txt")
    assert Path("words.txt").read_text() == "quite new\n"


@pytest.mark.parametrize(
    ("name", "file"), [("word2vec", "v.bin"), ("glove", "v.txt"), ("fasttext", "v.bin.gz")]
)
def test_the_file_holds_what_the_trainer_learns(name, file, tickets):
    written("words.txt", "\n".join(tickets.texts))
    written("c.yaml", f"seed: 3\nsettings: {{{name}: {{dim: 6, epochs: 9, min_count: 16}}}}")
    run(f"embed words.txt --trainer {name}(epochs=2) --config c.yaml --out {file}")
    words = " ".join(tickets.texts).split()
    saved = KeyedVectors.load_word2vec_format(file, binary=".bin" in file)
    assert set(saved.index_to_key) == {word for word in words if words.count(word) >= 16} != set(words)
    counts = [words.count(word) for word in saved.index_to_key]
    assert counts == sorted(counts, reverse=True)
    learnt = TRAINERS[name](dim=6, epochs=2, min_count=16).train(Tokenizer()(tickets.texts), 3)
    np.testing.assert_array_equal(saved.vectors, learnt.lookup(saved.index_to_key))
    np.testing.assert_allclose(load_embeddings(file).lookup(saved.index_to_key), saved.vectors, atol=1e-3)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("tokenize a.txt --out ./a.txt", "would overwrite the input"),
        ("embed a.txt --out a.txt", "would overwrite the input"),
        ("embed a.txt --out .", "is a folder"),
        ("tokenize signs.txt --out b.txt", "hold no words"),
        ("embed absent.txt --out v.bin", "data tokenize"),
        ("embed a.txt --trainer glov --out v.bin", "Did you mean 'glove'"),
        ("embed a.txt --trainer glove(min_count=5) --out v.bin", "no word occurs 5 times"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(command, message):
    written("a.txt", "Some words\n")
    written("signs.txt", "?\n!\n")
    with pytest.raises(InputError, match=message):
        run(command)
    assert {file.name for file in Path().iterdir()} == {"a.txt", "signs.txt"}
    assert Path("a.txt").read_text() == "Some words\n"
