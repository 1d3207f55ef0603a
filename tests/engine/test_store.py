"""The store: what it loads, who can read it, and what two hosts share through it."""

import os
import pickle
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from vectorduel import compare
from vectorduel.engine.store import Record, Store, StoreError
from vectorduel.features.embeddings.sources import load_embeddings


@pytest.fixture
def sent(monkeypatch):
    """A result that holds pretrained vectors. The host that stored it is gone afterwards."""
    Path("vectors.txt").write_text("late 1 2\nrefund 3 4\n")
    Store("shared", between_hosts=True).put("key", Record(load_embeddings("vectors.txt")))
    Path("vectors.txt").unlink()
    shutil.rmtree(".vectorduel")
    monkeypatch.setenv("VECTORDUEL_HOME", "another host")
    (archive,) = Path("shared").glob("pretrained-*")
    return archive


def test_pretrained_vectors_travel_with_what_names_them(sent):
    vectors = Store("shared").get("key").value
    assert vectors.folder.is_relative_to(Path("another host").resolve())
    np.testing.assert_array_equal(vectors.lookup(["refund", "late"]), [[3, 4], [1, 2]])


def test_a_damaged_archive_is_refused_and_dropped(sent):
    sent.write_bytes(sent.read_bytes().replace(np.float32(3).tobytes(), np.float32(5).tobytes()))
    with pytest.raises(StoreError, match="Bad CRC"):
        Store("shared").get("key")
    assert not sent.exists() and not list(Path("another host").rglob("vectors.f32"))


def test_on_one_host_the_files_are_not_copied():
    Path("vectors.txt").write_text("late 1 2\nrefund 3 4\n")
    Store().put("key", Record(vectors := load_embeddings("vectors.txt")))
    assert [file.kind for file in Store().contents()] == ["key"]
    assert Store().get("key").value == vectors


def test_a_drivers_own_error_names_the_store_without_its_password(monkeypatch):
    store = Store("memory://me:secret@bucket/store")

    def refuse(*_):
        raise RuntimeError("Unable to locate credentials")

    monkeypatch.setattr(type(store._files), "exists", refuse)
    with pytest.raises(StoreError, match=r"read the store memory://bucket/store \(Unable to locate"):
        assert "key" in store


def test_an_archive_with_other_files_is_refused(sent):
    with zipfile.ZipFile(sent, "a") as archive:
        archive.writestr("model.pt", "planted")
    with pytest.raises(StoreError, match="has been changed"):
        Store("shared").get("key")
    assert not list(Path("another host").rglob("model.pt"))


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_an_entry_that_somebody_else_wrote_is_never_loaded(tickets):
    settings = {"candidates": "tfidf", "classifiers": "ridge", "folds": 2}
    expected = compare(tickets, **settings).scores["macro_f1"].tolist()
    Store("theirs", key=b"their key").put("any", Record(MakesAFolder()))
    (planted,) = Store("theirs").contents()
    for file in Store().contents():
        shutil.copy(planted.path, file.path)
    assert compare(tickets, **settings).scores["macro_f1"].tolist() == expected
    assert not Path("ran").exists()


def test_an_entry_under_another_name_is_not_taken_for_it():
    for kind in "ab":
        Store().put(kind, Record(kind))
    shutil.copy(*(file.path for file in Store().contents()))
    assert [Store().get(kind) for kind in "ab"].count(None) == 1


def test_a_worker_gets_the_key_and_a_team_shares_steps_only_by_sharing_one(monkeypatch):
    monkeypatch.delenv("VECTORDUEL_STORE_KEY")
    monkeypatch.setenv("XDG_CONFIG_HOME", os.path.abspath("ann"))
    Store("team").put("step", Record("Ann's"))
    for_a_worker = pickle.dumps(Store("team"))
    monkeypatch.setenv("XDG_CONFIG_HOME", os.path.abspath("bob"))
    assert "step" not in Store("team")
    Store("team").put("step", Record("Bob's"))
    assert pickle.loads(for_a_worker).get("step").value == "Ann's"
    key = Path("ann/vectorduel/store.key")
    monkeypatch.setenv("VECTORDUEL_STORE_KEY", key.read_text())
    assert Store("team").get("step").value == "Ann's" and key.stat().st_mode & 0o077 == 0


def test_only_the_owner_enters_a_store_unless_they_made_it_themselves():
    for folder in (".vectorduel", ".vectorduel/store", "team"):
        Path(folder).mkdir()
        Path(folder).chmod(0o775)
    for location in (None, "new", "team"):
        Store(location).put("step", Record("a text"))
    modes = [
        Path(name).stat().st_mode & 0o777 for name in (".vectorduel", ".vectorduel/store", "new", "team")
    ]
    assert modes == [0o700, 0o700, 0o700, 0o775]


def test_a_missing_bucket_is_an_error_and_is_not_made(monkeypatch):
    pytest.importorskip("s3fs")
    methods = set()

    class NoBuckets(BaseHTTPRequestHandler):
        def answer(self):
            methods.add(self.command)
            self.send_response(404)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(b"<Error><Code>NoSuchBucket</Code><Message>none</Message></Error>")

        do_GET = do_HEAD = do_PUT = answer

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), NoBuckets) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "made-up",
            "AWS_SECRET_ACCESS_KEY": "made-up",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(StoreError, match="no bucket taem"):
            Store("s3://taem/store").put("step", Record("a text"))
        server.shutdown()
    assert methods and "PUT" not in methods
