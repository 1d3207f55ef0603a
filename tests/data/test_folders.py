"""Folders that are no tidy data set: nothing in them is lost or misread without a word."""

from pathlib import Path

import pytest

from vectorduel import InputError, read_corpus
from vectorduel.data.batches import read_rows
from vectorduel.data.no_labels import has_labels
from vectorduel.data.roles import NamedColumns


def folder_of(files):
    for name, content in files.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_bytes(content.encode("cp1252"))
    return "in"


def test_texts_beside_a_subfolder_are_predicted_too():
    folder = folder_of({"1.txt": "one", "2.txt": "two", "old/9.txt": "nine", "README.md": "about"})
    assert list(read_rows(folder)) == [["one", "two", "nine"]]


def test_tables_in_two_subfolders_are_not_two_texts():
    with pytest.raises(InputError, match="tables in several folders"):
        list(read_rows(folder_of({"jan/a.csv": "text\na\nb\n", "feb/b.csv": "text\nc\nd\n"})))


def test_a_guessed_encoding_is_named_once():
    notices = read_corpus(folder_of({"a/1.txt": "café au lait", "b/2.txt": "thé à la menthe"})).notices
    assert len([notice for notice in notices if "--encoding" in notice]) == 1


def test_a_file_for_each_class_has_labels():
    folder = folder_of({"billing.txt": "refund\ninvoice\n", "login.txt": "password\nlocked\n"})
    assert has_labels(folder, {"billing": None, "login": None}, NamedColumns(), None)
