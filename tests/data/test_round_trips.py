"""Random tables, written by other libraries, read back as they were."""

import csv
import gzip
import json
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from vectorduel.data.batches import read_rows
from vectorduel.data.reading import read_corpus

PIECES = [
    *",;|\t\"'\\ \n\x85\u2028=",
    '""',
    "\r\n",
    "null",
    "N/A",
    "é",
    "खाता",
    "很快",
    "🙂",
    "word",
    "1",
    "text",
]
LABELS = ["None", "NA", "007", "True", "1", "2.0", "C++", "R&D", "खेल", "a, b", 'the "rest"', "=1+1"]
texts = st.lists(
    st.sampled_from(PIECES) | st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=12
)
rows = st.tuples(texts.map("".join).filter(str.strip), st.sampled_from(LABELS))
tables = st.lists(rows, min_size=2, max_size=15).filter(lambda table: len({row[1] for row in table}) > 1)


def delimited(name, encoding="utf-8", **dialect):
    def write(frame, folder):
        with (folder / name).open("w", newline="", encoding=encoding) as file:
            csv.writer(file, **dialect).writerows([frame.columns, *frame.values])
        return folder / name

    return write


def by_pandas(name, method, **options):
    def write(frame, folder):
        getattr(frame, method)(folder / name, **options)
        return folder / name

    return write


def packed_json_lines(frame, folder):
    lines = [json.dumps(record, ensure_ascii=False) for record in frame.to_dict("records")]
    (folder / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    return folder / "a.jsonl.gz"


def excel(frame, folder):
    book = openpyxl.Workbook()
    for number, row in enumerate([frame.columns, *frame.values], 1):
        for column, value in enumerate(row, 1):
            book.active.cell(number, column, value.replace("\r", "_x000D_")).data_type = "s"
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


WRITERS = {
    "csv": delimited("a.csv"),
    "tsv": delimited("a.tsv", delimiter="\t"),
    "semicolons": delimited("a.csv", "utf-8-sig", delimiter=";", quoting=csv.QUOTE_ALL),
    "utf-16": delimited("a.txt", "utf-16", delimiter="\t"),
    "json": by_pandas("a.json", "to_json", orient="records"),
    "json lines": packed_json_lines,
    "parquet": by_pandas("a.parquet", "to_parquet"),
    "excel": excel,
    "frame": lambda frame, folder: frame,
}


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=25, phases=[Phase.generate])
@given(table=tables, label_first=st.booleans())
def test_a_table_reads_back(kind, table, label_first):
    frame = pd.DataFrame(table, columns=["text", "label"])
    with tempfile.TemporaryDirectory() as folder:
        source = WRITERS[kind](frame[["label", "text"]] if label_first else frame, Path(folder))
        corpus = read_corpus(source)
        assert list(zip(corpus.texts, corpus.labels, strict=True)) == table
        assert list(read_rows(source)) == [corpus.texts]


@settings(max_examples=25, phases=[Phase.generate])
@given(table=tables)
def test_fasttext_lines_read_back(table):
    table = [
        (text.replace("\r", "").replace("\n", " ").strip(), label.replace(" ", "_")) for text, label in table
    ]
    Path("a.txt").write_bytes("".join(f"__label__{label} {text}\n" for text, label in table).encode())
    corpus = read_corpus("a.txt")
    assert list(zip(corpus.texts, corpus.labels, strict=True)) == table


@settings(max_examples=25, phases=[Phase.generate])
@given(table=tables)
def test_a_folder_reads_back(table):
    with tempfile.TemporaryDirectory() as folder:
        for number, (text, label) in enumerate(table):
            Path(folder, label).mkdir(exist_ok=True)
            Path(folder, label, f"{number}.txt").write_bytes(text.encode())
        corpus = read_corpus(folder)
    assert sorted(zip(corpus.texts, corpus.labels, strict=True)) == sorted(table)
