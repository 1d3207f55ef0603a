"""The inputs of an exported graph, and one row of them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from vectorduel.data.schema import Schema
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.model.exporting.characters import assigned, code_points, normalised
from vectorduel.model.exporting.encoders import Encoding
from vectorduel.model.exporting.exporters import exported
from vectorduel.model.exporting.graph import Graph, Value, cannot_export
from vectorduel.model.exporting.words import Words
from vectorduel.task.inputs import Inputs

T = TypeVar("T")

ROWS = "row"
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_2.json", "tokenizer_3.json")
_TAKEN = ("label", "confidence", "probabilities", "declined", "input_ids", "attention_mask")


class Ports:
    """A graph's inputs: one for each column, and the token ids of each text for each tokenizer."""

    def __init__(self, inputs: Inputs, schema: Schema) -> None:
        self.graph, self._n_texts = Graph(), inputs.n_texts
        names = inputs.column_names if inputs.names[1:] else ["text"]
        self.columns = [
            self.graph.input(
                f"input.{name}" if name in _TAKEN or name.startswith("/") else name,
                object if column.is_text or column.role == "category" else np.float64,
                [ROWS],
            )
            for name, column in zip(names, schema.inputs, strict=True)
        ]
        self.tokenizers: dict[str, str] = {}
        """The name of each tokenizer's file, by its content. Encoders with equal ones share their inputs."""
        self.tokens: dict[tuple[str, int], tuple[Value, Value]] = {}
        """The ids and the mask, by the tokenizer's content and the column."""

    def tokens_of(self, tokenizer: str, column: int) -> tuple[Value, Value]:
        if tokenizer not in self.tokenizers:
            if len(self.tokenizers) == len(TOKENIZER_FILES):
                raise cannot_export(f"encoders with more than {len(TOKENIZER_FILES)} different tokenizers")
            self.tokenizers[tokenizer] = TOKENIZER_FILES[len(self.tokenizers)]
        if (tokenizer, column) not in self.tokens:
            prefix = f"{self.columns[column].name}." if self._n_texts > 1 else ""
            suffix = self.tokenizers[tokenizer].removeprefix("tokenizer").removesuffix(".json")
            ids, mask = (
                self.graph.input(f"{prefix}{name}{suffix}", np.int64, [ROWS, f"{prefix}token{suffix}"])
                for name in ("input_ids", "attention_mask")
            )
            self.tokens[tokenizer, column] = ids, mask
        return self.tokens[tokenizer, column]


@dataclass(eq=False)
class GraphRow:
    """One turn of the loop over the rows. So no row depends on another, and a long text pads none."""

    ports: Ports
    number: Value
    alphabet: str
    """Characters that the model knows, though Unicode may not."""
    _made: dict[Hashable, Any] = field(default_factory=dict)

    def cell(self, column: int) -> Value:
        return self.ports.columns[column][self.number]

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What ``make`` adds to the graph, which the parts of a fusion share."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]


@dataclass(frozen=True)
class Text:
    """The text of a row's column, or of several that are joined."""

    row: GraphRow
    columns: tuple[int, ...]

    @property
    def graph(self) -> Graph:
        return self.row.ports.graph

    def codes(self, lowercase: bool) -> Value:
        row = self.row
        if self.columns[1:]:
            return self.graph.concat(*(Text(row, (column,)).codes(lowercase) for column in self.columns))
        raw = row.once(self, lambda: code_points(row.cell(*self.columns), assigned() + row.alphabet))
        return row.once((self, lowercase), lambda: normalised(raw, lowercase))

    def words(self, tokenizer: Tokenizer) -> Words:
        return self.row.once((self, tokenizer), lambda: Words.of(self.codes(tokenizer.lowercase), tokenizer))

    def encoding(self, encoder: Any) -> Encoding:
        return self.row.once(encoder, lambda: exported(encoder, self.graph))

    def pooled(self, encoder: Any) -> Value:
        encoding = self.encoding(encoder)
        return self.row.once((self, encoding, "pooled"), lambda: encoding.pooled(self._pieces(encoding)))

    def encoded(self, encoder: Any) -> tuple[Value, Value]:
        encoding = self.encoding(encoder)
        return self.row.once((self, encoding, "encoded"), lambda: encoding.encoded(self._pieces(encoding)))

    def _pieces(self, encoding: Encoding) -> Value:
        splitter, number, parts = encoding.splitter, self.row.number, []
        if self.columns[1:] and splitter.pieces("a\nb") != splitter.pieces("a") + splitter.pieces("b"):
            raise cannot_export("joined columns with an encoder whose tokens depend on the line break")
        for column in self.columns:
            ids, mask = self.row.ports.tokens_of(encoding.tokenizer, column)
            parts.append(ids[number][mask[number] > 0][len(splitter.before) : -len(splitter.after) or None])
        return self.graph.concat(*parts)
