"""Data in memory, and the files that Hugging Face's own library writes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from vectorduel.data.batches import read_rows
from vectorduel.data.reading import read_corpus
from vectorduel.utils.errors import InputError

TEXTS = ["my card was charged", "the box was open", "refund never came", "where is it"]
LABELS = ["billing", "delivery", "billing", "delivery"]
COLUMNS = {"body": TEXTS, "team": LABELS}

WAYS = {
    "two lists": lambda: read_corpus((TEXTS, LABELS)),
    "arrays": lambda: read_corpus((np.array(TEXTS), np.array(LABELS))),
    "labels apart": lambda: read_corpus(TEXTS, label=LABELS),
    "series": lambda: read_corpus(
        pd.Series(TEXTS), label=pd.Series(LABELS, index=[9, 3, 1, 0], dtype="category")
    ),
    "pairs": lambda: read_corpus(list(zip(TEXTS, LABELS, strict=True))),
    "pairs, label first": lambda: read_corpus(list(zip(LABELS, TEXTS, strict=True))),
    "records": lambda: read_corpus(pd.DataFrame(COLUMNS).to_dict("records")),
    "columns": lambda: read_corpus(COLUMNS),
    "arrow": lambda: read_corpus(pa.table(COLUMNS)),
    "frames by split": lambda: read_corpus(
        {"train": pd.DataFrame(COLUMNS)[:3], "test": pd.DataFrame(COLUMNS)[3:]}
    ),
    "polars": lambda: read_corpus(pytest.importorskip("polars").DataFrame(COLUMNS)),
    "lazy polars": lambda: read_corpus(pytest.importorskip("polars").LazyFrame(COLUMNS)),
    "polars series": lambda: read_corpus(pytest.importorskip("polars").Series(TEXTS), label=LABELS),
}


@pytest.mark.parametrize("way", WAYS)
def test_data_in_memory(way):
    corpus = WAYS[way]()
    assert (corpus.texts, corpus.labels) == (TEXTS, LABELS)


def test_texts_alone_and_pairs_of_texts():
    assert list(read_rows(TEXTS)) == [TEXTS]
    assert read_corpus(list(zip(TEXTS, TEXTS[::-1], strict=True)), label=LABELS).text_pairs == TEXTS[::-1]


@pytest.mark.parametrize(
    ("source", "message"), [((TEXTS, LABELS[1:]), "4 texts and 3 labels"), (3, "not int"), ([], "no rows")]
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        read_corpus(source)


@pytest.fixture
def splits():
    datasets = pytest.importorskip("datasets")
    names = datasets.ClassLabel(names=["delivery", "billing"])
    features = datasets.Features(text=datasets.Value("string"), label=names, tags=datasets.Sequence(names))
    columns = {"text": ["unlabelled", *TEXTS], "label": [-1, 1, 0, 1, 0], "tags": [[], [0, 1], [0], [1], []]}
    whole = datasets.Dataset.from_dict(columns, features)
    return datasets.DatasetDict(train=whole.select([1, 0, 2, 3]), test=whole.select([4]))


@pytest.mark.parametrize("way", ["memory", "save_to_disk", "to_parquet"])
def test_hugging_face_splits(splits, way):
    if way == "save_to_disk":
        splits.save_to_disk("set", num_shards={"train": 2, "test": 1})
    if way == "to_parquet":
        for name, part in splits.items():
            part.to_parquet(f"set/data/{name}-00000-of-00001.parquet")
    source = splits if way == "memory" else "set"
    corpus = read_corpus(source)
    assert (corpus.texts, corpus.labels, corpus.held_out) == (TEXTS, LABELS, [False, False, False, True])
    assert read_corpus(source, label="tags").labels[:3] == [("billing", "delivery"), (), ("delivery",)]


def test_one_hugging_face_data_set(splits):
    train = splits["train"]
    train.save_to_disk("set")
    for source in (train, train.with_format("numpy"), train.to_iterable_dataset(), "set"):
        assert read_corpus(source).labels == LABELS[:3]
    train.to_csv("a.csv")  # Lists come out as NumPy prints them, and classes as numbers.
    assert read_corpus("a.csv", label="tags").labels == [("0", "1"), (), ("0",), ("1",)]
