"""The one reader of labelled texts: from a source to its table, its columns' uses, and a corpus."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from vectorduel.data.cells import joined_text
from vectorduel.data.columns import Columns, Name, Names, as_columns
from vectorduel.data.corpus import Corpus, label_counts
from vectorduel.data.datasets import DATASETS, locate
from vectorduel.data.labels import (
    are_several,
    check_classes,
    find_joiner,
    held_out_rows,
    label_set,
    with_one_spelling,
)
from vectorduel.data.limits import check_size
from vectorduel.data.readers.objects import is_column, with_labels
from vectorduel.data.readers.sources import Source, naming, open_table
from vectorduel.data.readers.unpacking import unpacked_name
from vectorduel.data.roles import NamedColumns, Roles, assign_roles
from vectorduel.data.table import Row, RowNumber, at, counted, places, size_of
from vectorduel.data.times import is_day_first, read_times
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
    test : path or data, optional
        Rows to hold out, as are those that a ``split`` column calls ``test``.
    multi_label : bool, optional
        Whether a text may have several labels, where the data leaves a doubt.

    Returns
    -------
    Corpus
        Its ``notices`` say what was chosen, left out or merged. Whatever cannot be read with certainty
        raises ``InputError``.

    Examples
    --------
    >>> corpus = read_corpus([("Refund me", "billing"), ("Where is my parcel?", "delivery")])
    >>> corpus.labels
    ['billing', 'delivery']
    """
    if is_column(source) and is_column(label):
        source, label = with_labels(source, label), None
    request = NamedColumns(as_columns(text), label, text_pair, group, as_columns(feature), time, multi_label)
    files = [_open(source, encoding, request)]
    if test is not None:
        trained = replace(
            request, texts=list(map(files[0].columns.name, files[0].texts)), label=files[0].labels.name
        )
        files.append(_open(test, encoding, request, trained))
    corpus, *held_out = _corpora([source, test][: len(files)], files, request)
    if held_out:
        corpus = _with_test(corpus, held_out[0], source, test)
    return _checked(corpus)


def read_labelled(
    source: Source, encoding: str | None, request: NamedColumns, trained: NamedColumns
) -> Corpus:
    """Rows to score a model on. They may all be of one class, and none is held out.

    ``trained`` has the model's text and label columns, which are used where ``request`` names none.
    """
    trained = replace(
        trained,
        texts=request.texts or trained.texts,
        label=trained.label if request.label is None else request.label,
    )
    return with_one_spelling(_corpora([source], [_open(source, encoding, request, trained)], request)[0])


def with_test_rows(
    corpus: Corpus, test: Source, encoding: str | None, text: Names, label: Name, text_pair: Name
) -> Corpus:
    """A corpus that was read earlier, and the rows of ``test`` as held-out ones."""
    classes = label_counts(corpus.label_sets).keys()
    texts = list(corpus.text_parts or ()) or as_columns(text)
    request = NamedColumns(
        texts,
        label,
        text_pair,
        corpus.group_column,
        list(corpus.features or ()),
        corpus.time_column,
        corpus.multi_label,
        classes,
    )
    trained = NamedColumns(texts or as_columns(corpus.text_column), corpus.label_column)
    return _checked(_with_test(corpus, read_labelled(test, encoding, request, trained), corpus, test))


def _checked(corpus: Corpus) -> Corpus:
    corpus = with_one_spelling(corpus)
    check_classes(corpus)
    return corpus


def _corpora(sources: list[Source], files: list[Roles], request: NamedColumns) -> list[Corpus]:
    """How labels and dates are written is judged from all files together, so that they are read alike."""
    labels = [file.labels for file in files]
    joiner = find_joiner(labels, request.multi_label, request.classes, files[0].notices)
    several = (
        (joiner is not None or are_several(labels)) if request.multi_label is None else request.multi_label
    )
    dates = [value for file in files if file.time is not None for value in file.columns.values(file.time)]
    with naming(sources[0]):
        day_first = request.time is not None and is_day_first(dates, request.time)
    corpora = []
    for source, file in zip(sources, files, strict=True):
        opened, name, built_in = resolved(source)
        with naming(opened):
            sets = [
                None if value is None else label_set(value, joiner, request.classes)
                for value in file.labels.values
            ]
            # A built-in keeps the documents that its publisher's stemming emptied, as the papers did.
            rows = _complete_rows(file, sets, several, keep_empty=built_in)
            corpora.append(_corpus(file, name, rows, [sets[row] or () for row in rows], several, day_first))
    return corpora


def joined_texts(columns: list[list[str]]) -> list[str]:
    """One text a row, joined as a model joins its text columns."""
    if len(columns) == 1:
        return columns[0]
    return list(map(joined_text, zip(*columns, strict=True)))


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


def _open(
    source: Source, encoding: str | None, request: NamedColumns, trained: NamedColumns | None = None
) -> Roles:
    """The rows of a table and its columns' uses. A test table has the ``trained`` columns, if it can."""
    known = [*request.names, *(trained.names if trained else ())]
    with open_table(resolved(source)[0], encoding, known, labelled=True) as table:
        check_size(0, table.length or 0)
        columns = Columns(table.header, _in_memory(table.rows))
        if trained is None:
            return assign_roles(table, columns, request)
        if not isinstance(request.group, str) or columns.find(request.group) is None:
            request = replace(request, group=None)
        if trained.texts and all(
            isinstance(name, str) and columns.find(name) is not None for name in trained.texts
        ):
            request = replace(request, texts=trained.texts)
        roles = None
        if isinstance(trained.label, str):
            with suppress(InputError):
                roles = assign_roles(table, columns, replace(request, label=trained.label))
        return replace(roles or assign_roles(table, columns, request), split=None)


def _in_memory(rows: Iterator[Row]) -> list[Row]:
    kept, size = [], 0
    for row in rows:
        kept.append(row)
        size += size_of(row)
        check_size(size, len(kept))
    return kept


def _complete_rows(
    file: Roles, sets: list[tuple[str, ...] | None], several: bool, keep_empty: bool
) -> list[int]:
    """The positions of the rows that have all they need. Each kind of loss gets a notice."""
    rows = file.columns.rows

    def have(positions: list[int]) -> list[bool]:
        return [any(at(cells, j).replace("\ufeff", "").strip() for j in positions) for _, cells in rows]

    needs = {} if keep_empty else {"text": have(file.texts)}
    needs["label, or one that was not accepted"] = [labels is not None for labels in sets]
    if not several or not any(sets):
        needs["label"] = [bool(labels) for labels in sets]
    if file.time is not None:
        needs["time"] = have([file.time])
    kept = list(range(len(rows)))
    for role, present in needs.items():
        missing = [rows[row][0] for row in kept if not present[row]]
        if len(missing) == len(kept):
            role = role.partition(",")[0]
            raise InputError(f"No row has a {role}. Name the right column with --{role}.")
        if missing:
            are_lists = role == "label" and () in file.labels.values
            hint = " If having none is an answer, use --multi-label." if are_lists else ""
            file.notices.append(
                f"Left out {counted(len(missing), 'row')} with no {role}: {places(missing, 20)}.{hint}"
            )
            kept = [row for row in kept if present[row]]
    return kept


def _corpus(
    file: Roles, name: str, rows: list[int], sets: list[tuple[str, ...]], several: bool, day_first: bool
) -> Corpus:
    columns = replace(file.columns, rows=[file.columns.rows[row] for row in rows])
    numbers = [number for number, _ in columns.rows]
    for number, labels in zip(numbers, sets, strict=True):
        if len(labels) > 1 and not several:
            raise InputError(f"Row {number} has {len(labels)} labels. Keep one, or use --multi-label.")
    parts = _by_name(columns, file.texts)
    features = {name: list(map(str.strip, cells)) for name, cells in _by_name(columns, file.features).items()}
    files = [number.file for number in numbers if isinstance(number, RowNumber)]
    corpus = Corpus(
        texts=joined_texts(list(parts.values())),
        labels=sets if several else [label for (label,) in sets],
        name=name,
        row_numbers=list(map(int, numbers)),
        row_files=files or None,
        text_column=columns.name(file.texts[0]),
        label_column=file.labels.name,
        text_parts=parts if len(parts) > 1 else None,
        features=features or None,
        notices=file.notices,
    )
    if file.pair is not None:
        corpus = replace(corpus, text_pairs=columns.strings(file.pair), pair_column=columns.name(file.pair))
    if file.group is not None:  # A row without a group is a group of its own.
        cells = list(map(str.strip, columns.strings(file.group)))
        groups = [value or f"(row {number})" for value, number in zip(cells, numbers, strict=True)]
        corpus = replace(corpus, groups=groups, group_cells=cells, group_column=columns.name(file.group))
    if file.time is not None:
        times = read_times(columns.strings(file.time), numbers, columns.name(file.time), day_first)
        corpus = replace(corpus, times=times, time_column=columns.name(file.time))
    if file.split is not None:
        corpus = replace(corpus, held_out=held_out_rows(columns.strings(file.split), numbers, file.notices))
    return corpus


def _by_name(columns: Columns, positions: list[int]) -> dict[str, list[str]]:
    """A column that shares its name with another goes by its position."""
    titles = list(map(columns.title, positions))
    unique = [
        title if titles.count(title) == 1 else str(j) for title, j in zip(titles, positions, strict=True)
    ]
    return dict(zip(unique, map(columns.strings, positions), strict=True))


def _with_test(train: Corpus, test: Corpus, *sources: Source) -> Corpus:
    if (train.text_pairs is None) != (test.text_pairs is None):
        raise InputError(
            f"Only one of {train.name} and {test.name} holds pairs of texts. Give both the same columns."
        )
    if train.times is not None and test.times is None:
        raise InputError(f"{train.name} has times, and {test.name} has none. Give both the same columns.")
    if not train.multi_label and set(test.labels) == {"-1"} and "-1" not in train.labels:
        raise InputError(f"Every row of {test.name} has the label -1, which means none. Leave out --test.")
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
    return train.followed_by(test)
