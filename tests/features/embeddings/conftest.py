import hashlib
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from vectorduel import LinearSVM, make_vectorizer
from vectorduel.classifiers.fitting import as_head
from vectorduel.model.loading import read_model
from vectorduel.model.model import Model
from vectorduel.model.scorer import FeatureScorer
from vectorduel.model.stored import write_model
from vectorduel.task.calibration import Calibration
from vectorduel.task.inputs import OneText
from vectorduel.task.target import OneLabel
from vectorduel.utils.files import home


@pytest.fixture
def server(monkeypatch):
    """A loopback server of ``files`` (path -> bytes), which lists its ``downloads``."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = site.content(self.path)
            self.send_response(404 if content is None else 200)
            self.send_header("Content-Length", str(len(content or b"") + site.missing_bytes))
            self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            if not self.path.startswith("/api/"):
                site.downloads.append(self.path)
            self.do_HEAD()
            self.wfile.write(site.content(self.path) or b"")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.files, site.downloads, site.missing_bytes = {}, [], 0
        site.content = site.files.get
        site.url = f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture
def hub(server, monkeypatch, tmp_path):
    """The loopback server in the place of the Hugging Face hub, with an empty cache."""
    from huggingface_hub import constants, file_download, hf_hub_url

    def content(path):
        """Each repository has one commit, which holds the ``files`` of any revision."""
        server.requests.append(path)
        files = {re.sub("/resolve/[^/]+/", ":", key[1:]): value for key, value in server.files.items()}
        asked = re.match(r"/api/models/([^/]+/[^/?]+)(/tree)?", path)
        if not asked:
            return files.get(re.sub("/resolve/[^/]+/", ":", path[1:]))
        own = {key.partition(":")[2]: len(value) for key, value in files.items() if asked[1] + ":" in key}
        tree = [{"type": "file", "oid": "0", "path": name, "size": size} for name, size in own.items()]
        siblings = [{"rfilename": name, "size": size} for name, size in own.items()]
        info = {"id": asked[1], "sha": "0" * 40, "siblings": siblings}
        return json.dumps(tree if asked[2] else info).encode() if own else None

    server.content, server.requests = content, []
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    for module in (constants, file_download):  # Before version 1.0, the second has its own copy.
        monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    assert hf_hub_url("a/b", "c").startswith(server.url)
    return server


@pytest.fixture(scope="session")
def table(tickets):
    """A random vector for each word of the tickets."""
    words = sorted(set(" ".join(tickets.texts).split()))
    return dict(zip(words, np.random.default_rng(0).normal(size=(len(words), 24)).astype("f4"), strict=True))


@pytest.fixture
def toy_transformer(table, tmp_path):
    """A folder whose ONNX graph only looks tokens up: ``table``, and a constant for each special token."""
    rows = {"[UNK]": np.full(24, 1), "[CLS]": np.full(24, 2), "[SEP]": np.full(24, 3), **table}
    matrix = np.array(list(rows.values()), "<f4")

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def message(*fields):
        """Protocol Buffers, from (field number, whole number or bytes)."""
        return b"".join(
            varint(key << 3) + varint(value)
            if isinstance(value, int)
            else varint(key << 3 | 2) + varint(len(value)) + value
            for key, value in fields
        )

    def tensor(name, kind):
        return message((1, name), (2, message((1, message((1, kind))))))

    graph = message(
        (1, message((1, b"table"), (1, b"input_ids"), (2, b"hidden"), (4, b"Gather"))),
        (2, b"toy"),
        (5, message((1, len(matrix)), (1, 24), (2, 1), (8, b"table"), (9, matrix.tobytes()))),
        (11, tensor(b"input_ids", 7)),
        (12, tensor(b"hidden", 1)),
    )
    folder = tmp_path / "toy"
    folder.mkdir()
    (folder / "model.onnx").write_bytes(message((1, 8), (7, graph), (8, message((2, 13)))))
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "truncation": {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "vocab": {word: number for number, word in enumerate(rows)},
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def check_every_use(tickets, tmp_path):
    """Fit pooling, Bag-of-Concepts and VLAC in pipelines, save them, delete ``sources``, and load them."""

    def check(embeddings, *sources, requirements=(), accuracy=0.6):
        texts, y = tickets.texts, np.unique(tickets.labels, return_inverse=True)[1]
        unusual = [*texts[90:], "", "zzz \ud800 日本語"]
        scores, accuracies = {}, {}
        for method in ("mean", "boc(n_concepts=12)", "vlac(n_concepts=3)"):
            pipeline = clone(make_pipeline(make_vectorizer(f"{method}:{embeddings}"), LinearSVM()))
            accuracies[method] = pipeline.fit(texts[:90], y[:90]).score(texts[90:], y[90:])
            scorer = FeatureScorer(OneText(("text",)), pipeline[0].fitted_, as_head(pipeline[1], 3))
            model = Model(method, "svm", OneLabel(("a", "b", "c")), scorer, Calibration(1, 1, 0))
            scores[method] = model.scores(unusual)
            assert np.isfinite(scores[method]).all()
            needed = write_model(model, tmp_path / "models" / method).requirements
            assert needed - {"numba"} == set(requirements)
        assert accuracies["vlac(n_concepts=3)"] >= accuracy, accuracies  # Chance is a third.
        for path in filter(lambda path: path.exists(), (*sources, home())):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for method, expected in scores.items():
            loaded = read_model(tmp_path / "models" / method, trusted=["flair"])
            np.testing.assert_array_equal(loaded.scores(unusual), expected)

    return check
