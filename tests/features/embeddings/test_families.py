"""Tiny models with random weights, against transformers and sentence-transformers."""

import json
import shutil

import numpy as np
import pytest

from vectorduel import InputError
from vectorduel.features.embeddings.graph import int8_columns
from vectorduel.features.embeddings.sources import load_embeddings, load_layers
from vectorduel.utils import errors

SIZES = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4, "intermediate_size": 64}
FAMILIES = {
    "bert": SIZES,
    "distilbert": {"dim": 32, "n_layers": 4, "n_heads": 4, "hidden_dim": 64},
    "roberta": SIZES | {"type_vocab_size": 1, "layer_norm_eps": 1e-5},
    "xlm-roberta": SIZES | {"hidden_act": "gelu_new"},
    "mpnet": SIZES,
}
WORDS = ["<s>", "<pad>", "</s>", "<unk>", "ask", ":", "a", *(f"w{number}" for number in range(200))]
TEXTS = [" ".join(np.random.default_rng(n).choice(WORDS[6:], n)) for n in (1, 5, 5, 30, 200)]


@pytest.fixture
def save(tmp_path):
    """Saves a model of a family, and returns its folder and the model."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    def save(family, kind=transformers.AutoModel, dtype=torch.float32, config=None, **options):
        torch.manual_seed(0)
        settings = {
            "vocab_size": len(WORDS),
            "pad_token_id": 1,
            **FAMILIES.get(family, SIZES),
            **(config or {}),
        }
        model = kind.from_config(transformers.AutoConfig.for_model(family, **settings)).eval()
        with torch.no_grad():  # As made, biases are 0 and attention is even, which would hide mistakes.
            for parameter in model.parameters():
                parameter += 0.2 * torch.randn_like(parameter)
        folder = tmp_path / family
        model.to(dtype).save_pretrained(folder, **options)
        tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>"
        ).save_pretrained(folder)
        return folder, model.float().base_model

    return save


def states(model, text):
    """Each layer's output by transformers, the first being the embeddings."""
    import torch

    ids = torch.tensor([[0, *(WORDS.index(word) for word in text.replace(":", " :").split()), 2]])
    return [state[0].detach().numpy() for state in model(ids, output_hidden_states=True).hidden_states]


def least_cosine(found, expected):
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    return (
        (found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
    ).min()


def assert_agrees(encoder, model, cosine=0.9999):
    expected = [states(model, text) for text in TEXTS]
    assert encoder.layers == [3, 4]
    assert least_cosine(encoder.encode(TEXTS).vectors, np.vstack([state[-1] for state in expected])) > cosine
    means = [np.hstack([state[layer].mean(0) for layer in (4, 3, 4)]) for state in expected]
    assert least_cosine(encoder.pool(TEXTS), means) > cosine


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_agrees_with_transformers(family, save):
    folder, model = save(family)
    assert_agrees(load_layers(f"{folder}(precision=float32)"), model)
    assert_agrees(load_layers(folder), model, cosine=0.99)


def test_shards_of_bfloat16_with_a_head_for_a_task(save):
    import torch
    from transformers import AutoModelForSequenceClassification

    folder, model = save("roberta", AutoModelForSequenceClassification, torch.bfloat16, max_shard_size="50KB")
    assert len(list(folder.glob("*.safetensors"))) > 1
    assert_agrees(load_embeddings(f"{folder}(precision=float32)"), model)


def test_a_graph_too_large_for_one_file(save, monkeypatch):
    monkeypatch.setattr("vectorduel.features.embeddings.graph._LARGEST_SINGLE_FILE", 0)
    folder, model = save("bert")
    encoder = load_layers(folder)
    assert (encoder.folder / "model.onnx_data").is_file()
    assert_agrees(encoder, model, cosine=0.99)


def test_an_old_bert_with_gamma_beta_and_only_a_vocabulary(save):
    from safetensors.numpy import load_file, save_file

    folder, model = save("bert")
    renamed = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): array
        for name, array in load_file(folder / "model.safetensors").items()
    }
    save_file(renamed, folder / "model.safetensors")
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    (folder / "vocab.txt").write_text("\n".join(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *WORDS[4:]]))
    encoder = load_layers(f"{folder}(precision=float32)")
    assert_agrees(encoder, model)
    np.testing.assert_array_equal(encoder.pool(["W1"]), encoder.pool(["w1"]))


def test_int8_does_not_depend_on_batch_or_threads(save, monkeypatch):
    encoder = load_layers(save("mpnet")[0])
    texts = [*TEXTS, "", "w1 " * 600, *(f"w{n} w{n + 1} w{2 * n}" for n in range(40))]
    monkeypatch.setenv("VECTORDUEL_THREADS", "3")
    together = encoder.pool(texts)
    monkeypatch.setenv("VECTORDUEL_THREADS", "1")
    np.testing.assert_array_equal(together, np.vstack([encoder.pool([text]) for text in texts]))
    assert not together[len(TEXTS)].any()


def test_the_largest_bytes_do_not_saturate():
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    weights = np.random.default_rng(0).normal(size=(300, 64)).astype("f4")
    weights[:, :2] = [1, -1]
    columns, scales = int8_columns(weights)
    assert np.abs(columns * scales - weights).max() <= scales.max() / 2 + 1e-6
    assert np.abs(columns[1:].astype(int) + columns[:-1]).max() <= 128
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["bytes", "columns"], ["sums"])],
        "product",
        [helper.make_tensor_value_info("bytes", TensorProto.UINT8, None)],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, None)],
        [numpy_helper.from_array(columns, "columns")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    rows = np.full((7, 300), 255, np.uint8)
    (sums,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"bytes": rows})
    np.testing.assert_array_equal(sums, rows.astype(int) @ columns)


def add_sentence_settings(folder, pooling, length=12):
    """The files of sentence-transformers: a prompt, a pooling, a dense layer and a normalisation."""
    from safetensors.numpy import save_file

    names = ["Transformer", "Pooling", "Dense", "Normalize"]
    width = 32 * sum(value is True for key, value in pooling.items() if key.startswith("pooling_mode"))
    files = {
        "modules.json": [
            {
                "idx": n,
                "name": str(n),
                "path": f"{n}_{name}" if n else "",
                "type": f"sentence_transformers.models.{name}",
            }
            for n, name in enumerate(names)
        ],
        "sentence_bert_config.json": {"max_seq_length": length, "do_lower_case": False},
        "config_sentence_transformers.json": {"prompts": {"q": "ask: "}, "default_prompt_name": "q"},
        "1_Pooling/config.json": {
            "word_embedding_dimension": 32,
            "pooling_mode_mean_tokens": False,
            **pooling,
        },
        "2_Dense/config.json": {
            "in_features": width,
            "out_features": 8,
            "bias": True,
            "activation_function": "torch.nn.modules.activation.Tanh",
        },
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    random = np.random.default_rng(0)
    weight, bias = (random.normal(0, 0.2, shape).astype("f4") for shape in ((8, width), 8))
    save_file({"linear.weight": weight, "linear.bias": bias}, folder / "2_Dense/model.safetensors")
    return weight, bias


@pytest.mark.filterwarnings("ignore:Some texts have more than 8 tokens")
def test_prompt_length_pooling_and_dense_layer_follow_their_formulas(save):
    folder, model = save("bert")
    flags = {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}
    weight, bias = add_sentence_settings(folder, flags)
    encoder = load_embeddings(f"{folder}(precision=float32)")
    for text, found in zip(TEXTS, encoder.pool(TEXTS)[:, : encoder.sentence_dim], strict=True):
        last = states(model, "ask: " + " ".join(text.split()[:8]))[-1]
        dense = np.tanh(weight @ np.hstack([last[0], last.max(0)]) + bias)
        np.testing.assert_allclose(found, dense / np.linalg.norm(dense), atol=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("include_prompt", [True, False])
def test_every_pooling_agrees_with_sentence_transformers(include_prompt, save, tmp_path):
    peer = pytest.importorskip("sentence_transformers")
    folder, _ = save("roberta")
    modes = ["cls_token", "lasttoken", "mean_sqrt_len_tokens"]
    modes += ["max_tokens", "mean_tokens", "weightedmean_tokens"]
    add_sentence_settings(
        folder, {f"pooling_mode_{mode}": True for mode in modes} | {"include_prompt": include_prompt}
    )
    model = peer.SentenceTransformer(str(folder), device="cpu")
    model.save(str(tmp_path / "again"), create_model_card=False)  # In the installed version's own layout.
    for source in (folder, tmp_path / "again"):
        found = load_embeddings(f"{source}(precision=float32)").pool(TEXTS)[:, :8]
        np.testing.assert_allclose(found, model.encode(TEXTS), atol=1e-3)


def test_a_hub_model_comes_with_its_settings_and_without_its_export(save, hub):
    folder, _ = save("bert", max_shard_size="100KB")
    add_sentence_settings(folder, {"pooling_mode_cls_token": True})
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        hub.files[f"/some/tiny/resolve/main/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
    hub.files["/some/tiny/resolve/main/onnx/model.onnx"] = b"never fetched"
    assert load_embeddings("some/tiny") == load_layers("some/tiny") == load_embeddings(folder)
    assert len(hub.downloads) == len(set(hub.downloads)) and not any("onnx" in path for path in hub.downloads)


def test_another_architecture_goes_through_the_extra(save, monkeypatch):
    folder, model = save("albert", config={"embedding_size": 16})
    with monkeypatch.context() as without:
        without.setattr(errors, "find_spec", lambda module: None)
        with pytest.raises(errors.Unavailable, match=r'albert.*pip install "\.\[transformers\]"'):
            load_layers(folder)
    assert_agrees(load_layers(folder), model)


def test_files_that_do_not_fit_are_refused(save):
    folder, _ = save("bert")
    with pytest.raises(InputError, match="Unknown precision 'int4'"):
        load_layers(f"{folder}(precision=int4)")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 5}))
    with pytest.raises(InputError, match=r"lack encoder\.layer\.4"):
        load_layers(folder)
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="not a whole safetensors file"):
        load_layers(folder)
    add_sentence_settings(folder, {"pooling_mode_cls_token": True})
    shutil.rmtree(folder / "1_Pooling")
    with pytest.raises(InputError, match="pooling is not known"):
        load_layers(folder)
