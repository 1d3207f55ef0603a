"""One contract for every shape: a table that is written in it reads back, and damage is an InputError.

A writer gets rows of a text and its labels. Where its shape can say so, it adds a record whose label
must not count.
"""

import csv
import gc
import gzip
import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from vectorduel.data.batches import read_rows
from vectorduel.data.columns import Columns
from vectorduel.data.readers.shapes import SHAPES
from vectorduel.data.readers.sources import open_table
from vectorduel.data.reading import read_corpus
from vectorduel.task.audit import audit
from vectorduel.utils.errors import InputError

pytestmark = pytest.mark.filterwarnings(
    "error::ResourceWarning", "error::pytest.PytestUnraisableExceptionWarning"
)

WORDS = [
    "my",
    "order",
    "café",
    "很快",
    "never,",
    'a 5"',
    "it's",
    "a;b",
    "x|y",
    "@you",
    "#3",
    "null",
    "C:\\data",
    "🙂",
]
CLASSES = ["billing", "late-box", "Login", "खाता", "R&D", "007", "None", "spam"]
SEEDS, DAMAGES = 6, 12
UNDONE = "a text that nobody accepted"


def random_table(seed, several):
    """Each class stands alone twice, as some shapes need it to be told from a part of a name."""
    draw = random.Random(seed)
    classes = draw.sample(CLASSES, draw.randint(3, 5))
    sets = [(label,) for label in classes * 2] + [tuple(classes[n : n + 2]) for n in (0, 1) if several]
    sets += [
        tuple(draw.sample(classes, draw.randint(1, 3 if several else 1))) for _ in range(draw.randint(3, 15))
    ]
    draw.shuffle(sets)
    return [
        (f"so {' '.join(draw.choices(WORDS, k=draw.randint(3, 9)))} no{n}", labels)
        for n, labels in enumerate(sets)
    ]


def classes_of(rows):
    return sorted({label for _, labels in rows for label in labels})


def saved(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(Path(name).parts[0])


def as_jsonl(records, name="a.jsonl"):
    return saved(name, "".join(json.dumps(record) + "\n" for record in records))


def as_json(data):
    return saved("a.json", json.dumps(data))


def as_csv(records, name="a.csv", **options):
    return saved(name, pd.DataFrame(records).to_csv(index=False, **options))


def as_parquet(records):
    pq.write_table(pa.Table.from_pylist(records), "a.parquet")
    return Path("a.parquet")


def cells(save, column, write):
    """Labels in one cell, beside an annotator, who repeats as labels do."""
    return lambda rows: save(
        [
            {"annotator": f"p{n % 2}", column: write(labels, classes_of(rows)), "body": text}
            for n, (text, labels) in enumerate(rows)
        ]
    )


def flags(save, name, yes, no):
    return lambda rows: save(
        [
            {**{name.format(c): yes if c in labels else no for c in classes_of(rows)}, "body": text}
            for text, labels in rows
        ]
    )


def repeated(name):
    def write(rows):
        with open("a.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow([*(name.format(n) for n in (1, 2, 3)), "Status", "Description"])
            for n, (text, labels) in enumerate(rows):
                csv.writer(file).writerow([*[*labels, "", ""][:3], ["Open", "Done"][n % 2], text])
        return Path("a.csv")

    return write


def label_studio(save):
    def task(n, text, labels, cancelled=False):
        note = {"from_name": "why", "type": "textarea", "value": {"text": ["because"]}}
        result = [note, {"from_name": "queue", "type": "choices", "value": {"choices": list(labels)}}]
        annotations = [{"completed_by": n % 2, "was_cancelled": cancelled, "result": result}]
        return {
            "updated_by": n % 2,
            "data": {"mail": text, "source": f"s{n % 3}"},
            "annotations": annotations,
        }

    return lambda rows: save(
        [task(0, UNDONE, ["spam"], True), *(task(n, *row) for n, row in enumerate(rows))]
    )


def label_studio_flat(save, nested):
    def record(n, text, labels):
        choice = labels[0] if len(labels) == 1 else nested({"choices": list(labels)})
        return {"annotation_id": n + 1, "annotator": n % 2, "lead_time": n / 7, "mail": text, "queue": choice}

    return lambda rows: save([{"mail": UNDONE}, *(record(n, *row) for n, row in enumerate(rows))])


def prodigy_choice(rows):
    classes = classes_of(rows)
    options = [{"id": n, "text": label} for n, label in enumerate(classes)]
    records = [
        {
            "answer": "reject" if text == UNDONE else "accept",
            "accept": list(map(classes.index, labels)),
            "options": options,
            "text": text,
        }
        for text, labels in [(UNDONE, classes[:1]), *rows]
    ]
    return as_jsonl(records)


def prodigy_teach(save):
    def write(rows):
        undone = [{"text": UNDONE, "label": "spam", "answer": answer} for answer in ("reject", "ignore")]
        return save(
            [*undone, *({"text": text, "label": label, "answer": "accept"} for text, (label,) in rows)]
        )

    return write


def argilla(save, is_flat):
    def record(text, labels, status="completed"):
        if is_flat:
            responses = {
                "queue.responses": [list(labels), ["spam"]],
                "queue.responses.status": ["submitted", "discarded"],
            }
            return {"status": status, "mail": text, **responses, "queue.suggestion": ["spam"]}
        votes = [
            {"value": list(value), "user_id": f"u{n}"} for n, value in enumerate([labels, ["spam"], labels])
        ]
        suggestions = {"queue": {"value": text[-1], "score": 0.5}}
        return {
            "fields": {"mail": text},
            "suggestions": suggestions,
            "responses": {"queue": votes},
            "status": status,
        }

    return lambda rows: save([record(UNDONE, ["spam"], "pending"), *(record(*row) for row in rows)])


def argilla_1(rows):
    guess = [{"label": "spam", "score": 0.5}]
    records = [{"text": text, "annotation": list(labels), "status": "Validated"} for text, labels in rows]
    records.append({"text": UNDONE, "annotation": ["spam"], "status": "Discarded"})
    return as_parquet(
        [{**record, "prediction": guess, "annotation_agent": f"p{n % 2}"} for n, record in enumerate(records)]
    )


def hub(name, feature):
    def write(rows):
        classes = classes_of(rows)[::-1]
        ids = [list(map(classes.index, labels)) for _, labels in rows]
        if feature == "ClassLabel":
            table = pa.table(
                {"y": [-1, *(one for (one,) in ids)], "text": [UNDONE, *(text for text, _ in rows)]}
            )
        else:
            table = pa.table({"y": ids, "text": [text for text, _ in rows]})
        described = {"_type": "ClassLabel", "names": classes}
        described = described if feature == "ClassLabel" else {"_type": feature, "feature": described}
        table = table.replace_schema_metadata(
            {"huggingface": json.dumps({"info": {"features": {"y": described}}})}
        )
        writer = {"parquet": pq.ParquetWriter, "arrow": pa.ipc.new_stream, "feather": pa.ipc.new_file}[name]
        with writer(f"a.{name}", table.schema) as file:
            file.write_table(table)
        return Path(f"a.{name}")

    return write


def fasttext(pattern, between=" "):
    def line(text, labels):
        quoted = '"' + text.replace('"', '""') + '"'
        return (
            pattern.format(labels=between.join(f"__label__{one}" for one in labels), text=text, quoted=quoted)
            + "\n"
        )

    return lambda rows: saved("a.txt", "".join(line(*row) for row in rows))


def plain(rows):
    return [{"text": text, "label": label} for text, (label,) in rows]


def excel(rows):
    pd.DataFrame(plain(rows)).to_excel("a.xlsx", index=False)
    return Path("a.xlsx")


def rasa(rows):
    blocks = [{"synonym": "box", "examples": f"- {UNDONE}\n"}]
    for text, (label,) in rows:
        blocks.append({"intent": label, "examples": "- " + text.replace("so ", "[so](mood) ", 1) + "\n"})
    return saved("a.yml", yaml.safe_dump({"nlu": blocks}, sort_keys=False))


def in_splits(write, *splits):
    def write_all(rows):
        saved("set/README.md", "About this set\nand more\n")
        write(splits[0], rows[:-2])
        return write(splits[1], rows[-2:])

    return write_all


def parallel(split, rows):
    saved("set/id2label.txt", "".join(f"{label},{n}\n" for n, label in enumerate(CLASSES)))
    saved(f"set/{split}.labels", "".join(f"{CLASSES.index(label)}\r\n" for _, (label,) in rows))
    return saved(f"set/{split}.sentences", "".join(f"{text}\n" for text, _ in rows))


def file_a_class(name, header=""):
    def write(rows):
        saved("set/unlabelled.txt", f"{UNDONE}\n{UNDONE}\n")
        for label in classes_of(rows):
            texts = [text for text, labels in rows if label in labels]
            content = pd.DataFrame({header: texts}).to_csv(index=False) if header else "\n".join(texts)
            saved(name.format(label), content)
        return Path("set")

    return write


def file_a_text(split, rows):
    for text, (label,) in rows:
        saved(f"set/{split}/{label}/{text.split()[-1]}.txt", text)
    return saved("set/unlabeled/1.txt", UNDONE)


SEVERAL = {
    **{
        f"joined by {joiner!r}": cells(as_csv, "tags", lambda labels, _, j=joiner: j.join(labels))
        for joiner in ("|", "#", "; ", ",")
    },
    "a list": cells(as_jsonl, "tags", lambda labels, _: labels),
    "a list in Parquet": cells(as_parquet, "topics", lambda labels, _: list(labels)),
    "a list of objects": cells(
        as_json, "labels", lambda labels, _: [{"id": 7, "name": one, "default": False} for one in labels]
    ),
    "objects of annotators": cells(
        as_jsonl,
        "annotations",
        lambda labels, _: [{"label": one, "user": u} for one in labels for u in (1, 2)],
    ),
    "a Python list": cells(as_csv, "tags", lambda labels, _: str(list(labels))),
    "a NumPy array": cells(as_csv, "tags", lambda labels, _: str(np.array(labels))),
    "a list without quotes": cells(as_csv, "tags", lambda labels, _: f"[{', '.join(labels)}]"),
    "angle brackets": cells(as_csv, "tags", lambda labels, _: "".join(f"<{one}>" for one in labels)),
    "cats": cells(as_jsonl, "cats", lambda labels, classes: {one: float(one in labels) for one in classes}),
    "cats, written out": cells(
        as_csv, "cats", lambda labels, classes: str({one: one in labels for one in classes})
    ),
    "columns of 0 and 1": flags(as_csv, "{}", 1, 0),
    "dummies": flags(as_parquet, "queue_{}", True, False),
    "crosses": flags(as_csv, "Topic: {}", "x", ""),
    "repeated columns": repeated("Labels"),
    "numbered columns": repeated("tag {}"),
    "Label Studio": label_studio(as_json),
    "Label Studio, in a frame": label_studio(pd.DataFrame),
    "Label Studio, flat": label_studio_flat(as_json, dict),
    "Label Studio, CSV": label_studio_flat(as_csv, json.dumps),
    "Prodigy": prodigy_choice,
    "Argilla": argilla(as_json, False),
    "Argilla, flat": argilla(as_parquet, True),
    "Argilla 1": argilla_1,
    "class names of a list": hub("parquet", "List"),
    "class names of a sequence": hub("arrow", "Sequence"),
    "fastText": fasttext("{labels} {text}"),
    "fastText, quoted": fasttext("{labels} {quoted}"),
    "fastText, commas": fasttext("{labels},{quoted}", ","),
    "fastText, label last": fasttext("{text}\t{labels}"),
    "two lists": lambda rows: ([text for text, _ in rows], [set(labels) for _, labels in rows]),
    "a list of pairs": lambda rows: rows,
}
ONE = {
    "CSV": lambda rows: as_csv(plain(rows)),
    "packed CSV": lambda rows: saved("a.gz", gzip.compress(as_csv(plain(rows)).read_bytes())),
    "Excel": excel,
    "Prodigy, teach": prodigy_teach(as_jsonl),
    "Prodigy, CSV": prodigy_teach(as_csv),
    "class names": hub("feather", "ClassLabel"),
    "backslashes": lambda rows: as_csv(
        plain(rows), doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL
    ),
    "at sign": lambda rows: saved("a.txt", "".join(f"{text}@{label}\n" for text, (label,) in rows)),
    "Rasa": rasa,
    "splits of pairs": lambda rows: as_json(
        {"oos_test": [[t, c] for t, (c,) in rows[:2]], "train": [[t, c] for t, (c,) in rows[2:]]}
    ),
    "a table a split": in_splits(
        lambda split, rows: as_csv(plain(rows), f"set/mail_{split}.tsv", sep="\t"), "train", "dev"
    ),
    "shards in folders": in_splits(
        lambda split, rows: as_jsonl(plain(rows), f"set/{split}/part-0.jsonl"), "training", "test"
    ),
    "packed splits": in_splits(
        lambda split, rows: saved(
            f"set/{split}.csv.gz", gzip.compress(pd.DataFrame(plain(rows)).to_csv().encode())
        ),
        "train",
        "test",
    ),
    "fastText splits": in_splits(
        lambda split, rows: saved(f"set/mail.{split}", "".join(f"__label__{c} {t}\n" for t, (c,) in rows)),
        "train",
        "valid",
    ),
    "parallel files": in_splits(parallel, "train", "test"),
    "a file a class": file_a_class("set/mail-2024.{}"),
    "a table a class": file_a_class("set/{}_mails.csv", "body"),
    "a file a text": in_splits(file_a_text, "train", "test"),
}
WRITERS = SEVERAL | ONE
WITH_SPLITS = {
    "splits of pairs",
    "a table a split",
    "shards in folders",
    "packed splits",
    "fastText splits",
    "parallel files",
    "a file a text",
}


@pytest.mark.parametrize("shape", WRITERS)
def test_a_table_reads_back(shape, tmp_path, monkeypatch):
    for seed in range(SEEDS):
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        # Alone in their column, [a] and <a> are the names of classes.
        several = shape in SEVERAL and (seed % 2 == 0 or shape in ("a list without quotes", "angle brackets"))
        rows = random_table(seed, several)
        source = WRITERS[shape](rows)
        corpus = read_corpus(source)
        assert corpus.multi_label == several, seed
        expected = [(text, tuple(sorted(labels))) for text, labels in rows]
        assert sorted(zip(corpus.texts, corpus.label_sets, strict=True)) == sorted(expected), seed
        assert sum(corpus.held_out or ()) == 2 * (shape in WITH_SPLITS)
        if "a class" not in shape:  # Without labels, each file of such a folder is one text.
            assert {text for batch in read_rows(source) for text in batch} - {UNDONE} == set(corpus.texts)


@pytest.mark.parametrize("shape", WRITERS)
def test_damage_gives_a_corpus_or_a_message(shape):
    source = WRITERS[shape](random_table(0, shape in SEVERAL))
    if not isinstance(source, Path):
        return
    draw = random.Random(shape)
    files = sorted(file for file in (source, *source.rglob("*")) if file.is_file())
    for _ in range(DAMAGES):
        file = draw.choice(files)
        whole = file.read_bytes()
        start, end = sorted(draw.choices(range(len(whole) + 1), k=2))
        piece = whole[start : start + draw.choice([2, 8, 40])]
        shuffled = whole[:start] + bytes(draw.sample(piece, len(piece))) + whole[start + len(piece) :]
        file.write_bytes(
            draw.choice([whole[:end], whole[start:], whole[:start] + whole[end:], shuffled, shuffled])
        )
        with suppress(InputError):
            corpus = read_corpus(source)
            assert audit(corpus).documents == len(corpus.labels) > 0
        file.write_bytes(whole)


@pytest.mark.parametrize("tool", SHAPES)
def test_a_tool_has_a_writer_here_and_claims_no_plain_table(tool):
    for shape, is_claimed in ((tool, True), ("a list of objects", False)):
        with open_table(WRITERS[shape](random_table(0, True)), None, ()) as table:
            assert (SHAPES[tool](Columns(table.header, list(table.rows))) is not None) == is_claimed


@pytest.mark.parametrize("write", [str, list, lambda flags: str(np.array(flags, float))])
def test_lists_of_flags_name_their_classes_by_position(write):
    frame = pd.DataFrame({"text": ["a", "b", "c"], "y": list(map(write, [[0, 1, 1], [1, 0, 0], [0, 0, 0]]))})
    assert read_corpus(frame).labels == [("1", "2"), ("0",), ()]


def test_no_file_is_left_open():
    for shape in ("packed splits", "a list", "a list in Parquet", "backslashes"):
        source = WRITERS[shape](random_table(0, False))
        next(read_rows(source))
        with pytest.raises(InputError):
            read_corpus(source, text="missing")
    gc.collect()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"train.csv": "text,label\na,b", "train.jsonl": "{}", "test.csv": "text,label\na,b"},
            "copies of one",
        ),
        ({"de/train.csv": "text,label\na,b", "en/train.csv": "text,label\na,b"}, "several data sets"),
        ({"texts.txt": "a\nb\nc", "labels.txt": "x\ny"}, "3 lines and labels.txt has 2"),
        ({"1.txt": "one text\nof two lines", "2.txt": "and one\nmore"}, "No column looks like the label"),
        ({"train.jsonl": '{"text": "a"}\n{"text": "b"}\n{', "test.jsonl": "{}"}, "In train.jsonl: Line 3"),
    ],
)
def test_a_doubtful_folder_is_refused(files, message):
    for name, content in files.items():
        saved(f"set/{name}", content)
    with pytest.raises(InputError, match=message):
        read_corpus("set")


def test_classes_and_files_may_have_the_names_of_splits():
    for name in ("dev/train times.txt", "test/test results.txt", "ops/labels.txt", "train.csv"):
        saved(f"set/{name}", "one text\nof two lines")
    assert read_corpus("set").labels == ["dev", "ops", "test"]
