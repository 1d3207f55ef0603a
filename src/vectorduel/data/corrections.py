"""Applying a reviewed list of labels to a corpus. The user's own file is never changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from vectorduel.data import names
from vectorduel.data.cells import plain_value
from vectorduel.data.columns import Columns
from vectorduel.data.corpus import Corpus, comparable, label_counts
from vectorduel.data.label_cells import read_labels
from vectorduel.data.labels import ClassReader
from vectorduel.data.lists import Labels
from vectorduel.data.paths import nodes, renamed_path
from vectorduel.data.readers.sources import open_table
from vectorduel.data.reading import resolved
from vectorduel.data.schema import LabelFormat, Name
from vectorduel.data.table import counted
from vectorduel.utils.errors import InputError, unknown

_NEW_LABEL = ("correction", "corrected", "corrected_label", "correct_label", "new_label")
"""The names of a column that a reviewer adds. It wins over ``label``, and its empty cells change nothing."""


def corrected(
    corpus: Corpus, source: str, encoding: str | None = None, renames: Mapping[str, str] | None = None
) -> Corpus:
    """The corpus with the labels of ``source``, a table such as a reviewed ``likely_wrong.csv``.

    The table may be older than ``renames``, which the corpus has had, so they apply to it too.
    """
    known = [name for name in (corpus.label_column, _id_name(corpus)) if isinstance(name, str)]
    try:
        with open_table(resolved(source)[0], encoding, ["id", "row", "label", *_NEW_LABEL, *known]) as table:
            rows = list(table.rows)
            changes = _changes(corpus, Columns(table.header, rows), renames or {}) if rows else {}
    except InputError as error:
        raise InputError(f"--corrections: {error}") from error
    labels = list(corpus.labels)
    for row, new in changes.items():
        labels[row] = new if corpus.multi_label else new[0]
    if len(set(labels)) < 2:
        raise InputError("--corrections would leave a single class. A classifier needs two or more.")
    held_out = sum(corpus.held_out[row] for row in changes) if corpus.held_out else 0
    notice = f"--corrections changed {counted(len(changes), 'label')}"
    notice += f", {held_out:,} of them in held-out rows." if held_out else "."
    before = corpus.labels if changes else None
    return replace(corpus, labels=labels, uncorrected=before, notices=[*corpus.notices, notice])


def _changes(corpus: Corpus, columns: Columns, renames: Mapping[str, str]) -> dict[int, Labels]:
    """The new labels, by position in the corpus. A line that repeats a row's label changes nothing."""
    finder, old = _RowFinder(corpus, columns), corpus.label_sets
    changes: dict[int, Labels] = {}
    lines: dict[int, int] = {}
    for line, new in enumerate(_new_labels(corpus, columns, renames)):
        number = columns.rows[line][0]
        if new is None:
            continue
        for row in finder.rows(line):
            if new == old[row]:
                continue
            if changes.setdefault(row, new) != new:
                raise InputError(f"Rows {lines[row]} and {number} give one text different labels. Keep one.")
            lines.setdefault(row, number)
    return changes


def _new_labels(corpus: Corpus, columns: Columns, renames: Mapping[str, str]) -> list[Labels | None]:
    """The labels on each line, or None where it has none."""
    added = [j for name in _NEW_LABEL if (j := columns.find(name)) is not None]
    usual = [j for name in ("label", str(corpus.label_column)) if (j := columns.find_field(name)) is not None]
    if not added and not usual:
        raise InputError(f"Put the right labels in a column 'label'. {columns.describe()}")
    spelling, classes = corpus.schema.labels, [*label_counts(corpus.label_sets), *corpus.schema.labels.order]
    if spelling.path_separator:
        classes = [node for path in classes for node in nodes(path)]
    read = ClassReader(replace(spelling, classes=tuple(classes)))
    cells = read_labels(
        LabelFormat("label", several=corpus.multi_label), columns, (added or usual)[:1]
    ).values
    new_names = {plain_value(old): new for old, new in renames.items()}

    def current(label: str) -> Labels:
        if label in classes:
            return (label,)
        moved = renamed_path(label, new_names) if spelling.path_separator else label
        return read(new_names.get(plain_value(label), moved)) or ()

    labels = [own and tuple(sorted({*chain(*map(current, own))})) for own in map(read, cells)]
    for (number, _), own in zip(columns.rows, labels, strict=True):
        for label in set(own or ()).difference(classes):
            raise InputError(f"Row {number}: {unknown('class', label, sorted(set(classes)))}")
        if own and len(own) > 1 and not corpus.multi_label:
            raise InputError(f"Row {number} has {len(own)} labels, and each text has one. Keep one.")
    if not corpus.multi_label:
        return [own or None for own in labels]
    return [None if added and cell == "" else own for own, cell in zip(labels, cells, strict=True)]


class _RowFinder:
    """Finds the row that a line of the corrections means: by its id, else its row number, else its text."""

    def __init__(self, corpus: Corpus, columns: Columns) -> None:
        def cells(*titles: Name) -> list[str] | None:
            found = (columns.find_field(title) for title in titles if isinstance(title, str))
            return next((columns.trimmed(j) for j in found if j is not None), None)

        self._corpus, self._numbers = corpus, [number for number, _ in columns.rows]
        is_joined = sum(field.role == "text" for field in corpus.schema.inputs) > 1
        self._files, self._texts = cells("file"), cells("text", None if is_joined else corpus.text_column)
        ways: list[tuple[str, Sequence[str] | None, Sequence[object] | None]] = [
            ("id", cells(_id_name(corpus), "id"), corpus.ids),
            ("row", cells("row"), corpus.row_numbers or range(1, len(corpus) + 1)),
            ("text", None if corpus.schema.is_pair else self._texts, corpus.texts),
        ]
        self._ways: list[tuple[str, Sequence[str], dict[str, list[int]]]] = []
        for kind, given, own in ways:
            if given is not None and own is not None:
                index = defaultdict(list)
                for row, value in enumerate(own):
                    index[_key(kind, str(value))].append(row)
                self._ways.append((kind, given, index))
        if not self._ways:
            hint = " The data has no ids: name them with --id." if corpus.ids is None else ""
            raise InputError(f"Give it a column 'id', 'row' or 'text'. {columns.describe()}{hint}")

    def rows(self, line: int) -> list[int]:
        corpus, where = self._corpus, f"Row {self._numbers[line]}"
        kind, given, index = next((way for way in self._ways if way[1][line]), self._ways[0])
        named, rows = f"the {kind} {given[line][:60]!r}", index.get(_key(kind, given[line]), [])
        if not rows or not given[line]:
            raise InputError(f"{where} names {named}, which the labelled data does not have.")
        if len(rows) > 1 and self._files and self._files[line] and corpus.row_files:
            file = names.plain(self._files[line])
            rows = [row for row in rows if names.plain(corpus.row_files[row]) == file] or rows
        if self._texts and self._texts[line] and (kind == "row" or len(rows) > 1 or self._files):
            text = _key("text", self._texts[line])
            if not (rows := [row for row in rows if _key("text", corpus.texts[row]) == text]):
                raise InputError(
                    f"{where} names {named}, which has another text now. If rows have moved, remove the "
                    f"column {kind!r}, and they are found by their texts."
                )
        if len(rows) > 1 and kind != "text":
            raise InputError(
                f"{where} names {named}, which several rows have. Add a column 'file' or 'text'."
            )
        return rows


def _id_name(corpus: Corpus) -> Name:
    return corpus.schema.id.name if corpus.schema.id else None


def _key(kind: str, value: str) -> str:
    """Without the apostrophe that our files put before a formula. Ids keep their case and their zeros."""
    value = value.strip().lstrip("'")
    return value if kind == "id" else comparable(value) if kind == "text" else plain_value(value)
