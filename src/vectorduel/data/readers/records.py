"""Formats whose rows name their own fields: JSON and JSON Lines."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from vectorduel.data import names
from vectorduel.data.limits import TOO_DEEP
from vectorduel.data.table import Table, as_record, from_records
from vectorduel.utils.errors import InputError


def read_json_lines(lines: Iterator[str], notices: list[str]) -> Table:
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    return from_records(
        ((number, _parse(line.lstrip("\ufeff"), number)) for number, line in numbered), notices
    )


def read_json(content: str, notices: list[str]) -> Table:
    records = records_in(_parse(content, 1))
    return replace(from_records(enumerate(records, 1), notices), length=len(records))


def records_in(data: Any) -> list[Any]:
    """A list of records, alone or under a key for each split, or an object as pandas writes it."""
    if not isinstance(data, dict):
        return _items(data)
    if isinstance(data.get("columns"), list) and isinstance(data.get("data"), list):
        return [dict(zip(map(str, data["columns"]), _items(row), strict=False)) for row in data["data"]]
    if isinstance(data.get("data"), dict) and ("annotations" in data or "completions" in data):
        return [data]  # One task of Label Studio.
    lists = {key: value for key, value in data.items() if value and isinstance(value, list)}
    tables = [key for key, value in lists.items() if isinstance(value[0], dict)]
    parts = [key for key, value in data.items() if isinstance(value, dict)]
    parts += [key for key, value in lists.items() if isinstance(value[0], dict | list | tuple)]
    splits = [key for key in data if key in parts and names.split_in(str(key))]
    if keys := splits if len(splits) > 1 or len(tables) < 2 else tables:
        return [
            {**as_record(record), "split": names.split_in(str(key)) or key}
            for key in keys
            for record in records_in(data[key])
        ]
    are_columns = data and all(isinstance(value, list | dict) for value in data.values())
    has_texts = any(names.is_one_of(str(key), names.TEXT) for key in lists if key not in tables)
    if tables and not (are_columns and has_texts):
        return data[tables[0]]
    return _from_columns(data) if are_columns else [data]


def _from_columns(data: dict[str, Any]) -> list[Any]:
    if all(str(key).isdigit() for key in data):
        return list(data.values())
    if len(set(map(len, data.values()))) > 1:
        raise InputError("Its columns differ in length. Save a list of records, one for each text.")
    columns = {key: v if isinstance(v, dict) else dict(enumerate(v)) for key, v in data.items()}
    return [{key: column.get(row) for key, column in columns.items()} for row in next(iter(columns.values()))]


def _parse(content: str, line: int) -> Any:
    try:
        return json.loads(content, strict=False, parse_int=_integer)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        line += content.count("\n", 0, min(error.pos, len(content.rstrip())))
        raise InputError(f"Line {line} is not valid JSON ({error.msg}). Mend or remove it.") from None


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 1_000 else digits  # Python refuses to convert very long ones.


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
