"""Whole exports, with the columns and the variants that each tool's documentation or source describes."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest

from vectorduel.data.batches import read_rows
from vectorduel.data.reading import read_corpus
from vectorduel.utils.errors import InputError

CLASSES = ["billing", "draft", "late box"]
TEXTS = [f"The parcel number {n} never came, and nobody told me why" for n in range(12)]
ONE = [(CLASSES[n % 3],) for n in range(12)]
SEVERAL = [tuple(sorted({CLASSES[n % 3], CLASSES[n % 4 % 3]})) for n in range(12)]


def saved(name, content):
    Path(name).write_text(content, encoding="utf-8")
    return name


def as_jsonl(records):
    return saved("a.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def as_csv(rows, encoding="utf-8", **dialect):
    with open("a.csv", "w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return "a.csv"


def as_excel(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def check(source, labels, texts=TEXTS, **columns):
    corpus = read_corpus(source, **columns)
    assert (corpus.texts, corpus.label_sets) == (texts, labels)
    return corpus


def test_label_studio_with_two_questions_and_a_task_with_nothing_ticked():
    def task(n):
        answers = {"queue": SEVERAL[n], "mood": ["calm", "angry"][n % 2 :][:1]} if n else {}
        result = [{"from_name": name, "value": {"choices": ticked}} for name, ticked in answers.items()]
        return {"data": {"text": TEXTS[n]}, "annotations": [{"result": result}]}

    check(as_jsonl(map(task, range(12))), [(), *SEVERAL[1:]], label="queue")
    with pytest.raises(InputError, match="the questions 'mood', 'queue'"):
        read_corpus("a.jsonl")


def prodigy_task(n, **fields):
    hashes = {"_input_hash": n * 7_919, "_task_hash": -n * 104_729, "_annotator_id": f"mail-p{n % 2}"}
    return {"text": TEXTS[n], "meta": {"source": f"s{n % 2}"}, **hashes, "answer": "accept", **fields}


def test_prodigy_choices_may_be_several_or_none():
    options = [{"id": label, "text": label.title(), "meta": "0.50"} for label in CLASSES]
    labels = [*SEVERAL[:-1], ()]
    config = {"choice_style": "multiple"}
    check(
        as_jsonl(prodigy_task(n, options=options, accept=labels[n], config=config) for n in range(12)), labels
    )


def test_prodigy_asks_about_one_label():
    tasks = [prodigy_task(n, label="SPAM", answer=["accept", "reject"][n % 2]) for n in range(12)]
    check(as_jsonl([*tasks, prodigy_task(0, label="SPAM", answer="ignore")]), [("SPAM",), ("not SPAM",)] * 6)


def test_prodigy_mixes_choices_and_proposed_labels():
    tasks = [prodigy_task(n, **({"accept": ONE[n]} if n < 6 else {"label": ONE[n][0]})) for n in range(12)]
    check(as_jsonl(tasks), ONE)


def cats(labels):
    return {label: float(label in labels) for label in CLASSES}


SPACY = {
    "every class": lambda text, labels: {"text": text, "cats": cats(labels)},
    "only the true classes": lambda text, labels: {"text": text, "cats": dict.fromkeys(labels, 1.0)},
    "Doc.to_json": lambda text, labels: {
        "text": text,
        "cats": cats(labels),
        "ents": [{"start": 4, "end": 10, "label": "THING"}],
        "tokens": [{"id": 0, "start": 0, "end": 3}],
    },
    "pairs": lambda text, labels: [text, {"cats": cats(labels)}],
}


@pytest.mark.parametrize("labels", [ONE, SEVERAL])
@pytest.mark.parametrize("way", SPACY)
def test_spacy_cats(way, labels):
    check(as_jsonl(map(SPACY[way], TEXTS, labels)), labels)


RASA = """\
version: "3.1"
nlu:  # Training data.
- intent: faq/prices
  metadata:
    sentiment: neutral
  examples: |
    - how much is [a box](item:crate)?
    -is [Oslo]{"entity": "city", "role": "to"} dearer
    # - not an example
    - send [two][{"entity": "count"}, {"entity": "size", "value": "2"}] of [these] please
- regex: order
  examples: |
    - \\d{8}
- intent: "no"
  examples:
  - text: |
      never [again][ {"entity": "time"} ]
    metadata:
      sentiment: angry
responses:
  utter_faq/prices:
  - text: It is free.
"""


@pytest.mark.parametrize("look_ups", [0, 300])
def test_rasa(look_ups):
    table = "- lookup: city\n  examples: |\n" + "    - Oslo\n" * look_ups
    texts = ["how much is a box?", "is Oslo dearer", "send two of [these] please", "never again"]
    source = saved("nlu.yml", RASA.replace("- intent: faq", f"{table}- intent: faq"))
    check(source, [("faq/prices",)] * 3 + [("no",)], texts)


def github_issue(n):
    user = {"login": f"p{n % 2}", "id": n % 2, "type": "User", "site_admin": False}
    labels = [
        {"id": CLASSES.index(name), "name": name, "description": None, "color": "d73a4a", "default": False}
        for name in SEVERAL[n]
    ]
    return {
        "labels_url": f"https://example.org/issues/{n}/labels{{/name}}",
        "number": n,
        "title": f"Parcel {n} is lost",
        "user": user,
        "labels": labels,
        "state": ["open", "closed"][n % 2],
        "state_reason": [None, "completed"][n % 2],
        "assignees": [user],
        "milestone": {"title": "Spring", "description": "What we mend in spring"} if n % 2 else None,
        "comments": n % 3,
        "type": {"name": "Bug", "description": "An unexpected problem"},
        "body": TEXTS[n],
        "reactions": {"total_count": n % 2, "+1": n % 2, "-1": 0, "heart": 0},
    }


ISSUES = list(map(github_issue, range(12)))
GITHUB = {
    "gh issue list": json.dumps(
        [{key: issue[key] for key in ("body", "labels", "title")} for issue in ISSUES]
    ),
    "REST": json.dumps(ISSUES, indent=2),
    "search": json.dumps({"total_count": 12, "incomplete_results": False, "items": ISSUES}),
}


@pytest.mark.parametrize("way", GITHUB)
def test_github_issues(way):
    corpus = check(saved("issues.json", GITHUB[way]), SEVERAL)
    assert "--text title" in corpus.notices[-1]


def test_jira_repeats_any_field_with_several_values():
    header = ["Summary", "Issue key", "Issue id", "Issue Type", "Status", "Project description", "Created"]
    header += ["Component/s", "Component/s", "Labels", "Labels", "Description", "Comment", "Comment"]
    rows = [[*header, "Status Category"]]
    for n, text in enumerate(TEXTS):
        row = [
            f"Parcel {n} is lost",
            f"BOX-{n}",
            10_000 + n,
            ["Bug", "Task"][n % 2],
            ["Done", "Pending"][n % 2],
        ]
        row += ["All that the shop sends out", f"{n + 10}/Mar/24 2:15 PM"]
        row += [*[*SEVERAL[n - 1], ""][:2], *[*SEVERAL[n], ""][:2], text]
        row += [f"{n + 10}/Mar/24 3:00 PM;p1;We are looking into it", "", ["Done", "To Do"][n % 2]]
        rows.append(row)
    source = as_csv(rows, "utf-8-sig")
    check(source, SEVERAL, text="Description", label="Labels")
    components = [SEVERAL[n - 1] for n in range(12)]
    corpus = check(source, components, text="Description", label="Component/s", time="Created")
    assert corpus.times[0] == 1_710_080_100


def qualtrics(questions, answers):
    """``questions`` has the name and the wording of each column of ``answers``."""
    columns = {
        "StartDate": "Start Date",
        "Status": "Response Type",
        "Duration (in seconds)": "Duration (in seconds)",
        "Finished": "Finished",
        "ResponseId": "Response ID",
        "Q1": "Please describe the problem.",
        **questions,
    }
    rows = [
        [f"2024-04-{n + 1:02} 09:00:11", "IP Address", 30 + n, True, f"R_{n}x", TEXTS[n], *answers[n]]
        for n in range(12)
    ]
    ids = [json.dumps({"ImportId": f"QID{n}"}) for n in range(len(columns))]
    return [list(columns), list(columns.values()), ids, *rows]


QUALTRICS = {
    "CSV": as_csv,
    "TSV": lambda rows: as_csv(rows, "utf-16", delimiter="\t"),
    "two header rows": lambda rows: as_csv([*rows[:2], *rows[3:]]),
    "Excel": lambda rows: as_excel([*rows[:2], *rows[3:]]),
}


@pytest.mark.parametrize("wording", ["What is it about?", "Topic", "Choose a category"])
@pytest.mark.parametrize("way", QUALTRICS)
def test_qualtrics(way, wording):
    rows = qualtrics({"Q2": wording}, [[",".join(labels)] for labels in SEVERAL])
    check(QUALTRICS[way](rows), SEVERAL, text="Q1", label="Q2")


def boxes(labels):
    return [label if label in labels else "" for label in CLASSES]


def test_qualtrics_with_a_column_for_each_choice():
    questions = {f"Q2_{n}": f"What is it about? - {label}" for n, label in enumerate(CLASSES, 1)}
    check(as_csv(qualtrics(questions, list(map(boxes, SEVERAL)))), SEVERAL, text="Q1", label="Q2")


def survey_monkey(question, choices, answers):
    """A question stands over the first of its columns, and the second row has its choices."""
    header = ["Respondent ID", "Collector ID", "Start Date", "Email Address", "What went wrong?"]
    header += [question, *[""] * (len(choices) - 1), "Would you order again?"]
    rows = [
        [11_000 + n, 400, f"04/{n + 13}/2024 09:00:11 AM", "", TEXTS[n], *answers[n], ["Yes", "No"][n % 2]]
        for n in range(12)
    ]
    return [header, ["", "", "", "", "Open-Ended Response", *choices, "Response"], *rows]


@pytest.mark.parametrize("save", [as_csv, as_excel])
@pytest.mark.parametrize(
    ("choices", "answers", "labels"),
    [
        (["Response"], ONE, ONE),
        (["Response", "Other (please specify)"], [[*one, ""] for one in ONE], ONE),
        (CLASSES, list(map(boxes, ONE)), ONE),
        (CLASSES, list(map(boxes, SEVERAL)), SEVERAL),
    ],
)
def test_survey_monkey(save, choices, answers, labels):
    question = "What is it about, in short?"
    source = save(survey_monkey(question, choices, answers))
    check(source, labels, label=question)
    check(source, labels, text="What went wrong?", label=question)
    check(source, labels, label=question, multi_label=labels == SEVERAL)
    assert list(read_rows(source)) == [TEXTS]


@pytest.mark.parametrize(
    "line",
    [
        "__label__c++ __label__a,b {}",
        "{} __label__c++\t__label__a,b",
        "__label__c++\v{} __label__a,b",
    ],
)
def test_a_fasttext_label_is_any_word_with_the_prefix(line):
    lines = [line.format(text) if n % 2 else f"__label__x.y {text}" for n, text in enumerate(TEXTS)]
    check(saved("a.txt", "\n".join(lines)), [("x.y",), ("a,b", "c++")] * 6)
