import numpy as np
import pytest

from vectorduel import InputError, PooledEmbeddings
from vectorduel.features.embeddings.sources import load_embeddings, load_layers
from vectorduel.features.embeddings.windows import windows
from vectorduel.utils.errors import Unavailable


@pytest.fixture
def minilm():
    try:
        return load_embeddings("minilm")
    except Unavailable as error:
        pytest.skip(str(error))


def test_each_token_has_its_own_vector(toy_transformer, table):
    encoded = load_embeddings(toy_transformer).encode(["late parcel", " ", "refund zzz card"])
    expected = [["[CLS]", "late", "parcel", "[SEP]"], [], ["[CLS]", "refund", "[UNK]", "card", "[SEP]"]]
    assert encoded.tokens.lists() == expected
    np.testing.assert_array_equal(
        encoded.vectors[[1, 2, 5]], np.float16([table[w] for w in ("late", "parcel", "refund")])
    )
    assert encoded[np.array([2])].vectors[[0, 2, 4], 0].tolist() == [2, 1, 3]


@pytest.mark.filterwarnings("error")
def test_a_long_text_is_windowed_up_to_the_limit(toy_transformer):
    encoder = load_embeddings(toy_transformer)
    (tokens,) = encoder.encode(["late " * 1023 + "refund"]).tokens.lists()
    assert tokens.count("late") == 1023 and tokens.count("[CLS]") == 5 and tokens[-2] == "refund"
    with pytest.warns(UserWarning, match="more than 1,024 tokens"):
        assert "refund" not in encoder.encode(["late " * 1024 + "refund"]).tokens.words


def test_windows_fit_the_positions_of_a_small_model(toy_transformer):
    assert load_embeddings(toy_transformer).encode(["late " * 20]).tokens.lists()[0].count("[CLS]") == 1
    (toy_transformer / "config.json").write_text('{"max_position_embeddings": 14}')
    assert load_embeddings(toy_transformer).encode(["late " * 20]).tokens.lists()[0].count("[CLS]") == 2


def test_windows_are_as_equal_as_they_can_be():
    assert windows(list("abcdefg"), 6) == [list("abc"), list("defg")]


def test_a_damaged_graph_is_refused(toy_transformer):
    (toy_transformer / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="Cannot run the model"):
        load_embeddings(toy_transformer)


def test_every_use_of_a_folder(toy_transformer, check_every_use):
    check_every_use(toy_transformer, toy_transformer, requirements=["onnxruntime", "tokenizers"])


def test_minilm_gives_the_similarities_in_the_quickstart_of_sentence_transformers(minilm):
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = PooledEmbeddings(embeddings=minilm, normalize=True).fit_transform(texts)
    similarities = (vectors @ vectors.T)[np.triu_indices(3, 1)]
    np.testing.assert_allclose(similarities, [0.6660, 0.1046, 0.1411], atol=5e-4)


def test_minilm_depends_on_context_but_not_on_batch_or_threads(minilm, tickets, monkeypatch):
    texts = ["river bank", "savings bank", "", *tickets.texts[:20]]
    monkeypatch.setenv("VECTORDUEL_THREADS", "3")
    together = minilm.encode(texts).vectors
    monkeypatch.setenv("VECTORDUEL_THREADS", "1")
    np.testing.assert_array_equal(together, np.concatenate([minilm.encode([text]).vectors for text in texts]))
    assert np.abs(together[2] - together[6]).max() > 0.1


@pytest.mark.slow
def test_every_use_of_minilm(minilm, check_every_use):
    check_every_use("minilm", requirements=["onnxruntime", "tokenizers"])


def test_an_export_with_several_data_files(toy_transformer, hub, check_every_use):
    import onnx

    expected = load_embeddings(toy_transformer).encode(["late parcel"]).vectors
    model = onnx.load(toy_transformer / "model.onnx")
    model.graph.node[0].output[0] = "looked_up"
    model.graph.node.append(onnx.helper.make_node("Mul", ["looked_up", "twice"], ["hidden"]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(24, 2, "f4"), "twice"))
    apart = {"save_as_external_data": True, "all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(model, toy_transformer / "model.onnx", **apart)
    for name in ("model.onnx", "table", "twice", "tokenizer.json"):
        place = "" if name == "tokenizer.json" else "onnx/"
        hub.files[f"/some/toy/resolve/main/{place}{name}"] = (toy_transformer / name).read_bytes()
    np.testing.assert_array_equal(load_embeddings("some/toy").encode(["late parcel"]).vectors, 2 * expected)
    (toy_transformer / "twice").unlink()
    with pytest.raises(InputError, match="twice, which is missing"):
        load_embeddings(toy_transformer)
    check_every_use("some/toy", requirements=["onnxruntime", "tokenizers"])


@pytest.mark.parametrize("source", ["toy", "word2vec", "glove-42b", "spacy:x", {"a": [1.0]}])
def test_layers_need_a_transformers_weights(source, toy_transformer):
    with pytest.raises(InputError, match="weights"):
        load_layers(toy_transformer if source == "toy" else source)


def test_minilm_in_int8_is_the_encoder_of_layers_and_close_to_the_export(minilm, tickets):
    int8 = load_embeddings("minilm(precision=int8)")
    assert int8 == load_layers("minilm") != minilm
    found, expected = (
        PooledEmbeddings(one, normalize=True).fit_transform(tickets.texts[:9]) for one in (int8, minilm)
    )
    assert (found * expected).sum(axis=1).min() > 0.995
