"""Which columns a model reads, and how a list, a Series or a table becomes them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vectorduel.data.cells import Nested, cell, joined_text
from vectorduel.data.schema import Cells, Name, Schema
from vectorduel.utils.errors import InputError

_Table = Sequence[tuple[Any, Iterable[Any]]]

APART = " (apart)"


@dataclass(frozen=True)
class Inputs(ABC):
    """The columns of a model. A kind says which texts they hold."""

    names: tuple[Name, ...]
    """The columns of texts, then the others."""
    n_features: int = 0
    """How many of the columns hold categories or numbers."""

    @property
    def n_texts(self) -> int:
        return len(self.names) - self.n_features

    @property
    def roles(self) -> tuple[str, ...]:
        """The setting that names each column in ``compare``."""
        return ("text",) * self.n_texts + ("feature",) * self.n_features

    @property
    def description(self) -> str:
        return f"the columns {_listed(self.column_names)}"

    @property
    def texts_a_row(self) -> int:
        return 1

    @property
    def width(self) -> int:
        """A row has this many times the features of one text."""
        return self.texts_a_row

    @abstractmethod
    def texts(self, cells: Cells) -> list[str]:
        """All the texts that a representation reads: ``texts_a_row`` runs of them, each with one a row."""

    def readings(self) -> dict[str, "Inputs"]:
        """The ways to read these columns that are worth comparing, by what they add to a candidate's name."""
        return {"": self}

    def joined(self) -> "Inputs":
        """The same columns, read as one text a row."""
        return self

    def select(self, data: Any) -> list[list[str]]:
        """The cells in what a user passed, not yet parsed. A missing value is empty, and 404 is a text.

        A DataFrame, a dict of columns or a list of dicts is read by name. Other rows are read by position.
        """
        return [
            [_cell(value, row, name) for row, value in enumerate(column, 1)]
            for column, name in zip(self.values(data), self.column_names, strict=True)
        ]

    def values(self, data: Any) -> list[list[Any]]:
        """The columns that ``select`` reads, with each value as it was given."""
        data = list(data) if isinstance(data, Iterator) else data
        table = _named_columns(data)
        columns = list(map(list, self._by_position(data) if table is None else self._by_name(table)))
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"The columns {_listed(self.column_names)} differ in length.")
        return columns

    @property
    def column_names(self) -> list[str]:
        """What a table must call the columns. One whose name is not known goes by its role."""
        named = zip(self.names, self.roles, strict=True)
        return [name if isinstance(name, str) else role for name, role in named]

    def _by_name(self, table: _Table) -> list[Iterable[Any]]:
        given = {_plain(name) for name, _ in table if isinstance(name, str)}
        knows_names = any(isinstance(name, str) for name in self.names)
        by_role = not knows_names and given >= set(self.column_names)
        if len(table) == len(self.names) and (len(table) == 1 or not given or not (knows_names or by_role)):
            return [column for _, column in table]
        return [_only(table, name, "reads") for name in self.column_names]

    def _by_position(self, data: Any) -> list[Iterable[Any]]:
        if isinstance(data, str | bytes):
            raise InputError("Expected a list of texts, not one string.")
        if not isinstance(data, Iterable):
            raise InputError(f"Expected a list of texts or a table, not {type(data).__name__}.")
        given = list(data)
        rows = [row if isinstance(row, tuple | list | np.ndarray) else (row,) for row in given]
        for position, row in enumerate(rows):
            if len(row) != len(self.names):
                raise InputError(
                    f"This model takes {self.description}, but row {position} is {given[position]!r:.40}."
                )
        return [[row[column] for row in rows] for column in range(len(self.names))]


@dataclass(frozen=True)
class OneText(Inputs):
    @property
    def description(self) -> str:
        return super().description if self.n_features else "one text a row"

    def texts(self, cells: Cells) -> list[str]:
        return list(cells[0])


@dataclass(frozen=True)
class SeveralTexts(Inputs):
    """Columns of one document, such as a subject and a body. They are read as one text.

    With ``apart``, each is also read by itself, at half the weight, so that a word can count for more in one.
    """

    apart: bool = False

    @property
    def texts_a_row(self) -> int:
        return 1 + self.n_texts if self.apart else 1

    def texts(self, cells: Cells) -> list[str]:
        parts = cells[: self.n_texts]
        joined = list(map(joined_text, zip(*parts, strict=True)))
        return [*joined, *(text for column in parts for text in column)] if self.apart else joined

    def readings(self) -> dict[str, Inputs]:
        return {"": self, APART: replace(self, apart=True)}


@dataclass(frozen=True)
class TextPair(Inputs):
    """Two texts, for inference and paraphrase.

    One representation is fitted on both. With their vectors u and v, a pair is u, v, ``|u - v|`` and the
    signed square root of ``u * v``, which keeps the product on the scale of the rest.
    """

    @property
    def roles(self) -> tuple[str, ...]:
        return ("text", "text_pair") + ("feature",) * self.n_features

    @property
    def description(self) -> str:
        return super().description if self.n_features else "pairs of texts"

    @property
    def texts_a_row(self) -> int:
        return 2

    @property
    def width(self) -> int:
        return 4

    def texts(self, cells: Cells) -> list[str]:
        return [*cells[0], *cells[1]]

    def joined(self) -> Inputs:
        return JoinedPair(self.names, self.n_features)


@dataclass(frozen=True)
class JoinedPair(SeveralTexts):
    """A pair that is read as one text, so that an encoder sees each side in the light of the other."""

    @property
    def roles(self) -> tuple[str, ...]:
        return TextPair(self.names, self.n_features).roles


def inputs_of(schema: Schema) -> Inputs:
    """The plainest way to read the columns of a schema."""
    kind = TextPair if schema.is_pair else SeveralTexts if len(schema.texts) > 1 else OneText
    return kind(tuple(field.name for field in schema.inputs), len(schema.features))


def column_of(data: Any, name: str) -> list[Any]:
    """A column's values, with None for a missing one, from a table that ``Inputs.select`` reads by name."""
    table = _named_columns(data) or []
    values = map(_item, _only(table, name, "is to keep"))
    return [
        None if _is_single(value) and not isinstance(value, str) and not cell(value) else value
        for value in values
    ]


def _only(table: _Table, wanted: str, use: str) -> Iterable[Any]:
    matches = [column for name, column in table if name == wanted]
    matches = matches or [column for name, column in table if _plain(name) == _plain(wanted)]
    if len(matches) != 1:
        raise InputError(
            f"This model {use} the column {wanted!r}, and the table has "
            f"{'more than one' if matches else 'none'} of that name. "
            f"Its columns are: {_listed([name for name, _ in table]) or 'none'}."
        )
    return matches[0]


def _named_columns(data: Any) -> _Table | None:
    """The columns of a dict, a list of dicts, or a frame. A dict of single values is one row."""
    if isinstance(data, Mapping):
        if all(isinstance(column, Mapping) for column in data.values()):  # As pandas' to_dict gives them.
            return [(name, list(column.values())) for name, column in data.items()]
        return [(name, [column] if _is_single(column) else column) for name, column in data.items()]
    if isinstance(data, Sequence) and len(data) and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return [(name, [row.get(name) for row in data]) for name in names]
    if getattr(data, "ndim", 2) == 2 and hasattr(data, "columns") and hasattr(data, "to_numpy"):
        columns = (column for _, column in data.items()) if hasattr(data, "items") else data.get_columns()
        return [(name, column.to_list()) for name, column in zip(data.columns, columns, strict=True)]
    return None


def _is_single(value: Any) -> bool:
    return isinstance(value, str) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0


def _item(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value


def _cell(value: Any, row: int, column: str) -> str:
    if isinstance(text := cell(_item(value)), Nested):
        raise InputError(f"Row {row} has {value!r:.40} in column {column!r}, and not a single value.")
    return text


def _plain(name: Any) -> str:
    return str(name).strip().casefold()


def _listed(names: Sequence[Any]) -> str:
    return ", ".join(map(repr, names[:30]))
