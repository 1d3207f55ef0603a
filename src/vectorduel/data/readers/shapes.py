"""Where labelling tools put their labels. Each shape reads them from a table, whatever its file's format."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any

from vectorduel.data import names
from vectorduel.data.columns import Columns
from vectorduel.data.label_cells import LabelColumn, Value
from vectorduel.data.lists import NOT_ACCEPTED, Labels, NotLabels, agreed, is_withdrawn, labels_in, parsed
from vectorduel.data.schema import LabelFormat
from vectorduel.data.table import counted, listed, places
from vectorduel.utils.errors import InputError

Questions = dict[str, list[Value]]
"""Each question that annotators were asked, with its answer in every row."""

_ACCEPTED = names.vocabulary(
    "accept accepted approved validated submitted completed done annotated labeled labelled"
)
_NOT_DONE = NOT_ACCEPTED | {"default", "edited", "unlabeled", "unlabelled"}
_ONLY_OF_LABELS = names.vocabulary(
    "accept accepted ignore validated submitted annotated labeled labelled discarded skipped"
)
_STATUS = names.vocabulary("status state answer")


def label_studio(columns: Columns) -> Questions | None:
    """Tasks with their ``annotations``, each with a ``result`` for each question. Ground truth wins."""
    tasks = _lists(columns, "annotations") or _lists(columns, "completions")
    annotations = [annotation for task in tasks for annotation in task]
    has_data = any(name.startswith("data.") for name in columns.header or [])
    if not (tasks and (annotations or has_data) and all(_has(item, "result") for item in annotations)):
        return None
    questions: Questions = defaultdict(lambda: [None] * len(tasks))
    nothing_ticked = []  # Which is an answer too, to each question.
    for row, task in enumerate(tasks):
        done = [annotation for annotation in task if not is_withdrawn(annotation)]
        ground_truth = [annotation for annotation in done if annotation.get("ground_truth")]
        answers = list(map(_choices, ground_truth or done))
        for question in set().union(*answers):
            questions[question][row] = agreed(answer.get(question) for answer in answers)
        if done and not any(annotation["result"] for annotation in done):
            nothing_ticked.append(row)
    for values, row in product(questions.values(), nothing_ticked):
        values[row] = ()
    return dict(sorted(questions.items()))


def _choices(annotation: dict[str, Any]) -> dict[str, Labels | None]:
    """The answer to each question that is about the whole text, and not about a span of it."""
    answers = {}
    for result in annotation["result"] if isinstance(annotation["result"], list) else []:
        value = result["value"] if _has(result, "value") else None
        if any(_has(value, kind) for kind in ("choices", "taxonomy", "rating")) and not _has(value, "start"):
            answers[str(result.get("from_name", "label"))] = labels_in(value)
    return answers


def label_studio_flat(columns: Columns) -> Questions | None:
    """JSON-MIN and CSV give one choice as it is, and several as ``{"choices": [...]}``.

    So a single choice looks just like a column that was imported, and each such column counts as a question.
    """
    if columns.find("annotation_id") is None:
        return None
    questions: Questions = {}
    for j, name in enumerate(columns.header or []):
        question = name.removesuffix(".choices")
        of_several, of_one, ids = _cells(columns, f"{question}.choices", question, "annotation_id")
        cells = [several or one for several, one in zip(of_several, of_one, strict=True)]
        is_choice = columns.named([j], names.ANY_LABEL) or (
            columns.is_categorical(j) and columns.words(j) < 4
        )
        is_own = columns.is_bookkeeping(j) or names.is_id(name) or name in ("lead_time", "split")
        is_plain = is_choice and not is_own and any(cells) and not columns.named([j], names.TEXT)
        if question != name or is_plain or any(value.startswith('{"choices"') for value in cells):
            with suppress(NotLabels):  # The answers to a question on spans.
                questions[question] = [
                    labels_in(parsed(value) or value) if done else None
                    for value, done in zip(cells, ids, strict=True)
                ]
    return questions or None


def prodigy(columns: Columns) -> Questions | None:
    """The options in ``accept``, or the ``label`` that was proposed, if the ``answer`` is to accept."""
    answers, proposed, ticked, offered = _cells(columns, "answer", "label", "accept", "options")
    has_choices = any(_lists(columns, "accept"))
    is_prodigy = "accept" in answers and set(answers) <= {"accept", "reject", "ignore", ""}
    if not is_prodigy or not (has_choices or any(proposed)):
        return None
    labels = [  # One data set may hold both kinds of task. Above a choice, a label is only its heading.
        _option_names(_list_in(ids), _list_in(options))
        if has_choices and (ids or options)
        else labels_in(parsed(label) or label)
        for label, ids, options in zip(proposed, ticked, offered, strict=True)
    ]
    question = "accept" if has_choices else "label"
    # Where every text was asked about the same label, a rejection is the other class.
    rejected = (f"not {proposed[0]}",) if not has_choices and len(set(proposed)) == 1 else None
    pairs = zip(labels, answers, strict=True)
    return {question: [{"accept": label, "reject": rejected}.get(answer) for label, answer in pairs]}


def _option_names(ids: list[Any], options: list[Any]) -> Labels | None:
    """An option that has a number for its id goes by its text."""
    texts = {str(item["id"]): item["text"] for item in options if _has(item, "id") and _has(item, "text")}
    return labels_in([texts.get(str(key), key) if str(key).isdigit() else key for key in ids])


def argilla(columns: Columns) -> Questions | None:
    """``responses.QUESTION`` or, flattened, ``QUESTION.responses``, with an item for each annotator."""
    questions: Questions = {}
    for name in columns.header or []:
        question = name.removeprefix("responses.").removesuffix(".responses")
        if question == name or not any(responses := _lists(columns, name)):
            continue
        states = _lists(columns, f"{name}.status") or [[]] * len(responses)
        (records,) = _cells(columns, "status")
        values: list[Value] = []
        for given, state, record in zip(responses, states, records, strict=True):
            withdrawn = {n for n, word in enumerate(state) if str(word) in NOT_ACCEPTED}
            kept = [response for n, response in enumerate(given) if n not in withdrawn]
            values.append(None if record == "pending" else agreed(map(_response, kept)))
        labels = [label for value in values for label in value or ()]
        if len(set(labels)) <= max(2, len(labels) * 0.8):  # Or it is a question with a written answer.
            questions[question] = values
    return questions or None


def _response(response: Any) -> Labels | None:
    try:
        return labels_in(response)
    except NotLabels:  # The answer to a question on spans.
        return None


SHAPES: dict[str, Callable[[Columns], Questions | None]] = {
    "Label Studio": label_studio,
    "Label Studio, flat": label_studio_flat,
    "Prodigy": prodigy,
    "Argilla": argilla,
}
"""A shape gives None for a table that is not of its kind."""


def tool_labels(columns: Columns, wanted: object) -> LabelColumn | None:
    """The answers to the only question, or to the ``wanted`` one. None if labels are in a plain column."""
    for tool, shape in SHAPES.items():
        try:
            questions = shape(columns)
        except (NotLabels, RecursionError):
            continue
        if questions is None:
            continue
        if wanted is not None:
            chosen = [name for name in questions if names.plain(name) == names.plain(str(wanted))]
            return LabelColumn(LabelFormat(chosen[0], "tool"), questions[chosen[0]]) if chosen else None
        if not questions and columns.named(columns.free(set()), names.LABEL):
            return None  # The tasks came with their labels.
        if not questions:
            raise InputError(f"No task of this {tool} export has a choice for its whole text.")
        if len(questions) > 1:
            raise InputError(
                f"It may answer the questions {listed(list(map(repr, questions)))}. Choose with --label."
            )
        question, answers = questions.popitem()
        return LabelColumn(LabelFormat(question, "tool"), answers)
    return None


def accepted_only(columns: Columns, labels: LabelColumn, notices: list[str]) -> list[Value]:
    """The labels, less those that a status column calls rejected, skipped or pending."""
    values = labels.values
    is_from_tool = any(
        re.search("annotat|responses|suggestion", name.lower()) for name in columns.header or []
    )
    for j, name in enumerate(columns.header or []):
        if not names.is_one_of(name, _STATUS) or j in labels.positions:
            continue
        states = [value.strip().lower() for value in columns.values(j)]
        if not set(states) <= _ACCEPTED | _NOT_DONE | {""} or not set(states) & _ACCEPTED:
            continue
        undone = {row for row, state in enumerate(states) if state in _NOT_DONE}
        if is_from_tool or set(states) & _ONLY_OF_LABELS or re.search("annot|label|review", name.lower()):
            values = [None if row in undone else value for row, value in enumerate(values)]
        elif rows := sorted(row for row in undone if values[row]):  # A loan or a ticket may be pending too.
            notices.append(
                f"{counted(len(rows), 'row')} with a status such as {states[rows[0]]!r} stayed in "
                f"({places([columns.rows[row][0] for row in rows], 5)}). If {name!r} is the status of "
                "the label, call that column 'label status', and they are left out."
            )
    return values


def _has(value: Any, key: str) -> bool:
    return isinstance(value, dict) and value.get(key) is not None


def _cells(columns: Columns, *wanted: str) -> list[list[str]]:
    """The cells of columns by their exact names. Those of a missing column are empty."""
    header = columns.header or []
    return [
        columns.values(header.index(name)) if name in header else [""] * len(columns.rows) for name in wanted
    ]


def _lists(columns: Columns, name: str) -> list[list[Any]]:
    """The list in each row of a column, or nothing if there is no such column."""
    return list(map(_list_in, *_cells(columns, name))) if name in (columns.header or []) else []


def _list_in(text: str) -> list[Any]:
    return value if isinstance(value := parsed(text), list) else []
