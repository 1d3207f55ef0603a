"""Reading new rows with what is known from training."""

import pandas as pd
import pytest

from vectorduel.data.batches import Wanted, read_batches
from vectorduel.data.reading import read_corpus, with_test_rows
from vectorduel.data.schema import Field
from vectorduel.utils.errors import InputError


def test_batches_have_the_columns_of_the_model_and_those_to_keep():
    frame = pd.DataFrame({"tags": [["a"], []], "plan": ["pro", None], "mail": ["one", None]})
    wanted = [Wanted(Field("text", "data.mail")), Wanted(Field("category", "Plan")), Wanted(None, "tags")]
    assert list(read_batches(frame, wanted, None)) == [[["one", ""], ["pro", ""], ['["a"]', "[]"]]]
    with pytest.raises(InputError, match="trained on the column 'Plan', which is not here"):
        list(read_batches(frame.drop(columns="plan"), wanted, None))


def test_test_rows_join_a_corpus_as_they_join_a_file():
    frame = pd.DataFrame(
        {"a": ["one", "", "two"], "b": ["x", "y", ""], "f": [1, 2, 3], "tags": ["p|q", "p", "q"]}
    )
    frame["day"] = "2024-01-31"
    columns = {"text": ["a", "b"], "feature": "f", "time": "day"}
    later = with_test_rows(read_corpus(frame, **columns), frame[1:], None)
    assert later.digest == read_corpus(frame, test=frame[1:], **columns).digest
    assert later.labels[3:] == [("p",), ("q",)]
