"""Predicting a file with a model from a folder or from the registry."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any, TextIO

from vectorduel.api.models import load_model
from vectorduel.api.options import InputOptions, PredictOptions
from vectorduel.data.batches import Wanted, read_whole_batches
from vectorduel.data.columns import as_columns
from vectorduel.model.answers import check_kept
from vectorduel.model.model import Model
from vectorduel.utils.errors import InputError
from vectorduel.utils.output import claim_file, replacing_file
from vectorduel.utils.spreadsheet import write_csv


def predict_file(
    model: str | Path,
    data: str | Path,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    on_rows: Callable[[int], None] | None = None,
    **options: Any,
) -> int:
    """Write a CSV row for each row of ``data``, a batch at a time, and return their number.

    ``out`` appears only when it is whole; ``None`` is standard output. ``on_rows`` hears the count so far.
    ``options`` are the fields of ``PredictOptions``.
    """
    chosen = PredictOptions.of(options)
    keep = chosen.keep or []
    answers = chosen.model_dump(exclude={"keep", *InputOptions.model_fields}, exclude_unset=True)
    check_output(out, model, data, overwrite)
    loaded = load_model(model)
    wanted, copied = wanted_columns(loaded, chosen), [Wanted(None, name) for name in keep]
    header = loaded.predict_table([], **answers)
    check_kept(keep, list(header))
    decimals = {name: 4 for name in header if not re.fullmatch(r"prediction|top_\d+", name)}  # Not labels.
    rows = 0
    with output_file(out, overwrite) as file:
        for batch in read_whole_batches(data, [*wanted, *copied], chosen.encoding):
            cells = batch.cells
            table = loaded.predict_table(zip(*cells[: len(wanted)], strict=True), **answers).round(decimals)
            for position, name in enumerate(keep):
                table.insert(position, name, cells[len(wanted) + position])
            if not rows:  # Later batches must have the columns of the first.
                id_column = batch.id_column(loaded.schema.id, chosen.id)
            if id_column is not None and id_column not in batch.positions[len(wanted) :]:
                ids = batch.columns.trimmed(id_column)
                table.insert(0, batch.columns.title(id_column), ids, allow_duplicates=True)
            write_csv(table, file, header=not rows)
            rows += len(table)
            if on_rows:
                on_rows(rows)
        if not rows:
            write_csv(header.reindex(columns=[*keep, *header]), file)
    return rows


def wanted_columns(model: Model, options: InputOptions) -> list[Wanted]:
    """The model's columns, with any names that ``--text``, ``--text-pair`` and ``--feature`` give them."""
    if options.text_pair is not None and not model.schema.is_pair:
        raise InputError("This model takes single texts. Leave out --text-pair.")
    wanted = []
    for option in ("text", "text_pair", "feature"):
        names = as_columns(getattr(options, option))
        own = [field for field in model.schema.inputs if field.option == option]
        if names and len(names) != len(own):
            raise InputError(
                f"This model takes {model.inputs.description}. Give --{option.replace('_', '-')} "
                f"{f'once for each of its {len(own)}, in that order, or ' if own else ''}not at all."
            )
        wanted += [Wanted(field, name) for field, name in zip_longest(own, names)]
    return wanted


def check_output(out: str | Path | None, model: str | Path, data: str | Path, overwrite: bool) -> None:
    """Refuse, before the work, an output file that would cost somebody their data or their model."""
    if out is not None:
        inner = Path(model).expanduser() / "model"  # A results folder may take other files.
        claim_file(Path(out), [data, inner if inner.is_dir() else model], overwrite)


@contextmanager
def output_file(out: str | Path | None, overwrite: bool = False) -> Iterator[TextIO]:
    """Standard output, or a file that appears only when it is whole."""
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would double the \r, and use its own encoding.
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
    elif Path(out).exists() and not Path(out).is_file():  # A pipe or a device must not be replaced.
        with open(out, "w", encoding="utf-8", newline="") as file:
            yield file
    else:
        with (
            replacing_file(Path(out), overwrite) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            yield file
