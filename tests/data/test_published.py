"""Real files, against the readings that come with them."""

import csv
import gzip
import json
from collections import Counter

import pytest

from vectorduel.data.reading import read_corpus
from vectorduel.utils.errors import InputError

TWO_LABELS = "fake_news_spanish_development.xlsx"


def test_files_as_their_publishers_saved_them(shared):
    folder = shared / "as-published"
    with pytest.raises(InputError, match=r"'Category' or 'Topic'.*--label"):
        read_corpus(folder / TWO_LABELS)
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        corpus = read_corpus(folder / name, label="Category" if name == TWO_LABELS else None)
        assert (len(corpus), Counter(corpus.labels)) == (expected["documents"], expected["class_counts"]), (
            name
        )
        assert corpus.texts[0].startswith(expected["first_text_starts"]), name
        assert (
            sum("\n" in text or "\r" in text for text in corpus.texts) == expected["texts_with_line_breaks"]
        )


def test_files_as_tools_export_them(shared):
    for name, expected in json.loads((shared / "exports" / "expected.json").read_bytes()).items():
        flags = dict(zip((flag[2:] for flag in expected["flags"][::2]), expected["flags"][1::2], strict=True))
        try:
            corpus = read_corpus(shared / "exports" / name, **flags)
        except InputError as error:
            assert any(word in str(error) for word in expected.get("or_message", ())), error
            continue
        counts = Counter(label for labels in corpus.label_sets for label in labels)
        assert (len(corpus), counts) == (expected["documents"], expected["class_counts"]), name
        is_named = any(word in " ".join(corpus.notices) for word in expected.get("or_warning", ()))
        assert is_named or any(expected["text_contains"] in text for text in corpus.texts), name


def test_the_smaller_clean_corpora_read_as_the_csv_module_reads_them(shared):
    with (shared / "corpora" / "catalog.csv").open(encoding="utf-8") as file:
        catalog = [entry for entry in csv.DictReader(file) if int(entry["rows"]) < 6_000]
    assert catalog
    for entry in catalog:
        path = shared / "corpora" / entry["file"]
        corpus = read_corpus(path)
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        columns = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
        assert (corpus.name, len(corpus)) == (entry["name"], int(entry["rows"]))
        same = (corpus.texts, corpus.labels) == (columns["text"], columns["label"])
        assert same and corpus.text_pairs == columns.get("text_pair"), entry["name"]
        assert (corpus.held_out is not None) == ("split" in columns)
