"""Tiny models with random weights, against transformers and sentence-transformers."""

import json
import shutil
from http.server import BaseHTTPRequestHandler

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
    upload(hub, folder)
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


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def rename_weights(folder, rename):
    from safetensors.numpy import load_file, save_file

    weights = {rename(name): array for name, array in load_file(folder / "model.safetensors").items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def refuse(hub, status, applies):
    def send_response(handler, code):
        BaseHTTPRequestHandler.send_response(handler, status if applies(handler.path) else code)

    hub.RequestHandlerClass.send_response = send_response


def upload(hub, folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        hub.files[f"/some/tiny/resolve/main/{path.relative_to(folder).as_posix()}"] = path.read_bytes()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"auto_map": {"AutoModel": "own.Model"}}, "needs its own code"),
        ({"quantization_config": {"quant_method": "bitsandbytes"}}, "quantised"),
        ({"tokenizer_class": "BertJapaneseTokenizer"}, "runs only in transformers"),
    ],
)
def test_a_model_that_would_be_misread_is_refused_by_name(save, config, message):
    folder, _ = save("bert")
    (folder / "tokenizer_config.json").unlink()
    edit(folder / "config.json", **config)
    with pytest.raises(InputError, match=message):
        load_embeddings(folder)


def test_no_weight_is_made_up_for_an_export(save):
    folder, _ = save("albert", config={"embedding_size": 16})
    rename_weights(folder, lambda name: name.replace("ffn_output", "gated"))
    with pytest.raises(InputError, match=r"lack encoder\..*ffn_output"):
        load_embeddings(folder)


@pytest.mark.parametrize("prefix", ["model.", "bert."])
def test_fine_tuning_starts_from_weights_under_any_prefix(save, prefix):
    import torch

    from vectorduel.selection.recipes.finetuning.network import SplitEncoder

    folder, model = save("bert")
    rename_weights(folder, lambda name: prefix + name)
    encoder = SplitEncoder(folder, 1, torch.device("cpu"))
    found = encoder.upper(encoder.lower([[0, WORDS.index("w1"), 2]])).detach()
    assert least_cosine(found, [states(model, "w1")[-1].mean(0)]) > 0.999


@pytest.mark.parametrize(
    ("family", "config"),
    [("t5", {"d_ff": 64, "d_kv": 8}), ("bert", {"position_embedding_type": "relative_key_query"})],
)
def test_a_t5_encoder_and_relative_positions_agree_with_transformers(save, family, config):
    from transformers import AutoModelForTextEncoding

    folder, model = save(family, AutoModelForTextEncoding, config=config)
    assert_agrees(load_embeddings(folder), model)


def test_a_classifier_with_its_own_export_is_read_from_its_weights(save, hub):
    from onnx import TensorProto, helper, save_model

    folder, model = save("albert", config={"embedding_size": 16})
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.INT64, None)] for name in ("input_ids", "logits")
    ]
    graph = helper.make_graph([helper.make_node("Identity", ["input_ids"], ["logits"])], "head", *ends)
    save_model(helper.make_model(graph), folder / "model.onnx")
    upload(hub, folder)
    assert_agrees(load_embeddings("some/tiny"), model)


@pytest.mark.filterwarnings("ignore")
def test_the_rarer_settings_and_the_old_layout_agree_with_sentence_transformers(save, hub):
    peer = pytest.importorskip("sentence_transformers")
    folder, _ = save("roberta")
    inner = [path.name for path in folder.iterdir()]
    add_sentence_settings(folder, {"pooling_mode_mean_tokens": True})
    edit(folder / "config_sentence_transformers.json", truncate_dim=5)
    edit(folder / "tokenizer_config.json", truncation_side="left")
    (folder / "0_Transformer").mkdir()
    for name in inner:
        (folder / name).rename(folder / "0_Transformer" / name)
    (folder / "sentence_bert_config.json").rename(folder / "0_Transformer/sentence_roberta_config.json")
    (folder / "modules.json").write_text(
        (folder / "modules.json").read_text().replace('""', '"0_Transformer"')
    )
    upload(hub, folder)
    encoder = load_embeddings("some/tiny(precision=float32)")
    expected = peer.SentenceTransformer(str(folder), device="cpu").encode(TEXTS)
    assert expected.shape[1] == encoder.sentence_dim == 5
    np.testing.assert_allclose(encoder.pool(TEXTS)[:, :5], expected, atol=1e-3)


@pytest.mark.parametrize("lowercase", [True, False])
def test_the_tokenizers_config_overrules_its_normaliser(save, lowercase):
    from transformers import AutoTokenizer, BertTokenizerFast

    folder, _ = save("bert")
    (folder / "vocab.txt").write_text("\n".join(["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *WORDS[5:]]))
    BertTokenizerFast(folder / "vocab.txt", do_lower_case=not lowercase).save_pretrained(folder)
    edit(folder / "tokenizer_config.json", do_lower_case=lowercase)
    expected = AutoTokenizer.from_pretrained(folder).tokenize("W1 w2")
    assert expected == ["w1" if lowercase else "[UNK]", "w2"]
    assert load_embeddings(folder).encode(["W1 w2"]).tokens.lists()[0][1:-1] == expected


@pytest.mark.parametrize("refused", ["", "/api/"])
def test_a_cache_that_never_asked_for_the_pooling_is_not_used_offline(save, hub, monkeypatch, refused):
    from huggingface_hub import snapshot_download

    folder, _ = save("bert")
    plain = [path.name for path in folder.iterdir()]
    add_sentence_settings(folder, {"pooling_mode_cls_token": True})
    upload(hub, folder)
    snapshot_download("some/tiny", allow_patterns=plain)  # What transformers would fetch.
    # With "/api/", the listing still works, and the limit is reached at the next request.
    refuse(hub, 429, lambda path: refused in path and not (refused and "blobs" in path))
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(errors.Unavailable, match="Could not get some/tiny"):
        load_embeddings("some/tiny")
    refuse(hub, 429, lambda path: False)
    assert load_embeddings("some/tiny").sentence_dim == 8


def test_a_gated_model_names_the_token_and_the_terms(hub):
    hub.files["/some/tiny/resolve/main/config.json"] = b"{}"
    refuse(hub, 403, lambda path: "/api/" not in path)
    with pytest.raises(errors.Unavailable, match=r"HTTP 403.*terms.*HF_TOKEN"):
        load_embeddings("some/tiny")


@pytest.mark.filterwarnings("ignore:Some texts have more than")
def test_a_prompt_and_a_length_of_your_own(save):
    from vectorduel import make_vectorizer

    folder, model = save("bert")
    found = make_vectorizer(f'mean:{folder}(prompt="ask : ", max_tokens=9,precision=float32)').fit_transform(
        TEXTS
    )
    expected = [states(model, "ask: " + " ".join(text.split()[:5]))[-1].mean(0) for text in TEXTS]
    assert least_cosine(found, expected) > 0.9999
    for settings, message in [("promt=a", "Did you mean 'prompt'"), ("max_tokens=0", "from 8 to 1,024")]:
        with pytest.raises(InputError, match=message):
            load_embeddings(f"{folder}({settings})")
