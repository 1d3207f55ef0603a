"""Files as people save them. Each case states what was written, so a misread cannot pass."""

import bz2
import gzip
import json
import lzma
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from vectorduel.data.batches import read_rows
from vectorduel.data.readers import decoding
from vectorduel.data.reading import read_corpus
from vectorduel.utils.errors import InputError

TEXTS = ["my card was charged twice", "le café est arrivé froid", "refund never came", "the box was open"]
LABELS = ["billing", "delivery", "billing", "delivery"]
RECORDS = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]


def lines(pattern):
    return "".join(pattern.format(n=n, **record) + "\n" for n, record in enumerate(RECORDS, 1))


BODY = lines("{text},{label}")
CSV = "text,label\n" + BODY


def saved(content, name="data.csv"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(content, name="data.csv", **options):
    return read_corpus(saved(content, name), **options)


def predicted(content, name="data.csv", **options):
    return [row for batch in read_rows(saved(content, name), **options) for row in batch]


SAME_TABLE = {
    "plain": CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "windows": CSV.encode("cp1252"),
    "semicolons": CSV.replace(",", ";"),
    "bars": CSV.replace(",", "|"),
    "spaced": CSV.replace(",", ", "),
    "excel hint": "sep=;\n" + CSV.replace(",", ";"),
    "title": "Tickets by category\nExported:,2024-03-01\n\n" + CSV,
    "title over unknown names": "Export,\n,\nAnliegen,Abteilung\n" + BODY,
    "header case": " TEXT , Label \n" + BODY,
    "empty rows": CSV.replace("billing\n", "billing\n\n,\n  \n"),
    "repeated header": CSV.replace("refund", "text,label\nrefund"),
    "empty last column": CSV.replace("\n", ",\n"),
    "no header": BODY,
    "no header, ids": lines("t{n};{label};{text}"),
    "unknown names": "v1,v2\n" + lines("{label},{text}"),
    "pandas index": ",Anliegen,Abteilung\n" + lines("{n},{text},{label}"),
    "other columns": "text_id,Ticket Text,agent,Category\n" + lines("{n},{text},bo,{label}"),
    "fasttext": lines("__label__{label} {text}"),
    "fasttext, label last": lines("{text} __label__{label}"),
    "fasttext, commas": lines("__label__{label},{text}"),
    "fasttext, spaced commas": lines("__label__{label} , {text}"),
    "fasttext, comma and label last": lines("{text},__label__{label}"),
    "fasttext, quoted texts": lines('__label__{label} "{text}"'),
    "fasttext, quoted cells": lines('"__label__{label}","{text}"'),
    "fasttext, quoted lines": lines('"__label__{label} {text}"'),
    "at sign": lines("{text}@{label}"),
    "row of types": "Anliegen,Abteilung\nobject,category\n" + BODY,
    "orange": "Bereich\tInhalt\nd\tstring\nclass\tmeta\n" + lines("{label}\t{text}"),
    "row of wordings": "text,label\nPlease tell us more,Which team is this for?\n" + BODY,
    "wordings over numbers": "Progress,text,label\nProgress,Tell us more,Team\n"
    + lines("100,{text},{label}"),
    "qualtrics": 'Q7,Q9\nYour comment,Team\n"{""ImportId"":""QID7""}","{""ImportId"":""QID9""}"\n' + BODY,
    "surveymonkey": "Respondent ID,Comment,Topic\n,Open-Ended Response,Response\n"
    + lines("{n},{text},{label}"),
    "surveymonkey in lower case": "Respondent ID,Comment,Topic\n, Open-ended response,\n"
    + lines("{n},{text},{label}"),
    "json lines": "".join(json.dumps(record) + "\n\n" for record in RECORDS),
    "json": json.dumps(RECORDS, indent=1),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zstandard": pa.compress(CSV.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("way", SAME_TABLE)
def test_the_way_of_saving_changes_nothing(way):
    corpus = read(SAME_TABLE[way])
    assert (corpus.texts, corpus.labels) == (TEXTS, LABELS)
    assert predicted(SAME_TABLE[way]) == TEXTS


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table", "values"])
def test_each_json_layout_of_pandas(orient):
    corpus = read(pd.DataFrame(RECORDS).to_json(orient=orient), "data.json")
    assert (corpus.texts, corpus.labels) == (TEXTS, LABELS)


def test_json_fields_may_be_nested_late_or_half_an_emoji():
    records = [{"data": {"text": "cut \ud83d"}, "tags": ["a long list of words"]}]
    records += [{"data": {"text": text}, "label": n % 2 * 1.0} for n, text in enumerate(TEXTS)]
    content = "\n".join(map(json.dumps, records))
    assert read(content, "data.jsonl").labels == ["0", "1", "0", "1"]
    assert predicted(content, "data.jsonl") == ["cut \ufffd", *TEXTS]


def test_a_zip_of_one_file_is_read_and_one_of_two_is_refused():
    with zipfile.ZipFile("one.csv.zip", "w") as archive:
        archive.writestr("one.csv", CSV)
        archive.writestr("__MACOSX/._one.csv", "x")
    corpus = read_corpus("one.csv.zip")
    assert (corpus.name, corpus.texts) == ("one", TEXTS)
    with zipfile.ZipFile("one.csv.zip", "a") as archive:
        archive.writestr("two.csv", CSV)
    with pytest.raises(InputError, match=r"one\.csv, two\.csv"):
        read_corpus("one.csv.zip")


def test_a_folder_of_splits_and_classes():
    for n, record in enumerate(RECORDS):
        saved(record["text"], f"mail/{'test' if n == 3 else 'train'}/{record['label']}/{n}.txt")
    saved("about", "mail/README")
    saved(b"\0\xff", "mail/train/billing/.DS_Store")
    corpus = read_corpus("mail")
    expected = zip(TEXTS, LABELS, [False, False, False, True], strict=True)
    assert set(zip(corpus.texts, corpus.labels, corpus.held_out, strict=True)) == set(expected)
    assert "README" in corpus.notices[0]


def test_excel_values_read_as_they_are_shown():
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Tickets")
    rows = [
        ["Title"],
        [],
        ["Text", "Label"],
        ["a_x000D_b", 1],
        [12, 1.0],
        ["c", True],
        ["d", 7],
        ["e", "#N/A"],
    ]
    for row in rows:
        sheet.append(row)
    sheet["B7"].number_format = "000"
    book.save("book.xlsx")
    corpus = read_corpus("book.xlsx")
    assert (corpus.texts, corpus.labels) == (["a\rb", "12", "c", "d"], ["1", "1", "True", "007"])
    assert "'Tickets'" in corpus.notices[0]
    assert corpus.notices[-1] == "Left out 1 row with no label: row 8."


def test_missing_values_in_a_frame_are_not_nan():
    frame = pd.DataFrame({"text": pd.array([*TEXTS[:3], None], dtype="string"), "label": [1, None, 2, 2]})
    assert read_corpus(frame).labels == ["1", "2"]
    assert list(read_rows(frame)) == [[*TEXTS[:3], ""]]


def test_labels_and_texts_are_exact_strings():
    corpus = read("text,label\nnull,None\nN/A,NA\nnan, 007 \na\x85b\u2028c,True\n1,1.0\n")
    assert corpus.texts == ["null", "N/A", "nan", "a\x85b\u2028c", "1"]
    assert corpus.labels == ["None", "NA", "007", "True", "1.0"]


def test_labels_in_another_case_or_width_take_the_commonest_spelling():
    corpus = read(CSV + "one more,Billing\nand another,ｄｅｌｉｖｅｒｙ\n")
    assert corpus.labels == [*LABELS, "billing", "delivery"]
    assert "'Billing' as 'billing'" in corpus.notices[0]


def test_a_class_with_the_name_of_a_column_is_not_a_header():
    corpus = read("question\thow do I pay\nreview\tit was good\nquestion\twhere is it\nreview\tnot bad\n")
    assert corpus.labels == ["question", "review"] * 2


def test_incomplete_rows_are_reported_by_number_and_kept_for_prediction():
    content = 'id,text,label\n1,"two\nlines",a\n2,,a\n\n3,no label,\n4,fine,b\n5,short\n'
    corpus = read(content)
    assert (corpus.texts, corpus.row_numbers) == (["two\nlines", "fine"], [2, 6])
    assert corpus.notices == [
        "Left out 1 row with no text: row 3.",
        "Left out 2 rows with no label: row 5, 7.",
    ]
    assert predicted(content) == ["two\nlines", "", "no label", "fine", "short"]


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("label_first", [True, False])
@pytest.mark.parametrize(
    "texts",
    [
        ['"never closed', "second one", "third one"],
        ['"opened here', 'a 3" disk', 'a disk of 5"'],
        ['"opened here', 'a disk of 5"', 'a 3" disk'],
        ['"Well" she said', 'a 5" disk', "third one"],
    ],
)
def test_a_stray_quote_swallows_nothing(texts, separator, label_first):
    rows = [("text", "label"), *zip([*TEXTS, *texts], [*LABELS, *LABELS[:3]], strict=True)]
    corpus = read("".join(separator.join(row[::-1] if label_first else row) + "\n" for row in rows))
    assert list(zip(corpus.texts, corpus.labels, strict=True)) == rows[1:]


def test_quotes_inside_a_text_of_several_lines_are_not_stray():
    texts = [f'Title {n}\n\nShe said "yes", and left\nHe said "no", and stayed\n' for n in range(4)]
    assert read(pd.DataFrame({"label": LABELS, "text": texts}).to_csv(index=False)).texts == texts


def test_unknown_names_over_classes_that_do_not_repeat():
    assert read("v1,v2\n" + lines("{text},class {n}")).texts == TEXTS


def test_valid_quotes_round_lines_that_look_like_rows_are_kept_and_named():
    rows = [f"text number {n}\t{'early' if n < 1100 else 'late'}\n" for n in range(1200)]
    corpus = read("".join(rows) + '"open\tlate\nmiddle\tlate\nshut"\tlate\n', "data.tsv")
    assert corpus.texts[-1] == "open\tlate\nmiddle\tlate\nshut"
    assert "row 1201 has lines that look like rows" in corpus.notices[-1]


@pytest.mark.parametrize("row", ['"a 5" disk, broken",billing', '"one, two",billing\n"never closed,billing'])
def test_quotes_that_no_writer_would_have_written_are_refused(row):
    with pytest.raises(InputError, match=r"quotes of row [67] do not pair up"):
        read(CSV + row + "\n")


def test_quotes_escaped_with_a_backslash():
    content = CSV + '"a 5\\" disk, in C:\\data",billing\n"say \\"no\\",\nplease \\\\",delivery\n'
    corpus = read(content)
    assert corpus.texts == [*TEXTS, 'a 5" disk, in C:\\data', 'say "no",\nplease \\']
    assert not corpus.notices


def test_a_backslash_before_a_doubled_or_closing_quote_is_text():
    texts = [*TEXTS[:2], 'print("a\\"b")', "go to, C:\\"]
    assert read(pd.DataFrame({"text": texts, "label": LABELS}).to_csv(index=False)).texts == texts


def test_an_odd_first_row_is_still_data():
    content = "id,text,label\nn/a,is this thing on?,rare class\n" + lines("{n},{text},{label}")
    assert read(content).labels == ["rare class", *LABELS]


def test_an_unquoted_separator_is_joined_when_the_text_is_last_and_else_refused():
    corpus = read("label,text\n" + lines("{label},{text}") + "billing,well, no\n")
    assert corpus.texts == [*TEXTS, "well, no"]
    assert "row 6" in corpus.notices[0]
    with pytest.raises(InputError, match="Row 6 has 3 cells"):
        read(CSV + "well, no,billing\n")


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", 'Hello, you\n\n"Well, no\nYes, 5"\n\n', ["Hello, you", "", '"Well, no', 'Yes, 5"']),
        ("a.txt", "bad review\ngood one\n", ["bad review", "good one"]),
        ("a.csv", 'text\n"a, b"\n\n"two\nlines"\nc, d\n""\n', ["a, b", "", "two\nlines", "c, d", ""]),
        ("a.csv", "nr,inhalt\n1,eins zwei\n2,drei vier\n", ["eins zwei", "drei vier"]),
        ("a.tsv", 'id\ttext\n1\ta\n2\t"b\n3\tc\n4\td"\n5\te"\n', ["a", '"b', "c", 'd"', 'e"']),
        ("a.jsonl", '{"text": ""}\n{"text": null}\n{}\n{"text": "a"}\n', ["", "", "", "a"]),
        ("a.json", '["a b", ""]', ["a b", ""]),
        ("a.csv", "sentence1,sentence2\na,b\n", [("a", "b")]),
    ],
)
def test_files_without_labels(name, content, texts):
    assert predicted(content, name) == texts


def test_prediction_holds_little_of_a_long_file(monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 1 << 16)
    path = saved("id,text\n" + "".join(f"{n},{'word ' * 100}\n" for n in range(40_000)))
    tracemalloc.start()
    rows = sum(map(len, read_rows(path)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 40_000
    assert peak < path.stat().st_size / 3


def test_the_encoding_is_found_after_a_long_ascii_start(monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 256)
    assert read(("text,label\n" + "plain words,a\n" * 100 + BODY).encode("cp1252")).texts[-4:] == TEXTS


def test_rare_letters_in_a_short_file_are_still_utf_8():
    assert read("__label__None ,\n__label__NA 0𗞀\n").texts == [",", "0𗞀"]


def test_another_encoding_is_refused_until_it_is_named():
    texts = ["Моя карта была заблокирована вчера", "Посылка так и не пришла домой"]
    content = f"text,label\n{texts[0]},a\n{texts[1]},b\n".encode("cp1251")
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert read(content, encoding="cp1251").texts == texts


@pytest.mark.parametrize(
    ("splits", "held_out"),
    [
        ("train Train dev TEST", [False, False, False, True]),
        ("train train validation val", [False, False, True, True]),
        ("test test test test", None),
        ("0 1 2 3", None),
    ],
)
def test_a_split_column(splits, held_out):
    assert read_corpus(pd.DataFrame(RECORDS).assign(Split=splits.split())).held_out == held_out


def test_a_test_file_and_groups():
    frame = pd.DataFrame(RECORDS).assign(customer=["x", "x", None, None])
    corpus = read_corpus(frame, group="Customer", test=saved("label,text\nBILLING,held back\n"))
    assert (corpus.texts, corpus.labels) == ([*TEXTS, "held back"], [*LABELS, "billing"])
    assert corpus.held_out == [False] * 4 + [True]
    assert corpus.groups[0] == corpus.groups[1] and len(set(corpus.groups)) == 4


def test_a_test_file_keeps_its_own_groups_beside_the_stand_ins():
    frame = pd.DataFrame(RECORDS).assign(customer=["x", "x", None, "y"])
    corpus = read_corpus(frame, group="Customer", test=frame[1:3])
    assert (corpus.group_column, corpus.group_cells) == ("customer", ["x", "x", "", "y", "x", ""])
    assert corpus.groups[4:] == ["(test row 1)", "(test row 2)"]


def test_a_folder_with_old_rows_and_newly_labelled_suggestions_is_one_corpus():
    saved("\n".join(map(json.dumps, RECORDS)), "all/export.jsonl")
    saved(
        "text,Label,prediction,confidence\none more,login,billing,0.5\nnot done,,billing,0.5\n",
        "all/next.csv",
    )
    corpus = read_corpus("all")
    assert corpus.labels == [*LABELS, "login"] and "not accepted: row 3 of next.csv" in corpus.notices[-1]


def test_columns_by_name_or_position():
    content = "a,b,c\n" + lines("{text},other words {n},{label}")
    assert read(content, text="A").texts == read(content, text="0", label=2).texts == TEXTS
    assert read(content, text="b", text_pair="a").text_pairs == TEXTS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("text,label\n", {}, "no rows"),
        (CSV, {"label": "lable"}, "no column 'lable' for --label. Did you mean 'label'"),
        (CSV, {"label": "text", "text": "text"}, "another use"),
        (CSV, {"encoding": "klingon"}, "Unknown encoding"),
        (CSV, {"encoding": "ascii"}, "cannot be decoded"),
        ("text,label\none,a\ntwo,A\n", {}, "single class"),
        ("text,label\none,\ntwo,\n", {}, "No row has a label"),
        ("text,topic,intent\n" + lines("{text},{label},x{label}"), {}, "'topic' or 'intent'.*--label"),
        ("a,b,label\n" + lines("{text},{text},{label}"), {}, "'a' or 'b'.*--text"),
        ("text,label,label\n" + lines("{text},{label},{label}"), {}, "all called 'label'"),
        ("text,ticket_id\n" + lines("{text},{n}"), {}, "'ticket_id'.*is an id"),
        ("text,label\n" + "".join(f"some words,k{n}\n" for n in range(30)), {}, "'label'.*is an id"),
        ("text,label,split\none,a,train\ntwo,b,tset\n", {}, "Row 3 has the split 'tset'"),
        ("__label__a __label__b two labels\n", {"multi_label": False}, "Row 1 has 2 labels"),
        ('{"text": "a", "label": ["x", "y"]}\n', {"multi_label": False}, "Row 1 has 2 labels"),
        ('{"text": ["a"], "label": "x"}\n', {}, "Row 1 has a list in column 'text'"),
        ('{"text": "a b", "label": [[0, 1, "PER"]]}\n', {}, "not labels of the whole text"),
        (
            '{"text": "a b", "label": [{"start": 0, "end": 1, "label": "PER"}]}\n',
            {},
            "not labels of the whole",
        ),
        ("% Reviews\n@RELATION r\n@ATTRIBUTE text string\n@DATA\n'a'\n", {}, "ARFF file of Weka. Convert"),
        ("<?xml version='1.0'?><rows/>", {}, "XML file.*read_xml"),
        (b"$FL2@(#) IBM SPSS", {}, "SPSS file"),
        (
            '{"text": "a", "label": 1}\n{"text": "b", "label": 2}\n{"text": "c\n',
            {},
            "Line 3 is not valid JSON",
        ),
        (gzip.compress(CSV.encode())[:-20], {}, "cannot be unpacked"),
        (b"PK\x03\x04 cut off", {}, "cannot be unpacked"),
        (b"PAR1\x15 cut off", {}, "Parquet file is damaged"),
        (b"\xd0\xcf\x11\xe0 old", {}, r"\.xlsx"),
        ("text,label\na,b\n".encode("utf-16-le"), {}, "--encoding utf-16-le"),
        (b"%PDF-1.7", {}, "not a table"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_a_missing_file_gets_the_nearest_name():
    saved(CSV, "tickets.csv")
    with pytest.raises(InputError, match=r"No such file.*Did you mean 'tickets\.csv'"):
        read_corpus("tikets.csv")


@pytest.mark.parametrize("content", ["label\nbilling\ndelivery\n", "Stars\n1\n5\n"])
def test_labels_without_their_texts_are_not_predicted_on(content):
    with pytest.raises(InputError, match="No column looks like the text"):
        predicted(content)
    assert predicted(content, text=0) == content.split()[1:]
    assert predicted("topic\nwhere is my card\n") == ["where is my card"]
