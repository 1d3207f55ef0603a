"""Texts that come with a list of classes: whether any has a label, and reading them if none has."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from vectorduel.data import names
from vectorduel.data.cells import is_missing
from vectorduel.data.class_list import ClassList, key
from vectorduel.data.columns import Columns, Names, as_columns
from vectorduel.data.corpus import Corpus
from vectorduel.data.readers.shapes import tool_labels
from vectorduel.data.readers.sources import Source, open_table
from vectorduel.data.reading import resolved
from vectorduel.data.roles import NamedColumns, text_columns, whole_rows
from vectorduel.data.schema import Field, LabelFormat, Schema
from vectorduel.data.table import SAMPLE, at, counted
from vectorduel.data.unlabelled import sample_of
from vectorduel.utils.errors import InputError


def has_labels(source: Source, classes: ClassList, named: NamedColumns, encoding: str | None) -> bool:
    """Whether any row has a label: in the ``named`` column, in ``label``, or in one that holds classes."""
    known = set(map(key, classes))
    if isinstance(source, str | Path) and (folder := Path(source).expanduser()).is_dir():
        spelt = (file.name.split(".") for file in folder.iterdir() if file.is_file())
        if sum(not known.isdisjoint(map(key, parts)) for parts in spelt) > 1:  # A file for each class.
            return True
    with open_table(resolved(source)[0], encoding, named.names) as table:
        while rows := list(islice(table.rows, SAMPLE)):
            columns = Columns(table.header, rows)
            if (exported := tool_labels(columns, named.label)) and any(exported.values):
                return True
            for j in range(columns.width):
                cells = [cell for cell in columns.trimmed(j) if key(cell) in known or not is_missing(cell)]
                if cells and _are_labels(columns, j, cells, known, as_columns(named.label)):
                    return True
    return False


def _are_labels(
    columns: Columns, j: int, cells: list[str], known: set[str], given: Sequence[str | int]
) -> bool:
    if given:
        wanted = {part.strip() for name in map(str, given) for part in (name, *name.split(","))}
        return any(name == str(j) or columns.find_field(name) == j for name in wanted)
    if names.plain(columns.title(j)) in ("label", "labels"):
        return True
    return not columns.is_bookkeeping(j) and 2 * sum(key(cell) in known for cell in cells) > len(cells)


def read_without_labels(
    source: Source, classes: ClassList, named: NamedColumns, encoding: str | None
) -> tuple[Corpus, Columns]:
    """A sample of the texts, as a corpus whose labels only hold a place, and the same rows whole."""
    opened, name, _ = resolved(source)
    with open_table(opened, encoding, named.names) as table:
        head = Columns(table.header, list(islice(table.rows, SAMPLE)))
        texts, _ = text_columns(head, as_columns(named.text), None, _empty_columns(head, named.text))
        id_ = head.id(set(texts)) if named.id is None else head.given(named.id, "--id")
        every = whole_rows((row for part in (head.rows, table.rows) for row in part), table, max(texts))
        rows, total = sample_of(row for row in every if any(at(row[1], j).strip() for j in texts))
        if total < len(classes):
            raise InputError(f"It has {counted(total, 'text')} for {len(classes)} classes. Give more texts.")
        columns = Columns(table.header, rows)
        inputs = {Field("text", columns.name(j)): columns.strings(j) for j in texts}

    notices = list(table.notices)
    if [names.plain(str(field.name)) for field in inputs] != ["text"] and named.text is None:
        notices.append(f"Texts are from column {columns.name(texts[0])!r}.")
    if total > len(rows):
        notices.append(f"Of the {counted(total, 'text')}, a random {len(rows):,} are used.")
    label = named.label if isinstance(named.label, str) else "label"
    schema = Schema(labels=LabelFormat(label), id=None if id_ is None else Field("id", columns.name(id_)))
    labels = [next(iter(classes))] * len(rows)
    corpus = Corpus(labels, labels, name, schema, notices=notices, class_list=classes).with_inputs(inputs)
    return replace(corpus, schema=corpus.schema.with_classes(sorted(classes), several=False)), columns


def _empty_columns(columns: Columns, text: Names) -> set[int | None]:
    return set() if text is not None else {j for j in range(columns.width) if not columns.sample(j)}
