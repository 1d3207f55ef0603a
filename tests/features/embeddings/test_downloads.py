"""Every download here comes from a loopback server."""

import gzip
import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from vectorduel import InputError, compare
from vectorduel.features.embeddings import sources
from vectorduel.features.embeddings.sources import PRETRAINED, load_embeddings
from vectorduel.utils.errors import Unavailable

ROW = np.array([1, 2], "<f4").tobytes()


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def safetensors(height):
    tensor = {"dtype": "F32", "shape": [height, 2], "data_offsets": [0, 8 * height]}
    header = json.dumps({"__metadata__": {}, "embeddings": tensor}).encode()
    return len(header).to_bytes(8, "little") + header + ROW * height


def downloads_kept():
    return list(Path(".vectorduel/downloads").iterdir())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("google-news", gzip.compress(b"1 2\ncat " + ROW)),
        ("glove-42b", zipped({"glove.42B.300d.txt": "cat 1 2\n"})),
        ("glove-840b", zipped({"glove.840B.300d.txt": "Cat 1 2\n"})),
        ("fasttext-crawl", zipped({"crawl-300d-2M.vec": "1 2\ncat 1 2 \n"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_named_file_is_fetched_once_with_one_line_of_notice(name, content, server, monkeypatch, capsys):
    path = urlsplit(PRETRAINED[name].source).path
    monkeypatch.setitem(PRETRAINED, name, replace(PRETRAINED[name], source=server.url + path))
    server.files[path] = content
    for _ in range(2):
        assert load_embeddings(name).lookup(["cat"]).tolist() == [[1, 2]]
        sources._loaded.clear()
    assert server.downloads == [path] and not downloads_kept()
    assert capsys.readouterr() == ("", f"Downloading {server.url}{path}. This happens once.\n")


def test_a_failed_download_is_unavailable_and_can_be_tried_again(server):
    url = f"{server.url}/v.txt"
    with pytest.raises(Unavailable, match="HTTP 404"):
        load_embeddings(url)
    server.files["/v.txt"], server.missing_bytes = b"cat 1 2\n", 100
    with pytest.raises(Unavailable, match="download it yourself"):
        load_embeddings(url)
    server.files["/v.txt"], server.missing_bytes = b"<html>Log in</html>", 0
    with pytest.raises(InputError, match="not a file of word vectors"):
        load_embeddings(url)
    assert not downloads_kept()
    server.files["/v.txt"] = b"cat 1 2\n"
    assert load_embeddings(url).dim == 2


def test_choosing_a_member_needs_no_second_download(server):
    server.files["/v.zip"] = zipped({"small.txt": "a 1\n", "large.txt": "a 1 2\n"})
    with pytest.raises(InputError, match="Choose one"):
        load_embeddings(f"{server.url}/v.zip")
    assert load_embeddings(f"{server.url}/v.zip#large.txt").dim == 2
    assert len(server.downloads) == 1 and not downloads_kept()


@pytest.mark.parametrize("name", ["nilc-word2vec", "nilc-glove"])
def test_nilc_vectors_come_from_the_hub(name, hub):
    folder = f"/{PRETRAINED[name].source}/resolve/main"
    hub.files[f"{folder}/embeddings.safetensors"] = safetensors(2)
    hub.files[f"{folder}/vocab.txt"] = "R$ 0\nação\n".encode()
    assert load_embeddings(name).lookup(["ação", "R$ 0", "0"]).tolist() == [[1, 2], [1, 2], [0, 0]]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [(safetensors(3), "each of the 2 lines"), (safetensors(2)[:-1], "cut off"), (b"no", "not a safetensors")],
)
def test_a_matrix_that_does_not_fit_its_words_is_refused(matrix, message):
    Path("embeddings.safetensors").write_bytes(matrix)
    Path("vocab.txt").write_text("a\nb\n")
    with pytest.raises(InputError, match=message):
        load_embeddings(".")


def test_a_hub_model_is_announced_and_then_works_without_the_hub(hub, toy_transformer, capfd, monkeypatch):
    hub.files["/some/toy/resolve/main/onnx/model.onnx"] = (toy_transformer / "model.onnx").read_bytes()
    hub.files["/some/toy/resolve/main/tokenizer.json"] = (toy_transformer / "tokenizer.json").read_bytes()
    assert load_embeddings("some/toy") == load_embeddings(toy_transformer)
    assert capfd.readouterr() == ("", "Downloading some/toy (0 MB) from Hugging Face. This happens once.\n")
    hub.files.clear()
    monkeypatch.setenv("VECTORDUEL_HOME", "another")
    assert load_embeddings("some/toy").dim == 24


def test_a_model_without_an_onnx_export_is_unavailable(hub):
    hub.files["/some/other/resolve/main/config.json"] = b"{}"
    with pytest.raises(Unavailable, match="optimum-cli export onnx"):
        load_embeddings("some/other")


def test_an_unreachable_hub_is_unavailable_without_retries(hub, monkeypatch):
    hub.shutdown()
    hub.server_close()
    monkeypatch.setattr("time.sleep", pytest.fail)
    with pytest.raises(Unavailable, match="download the model elsewhere"):
        load_embeddings("minilm")


def test_without_a_network_the_standard_preset_says_what_it_left_out(hub, tickets):
    hub.shutdown()
    hub.server_close()
    result = compare(tickets, folds=2, classifiers=["svm"])
    assert set(result.leaderboard.dropna(subset="macro_f1")["candidate"]) == {"tfidf", "ngrams+chars"}
    assert [failure.status for failure in result.failures] == ["skipped"] * 3
    assert all("from the Hugging Face hub" in failure.reason for failure in result.failures)


def test_a_named_encoder_is_fetched_at_its_pinned_revision(hub, toy_transformer):
    named = PRETRAINED["minilm"]
    for place, name in (("onnx/", "model.onnx"), ("", "tokenizer.json")):
        hub.files[f"/{named.source}/resolve/{named.revision}/{place}{name}"] = (
            toy_transformer / name
        ).read_bytes()
    assert load_embeddings("minilm") == load_embeddings(toy_transformer)
    assert any(named.revision in path for path in hub.requests)
    assert all(len(encoder.revision) == 40 for encoder in sources.ENCODERS.values())
