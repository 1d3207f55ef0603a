"""The store as all that two hosts have in common."""

import shutil
from pathlib import Path

import numpy as np
import pytest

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
    assert [path.name for path in Path(".vectorduel/store").iterdir()] == ["key"]
    assert Store().get("key").value == vectors


def test_a_drivers_own_error_names_the_store_without_its_password(monkeypatch):
    store = Store("memory://me:secret@bucket/store")

    def refuse(*_):
        raise RuntimeError("Unable to locate credentials")

    monkeypatch.setattr(type(store._files), "exists", refuse)
    with pytest.raises(StoreError, match=r"read the store memory://bucket/store \(Unable to locate"):
        assert "key" in store
