"""What each column of a labelled table is used for."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from vectorduel.data import names
from vectorduel.data.columns import Columns, Name
from vectorduel.data.label_columns import LabelColumn, given_labels, guessed_labels
from vectorduel.data.labels import without_test_placeholders
from vectorduel.data.readers.shapes import accepted_only, tool_labels
from vectorduel.data.table import SAMPLE, Row, Table, at, counted, listed, places
from vectorduel.utils.errors import InputError


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user named. The reader finds the text, the label and the pair if they are not."""

    texts: Sequence[str | int] = ()
    label: Name | Sequence[str | int] = None
    pair: Name = None
    group: Name = None
    features: Sequence[str | int] = ()
    time: Name = None
    multi_label: bool | None = None
    classes: Collection[str] = ()
    """Labels that are known from training, and so are never split."""

    @property
    def names(self) -> list[str]:
        labels = self.label if isinstance(self.label, list | tuple) else [self.label]
        columns = (*self.texts, *labels, self.pair, self.group, *self.features, self.time)
        return [column for column in columns if isinstance(column, str)]


@dataclass(frozen=True)
class Roles:
    """A table in memory, with the position of each column that has a use."""

    columns: Columns
    texts: list[int]
    labels: LabelColumn
    pair: int | None
    group: int | None
    features: list[int]
    time: int | None
    split: int | None
    notices: list[str]


def assign_roles(table: Table, columns: Columns, request: NamedColumns) -> Roles:
    group = None if request.group is None else columns.given(request.group, "--group")
    time = None if request.time is None else columns.given(request.time, "--time")
    features = list(dict.fromkeys(columns.given(name, "--feature") for name in request.features))
    split = columns.find("split")
    taken = {group, time, split, *features}

    labels = _known_labels(columns, request)
    texts, pair = text_columns(
        columns, request.texts, request.pair, {*taken, *(labels.positions if labels else ())}
    )
    rows = list(whole_rows(iter(columns.rows), table, max(texts)))
    if rows != columns.rows:
        columns = replace(columns, rows=rows)
        labels = _known_labels(columns, request)
    taken |= {*texts, pair}
    notices = table.notices
    labels = labels or guessed_labels(columns, taken, request.multi_label, notices)
    for column in labels.positions:
        if column in (*texts, pair, group, time, *features):
            raise InputError(f"Column {columns.name(column)!r} cannot be the label and have another use too.")

    if split in (*texts, *labels.positions, group):
        split = None
    values = accepted_only(columns, labels, notices) if labels.positions else labels.values
    if split is not None:
        values = without_test_placeholders(values, columns.values(split))
    roles = Roles(columns, texts, replace(labels, values=values), pair, group, features, time, split, notices)
    _explain_guesses(roles, request, {*taken, *labels.positions})
    return roles


def _known_labels(columns: Columns, request: NamedColumns) -> LabelColumn | None:
    """The labels that need no guess: those of a labelling tool, or those that the user named."""
    labels = tool_labels(columns, request.label)
    if labels or request.label is None:
        return labels
    return given_labels(columns, request.label, request.multi_label)


def _explain_guesses(roles: Roles, request: NamedColumns, taken: set[int | None]) -> None:
    columns, label = roles.columns, roles.labels.name
    texts = [columns.name(j) for j in roles.texts]
    is_plain = [names.plain(str(name)) for name in (*texts, label)] == ["text", "label"]
    if not is_plain and (not request.texts or request.label is None):
        pair = "" if roles.pair is None else f" with its pair from {columns.name(roles.pair)!r}"
        roles.notices.insert(
            0,
            f"Texts are from column {' and '.join(map(repr, texts))}{pair}, and labels from column "
            f"{label!r}{'' if columns.header else ' (no header; counted from 0)'}.",
        )
    if not request.texts and (others := columns.other_texts(taken)):
        both = [columns.title(j) for j in sorted([*roles.texts, others[0]])]
        flags = " ".join(f'--text "{name}"' if " " in name else f"--text {name}" for name in both)
        unused = listed([f"column {columns.name(j)!r}" for j in others])
        roles.notices.append(f"The text in {unused} is not used. To use more than one column: {flags}")


def text_columns(
    columns: Columns, texts: Sequence[str | int], pair: Name, taken: set[int | None]
) -> tuple[list[int], int | None]:
    """The positions of the text columns, and that of the second text of a pair."""
    second = None if pair is None else columns.given(pair, "--text-pair")
    found = list(dict.fromkeys(columns.given(name, "--text") for name in texts)) or [
        columns.text({*taken, second})
    ]
    return found, columns.text_pair(found[0]) if second is None and len(found) == 1 else second


def whole_rows(rows: Iterator[Row], table: Table, text: int) -> Iterator[Row]:
    """Deal with rows that an unquoted separator has made too long: join the text again, or refuse."""
    if table.separator is None:
        yield from rows
        return
    head = list(islice(rows, SAMPLE))
    width = len(table.header) if table.header else Counter(len(row[1]) for row in head).most_common(1)[0][0]
    while width - 1 > text and not at(table.header or [], width - 1):
        if sum(1 for _, cells in head if at(cells, width - 1).strip()) > len(head) / 10:
            break
        width -= 1  # A column with no name and next to no values.
    joined = []
    for number, cells in chain(head, rows):
        if len(cells) > width and any(map(str.strip, cells[width:])):
            if text != width - 1:
                raise InputError(
                    f"Row {number} has {len(cells)} cells, where the table has {width} columns. "
                    f"Put double quotes round each text that holds {table.separator!r}."
                )
            cells = [*cells[:text], table.separator.join(cells[text:]).rstrip(table.separator)]
            joined.append(number)
        yield number, cells
    if joined:
        table.notices.append(
            f"In {counted(len(joined), 'row')}, cells after the last column were joined to the text: "
            f"{places(joined)}."
        )
