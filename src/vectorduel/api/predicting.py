"""Predicting a file, or a folder of files, with a model from a folder or from the registry."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from vectorduel.api.models import load_model
from vectorduel.api.options import InputOptions, PredictOptions
from vectorduel.api.resuming import Finished, resuming
from vectorduel.api.writers import Copied, format_of, writer
from vectorduel.data.batches import Wanted, read_whole_batches
from vectorduel.data.cells import Integer
from vectorduel.data.columns import as_columns
from vectorduel.data.readers.folders import tables_in
from vectorduel.data.readers.unpacking import unpacked_name
from vectorduel.model.answers import check_kept
from vectorduel.model.model import Model
from vectorduel.task.inputs import Cells
from vectorduel.utils.errors import InputError
from vectorduel.utils.output import claim_file

Predict = Callable[[Cells], pa.Table]
Start = Callable[[Cells], Callable[[], pa.Table]]
"""Starts on a batch, and returns the function that waits for its answers."""
Workers = Callable[[Predict], AbstractContextManager[tuple[Start, int]]]
"""Sets up the place where batches are predicted, and says how many to have under way."""


def on_this_process(predict: Predict) -> AbstractContextManager[tuple[Start, int]]:
    return nullcontext((lambda cells: partial(predict, cells), 1))


def predict_file(
    model: str | Path,
    data: str | Path,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    on_rows: Callable[[int], None] | None = None,
    on_notice: Callable[[str], None] = lambda notice: None,
    workers: Workers = on_this_process,
    **options: Any,
) -> int:
    """Write a row for each row of ``data``, in order and a batch at a time, and return their number.

    A file appears only when it is whole, and a run that was cut short goes on from its last batch. ``None``
    is standard output. ``on_rows`` hears the count so far, and ``on_notice`` what the reader chose or left
    out. ``options`` are the fields of ``PredictOptions``.
    """
    chosen = PredictOptions.of(options)
    keep = chosen.keep or []
    asked = chosen.model_dump(exclude={"keep", *InputOptions.model_fields}, exclude_unset=True)
    targets = _targets(data, out)
    for target in targets.values():
        check_output(target, model, data, overwrite)
    loaded = load_model(model)
    wanted = wanted_columns(loaded, chosen)
    predict = partial(_answers, loaded, asked)
    no_answers = predict([[] for _ in wanted])
    check_kept(keep, no_answers.column_names)
    rows, finished = 0, None
    with ExitStack() as stack:
        if out is not None and (Path(out).is_file() or Path(out).is_dir() or not Path(out).exists()):
            files = [Path(target) for target in targets.values() if target]
            finished = stack.enter_context(resuming(Path(out), files, loaded, asked))
        start, width = stack.enter_context(workers(predict))
        for source, target in targets.items():
            with writer(target, overwrite) as write:
                before = rows
                batches = _batches(source, loaded, chosen, on_notice)
                for copied, answers in _in_order(batches, start, width, finished):
                    write(copied, answers)
                    rows += len(answers)
                    if on_rows:
                        on_rows(rows)
                if rows == before:
                    write([(name, []) for name in keep], no_answers)
    return rows


def _targets(data: str | Path, out: str | Path | None) -> Mapping[str | Path, str | Path | None]:
    """Where each source's answers go. Given a folder, each table gets a file of its own name there."""
    folder, is_folder = Path(data).expanduser(), out is not None and Path(out).is_dir()
    if out is None or not folder.is_dir() or not (is_folder or not (Path(out).suffix or Path(out).exists())):
        return {data: out}
    sources: dict[Path, Path] = {}
    for file in tables_in(folder):
        name = unpacked_name(file)
        target = Path(out, file.parent, name.stem + format_of(name))
        if _is_empty(folder / file):
            if target.exists():
                raise InputError(f"{folder / file} has no rows, but {target} has earlier ones. Delete that.")
            continue
        if (other := sources.setdefault(target, folder / file)) != folder / file:
            raise InputError(f"Both {other} and {folder / file} would be written to {target}. Rename one.")
    return {source: target for target, source in sources.items()} or {data: out}


def _is_empty(file: Path) -> bool:
    """Spark and Dask write a file for a partition without rows."""
    import pyarrow.parquet as pq

    with suppress(pa.ArrowException, OSError):
        return not file.stat().st_size or not pq.read_metadata(file).num_rows
    return False


def _batches(
    source: str | Path, model: Model, options: PredictOptions, on_notice: Callable[[str], None]
) -> Iterator[tuple[Copied, Cells]]:
    """For each batch, the ids and the columns to keep, and the cells that the model reads."""
    wanted, keep = wanted_columns(model, options), options.keep or []
    columns = [*wanted, *(Wanted(None, name) for name in keep)]
    notices: Sequence[str] = ()
    for number, batch in enumerate(read_whole_batches(source, columns, options.encoding)):
        kept = batch.positions[len(wanted) :]
        copied = list(zip(keep, map(batch.columns.values, kept), strict=True))
        if not number:  # Later batches must have the columns of the first.
            id_column = batch.id_column(model.schema.id, options.id)
        if id_column is not None and id_column not in kept:
            ids = [
                one if isinstance(one, Integer) else one.strip() for one in batch.columns.values(id_column)
            ]
            copied.insert(0, (batch.columns.title(id_column), ids))
        yield copied, batch.cells[: len(wanted)]
        notices = batch.notices
    for notice in notices:
        on_notice(notice)


def _in_order(
    batches: Iterable[tuple[Copied, Cells]], start: Start, width: int, finished: Finished | None
) -> Iterator[tuple[Copied, pa.Table]]:
    """Each batch's answers, from an earlier run or else from ``start``, with ``width`` under way."""

    def begin(cells: Cells) -> Callable[[], pa.Table]:
        if finished is None:
            return start(cells)
        if (earlier := finished.read(file := finished.file(cells))) is not None:
            return lambda: earlier
        wait = start(cells)

        def wait_and_keep() -> pa.Table:
            finished.keep(file, answers := wait())
            return answers

        return wait_and_keep

    under_way: deque[tuple[Copied, Callable[[], pa.Table]]] = deque()
    for copied, cells in batches:
        under_way.append((copied, begin(cells)))
        if len(under_way) >= width:
            copied, wait = under_way.popleft()
            yield copied, wait()
    for copied, wait in under_way:
        yield copied, wait()


def _answers(model: Model, options: Mapping[str, Any], cells: Sequence[Sequence[str]]) -> pa.Table:
    """The model's table, with the same types for every batch, and four decimals."""
    table = model.predict_table(zip(*cells, strict=True), **options)
    of_labels = pa.array(model.classes_.tolist()).type if model.target.exclusive else pa.string()
    columns = {}
    for name, column in table.items():
        if re.fullmatch(r"prediction|top_\d+", name):
            columns[name] = pa.array(column.tolist(), of_labels)
        elif column.dtype.kind == "f":
            columns[name] = pa.array(column.astype(float).round(4))
        else:
            columns[name] = pa.array(column.tolist(), pa.bool_() if column.dtype == bool else pa.string())
    return pa.table(columns)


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


def check_output(out: str | Path | None, model: str | Path, data: str | Path | None, overwrite: bool) -> None:
    """Refuse, before the work, an output file that would cost somebody their data or their model."""
    if out is not None:
        inner = Path(model).expanduser() / "model"  # A results folder may take other files.
        claim_file(Path(out), [data, inner if inner.is_dir() else model], overwrite)
