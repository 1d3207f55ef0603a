"""What each column of a labelled table is used for. This is where a schema is inferred."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Self

from vectorduel.data import names
from vectorduel.data.columns import Columns, Names, as_columns
from vectorduel.data.feature_kinds import KINDS, infer_feature
from vectorduel.data.label_cells import LabelColumn, Value, read_labels
from vectorduel.data.label_columns import given_labels, guessed_labels
from vectorduel.data.labels import infer_classes, infer_paths, label_type
from vectorduel.data.paths import STEP
from vectorduel.data.picks import reasons
from vectorduel.data.readers.shapes import accepted_only, tool_labels
from vectorduel.data.schema import Field, LabelFormat, Name, Schema
from vectorduel.data.split_column import find_split, without_test_placeholders
from vectorduel.data.table import SAMPLE, Row, Table, at, counted, listed, places
from vectorduel.data.times import infer_time_format
from vectorduel.utils.errors import InputError

LABEL_KINDS = ("majority", "verbatim")
"""What may follow the name of the labels and a colon."""


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user named. The reader finds the text, the label, the pair and the id if not."""

    text: Names = None
    label: Names = None
    text_pair: Name = None
    group: Name = None
    feature: Names = None
    time: Name = None
    id: Name = None
    multi_label: bool | None = None
    time_format: str | None = None
    levels: Names = None
    path_separator: str | None = None

    @property
    def level_columns(self) -> list[str | int]:
        given = self.levels.split(",") if isinstance(self.levels, str) else as_columns(self.levels)
        return [name.strip() if isinstance(name, str) else name for name in given]

    def for_tree(self) -> Self:
        """The same columns with one label a text, as a tree has. Flags that say otherwise are refused."""
        if self.multi_label:
            raise InputError("A text has one path in a tree. Leave out --multi-label.")
        if self.levels and (self.label is not None or self.path_separator):
            raise InputError("--levels names the labels' columns. Leave out --label and --path-separator.")
        if self.levels and len(set(self.level_columns)) < 2:
            raise InputError("--levels takes two or more columns, from the top down, as in top,sub.")
        return replace(self, multi_label=False)

    @property
    def features(self) -> list[tuple[str | int, str | None]]:
        """Each feature's column, and its kind if the user gave one, as in ``zip:category``."""
        return [_with_kind(name, KINDS) for name in as_columns(self.feature)]

    def without_label_kind(self) -> tuple[Self, str | None]:
        """``a,b,c:majority`` names three columns, and the kind ``majority``."""
        labels = [_with_kind(name, LABEL_KINDS) for name in as_columns(self.label)]
        if not labels:
            return self, None
        label = labels[0][0] if len(labels) == 1 else [name for name, _ in labels]
        return replace(self, label=label), max((kind for _, kind in labels if kind), default=None)

    @property
    def names(self) -> list[str]:
        labels, features = as_columns(self.without_label_kind()[0].label), (name for name, _ in self.features)
        columns = (*as_columns(self.text), *labels, self.text_pair, self.group, *features, self.time, self.id)
        return [column for column in (*columns, *self.level_columns) if isinstance(column, str)]


def _with_kind(name: str | int, kinds: Collection[str]) -> tuple[str | int, str | None]:
    column, _, kind = str(name).rpartition(":")
    return (column, kind) if column and kind in kinds else (name, None)


@dataclass(frozen=True)
class Roles:
    """A table in memory, its schema, and where each column of that is."""

    schema: Schema
    columns: Columns
    positions: dict[Field, int]
    labels: list[Value]
    split: int | None
    notices: list[str]


def infer_roles(table: Table, columns: Columns, named: NamedColumns, in_memory: bool) -> Roles:
    """Decide what the columns of training data mean. Only labels that are ``in_memory`` keep their type."""
    named, label_kind = named.without_label_kind()
    if separator := STEP if named.levels else named.path_separator:
        named = named.for_tree()
    group, time, id_ = (
        None if name is None else columns.given(name, flag)
        for name, flag in ((named.group, "--group"), (named.time, "--time"), (named.id, "--id"))
    )
    kinds = {columns.given(name, "--feature"): kind for name, kind in named.features}
    labels = _known_labels(columns, named, label_kind)
    taken = {group, time, id_, *kinds, *(labels.positions if labels else ())}
    split = find_split(columns, {*taken, *(columns.given(name, "--text") for name in as_columns(named.text))})
    texts, pair = text_columns(columns, as_columns(named.text), named.text_pair, {*taken, split})
    rows = list(whole_rows(iter(columns.rows), table, max(texts)))
    if rows != columns.rows:
        columns = replace(columns, rows=rows)
        labels = _known_labels(columns, named, label_kind)
    taken |= {*texts, pair, split}
    notices = table.notices
    labels = labels or guessed_labels(columns, taken, named.multi_label, notices)
    for column in labels.positions:
        if column in (*texts, pair, group, time, id_, *kinds):
            raise InputError(f"Column {columns.name(column)!r} cannot be the label and have another use too.")
    taken |= set(labels.positions)
    id_ = columns.id(taken) if id_ is None else id_

    values = answered(columns, labels, notices)
    if split is not None:
        values = without_test_placeholders(values, columns.values(split))
    labels = replace(labels, values=values)
    if separator:
        spelling = infer_paths(labels, separator, notices)
    else:
        spelling = infer_classes(labels, named.multi_label, label_kind == "verbatim", notices)
    if in_memory and len(labels.positions) == 1 and not separator:
        given = label_type(columns.values(labels.positions[0]))
        spelling = replace(spelling, type="int" if spelling.layout == "vector" else given)

    titles = _titles(columns, texts) if len(texts) > 1 else [columns.name(texts[0])]
    inputs = {Field("text", title): j for title, j in zip(titles, texts, strict=True)}
    if pair is not None:
        inputs[Field("pair", columns.name(pair))] = pair
    for title, j in zip(_titles(columns, list(kinds)), kinds, strict=True):
        inputs[infer_feature(str(title), columns.strings(j), kinds[j], named.time_format, notices)] = j
    others: dict[Field, int] = {}
    if time is not None:
        time_format = infer_time_format(columns.strings(time), columns.name(time), named.time_format)
        others[Field("time", columns.name(time), time_format)] = time
    elif named.time_format and not any(field.role == "date" for field in inputs):
        raise InputError("--time-format needs a column of dates. Name it with --time.")
    if group is not None:
        others[Field("group", columns.name(group))] = group
    if id_ is not None:
        others[Field("id", columns.name(id_))] = id_
    schema = Schema(tuple(inputs), spelling, **{str(field.role): field for field in others})
    _explain_guesses(schema, columns, texts, named, taken, notices)
    return Roles(schema, columns, inputs | others, values, split, notices)


def answered(columns: Columns, labels: LabelColumn, notices: list[str]) -> list[Value]:
    """The labels, with None where a status, a file from ``suggest`` or a whole file says that there is none.

    Otherwise, with several labels, an empty cell is a text that has none of the classes.
    """
    if not labels.positions:
        return labels.values
    values = accepted_only(columns, labels, notices)
    is_filled = list(map(any, zip(*map(columns.trimmed, labels.positions), strict=True)))
    files = [getattr(number, "file", None) for number, _ in columns.rows]
    labelled_files = {None, *(file for file, filled in zip(files, is_filled, strict=True) if filled)}
    header = columns.header or []
    is_suggested = {"prediction", "confidence"} <= set(header)
    guesses = columns.trimmed(header.index("confidence")) if is_suggested else reasons(columns)
    return [
        value if filled or (file in labelled_files and not guess) else None
        for value, filled, file, guess in zip(values, is_filled, files, guesses, strict=True)
    ]


def _known_labels(columns: Columns, named: NamedColumns, kind: str | None) -> LabelColumn | None:
    """The labels that need no guess: those of a labelling tool, or those that the user named."""
    if named.levels:
        positions = [columns.given(name, "--levels") for name in named.level_columns]
        titles = tuple(map(columns.title, positions))
        return read_labels(LabelFormat(",".join(titles), "levels", titles), columns, positions)
    labels = tool_labels(columns, named.label)
    if labels or named.label is None:
        return labels
    return given_labels(columns, named.label, named.multi_label, kind == "majority")


def _titles(columns: Columns, positions: list[int]) -> list[Name]:
    """A column that shares its name with another goes by its position."""
    titles = list(map(columns.title, positions))
    return [title if titles.count(title) == 1 else str(j) for title, j in zip(titles, positions, strict=True)]


def _explain_guesses(
    schema: Schema,
    columns: Columns,
    texts: list[int],
    named: NamedColumns,
    taken: set[int | None],
    notices: list[str],
) -> None:
    titles, label = [columns.name(j) for j in texts], schema.labels.name
    is_plain = [names.plain(str(name)) for name in (*titles, label)] == ["text", "label"]
    if schema.labels.layout == "votes":
        notices.append(f"The label is the majority of {listed(schema.labels.columns)}. A tie gives none.")
    if not is_plain and (named.text is None or (named.label is None and not named.levels)):
        pair = f" with its pair from {schema.texts[-1].name!r}" if schema.is_pair else ""
        notices.insert(
            0,
            f"Texts are from column {' and '.join(map(repr, titles))}{pair}, and labels from column "
            f"{label!r}{'' if columns.header else ' (no header; counted from 0)'}.",
        )
    if named.text is None and (others := columns.other_texts(taken)):
        both = [columns.title(j) for j in sorted([*texts, others[0]])]
        flags = " ".join(f'--text "{name}"' if " " in name else f"--text {name}" for name in both)
        unused = listed([f"column {columns.name(j)!r}" for j in others])
        notices.append(f"The text in {unused} is not used. To use more than one column: {flags}")


def text_columns(
    columns: Columns, texts: Sequence[str | int], pair: Name, taken: set[int | None]
) -> tuple[list[int], int | None]:
    """The positions of the text columns, and that of the second text of a pair."""
    if pair is not None and len(texts) > 1:
        raise InputError("A pair has one first text. Give --text once, or leave out --text-pair.")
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
