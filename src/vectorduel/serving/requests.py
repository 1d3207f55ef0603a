"""Reading a request of MLflow's protocol. Whatever would be ignored or guessed at is refused."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from vectorduel.data import names
from vectorduel.model.answers import AnswerOptions, column_list
from vectorduel.model.http import read_csv
from vectorduel.model.pyfunc import LONGEST_TEXT, OWN_THRESHOLD
from vectorduel.task.inputs import Inputs, column_of
from vectorduel.utils.errors import InputError, unknown

MOST_ROWS = 100_000
JSON, CSV, PARQUET = "application/json", "text/csv", "application/vnd.apache.parquet"
_FORMS = ("inputs", "instances", "dataframe_records", "dataframe_split")


class Refusal(InputError):
    """A wrong request whose status is not 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Params(BaseModel):
    """What to add to each prediction, and when to give none. These are the flags of `vectorduel predict`."""

    model_config = ConfigDict(strict=True, extra="forbid")

    keep: str | list[str] = ""
    top: int = 0
    probabilities: bool = False
    familiarity: bool = False
    min_confidence: float | None = None
    min_familiarity: float = 0.0
    audit: float = 0.0


@dataclass(frozen=True)
class Query:
    """A request, read for one model."""

    columns: dict[str, list[Any]]
    """The model's columns under its own names, with each value as it was sent."""
    kept: dict[str, list[Any]]
    options: AnswerOptions

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*self.columns.values(), strict=True))


def read_query(body: bytes, content_type: str, inputs: Inputs, most_bytes: int) -> Query:
    data, given = _parsed(body, content_type, most_bytes)
    params = _params(given)
    _check_names(data, inputs)
    columns = inputs.values(data)
    if len(columns[0]) > MOST_ROWS:
        raise _too_many_rows()
    if any(isinstance(value, str) and len(value) > LONGEST_TEXT for column in columns for value in column):
        raise Refusal(413, f"A text has more than {LONGEST_TEXT:,} characters.")
    keep = column_list(params.keep) if isinstance(params.keep, str) else params.keep
    kept = {name: column_of(data, name) for name in keep}
    if any(len(column) != len(columns[0]) for column in (*columns, *kept.values())):
        raise InputError("The columns differ in length.")
    options = {name: value for name, value in vars(params).items() if name != "keep"}
    if params.min_confidence == OWN_THRESHOLD:
        del options["min_confidence"]
    named: dict[str, list[Any]] = {}
    for name, column in zip(inputs.column_names, columns, strict=True):  # Nameless ones go by their role.
        named[f"{name}_{len(named) + 1}" if name in named else name] = column
    return Query(named, kept, AnswerOptions(**options))


def _parsed(body: bytes, content_type: str, most_bytes: int) -> tuple[Any, Any]:
    """The rows, in a form that ``Inputs`` reads, and the params."""
    kind, _, details = content_type.lower().replace(" ", "").replace('"', "").partition(";")
    if kind not in (JSON, CSV, PARQUET) or details not in ("", "charset=utf-8"):
        raise Refusal(415, f"Send the Content-Type {JSON}, {CSV} or {PARQUET}, in UTF-8.")
    if kind == PARQUET:
        return _parquet(body, most_bytes), None
    try:
        text = body.decode("utf-8-sig")
        request = json.loads(text, parse_constant=lambda _: None) if kind == JSON else None
    except (ValueError, RecursionError) as error:
        raise InputError(f"The request is not {kind} in UTF-8: {error}.") from None
    if kind == CSV:
        return read_csv(io.StringIO(text)), None
    if not isinstance(request, dict):
        raise InputError(f"Send an object with exactly one of {', '.join(_FORMS)}.")
    for key in request:
        if key not in (*_FORMS, "params"):
            raise unknown("key", key, (*_FORMS, "params"))
    forms = [form for form in _FORMS if form in request]
    if len(forms) != 1:
        raise InputError(f"Send an object with exactly one of {', '.join(_FORMS)}.")
    data = _split(request[forms[0]]) if forms == ["dataframe_split"] else request[forms[0]]
    return [data] if isinstance(data, str) else data, request.get("params")


def _split(table: Any) -> Any:
    if not (isinstance(table, dict) and isinstance(table.get("data"), list)):
        raise InputError("dataframe_split must be an object with the lists columns and data.")
    for key in table.keys() - {"columns", "data", "index"}:
        raise unknown("key of dataframe_split", key, ("columns", "data", "index"))
    rows, header = [row if isinstance(row, list) else [row] for row in table["data"]], table.get("columns")
    if header is None:
        return rows
    if not isinstance(header, list) or any(len(row) != len(header) for row in rows):
        raise InputError("Each row of dataframe_split must have one value for each of its columns.")
    if len(set(map(str, header))) < len(header):
        raise InputError("Two columns of dataframe_split have the same name.")
    return {str(name): [row[at] for row in rows] for at, name in enumerate(header)}


def _parquet(body: bytes, most_bytes: int) -> dict[str, list[Any]]:
    """It is read a few rows at a time, as a small file can unpack to any size."""
    import pyarrow
    from pyarrow import parquet

    too_large = Refusal(413, f"The Parquet file unpacks to more than {most_bytes / 1e6:g} MB.")
    try:
        file = parquet.ParquetFile(io.BytesIO(body))
        if file.metadata.num_rows > MOST_ROWS:
            raise _too_many_rows()
        if sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)) > most_bytes:
            raise too_large
        batches, size = [], 0
        for batch in file.iter_batches(16):
            if (size := size + batch.nbytes) > most_bytes:
                raise too_large
            batches.append(batch)
        table = pyarrow.Table.from_batches(batches, file.schema_arrow).to_pydict()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"The request is not Parquet: {error}") from None
    return {name: column for name, column in table.items() if not name.startswith("__index_level_")}


def _params(given: Any) -> Params:
    try:
        return Params.model_validate({} if given is None else given)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise InputError("params must be an object.") from None
        if first["type"] == "extra_forbidden":
            raise unknown("param", str(first["loc"][0]), Params.model_fields) from None
        raise InputError(f"The param {first['loc'][0]} {first['msg'].removeprefix('Input ')}.") from None


def _check_names(data: Any, inputs: Inputs) -> None:
    """Python takes a lone column of any name for the texts, and a missing key for an empty cell.

    Over HTTP either is a client's mistake, and its answer would look like any other.
    """
    if isinstance(data, list):
        records = [row for row in data if isinstance(row, Mapping)]
        if records and len(records) < len(data):
            raise InputError("Some rows are objects and others are not.")
        given = list(dict.fromkeys(name for record in records for name in record))
    else:
        records, given = [], list(data) if hasattr(data, "items") else []
    if isinstance(data, dict) and any(isinstance(column, dict) for column in data.values()):
        raise InputError("Each column must be a list, or a single value.")
    needed = given
    is_usual = len(given) == 1 == len(inputs.names) and names.is_one_of(given[0], names.TEXT | names.TITLE)
    if not is_usual and given != [str(position) for position in range(len(given))]:
        spelt = {name.strip().casefold(): name for name in given}
        for name in inputs.column_names:
            if name.strip().casefold() not in spelt:
                raise InputError(f"This model reads the column {name!r}, and the request has only {given}.")
        needed = [spelt[name.strip().casefold()] for name in inputs.column_names]
    for number, record in enumerate(records, 1):
        for name in needed:
            if name not in record:
                raise InputError(f"Row {number} lacks {name!r}. Send null for a value that is not known.")


def _too_many_rows() -> Refusal:
    return Refusal(413, f"A request may have {MOST_ROWS:,} rows. Split it, or use 'vectorduel predict'.")
