"""Data in memory: frames, Hugging Face data sets and plain lists. None of their libraries is required."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from vectorduel.data import names
from vectorduel.data.cells import cell
from vectorduel.data.readers.records import records_in
from vectorduel.data.readers.typed import from_batches, stored_features
from vectorduel.data.table import Table, from_records, stacked
from vectorduel.utils.errors import InputError


def read_object(data: Any) -> Table:
    library = type(data).__module__.partition(".")[0]
    if isinstance(data, tuple) and len(data) == 2 and all(map(_is_listed, data)):
        data = with_labels(*data)
    if isinstance(data, Mapping) and data and all(map(_is_table, data.values())):
        parts = (
            (str(key), read_object(part), {"split": names.split_in(str(key)) or str(key)})
            for key, part in data.items()
        )
        return stacked(parts)
    if hasattr(data, "itertuples"):
        return _from_pandas(data)
    if hasattr(data, "with_format") and hasattr(data, "features"):
        features = data.features and data.features.to_dict()
        return from_batches(
            data.with_format("arrow").iter(1_000), features, getattr(data, "num_rows", None), "Arrow"
        )
    if library in ("polars", "pyarrow") and _is_table(data):
        import pyarrow as pa

        table = pa.table(data.collect() if hasattr(data, "collect") else data)
        return from_batches(table.to_batches(), stored_features(table.schema), table.num_rows, "Arrow")
    if isinstance(data, Mapping):
        data = records_in(
            {key: _as_list(value) if _is_listed(value) else value for key, value in data.items()}
        )
    if not _is_listed(data):
        raise InputError(f"Expected a path, a data set's name, a table or lists, not {type(data).__name__}.")
    records = _as_list(data)
    if records and all(map(_is_pair, records)):
        records = _named_pairs(records)
    return replace(from_records(enumerate(records, 1), []), length=len(records))


def is_column(value: Any) -> bool:
    """Whether this is a list, an array or a Series of values, and not a table or a list of records."""
    return _is_listed(value) and not isinstance(next(iter(value), None), Mapping)


def with_labels(texts: Any, labels: Any) -> list[dict[str, Any]]:
    """A record for each text, or pair of texts."""
    texts, labels = _as_list(texts), _as_list(labels)
    if len(texts) != len(labels):
        raise InputError(f"There are {len(texts):,} texts and {len(labels):,} labels. Give as many of each.")
    if all(map(_is_pair, texts)):
        return [
            {"text": a, "text_pair": b, "label": label} for (a, b), label in zip(texts, labels, strict=True)
        ]
    return [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]


def _is_pair(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2


def _is_table(value: object) -> bool:
    return any(hasattr(type(value), name) for name in ("columns", "features", "column_names"))


def _is_listed(value: object) -> bool:
    is_other = isinstance(value, str | bytes | Mapping | set) or _is_table(value)
    return not is_other and hasattr(value, "__len__") and hasattr(value, "__iter__")


def _as_list(values: Any) -> list[Any]:
    """Python's own values, in place of those of NumPy, pandas, polars or Arrow."""
    method = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(values, name)), None)
    return getattr(values, method)() if method else list(values)


def _named_pairs(pairs: list[Any]) -> list[dict[str, Any]]:
    """``(text, label)``, unless the first of each repeats as labels do and the second does not."""
    firsts, seconds = ({cell(pair[side]) for pair in pairs} for side in (0, 1))
    is_label_first = len(firsts) * 2 <= len(seconds) and all(isinstance(pair[1], str) for pair in pairs)
    return [
        dict(zip(("label", "text") if is_label_first else ("text", "label"), pair, strict=True))
        for pair in pairs
    ]


def _from_pandas(frame: Any) -> Table:
    header = [str(name) for name in frame.columns]
    rows = enumerate(frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None), 1)
    if any(isinstance(value, dict) for row in frame.head(100).itertuples(index=False) for value in row):
        table = from_records(((number, dict(zip(header, row, strict=True))) for number, row in rows), [])
        return replace(table, length=len(frame))
    return Table(header, ((number, list(map(cell, row))) for number, row in rows), length=len(frame))
