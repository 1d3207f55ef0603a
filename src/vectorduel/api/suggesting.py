"""Choosing the rows of a file that are most worth labelling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from vectorduel.api.options import SuggestOptions
from vectorduel.api.predicting import wanted_columns
from vectorduel.data.batches import Batch, read_whole_batches
from vectorduel.data.columns import Columns, Name
from vectorduel.data.table import at, counted, listed
from vectorduel.model.familiarity import READ_CHARACTERS, row_texts
from vectorduel.model.model import Model
from vectorduel.monitoring.baseline import units_of
from vectorduel.monitoring.labelled import LabelReader, label_column
from vectorduel.monitoring.reservoir import Reservoir, objects
from vectorduel.monitoring.suggesting import POOL, sureness, varied
from vectorduel.utils.errors import InputError


@dataclass(frozen=True)
class Suggestions:
    table: pd.DataFrame
    """The user's own columns, an empty one for the labels, and the model's guess. The best row first."""
    label: str
    """The column to fill in."""
    notices: Sequence[str]


def suggest(
    model: Model,
    data: Any,
    count: int | None = None,
    *,
    on_rows: Callable[[int], None] | None = None,
    **options: Any,
) -> Suggestions:
    """Up to ``count`` rows of ``data``, which is read in batches. ``on_rows`` hears the count so far.

    A row is never suggested if it has a label, or if its text was trained on or is that of another row.
    """
    settings = SuggestOptions.of(options, {"count": count})
    count, label = settings.count, settings.label
    pool, labels = Reservoir(POOL * count, distinct=True), None
    rows = trained_on = labelled = 0
    for batch in read_whole_batches(data, wanted_columns(model, settings), settings.encoding):
        if labels is None:
            found = label_column(model, batch.columns, batch.positions) if label is None else label
            labels = LabelReader(model, found)
        texts = row_texts(model.inputs, batch.cells)
        unit = units_of(model, batch.cells)
        has_label = np.zeros(len(texts), bool)
        seen = unit.text_in(model.record.texts) if model.record else np.zeros(len(texts), bool)
        if labels.column is not None:
            has_label = np.array([bool(own) for own in labels.read(batch.columns)])
        free = ~seen & ~has_label & np.array([any(map(str.isalnum, own)) for own in texts])
        raw, blank = model.scorer.read([list(compress(column, free)) for column in batch.cells])
        pool.add(
            _by_doubt_then_text(sureness(model, raw), unit.text[free]),
            hash=unit.text[free],
            text=objects(own[:READ_CHARACTERS] for own in compress(texts, free)),
            cells=objects(cells for _, cells in compress(batch.columns.rows, free)),
            raw=raw,
            blank=blank,
        )
        rows, labelled = rows + len(texts), labelled + int(has_label.sum())
        trained_on += int(np.count_nonzero(seen & ~has_label))
        if on_rows:
            on_rows(rows)

    skipped = [f"{n:,} {why}" for n, why in ((labelled, "with a label"), (trained_on, "trained on")) if n]
    notices = [
        *batch.notices,
        *([f"Of {counted(rows, 'row')}, it skipped {listed(skipped)}."] * bool(skipped)),
    ]
    if not len(pool):
        raise InputError(" ".join(["No row is left to label. Give new texts without labels.", *notices]))
    distinct = np.sort(np.unique(pool["hash"], return_index=True)[1])
    chosen = distinct[varied(pool["text"][distinct].tolist(), count)]
    if len(chosen) < count:
        notices.append(f"It found only {counted(len(chosen), 'text')} unlike each other, not {count:,}.")
    if model.record is None:
        notices.append(
            "This model keeps no record of its texts, so it may have been trained on some of these."
        )

    table = _own_columns(model, batch, pool["cells"][chosen])
    to_fill = _label_name(model, batch.columns, labels.column if labels else None)
    are_levels = model.schema.labels.layout == "levels" and to_fill == model.schema.labels.name
    for name in model.schema.labels.columns if are_levels else [to_fill]:
        if name not in table and not (are_levels and batch.columns.find_field(name) is not None):
            table[name] = ""
    raw, target = pool["raw"][chosen], model.target
    table[_unused("prediction", table)] = target.as_cells(target.decide(model.calibration.margins(raw)))
    table[_unused("confidence", table)] = model.calibration.confidence(raw, pool["blank"][chosen]).round(4)
    return Suggestions(table, to_fill, notices)


def _by_doubt_then_text(sure: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """One key of both, which copies of a text share. The bits of positive floats sort as the floats do."""
    return np.abs(sure).astype(np.float32).view(np.uint32).astype(np.uint64) << 32 | hashes >> 32


def _own_columns(model: Model, batch: Batch, rows: Sequence[list[str]]) -> pd.DataFrame:
    """A file without a header gets the model's names for its inputs, as the result has a header."""
    header = batch.columns.header or []
    inputs = dict(zip(batch.positions, model.inputs.column_names, strict=True))
    table = pd.DataFrame()
    for j in range(max(len(header), *map(len, rows)) if not header else len(header)):
        name = at(header, j) or inputs.get(j) or f"column {j}"
        table[_unused(name, table)] = [str(at(cells, j)) for cells in rows]
    return table


def _label_name(model: Model, columns: Columns, found: Name) -> str:
    """The file's own column of labels, or else a new one that is called as in training."""
    if found is not None and columns.header and (own := columns.find(str(found))) is not None:
        return columns.header[own]
    if model.schema.labels.layout == "levels":
        return str(model.schema.labels.name)
    trained = model.record.label_column if model.record else None
    return trained if isinstance(trained, str) and "," not in trained else "label"


def _unused(name: str, table: pd.DataFrame) -> str:
    stem, number = name, 1
    while name in table:
        number += 1
        name = f"{stem}_{number}"
    return name
