"""The one reader of labelled texts: from a source to its table, its columns' uses, and a corpus."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from vectorduel.data import names
from vectorduel.data.cells import is_missing
from vectorduel.data.columns import Columns, Names, as_columns
from vectorduel.data.corpus import Corpus, label_counts
from vectorduel.data.datasets import DATASETS, locate
from vectorduel.data.label_cells import LabelColumn
from vectorduel.data.labels import ClassReader, check_classes
from vectorduel.data.later_labels import label_name, labels_called, likely_labels
from vectorduel.data.limits import check_size
from vectorduel.data.lists import Labels
from vectorduel.data.picks import picked_rows, steered_notices
from vectorduel.data.readers.objects import is_column, with_labels
from vectorduel.data.readers.shapes import tool_labels
from vectorduel.data.readers.sources import Source, open_table
from vectorduel.data.readers.unpacking import unpacked_name
from vectorduel.data.roles import NamedColumns, Roles, answered, infer_roles, text_columns, whole_rows
from vectorduel.data.schema import Field, Name, Schema
from vectorduel.data.split_column import held_out_rows
from vectorduel.data.table import Row, RowNumber, Table, counted, listed, places, size_of
from vectorduel.utils.errors import InputError


def read_corpus(
    source: Source,
    text: Names = None,
    label: Name | Sequence[Any] = None,
    encoding: str | None = None,
    *,
    text_pair: Name = None,
    group: Name = None,
    test: "Source | None" = None,
    feature: Names = None,
    time: Name = None,
    multi_label: bool | None = None,
    time_format: str | None = None,
    id: Name = None,
    levels: Names = None,
    path_separator: str | None = None,
) -> Corpus:
    """Read labelled texts from a file, a folder, a built-in name such as ``r8``, or data in memory.

    In memory it takes a pandas or polars frame, a Hugging Face ``Dataset`` or ``DatasetDict``, a list of
    records or of ``(text, label)`` pairs, ``(texts, labels)``, or a list of texts with ``label=labels``.

    Labels are trimmed strings: ``None``, ``NA`` and ``007`` stay as they are, and a typed 1.0 is ``1``.
    Texts are kept as written, ``null`` too. Messages number rows as a spreadsheet does, and records from 1.

    Parameters
    ----------
    source : path, name or data
        The labelled texts.
    text, label, text_pair : column, optional
        Columns by name, or by position from 0. They are found when left out. ``text`` and ``label`` may be
        lists of columns.
    encoding : str, optional
        The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
    group, feature, time : column, optional
        The rows that belong together, columns of categories or numbers, and the date of each row.
        A feature's kind may follow its name, as in ``"zip:category"``.
    test : path or data, optional
        Rows to hold out, as are those that a ``split`` column calls ``test``.
    multi_label : bool, optional
        Whether a text may have several labels, where the data leaves a doubt.
    time_format : str, optional
        ``"day-first"``, ``"month-first"`` or a ``strptime`` pattern, where the dates leave a doubt.
    id : column, optional
        The column that identifies each row. It is found where it is plain.
    levels : list of columns, optional
        The levels of a tree of categories, from the top down, in place of ``label``.
    path_separator : str, optional
        What stands between those levels, if each label is a whole path.

    Returns
    -------
    Corpus
        Its ``notices`` say what was chosen, left out or merged, and its ``schema`` what each column means.
        Whatever cannot be read with certainty raises ``InputError``.

    Examples
    --------
    >>> corpus = read_corpus([("Refund me", "billing"), ("Where is my parcel?", "delivery")])
    >>> corpus.labels
    ['billing', 'delivery']
    """
    if is_column(source) and is_column(label):
        source, label = with_labels(source, label), None
    named = NamedColumns(
        text, label, text_pair, group, feature, time, id, multi_label, time_format, levels, path_separator
    )
    opened, name, built_in = resolved(source)
    with open_table(opened, encoding, named.names, labelled=True) as table:
        check_size(0, table.length or 0)
        roles = infer_roles(table, _in_memory(table), named, not isinstance(opened, str | os.PathLike))
        # A built-in keeps the documents that its publisher's stemming emptied, as the papers did.
        corpus = _parsed(roles, name, keep_empty=built_in)
    classes = sorted(label_counts(corpus.label_sets))  # Less any whose rows were all left out.
    corpus = replace(corpus, schema=corpus.schema.with_classes(classes, corpus.multi_label))
    check_classes(corpus)
    return corpus if test is None else with_test_rows(corpus, test, encoding, source)


def with_test_rows(corpus: Corpus, test: Source, encoding: str | None, source: Source = None) -> Corpus:
    """A corpus, and the rows of ``test`` as held-out ones. They are parsed by the corpus's schema."""
    schema = corpus.schema.with_classes(sorted(label_counts(corpus.label_sets)), corpus.multi_label)
    known = [name for name in (*(field.name for field in schema.fields), schema.labels.name) if name]
    opened, name, built_in = resolved(test)
    with open_table(opened, encoding, list(map(str, known)), labelled=True) as table:
        check_size(0, table.length or 0)
        held_out = _parsed(_located(schema, table, _in_memory(table)), name, keep_empty=built_in)
    return _with_test(corpus, held_out, source, test)


def check_read_as(corpus: Corpus, **options: Any) -> None:
    """Refuse options of ``read_corpus`` that are at odds with how ``corpus`` was read."""
    named, schema = NamedColumns(**options).without_label_kind()[0], corpus.schema
    labels = as_columns(named.label)
    asked: dict[str, object] = {
        "text": as_columns(named.text),
        "label": [name for label in labels for name in str(label).split(",")],
        "feature": [name for name, _ in named.features],
    }
    asked |= {option: as_columns(getattr(named, option)) for option in ("text_pair", "group", "time", "id")}
    for option, given in asked.items():
        own = [field.name for field in schema.fields if field.option == option]
        readings = [str(schema.labels.name).split(","), schema.labels.columns] if option == "label" else [own]
        if given and _plain(given) not in map(_plain, readings):
            was = (
                f"with {option}={listed(list(map(repr, readings[0])))}"
                if readings[0]
                else f"without {option}s"
            )
            raise InputError(f"This corpus was read {was}. Give {option}= to read_corpus, or leave it out.")
    levels = schema.labels.columns if schema.labels.layout == "levels" else ()
    if named.levels and _plain(named.level_columns) != _plain(levels):
        raise InputError("This corpus has been read already. Give levels= to read_corpus, and not here.")
    if named.path_separator not in (None, schema.labels.path_separator):
        raise InputError(
            "This corpus has been read already. Give path_separator= to read_corpus, and not here."
        )
    kinds = {kind for _, kind in named.features if kind}
    is_other_time = named.time_format and named.time_format not in (field.format for field in schema.fields)
    if named.multi_label not in (None, corpus.multi_label) or kinds or is_other_time:
        option = "feature" if kinds else "time_format" if is_other_time else "multi_label"
        raise InputError(f"This corpus has been read already. Give {option}= to read_corpus, and not here.")


def _plain(columns: Any) -> set[str]:
    return {names.plain(str(name)) for name in columns}


def resolved(source: Source) -> tuple[Source, str, bool]:
    """What to open, what to call it, and whether it is built in. A file wins over a data set of its name."""
    if not isinstance(source, str | os.PathLike):
        return source, "corpus", False
    path = Path(source).expanduser()
    if (name := str(source).lower()) in DATASETS and not path.is_file():
        return locate(name), name, True
    if not os.path.exists(path) or not str(source):
        beside = os.listdir(path.parent) if os.path.isdir(path.parent) else []
        nearest = get_close_matches(path.name, [*beside, *DATASETS], n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(
            f"No such file or folder: {source}.{hint} Built-in data sets: {', '.join(DATASETS)}."
        )
    if path.is_dir():
        return source, path.resolve().name, False
    return source, unpacked_name(path).stem, False


def _in_memory(table: Table) -> Columns:
    kept: list[Row] = []
    size = 0
    for row in table.rows:
        kept.append(row)
        size += size_of(row)
        check_size(size, len(kept))
    return Columns(table.header, kept)


def _located(schema: Schema, table: Table, columns: Columns) -> Roles:
    """Where the columns of ``schema`` are in a test table. It may lack the groups and the ids."""
    positions: dict[Field, int] = {}
    for field in schema.fields:
        if (position := _position(field, columns)) is not None:
            positions[field] = position
        elif not field.is_text and field.role not in ("group", "id"):
            columns.given(str(field.name), field.flag)  # This names the columns that it has.
    if any(field not in positions for field in schema.texts):
        taken = {columns.find(str(schema.labels.name)), *(j for f, j in positions.items() if not f.is_text)}
        first, second = text_columns(columns, [], None, taken)
        found = [*first, *([] if second is None else [second])]
        if len(found) != len(schema.texts) or (second is not None) != schema.is_pair:
            wanted = listed([repr(field.name) for field in schema.texts])
            raise InputError(f"Give it the text columns of the training data, {wanted}. {columns.describe()}")
        positions |= dict(zip(schema.texts, found, strict=True))
        if columns.header and names.plain(columns.title(found[0])) != "text":
            table.notices.append(f"Texts are from column {columns.name(found[0])!r}.")
    last_text = max(positions[field] for field in schema.texts)
    columns = replace(columns, rows=list(whole_rows(iter(columns.rows), table, last_text)))

    labels = answered(
        columns, _test_labels(schema, columns, positions.values(), table.notices), table.notices
    )
    return Roles(schema, columns, positions, labels, None, table.notices)


def _test_labels(schema: Schema, columns: Columns, taken: Collection[int], notices: list[str]) -> LabelColumn:
    """A test table must have labels, so the only column that holds the classes counts too."""
    name = label_name(schema.labels, columns, taken)
    if name is None and (exported := tool_labels(columns, None)):
        return exported
    if name is None and columns.find("label") is not None:
        name = "label"
    if name is None and len(alike := likely_labels(schema.labels, columns, taken)) == 1:
        name = alike[0]
        notices.append(f"Labels are from column {name!r}.")
    if name is None:
        raise InputError(f"Give it the labels in column {schema.labels.name!r}. {columns.describe()}")
    return labels_called(name, schema.labels, columns, notices)


def _position(field: Field, columns: Columns) -> int | None:
    """By name. A column that had none is in the same place, unless only this table has a header."""
    if isinstance(field.name, str) and (found := columns.find_field(field.name)) is not None:
        return found
    is_placed = str(field.name).isdecimal() and (columns.header is None or isinstance(field.name, str))
    return int(str(field.name)) if is_placed and int(str(field.name)) < columns.width else None


def _parsed(table: Roles, name: str, keep_empty: bool) -> Corpus:
    """The complete rows of a table, as its schema reads them."""
    schema, read = table.schema, ClassReader(table.schema.labels)
    sets = list(map(read, table.labels))
    rows = _complete_rows(table, sets, keep_empty)
    columns = replace(table.columns, rows=[table.columns.rows[row] for row in rows])
    numbers = [number for number, _ in columns.rows]
    labels = [sets[row] or () for row in rows]
    for number, own in zip(numbers, labels, strict=True):
        if len(own) > 1 and not schema.labels.several:
            raise InputError(f"Row {number} has {len(own)} labels. Keep one, or use --multi-label.")
    cells = {field: field.parse(columns.strings(j), numbers) for field, j in table.positions.items()}
    empty, picked = [""] * len(rows), picked_rows(columns)
    corpus = Corpus(
        texts=empty,
        labels=labels if schema.labels.several else [label for (label,) in labels],
        name=name,
        schema=schema,
        times=[datetime.fromisoformat(time).timestamp() for time in cells[schema.time]]
        if schema.time
        else None,
        ids=cells.get(schema.id, empty) if schema.id else None,
        held_out=None if table.split is None else held_out_rows(columns, table.split, table.notices),
        picked=picked if any(picked) else None,
        row_numbers=list(map(int, numbers)),
        row_files=[number.file for number in numbers if isinstance(number, RowNumber)] or None,
        notices=[*table.notices, *steered_notices(columns, picked)],
    ).with_inputs({field: cells[field] for field in schema.inputs})
    if schema.group:  # A row without a group is a group of its own.
        written = cells.get(schema.group, empty)
        groups = [value or f"(row {number})" for value, number in zip(written, numbers, strict=True)]
        corpus = replace(corpus, groups=groups, group_cells=written)
    return corpus


def _complete_rows(table: Roles, sets: list[Labels | None], keep_empty: bool) -> list[int]:
    """The positions of the rows that have all they need. Each kind of loss gets a notice."""
    schema, columns = table.schema, table.columns
    texts = [columns.values(table.positions[field]) for field in schema.inputs if field.role == "text"]
    has_text = [bool("".join(row).replace("\ufeff", "").strip()) for row in zip(*texts, strict=True)]
    needs = {} if keep_empty else {"text": has_text}
    needs["label, or one that was not accepted"] = [labels is not None for labels in sets]
    if not schema.labels.several or not any(sets):
        needs["label"] = [bool(labels) for labels in sets]
    if schema.time:
        needs["time"] = [not is_missing(text) for text in columns.values(table.positions[schema.time])]
    kept = list(range(len(sets)))
    for role, present in needs.items():
        missing = [columns.rows[row][0] for row in kept if not present[row]]
        if len(missing) == len(kept):
            role = role.partition(",")[0]
            raise InputError(f"No row has a {role}. Name the right column with --{role}.")
        if missing:
            are_lists = role == "label" and () in table.labels
            hint = " If having none is an answer, use --multi-label." if are_lists else ""
            table.notices.append(
                f"Left out {counted(len(missing), 'row')} with no {role}: {places(missing, 20)}.{hint}"
            )
            kept = [row for row in kept if present[row]]
    return kept


def _with_test(train: Corpus, test: Corpus, *sources: Source) -> Corpus:
    if not train.multi_label and set(test.labels) == {"-1"} and "-1" not in train.labels:
        raise InputError(f"Every row of {test.name} has the label -1, which means none. Leave out --test.")
    found, trained = (list(label_counts(corpus.label_sets)) for corpus in (test, train))
    if set(found).isdisjoint(trained):
        raise InputError(
            f"{test.name} has the labels {listed(list(map(repr, found)), 5)}, and none is a class of "
            f"{train.name}: {listed(list(map(repr, trained)), 5)}. Write them alike."
        )
    titles = [Path(source).name if isinstance(source, str | os.PathLike) else "" for source in sources]
    if titles[0] == titles[1]:
        titles = ["", ""]
    train = replace(
        train,
        row_numbers=train.row_numbers or range(1, len(train) + 1),
        held_out=train.held_out or [False] * len(train),
        row_files=train.row_files or [titles[0] or "the training data"] * len(train),
        notices=[*train.notices, *(f"Test data: {notice}" for notice in test.notices)],
    )
    test = replace(
        test,
        held_out=[True] * len(test),
        row_files=test.row_files or [titles[1] or "the test data"] * len(test),
        group_cells=test.group_cells or [""] * len(test),
        groups=[f"(test row {number})" for number in test.row_numbers or ()],
    )
    if train.picked or test.picked:
        train, test = (replace(part, picked=part.picked or [False] * len(part)) for part in (train, test))
    return train.followed_by(test)
