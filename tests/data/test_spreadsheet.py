import csv
import io

import pandas as pd

from vectorduel.utils.spreadsheet import write_csv


def test_labels_that_differ_stay_different_and_none_runs_as_a_formula():
    labels = ["=1+1", "'=1+1", "''=1+1", "'quoted'", "-1", "'-1"]
    write_csv(pd.DataFrame({"label": labels}), "a.csv")
    with open("a.csv", newline="", encoding="utf-8") as file:
        written = [row["label"] for row in csv.DictReader(file)]
    assert written == ["'=1+1", "''=1+1", "'''=1+1", "'quoted'", "-1", "''-1"]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_control_characters_reach_a_file_and_not_a_terminal():
    for output, expected in ((io.StringIO(), "a\x1b[2J\x9bb"), (Terminal(), "a [2J b")):
        write_csv(pd.DataFrame({"label": ["a\x1b[2J\x9bb"]}), output, header=False)
        assert output.getvalue() == f"{expected}\r\n"
