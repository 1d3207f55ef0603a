import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from vectorduel import InputError
from vectorduel.features.embeddings.sources import load_embeddings

h5py = pytest.importorskip("h5py", reason="needs the elmo extra")

OPTIONS = {
    "lstm": {
        "cell_clip": 3,
        "proj_clip": 3,
        "use_skip_connections": True,
        "n_layers": 2,
        "projection_dim": 16,
    },
    "char_cnn": {
        "filters": [[2, 16], [3, 16]],
        "n_highway": 1,
        "max_characters_per_token": 12,
        "activation": "relu",
    },
}


@pytest.fixture
def weights(tmp_path):
    """Random weights in the published layout, under the published kind of name."""
    shapes = {"char_embed": (261, 4), "CNN_proj/W_proj": (32, 16), "CNN_proj/b_proj": (16,)}
    for i, (width, count) in enumerate(OPTIONS["char_cnn"]["filters"]):
        shapes |= {f"CNN/W_cnn_{i}": (1, width, 4, count), f"CNN/b_cnn_{i}": (count,)}
    for part in ("carry", "transform"):
        shapes |= {f"CNN_high_0/W_{part}": (32, 32), f"CNN_high_0/b_{part}": (32,)}
    for direction, layer in np.ndindex(2, 2):
        cell = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        shapes |= {f"{cell}/W_0": (32, 32), f"{cell}/B": (32,), f"{cell}/W_P_0": (8, 16)}
    random, path = np.random.default_rng(0), tmp_path / "elmo" / "toy_weights.hdf5"
    path.parent.mkdir()
    with h5py.File(path, "w") as file:
        for name, shape in shapes.items():
            file[name] = random.normal(size=shape, scale=2 if name == "char_embed" else 0.2)
    path.with_name("toy_options.json").write_text(json.dumps(OPTIONS))
    return path


def test_the_top_layer_is_that_of_the_reference_implementation(shared):
    streams = json.loads((shared / "elmo" / "sentences.json").read_text())
    # The reference carries its state on, so only the first sentence of a stream starts from zero.
    found = load_embeddings(shared / "elmo").layers([stream[0].split() for stream in streams])
    assert len(found) == 3
    for stream, layers in enumerate(found):
        with h5py.File(shared / "elmo" / f"lm_embeddings_{stream}.hdf5") as file:
            np.testing.assert_allclose(layers[-1], np.hstack(file["0"][:]), atol=1e-5, rtol=0)


def test_a_token_is_the_mean_of_the_layers(weights):
    elmo = load_embeddings(weights)
    encoded = elmo.encode(["Hello, ação!", ""])
    assert encoded.tokens.lists() == [["hello", ",", "ação", "!"], []]
    (layers,) = elmo.layers([["Hello", ",", "ação", "!"]])
    assert layers.shape == (3, 4, elmo.dim)
    np.testing.assert_array_equal(encoded.vectors, layers.mean(axis=0).astype(np.float16))


def test_context_counts_within_a_text_and_not_across_texts(weights, tickets):
    elmo, texts = (
        load_embeddings(weights),
        ["river bank", "savings bank", "", *tickets.texts[:40], "a " * 300],
    )
    together = elmo.encode(texts).vectors
    alone = np.concatenate([elmo.encode([text]).vectors for text in texts])
    np.testing.assert_allclose(together, alone, rtol=1e-3, atol=1e-5)  # One step of float16.
    assert np.abs(together[1] - together[3]).max() > 0.01


def test_a_text_beyond_the_limit_is_cut_with_a_warning(weights):
    with pytest.warns(UserWarning, match="more than 1,024 tokens"):
        encoded = load_embeddings(weights).encode(["a " * 1025, "b"])
    assert encoded.tokens.offsets.tolist() == [0, 1024, 1025] and len(encoded.vectors) == 1025


def test_wrong_or_missing_files_are_refused(weights):
    shutil.copy(weights, "lonely.hdf5")
    with pytest.raises(InputError, match="needs its options"):
        load_embeddings("lonely.hdf5")
    for options in ("{", "{}", json.dumps(OPTIONS).replace('"n_layers": 2', '"n_layers": 3')):
        Path("options.json").write_text(options)
        with pytest.raises(InputError, match="not a whole ELMo model"):
            load_embeddings("lonely.hdf5")
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a whole ELMo model"):
        load_embeddings(weights.parent)


def test_every_use(weights, check_every_use):
    check_every_use(weights, weights.parent, accuracy=0.5)
