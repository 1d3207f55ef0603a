"""Random tables, written by other libraries, read back as they were."""

import csv
import random
import tempfile
from pathlib import Path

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


WRITERS = {
    "csv": by_pandas("a.csv", "to_csv", index=False),
    "csv with its index": by_pandas("a.csv", "to_csv", lineterminator="\r\n"),
    "tsv": by_pandas("a.tsv", "to_csv", sep="\t", index=False),
    "semicolons": delimited("a.csv", "utf-8-sig", delimiter=";", quoting=csv.QUOTE_ALL),
    "utf-16": delimited("a.txt", "utf-16", delimiter="\t"),
    "json": by_pandas("a.json", "to_json", orient="records"),
    "json lines": by_pandas("a.jsonl.gz", "to_json", orient="records", lines=True, force_ascii=False),
    "parquet": by_pandas("a.parquet", "to_parquet"),
    "excel": by_pandas("a.xlsx", "to_excel", index=False),
    "frame": lambda frame, folder: frame,
}
TABLES = 60


def random_table(seed, kind):
    """Texts of odd pieces, and of lines that look like rows, like a header or like another format."""
    draw = random.Random(seed)
    classes = draw.sample(LABELS, draw.randint(2, 4))
    pieces = [*PIECES, '\\"', "$1,200", "How do I pay?", "string", "__label__a ", " so@a", "nlu:\nintent: a"]

    def text():
        if draw.random() < 0.7:
            return "".join(draw.choices(pieces, k=draw.randint(1, 9)))
        lines = [
            [draw.choice(["text", "so it goes", 'a 5"']), draw.choice([*classes, "label"])] for _ in "abc"
        ]
        return "\n".join(map(draw.choice(",\t;").join, lines))

    rows = draw.randint(4, 25)
    texts = [own if own.strip() else "word" for own in (text() for _ in range(rows))]
    columns = {
        "text": [own.replace("\r", "") for own in texts] if kind == "excel" else texts,  # XML loses a CR.
        "label": [*classes, *draw.choices(classes, k=rows - len(classes))],
        "id": [str(10**18 + row) for row in range(rows)],
        "price": [round(draw.uniform(1, 900), 2) for _ in range(rows)],
    }
    names = ["text", "label", *draw.sample(["id", "price"], draw.randint(0, 2))]
    return pd.DataFrame(columns)[draw.sample(names, len(names))]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_table_reads_back(kind, tmp_path):
    for seed in range(TABLES // 4 if kind == "excel" else TABLES):
        frame = random_table(seed, kind)
        source = WRITERS[kind](frame, tmp_path)
        corpus = read_corpus(source, feature="price" if "price" in frame else None)
        found = {"text": corpus.texts, "label": corpus.labels, "id": corpus.ids}
        found["price"] = list(map(float, corpus.features.get("price", ())))
        assert {name: found[name] for name in frame} == frame.to_dict("list"), seed
        assert list(read_rows(source)) == [corpus.texts], seed


@pytest.mark.parametrize("separator", ",\t;")
def test_other_names_and_a_single_column_read_back(separator):
    for seed in range(110, 150):
        frame = random_table(seed, "csv").rename(columns={"text": "body", "label": "category"})
        frame.to_csv("a.csv", sep=separator, index=False)
        assert read_corpus("a.csv").texts == list(frame["body"]), seed
        frame[["body"]].to_csv("a.csv", sep=separator, index=False)
        assert list(read_rows("a.csv", "body")) == [list(frame["body"])], seed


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
