import io

import pytest

from vectorduel import InputError
from vectorduel.model.http import read_csv


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        ('text\nNA\n\n""\n007\n\n', [["NA"], [""], [""], ["007"]]),
        ("\ufefftext,code\r\nnull,01\r\n\r\nshort\r\n", [["null", "01"], ["short", ""]]),
        ("text\n", []),
    ],
)
def test_a_requests_csv_is_read_as_text(body, rows):
    table = read_csv(io.StringIO(body))
    assert table.columns[0] == "text" and table.fillna("").to_numpy().tolist() == rows


@pytest.mark.parametrize("body", ["", "text\nlate, and lost\n", 'text\n"open'])
def test_a_broken_one_is_refused(body):
    with pytest.raises(InputError, match="not CSV"):
        read_csv(io.StringIO(body))
