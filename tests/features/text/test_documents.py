import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vectorduel import InputError
from vectorduel.features.text.documents import Documents, as_documents
from vectorduel.features.text.tokenizer import Tokens
from vectorduel.features.text.vocabulary import Vocabulary

WORD_LISTS = st.lists(st.lists(st.sampled_from(["b", "a", "é", "cc", "字"]), max_size=6), max_size=6)


@given(WORD_LISTS)
def test_tokens_keep_their_documents_and_count_them(documents):
    tokens = Tokens.of(documents)
    counts = tokens.counts().toarray().tolist()
    assert tokens.lists() == documents
    assert counts == [[Counter(document)[word] for word in tokens.words] for document in documents]


@given(WORD_LISTS.filter(len), st.data())
def test_a_compacted_selection_is_what_its_rows_alone_would_give(documents, data):
    rows = data.draw(st.lists(st.integers(0, len(documents) - 1), max_size=8))
    selected = Tokens.of(documents)[np.array(rows, int)].compact()
    alone = Tokens.of(documents[row] for row in rows)
    for field in ("words", "ids", "offsets"):
        assert getattr(selected, field).tolist() == getattr(alone, field).tolist()


def test_an_analysis_runs_once_for_all_selections():
    calls = []

    def lengths(texts):
        calls.append(texts)
        return np.array([len(text) for text in texts])

    documents = Documents(["a", "bb", "ccc"])
    documents.analysed(lengths)
    fold = documents[np.array([2, 0])]
    assert (list(fold), fold.analysed(lengths).tolist(), len(calls)) == (["ccc", "a"], [3, 1], 1)


@pytest.mark.parametrize(
    "container", [tuple, iter, np.array, pd.DataFrame, lambda texts: pd.Series(texts, index=[7, 3])]
)
def test_texts_come_in_any_container(container):
    assert list(as_documents(container(["one", "two"]))) == ["one", "two"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "not one string"),
        (b"one text", "not one string"),
        (None, "Expected a list of texts"),
        ({"text": ["a", "b"]}, "Expected a list of texts"),
        (["a", float("nan")], "Text 1 is nan"),
        ([["a", "b"]], "Text 0 is"),
        (pd.DataFrame({"text": ["a"], "label": ["b"]}), "one column of texts, not 2"),
    ],
)
def test_what_is_not_texts_is_refused(texts, message):
    with pytest.raises(InputError, match=message):
        as_documents(texts)


def test_a_vocabulary_is_saved_without_its_index():
    vocabulary = Vocabulary(["b", "a"])
    before = pickle.dumps(vocabulary)
    assert vocabulary.find(["a", "z", "b"]).tolist() == [1, -1, 0]
    assert pickle.dumps(vocabulary) == before
    assert pickle.loads(before).find(["a"]).tolist() == [1]
