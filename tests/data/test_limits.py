"""Each limit gives its refusal in a process with little memory and little processor time."""

import gzip
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from vectorduel.data import limits, reading
from vectorduel.data.reading import read_corpus
from vectorduel.utils.errors import InputError

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from vectorduel import read_corpus
from vectorduel.utils.errors import InputError
try:
    read_corpus(sys.argv[1])
except InputError as error:
    print(error)
"""


def packed_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book, book.open("xl/workbook.xml", "w") as part:
        for _ in range(110):
            part.write(b" " * 1_000_000)


def holding(make):
    return lambda path: path.write_bytes(make())


CASES = {
    "line.csv": (holding(lambda: b"text,label\n" + b"word " * 2_100_000 + b",a\n"), "10,000,000 characters"),
    "cell.csv": (
        holding(lambda: b'text,label\n"' + (b"word " * 999 + b"\n") * 2_100),
        "10,000,000 characters",
    ),
    "classes.csv": (
        holding(lambda: b"text,label\n" + b"".join(b"a b,c%d\n" % (n // 2) for n in range(10_002))),
        "5,001 classes",
    ),
    "large.csv.gz": (holding(lambda: gzip.compress(b"a b,c\n" * 1_000_000) * 2_000), "200 times its size"),
    "large.xlsx": (packed_workbook, "200 times its size"),
    "lists.json": (holding(lambda: b"[" * 200_000), "100 levels"),
    "objects.jsonl": (holding(lambda: b'{"a":' * 101 + b"1" + b"}" * 101), "100 levels"),
    "keys.jsonl": (holding(lambda: b"".join(b'{"k%d": 1}\n' % n for n in range(6_000))), "5,000 columns"),
    "wide.csv": (holding(lambda: b"a,b," * 50_000 + b"\n"), "5,000 columns"),
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("name", CASES)
def test_a_limit_is_a_clear_refusal(name):
    write, message = CASES[name]
    write(Path(name))
    result = subprocess.run([sys.executable, "-c", CAPPED, name], capture_output=True, text=True)
    assert message in result.stdout, result.stderr


def test_a_whole_novel_is_one_document():
    Path("a.csv").write_text(
        'text,label\n"' + ("Well, Prince." + " so" * 42 + "\n") * 25_000 + '",novel\nHello,note\n'
    )
    assert list(map(len, read_corpus("a.csv").texts)) == [3_500_000, 5]


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_a_table_too_large_to_hold(limit, tickets_csv, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match="Use a sample"):
        read_corpus(tickets_csv)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_too_many_rows_are_refused_before_they_are_read(name, monkeypatch):
    frame = pd.DataFrame({"text": "some words", "label": ["a", "b"] * 1_000})
    {"a.csv": frame.to_csv, "a.parquet": frame.to_parquet}.get(
        name, partial(frame.to_json, orient="records", lines=True)
    )(name)
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    monkeypatch.setattr(reading, "_in_memory", None)
    with pytest.raises(InputError, match="Use a sample"):
        read_corpus(name)


def test_lines_inside_texts_are_not_counted_as_rows(monkeypatch):
    pd.DataFrame({"text": "a line\n" * 500, "label": ["a", "b"] * 3}).to_csv("a.csv")
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    assert len(read_corpus("a.csv")) == 6


@pytest.mark.slow
def test_importing_the_reader_loads_no_heavy_library():
    code = "import sys, vectorduel.data.reading; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "pyarrow", "openpyxl", "charset_normalizer"} & set(loaded.split())
