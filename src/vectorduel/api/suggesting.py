"""Choosing the rows of a file that are most worth labelling."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from vectorduel.api.options import SuggestOptions
from vectorduel.api.predicting import wanted_columns
from vectorduel.data import names, picks
from vectorduel.data.batches import Batch, read_whole_batches
from vectorduel.data.cells import plain_value
from vectorduel.data.columns import Columns, Name, as_columns
from vectorduel.data.table import at, counted, listed
from vectorduel.model.familiarity import READ_CHARACTERS, row_texts
from vectorduel.model.model import Model
from vectorduel.monitoring import suggesting
from vectorduel.monitoring.baseline import units_of
from vectorduel.monitoring.labelled import LabelReader, label_column
from vectorduel.monitoring.reservoir import Reservoir, objects
from vectorduel.task.units import among
from vectorduel.utils.errors import InputError, unknown

_ENOUGH_TO_SCORE = 100


@dataclass(frozen=True)
class Suggestions:
    table: pd.DataFrame
    """The user's own columns, empty ones for the labels, the model's guess, and why the row was picked."""
    label: str
    """The column to fill in."""
    notices: Sequence[str]
    own: Sequence[str]
    """The names of the user's own columns."""
    inputs: Sequence[str]
    """The names of those that the model reads."""
    answers: Sequence[Sequence[str]]
    """The classes that the model gives each row."""
    confidence: np.ndarray


@dataclass(frozen=True)
class _Row:
    """A row that could be suggested."""

    hash: int
    text: str
    cells: list[str]
    inputs: tuple[str, ...]


def suggest(
    model: Model,
    data: Any,
    count: int | None = None,
    *,
    on_rows: Callable[[int], None] | None = None,
    **options: Any,
) -> Suggestions:
    """Up to ``count`` rows of ``data``, which is read in batches. ``on_rows`` hears the count so far.

    A text is never suggested twice, nor if it has a label: in ``data``, or in the model's training data.
    """
    settings = SuggestOptions.of(options, {"count": count})
    count, label = settings.count, settings.label
    wanted = [_classes_called(model, str(name)) for name in as_columns(settings.class_)]
    pools = [Reservoir(suggesting.POOL * count, distinct=True) for _ in range(len(wanted) or 1)]
    random, labels = Reservoir(2 * count, distinct=True), None
    n_random = 0 if wanted else _random_rows(model, count)
    scorer = model.scorer if wanted else suggesting.doubter(model, count - n_random)
    labelled, skipped, rows = [], Counter[str](), 0
    for batch in read_whole_batches(data, wanted_columns(model, settings), settings.encoding):
        if labels is None:
            found = label_column(model, batch.columns, batch.positions) if label is None else label
            labels = LabelReader(model, found)
        texts, unit = row_texts(model.inputs, batch.cells), units_of(model, batch.cells)
        known = {"with a label": np.zeros(len(texts), bool)}
        if labels.column is not None:
            known["with a label"] = np.array([bool(own) for own in labels.read(batch.columns)])
            labelled.append(unit.text[known["with a label"]])
        if model.record:
            known["trained on"] = unit.text_in(model.record.texts)
        if model.record and model.record.held_out_texts is not None:
            known["held out"] = unit.text_in(model.record.held_out_texts)
        free = np.ones(len(texts), bool)
        for reason, marked in known.items():
            skipped[reason] += int(np.count_nonzero(free & marked))
            free &= ~marked
        free &= np.array([any(map(str.isalnum, own)) for own in texts])

        hashes, inputs = unit.text[free], [list(compress(column, free)) for column in batch.cells]
        shortened = (own[:READ_CHARACTERS] for own in compress(texts, free))
        cells = (own for _, own in compress(batch.columns.rows, free))
        candidates = objects(map(_Row, hashes.tolist(), shortened, cells, zip(*inputs, strict=True)))
        places, reserved = suggesting.random_draws(hashes)
        random.add(places[reserved], row=candidates[reserved])
        orders = [np.zeros(len(hashes))]  # The hashes alone then decide, which gives a random pool.
        if scorer:
            raw = scorer.scores(inputs)
            orders = [suggesting.distance_from(model, raw, own) for own in wanted]
            orders = orders or [suggesting.sureness(model, scorer, raw)]
        for pool, order in zip(pools, orders, strict=True):
            pool.add(_by_value_then_text(order, hashes)[~reserved], row=candidates[~reserved])
        rows += len(texts)
        if on_rows:
            on_rows(rows)

    notices = list(batch.notices)
    if causes := [f"{number:,} {reason}" for reason, number in skipped.items() if number]:
        notices.append(f"Of {counted(rows, 'row')}, it skipped {listed(causes)}.")
    taken = np.sort(np.concatenate(labelled)) if labelled else np.empty(0, np.uint64)
    why = picks.CLASS if wanted else picks.DOUBT if scorer else picks.TYPICAL
    chosen = _choose([_new(pool, taken) for pool in pools], _new(random, taken), count, n_random, why)
    if not chosen:
        raise InputError(" ".join(["No row is left to label. Give new texts without labels.", *notices]))
    if len(chosen) < count:
        notices.append(f"It found only {counted(len(chosen), 'text')} unlike each other, not {count:,}.")
    if model.record is None:
        notices.append(
            "This model keeps no record of its texts, so it may have been trained on some of these."
        )
    return _as_table(model, batch, chosen, labels.column if labels else None, notices)


def _classes_called(model: Model, name: str) -> np.ndarray:
    """Marks the class of this name or, in a tree, all classes below it."""
    paths, spelt = model.target.paths(), plain_value(model.schema.labels.name_of(name))
    marked = np.array([spelt in map(plain_value, path) for path in paths])
    if not marked.any():
        raise unknown("class", name, model.target.classes)
    return marked


def _random_rows(model: Model, count: int) -> int:
    """A fifth of the rows, or up to half while too few labels score the model."""
    scored = model.record.usual_texts if model.record and model.record.promise else 0
    return max(round(suggesting.RANDOM_SHARE * count), min(count // 2, _ENOUGH_TO_SCORE - scored))


def _by_value_then_text(values: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """One key of both, which copies of a text share. The flips make a float's bits sort as the floats do."""
    bits = values.astype(np.float32).view(np.uint32)
    return np.where(bits >> 31, ~bits, bits | np.uint32(2**31)).astype(np.uint64) << 32 | hashes >> 32


def _new(pool: Reservoir, labelled: np.ndarray) -> list[_Row]:
    """The pool's rows, less the copies of rows that have a label."""
    hashes = np.array([row.hash for row in pool["row"]], np.uint64)
    return list(compress(pool["row"], ~among(labelled, hashes)))


def _choose(
    pools: list[list[_Row]], random: list[_Row], count: int, n_random: int, why: str
) -> list[tuple[_Row, str]]:
    """The rows and their reasons, best first. Random ones are spread evenly: a file may be left half done."""
    if why == picks.CLASS:
        best = [(row, why) for row in chain.from_iterable(zip_longest(*pools)) if row]
    else:
        (pool,) = pools
        varied = list(suggesting.varied([row.text for row in pool], count)) if pool else []
        best = [(pool[place], why) for place in varied]
    drawn = [(row, picks.RANDOM) for row in random]
    rows = [*drawn[:n_random], *best[: 2 * count], *drawn[n_random:]]
    if not rows:
        return []
    rows = [rows[place] for place in suggesting.originals([row.text for row, _ in rows])[:count]]
    if why == picks.CLASS:
        return rows
    are_random = np.array([reason == picks.RANDOM for _, reason in rows])
    progress = np.empty(len(rows))
    for kind in (are_random, ~are_random):
        progress[kind] = np.linspace(0, 1, kind.sum() + 1)[1:]
    return [rows[place] for place in np.argsort(progress, kind="stable")]


def _as_table(
    model: Model, batch: Batch, chosen: list[tuple[_Row, str]], found: Name, notices: list[str]
) -> Suggestions:
    table = _own_columns(model, batch, [row.cells for row, _ in chosen])
    inputs = [table.columns[position] for position in batch.positions]
    to_fill, trained = _label_name(model, batch.columns, found), model.schema.labels
    are_several = trained.layout in ("levels", "flags") and to_fill == trained.name
    own = [name for name in table if name != to_fill]
    for name in trained.columns if are_several else [to_fill]:
        if name not in table and not (are_several and batch.columns.find_field(name) is not None):
            table[name] = ""
    raw, blank = model.scorer.read(
        [list(cells) for cells in zip(*(row.inputs for row, _ in chosen), strict=True)]
    )
    target = model.target
    decided = target.decide(model.calibration.margins(raw))
    confidence = model.calibration.confidence(raw, blank).round(4)
    table[_unused("prediction", table)] = target.as_cells(decided)
    table[_unused("confidence", table)] = confidence
    for name in [name for name in own if names.plain(name.rpartition(".")[2]) == picks.PICKED_BY]:
        own[own.index(name)] = moved = _unused(
            f"earlier {picks.PICKED_BY}", table
        )  # The mark needs its name.
        table = table.rename(columns={name: moved})
    table[picks.PICKED_BY] = [reason for _, reason in chosen]
    answers = [list(compress(target.classes, flags)) for flags in target.flags(decided)]
    return Suggestions(table, to_fill, notices, own, inputs, answers, confidence)


def _own_columns(model: Model, batch: Batch, rows: Sequence[list[str]]) -> pd.DataFrame:
    """A file without a header gets the model's names for its inputs, as the result has a header."""
    header = batch.columns.header or []
    inputs = dict(zip(batch.positions, model.inputs.column_names, strict=True))
    table = pd.DataFrame()
    for j in range(len(header) or max(map(len, rows))):
        name = at(header, j) or inputs.get(j) or f"column {j}"
        table[_unused(name, table)] = [str(at(cells, j)) for cells in rows]
    return table


def _label_name(model: Model, columns: Columns, found: Name) -> str:
    """The file's own column of labels, or else a new one that is called as in training."""
    if found is not None and columns.header and (own := columns.find(str(found))) is not None:
        return columns.header[own]
    if model.schema.labels.layout in ("levels", "flags"):
        return str(model.schema.labels.name)
    trained = model.record.label_column if model.record else None
    return trained if isinstance(trained, str) and "," not in trained else "label"


def _unused(name: str, table: pd.DataFrame) -> str:
    stem, number = name, 1
    while name in table:
        number += 1
        name = f"{stem}_{number}"
    return name
