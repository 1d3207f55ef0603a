"""Reading texts without labels, by the schema of the labelled ones."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from random import Random
from typing import TypeVar

from vectorduel.data.batches import Wanted, read_whole_batches
from vectorduel.data.corpus import Corpus
from vectorduel.data.readers.sources import Source
from vectorduel.data.schema import Schema
from vectorduel.data.table import counted
from vectorduel.utils.errors import InputError

MOST_UNLABELLED = 50_000
"""A slow model must read each of them, so a larger file is sampled."""

Item = TypeVar("Item")


def with_unlabelled(corpus: Corpus, source: Source, encoding: str | None) -> Corpus:
    """The corpus, with the rows of ``source`` as its ``unlabelled`` ones. Any labels there are not read.

    They need the columns that a model reads, and any dates. They may lack the groups.
    """
    schema = corpus.schema
    try:
        rows, total = sample_of(_complete_rows(schema, source, encoding))
    except InputError as error:
        cause, asks_for_a_flag, _ = str(error).partition(" Name the one to read with")
        advice = " Give it the column names of the labelled data." if asks_for_a_flag else ""
        raise InputError(f"--unlabelled: {cause}{advice}") from error
    if not rows:
        raise InputError("--unlabelled has no row with a text" + (" and a date." if schema.time else "."))
    groups, *cells = map(list, zip(*rows, strict=True))
    times = [datetime.fromisoformat(time).timestamp() for time in cells.pop()] if schema.time else None
    unlabelled = Corpus(groups, [""] * len(rows), "unlabelled", schema, groups=groups, times=times)
    notices = list(corpus.notices)
    if total > len(rows):
        notices.append(f"Of the {counted(total, 'unlabelled text')}, a random {len(rows):,} are used.")
    if schema.group and not any(groups):
        notices.append(
            f"The unlabelled texts have no {schema.group.name!r}, so those of a scored group cannot be left "
            "out, and a model that learns from them may score a little high."
        )
    unlabelled = unlabelled.with_inputs(dict(zip(schema.inputs, cells, strict=True)))
    return replace(corpus, unlabelled=unlabelled, notices=notices)


def sample_of(items: Iterable[Item]) -> tuple[list[Item], int]:
    """A seeded reservoir of ``MOST_UNLABELLED`` items, and the number of all."""
    kept: list[Item] = []
    total, random = 0, Random(0)
    for total, item in enumerate(items, 1):
        if len(kept) < MOST_UNLABELLED:
            kept.append(item)
        elif (place := random.randrange(total)) < MOST_UNLABELLED:
            kept[place] = item
    return kept, total


def _complete_rows(schema: Schema, source: Source, encoding: str | None) -> Iterator[tuple[str, ...]]:
    """A row is its group, its inputs, then any date."""
    fields = [*schema.inputs, *([schema.time] if schema.time else [])]
    group = schema.group.name if schema.group else None
    for batch in read_whole_batches(source, [Wanted(field) for field in fields], encoding):
        position = batch.columns.find_field(group) if isinstance(group, str) else None
        groups = [""] * len(batch.cells[0])
        if schema.group and position is not None:
            groups = schema.group.parse(batch.columns.strings(position))
        for row in zip(groups, *batch.cells, strict=True):
            if "".join(row[1 : 1 + len(schema.texts)]).strip() and (row[-1] or not schema.time):
                yield row
