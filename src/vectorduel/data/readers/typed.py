"""Formats whose cells have types: Excel, Parquet and Arrow. Each imports its library when it is used."""

import json
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

from vectorduel.data.cells import cell
from vectorduel.data.limits import check_unpacked
from vectorduel.data.readers.header import TITLE_ROWS, from_grid, known_names
from vectorduel.data.table import SAMPLE, Row, Table, filled, from_records, listed
from vectorduel.utils.errors import InputError


def read_excel(file: IO[bytes], wanted: Collection[str], notices: list[str]) -> Table:
    """The visible sheet with the most known column names, then the most rows."""
    import openpyxl

    with _intact("Excel"), warnings.catch_warnings(action="ignore"):  # It warns of parts that hold no data.
        book, as_typed = (
            openpyxl.load_workbook(file, read_only=True, data_only=only) for only in (True, False)
        )

    def promise(sheet: Any) -> tuple[int, int]:
        grid = [cells for _, cells in islice(_sheet_rows(sheet), SAMPLE) if filled(cells)]
        return max((known_names(cells, wanted) for cells in grid[:TITLE_ROWS]), default=0), len(grid)

    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if not sheets:
        raise InputError("It has no visible sheet.")
    chosen = max(sheets, key=promise) if len(sheets) > 1 else sheets[0]
    if others := [repr(sheet.title) for sheet in sheets if sheet is not chosen and promise(sheet)[1]]:
        notices.append(f"Read the sheet {chosen.title!r}, and not {listed(others)}.")
    return from_grid(_sheet_rows(chosen, as_typed[chosen.title]), wanted, notices)


def _sheet_rows(sheet: Any, as_typed: Any = None) -> Iterator[Row]:
    """pandas saves the text ``=)`` as a formula that was never worked out, which only ``as_typed`` has."""
    from openpyxl.utils.escape import unescape

    def shown(box: Any) -> str:
        if box.value is None or box.data_type == "e":  # An error, such as #N/A from a failed look-up.
            return ""
        if box.data_type == "n" and set(box.number_format) == {"0"}:  # 7, shown as 007.
            return cell(box.value).zfill(len(box.number_format))
        return cell(unescape(box.value) if isinstance(box.value, str) else box.value)

    sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the sheet short.
    if as_typed:
        as_typed.reset_dimensions()
        formulas = enumerate(as_typed.iter_rows(values_only=True), 1)
    with _intact("Excel"):
        for number, boxes in enumerate(sheet.iter_rows(), 1):
            cells = [shown(box) for box in boxes]
            unknown = [j for j, box in enumerate(boxes) if box.value is None and hasattr(box, "row")]
            if unknown := [j for j in unknown if as_typed and boxes[j].data_type == "n"]:
                typed = next(row for at, row in formulas if at == number)
                for j in unknown:
                    cells[j] = cell(typed[j])
            while cells and not cells[-1]:
                cells.pop()
            yield number, cells


def read_parquet(path: Path, file: IO[bytes]) -> Table:
    import pyarrow.parquet as pq

    with _intact("Parquet"):
        parquet = pq.ParquetFile(file)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_unpacked(sum(group.total_byte_size for group in groups), path.stat().st_size)
        features = stored_features(parquet.schema_arrow)
        return from_batches(
            parquet.iter_batches(batch_size=256), features, parquet.metadata.num_rows, "Parquet"
        )


def read_arrow(path: Path, file: IO[bytes]) -> Table:
    """A Feather file, or the stream that Hugging Face's ``save_to_disk`` writes."""
    import pyarrow as pa

    def batches(found: Iterable[Any]) -> Iterator[Any]:
        size = 0
        for batch in found:
            batch.validate(full=True)  # Arrow trusts the offsets in a file.
            size += batch.nbytes
            check_unpacked(size, path.stat().st_size)
            yield batch

    is_feather = file.read(6) == b"ARROW1"
    file.seek(0)
    with _intact("Arrow"):
        reader = pa.ipc.open_file(file) if is_feather else pa.ipc.open_stream(file)
        features = stored_features(reader.schema)
        if (info := path.with_name("dataset_info.json")).is_file():
            features = json.loads(info.read_bytes()).get("features") or features
    found = map(reader.get_batch, range(reader.num_record_batches)) if is_feather else reader
    return from_batches(batches(found), features, None, "Arrow")


def stored_features(schema: Any) -> Any:
    """What Hugging Face's ``datasets`` noted about each column."""
    return json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features")


def from_batches(batches: Iterable[Any], features: Any, length: int | None, kind: str) -> Table:
    """The table in Arrow batches. Classes that ``features`` names go by those names."""
    has_names = "ClassLabel" in str(features)

    def records() -> Iterator[Any]:
        with _intact(kind):
            for batch in batches:
                for start in range(0, batch.num_rows, 256):
                    for record in batch.slice(start, 256).to_pylist():
                        yield _with_class_names(record, features) if has_names else record

    return replace(from_records(enumerate(records(), 1), []), length=length)


def _with_class_names(value: Any, feature: Any) -> Any:
    if isinstance(feature, list) and feature:
        feature = {"feature": feature[0]}
    if not isinstance(feature, dict):
        return value
    if isinstance(value, list):
        return [_with_class_names(item, feature.get("feature", feature)) for item in value]
    if isinstance(value, dict):
        inner = feature["feature"] if "_type" in feature and "feature" in feature else feature
        return {key: _with_class_names(item, inner.get(key)) for key, item in value.items()}
    if feature.get("_type") == "ClassLabel" and isinstance(value, int):
        return None if value < 0 else feature["names"][value]
    return value


@contextmanager
def _intact(kind: str) -> Iterator[None]:
    """The libraries for these formats raise all kinds of errors on damaged bytes."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The {kind} file is damaged ({error}). Save it again.") from error
