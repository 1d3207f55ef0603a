"""Several text columns, features and dates."""

from datetime import datetime

import pandas as pd
import pytest

from vectorduel.data.batches import read_rows
from vectorduel.data.corpus import Corpus
from vectorduel.data.reading import read_corpus
from vectorduel.data.schema import Field
from vectorduel.utils.errors import InputError

TICKETS = pd.DataFrame(
    {
        "Subject": ["Charged twice", None, "Late box", " ", "Locked out again"],
        "Body": ["see my bill", "where is the parcel", "", None, "the code fails"],
        "plan": ["pro", None, " free ", "pro", "pro"],
        "seats": [3, 1, None, 2, 2.5],
        "opened": ["1970-01-02", "1970-01-03", "1970-01-01", "1970-01-04", None],
        "label": ["billing", "delivery", "delivery", "billing", "login"],
    }
)
ALL = {"text": ["subject", "body"], "feature": ["plan", "seats"], "time": "opened"}


def test_a_row_goes_only_without_any_text_or_without_a_time():
    corpus = read_corpus(TICKETS, **ALL)
    assert corpus.texts == ["Charged twice\nsee my bill", "where is the parcel", "Late box"]
    assert corpus.cells[:2] == [["Charged twice", "", "Late box"], ["see my bill", "where is the parcel", ""]]
    assert corpus.features == {"plan": ["pro", "", "free"], "seats": ["3", "1", ""]}
    assert (corpus.times, corpus.time_column) == ([86_400, 172_800, 0], "opened")
    assert corpus.notices[1:] == [
        "Left out 1 row with no text: row 4.",
        "Left out 1 row with no time: row 5.",
    ]
    assert next(read_rows(TICKETS, ALL["text"]))[:4] == [*corpus.texts, ""]


def test_one_text_column_in_a_list_is_an_ordinary_corpus():
    assert read_corpus(TICKETS, ["body"]) == read_corpus(TICKETS, "body")
    assert read_corpus(TICKETS, "body", text_pair="subject").schema.inputs[1] == Field("pair", "Subject")


def test_text_columns_of_one_name_are_both_kept():
    frame = pd.DataFrame([["a", "b", "x"], ["c", "d", "y"]], columns=["Comment", "Comment", "label"])
    assert read_corpus(frame, [0, 1]).cells == [["a", "c"], ["b", "d"]]


def test_a_test_file_and_take_keep_every_column_in_line():
    later = TICKETS.iloc[2:0:-1, ::-1].rename(columns=str.upper)
    corpus = read_corpus(TICKETS, test=later, **ALL).take([4, 0, 3])
    assert (corpus.held_out, corpus.times) == ([True, False, True], [172_800, 86_400, 0])
    assert corpus.cells[0] == ["", "Charged twice", "Late box"]
    assert corpus.features["seats"] == ["1", "3", ""]
    with pytest.raises(InputError, match="no column 'plan' for --feature"):
        read_corpus(TICKETS, test=TICKETS.drop(columns="plan"), **ALL)


def test_the_digest_is_the_released_one_until_a_new_column_is_used():
    plain = {"texts": ["a\nb", "c"], "labels": ["x", "y"]}
    assert Corpus(**plain).digest == "56ad47a2201ce15c42406ea8c85c2afe"
    corpus = Corpus(**plain)
    columns = {
        Field("text", "a"): ["a", "c"],
        Field("text", "b"): ["b", ""],
        Field("category", "f"): ["p", "q"],
    }
    assert corpus.with_inputs(columns).digest == "d782dd481172c2894d1dc978e0099a16"
    assert len({Corpus(**plain, times=times).digest for times in (None, [1, 2], [2, 1])}) == 3


def test_a_second_column_of_text_is_named_with_its_flag():
    assert read_corpus(TICKETS).notices[1].endswith("--text Subject --text Body")
    assert not any("--text" in notice for notice in read_corpus(TICKETS, "body").notices)


@pytest.mark.parametrize("use", ["feature", "time", "group"])
def test_the_label_has_no_other_use(use):
    with pytest.raises(InputError, match="another use"):
        read_corpus(TICKETS, label="label", **{use: "label"})


def times(*dates, test=None):
    def frame(values):
        return pd.DataFrame({"text": "some words", "label": list("abcdef")[: len(values)], "when": values})

    return read_corpus(frame(dates), time="when", test=test and frame(test)).times


MOMENTS = [datetime.fromisoformat(f"{moment}Z") for moment in ("2024-02-01 15:04", "2023-12-25 09:30")]


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p",
        "%d.%m.%y %H:%M",
        "%m-%d-%y %H:%M", "%d/%b/%y %I:%M %p", "%B %d, %Y at %H:%M",
        "%a %b %d %H:%M:%S +0000 %Y", "%Y%m%d%H%M%S",
        "%a, %d %b %Y %H:%M:%S GMT", "%Y年%m月%d日 %H:%M", " %Y-%m-%d %H:%M UTC",
    ],
)  # fmt: skip
def test_dates_as_people_write_them(pattern):
    assert times(*(moment.strftime(pattern) for moment in MOMENTS)) == [one.timestamp() for one in MOMENTS]


@pytest.mark.parametrize(
    "date",
    [
        "2024-02-01T13:00+01:00", "Feb 1 2024 7:00 AM EST", "Thu Feb 01 2024 13:00:00 GMT+0100 (CET)",
        "2024/02/01 12:00",
        1706788800, 1706788800_000, 1706788800e9, 45323.5, pd.Timestamp("2024-02-01 21:00", tz="Asia/Tokyo"),
    ],
)  # fmt: skip
def test_zones_and_numbers(date):
    assert times(date, "25/12/2023")[0] == 1706788800


def test_a_test_file_has_the_order_of_day_and_month_of_training():
    assert times("13/02/1970", "02/02/1970", test=["01/02/1970"])[2] == 31 * 86_400
    with pytest.raises(InputError, match=r"Row 1 has '02/13/1970'.*day-first"):
        times("13/02/1970", "02/02/1970", test=["02/13/1970"])


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/02/2024", "03/04/2024"], "column 'when' could be day-first or month-first, as '01/02/2024'"),
        (["13/02/2024", "02/13/2024"], "'when' mixes day-first"),
        (["24/03/01", "24/03/09", "24/04/17", "23/05/28"], "could start or end with its year"),
        (["2024-01-01", "soon"], "Row 2 has 'soon' in column 'when'"),
        (["March 3", "April 4"], "not a date with a year"),
        (["2024-02-30", "2024-02-01"], "Row 1"),
        (["7", "8"], "not a date"),
    ],
)
def test_doubtful_dates_are_refused_by_name(dates, message):
    with pytest.raises(InputError, match=message):
        times(*dates)
