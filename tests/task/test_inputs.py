import numpy as np
import pandas as pd
import pytest

from vectorduel import InputError
from vectorduel.task.inputs import OneText, TextPair

SUBJECT, PAIR = OneText(("subject",)), TextPair(("premise", "hypothesis"))


@pytest.mark.parametrize(
    "data",
    [
        ["a", ""],
        iter(["a", None]),
        np.array(["a", ""]),
        np.array([["a"], [""]]),
        pd.Series(["a", np.nan], index=[5, 2], name="other"),
        pd.DataFrame({"anything": ["a", pd.NA]}),
        pd.DataFrame({"id": [1, 2], "body": "x", "subject": ["a", None]}),
        pd.DataFrame({"body": "x", " Subject": ["a", ""]}),
        {"body": ["x", "y"], "subject": ["a", ""]},
        [{"body": "x", "subject": "a"}, {"body": "y"}],
    ],
)
def test_the_texts_are_found_in_any_shape(data):
    assert SUBJECT.select(data) == [["a", ""]]


@pytest.mark.parametrize(
    "data",
    [
        [("a", "b")],
        np.array([["a", "b"]]),
        pd.DataFrame([["a", "b"]]),
        pd.DataFrame({"hypothesis": ["b"], "premise": ["a"]}),
        {"id": 3, "hypothesis": "b", "premise": "a"},
    ],
)
def test_a_pair_goes_by_name_where_there_are_names(data):
    assert PAIR.select(data) == [["a"], ["b"]]


@pytest.mark.parametrize(
    ("inputs", "data", "message"),
    [
        (SUBJECT, pd.DataFrame({"id": ["1"], "text": ["a"]}), "column 'subject'.*'id', 'text'"),
        (SUBJECT, pd.DataFrame([["a", "b"]], columns=["subject", "subject"]), "more than one"),
        (SUBJECT, [("a", "b")], "one text a row"),
        (SUBJECT, {"subject": [["a"]]}, "Row 1 has .* in column 'subject'"),
        (SUBJECT, "a", "not one string"),
        (SUBJECT, None, "not NoneType"),
        (PAIR, pd.DataFrame({"id": ["1"], "premise": ["a"]}), "column 'hypothesis'"),
        (PAIR, ["ab"], "pairs of texts"),
        (PAIR, {"premise": ["a"], "hypothesis": ["b", "c"]}, "differ in length"),
    ],
)
def test_what_could_be_misread_is_refused(inputs, data, message):
    with pytest.raises(InputError, match=message):
        inputs.select(data)
