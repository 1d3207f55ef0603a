"""Labelled texts in memory."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

from vectorduel.data.cells import joined_text
from vectorduel.data.schema import Cells, Field, Name, Schema

_BY_ROW = (
    *("texts", "labels", "groups", "group_cells", "times", "ids", "held_out", "picked", "uncorrected"),
    *("row_numbers", "row_files"),
)
_ONE_TEXT = Schema()


def comparable(text: str) -> str:
    """What copies of a text have in common, whatever their case and spacing."""
    return " ".join(text.casefold().split())


def label_counts(label_sets: Iterable[Iterable[str]]) -> Counter[str]:
    """How many texts have each label."""
    return Counter(chain.from_iterable(label_sets))


def joined_texts(columns: Cells) -> Sequence[str]:
    """One text a row, joined as a model joins its text columns."""
    return columns[0] if len(columns) == 1 else list(map(joined_text, zip(*columns, strict=True)))


@dataclass(frozen=True, repr=False)
class Corpus:
    """Texts and their labels. Every other column that is present has one value a text."""

    texts: Sequence[str]
    """Several text columns are joined here. Of a pair, this is the first text."""
    labels: Sequence[Any]
    """A string for each text or, if texts may have several labels or none, a sorted tuple of strings."""
    name: str = "corpus"
    schema: Schema = _ONE_TEXT
    inputs: Cells | None = None
    """The parsed cells of ``schema.inputs``, unless ``texts`` is the only one."""
    groups: Sequence[str] | None = None
    """Rows with the same value stay in one fold."""
    group_cells: Sequence[str] | None = None
    """Each row's group as it is written, or empty. ``groups`` has a stand-in there, and in a test file."""
    times: Sequence[float] | None = None
    """Seconds since 1970. A time without a zone counts as UTC."""
    ids: Sequence[str] | None = None
    held_out: Sequence[bool] | None = None
    """The rows that a ``split`` column or a test file keeps out of all training and choosing."""
    row_numbers: Sequence[int] | None = None
    """Where each text is in its file, counted from 1 as a spreadsheet does."""
    row_files: Sequence[str] | None = None
    """The file that each row number belongs to, if there are several."""
    notices: Sequence[str] = ()
    """What the reader chose, left out or merged."""
    unlabelled: "Corpus | None" = None
    """More rows with the same columns, whose labels are empty. ``take`` keeps them all."""
    picked: Sequence[bool] | None = None
    """The rows that a model picked for labelling, which are trained on and never scored."""
    uncorrected: Sequence[Any] | None = None
    """The labels as they were before ``--corrections``."""
    class_list: Mapping[str, tuple[str, ...]] | None = None
    """From ``--classes``: each class, with its name and any description as one text, then any examples."""
    teaches: bool = True
    """False if ``unlabelled`` has only the data's own rows without a label, which ask for no student."""

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}: {len(self)} texts, {len(label_counts(self.label_sets))} classes>"

    @property
    def multi_label(self) -> bool:
        """Whether a text may have several labels, or none."""
        return isinstance(next(iter(self.labels), None), tuple)

    @property
    def descriptions(self) -> Mapping[str, str]:
        """The classes that ``--classes`` describes."""
        found = {name: texts[0].partition(": ")[2] for name, texts in (self.class_list or {}).items()}
        return {name: description for name, description in found.items() if description}

    @property
    def label_sets(self) -> Sequence[tuple[str, ...]]:
        """The labels of each text as a tuple, also where each has one."""
        return self.labels if self.multi_label else [(label,) for label in self.labels]

    @property
    def cells(self) -> Cells:
        """The columns that a model of this corpus reads."""
        if self.inputs and sum(field.role == "text" for field in self.schema.inputs) > 1:
            return self.inputs
        return [self.texts, *(self.inputs or ())[1:]]

    @property
    def sides(self) -> Cells:
        """The texts that stand by themselves: ``texts`` and, for pairs, the second texts."""
        return [self.texts, *self._by_name("pair").values()]

    @property
    def text_pairs(self) -> Sequence[str] | None:
        """The second text of each pair."""
        return next(iter(self._by_name("pair").values()), None)

    @property
    def features(self) -> Mapping[Name, Sequence[str]]:
        """The categories, numbers and dates, by column name. A missing value is empty."""
        return self._by_name("category", "number", "code", "date")

    @property
    def text_column(self) -> Name:
        """The first, if there are several."""
        return self.schema.inputs[0].name

    @property
    def label_column(self) -> Name:
        """Labels from several columns go by the start that their names share, or by all the names."""
        return self.schema.labels.name

    @property
    def group_column(self) -> Name:
        return self.schema.group.name if self.schema.group else None

    @property
    def time_column(self) -> Name:
        return self.schema.time.name if self.schema.time else None

    def with_inputs(self, inputs: Mapping[Field, Sequence[str]]) -> "Corpus":
        """The same rows, with these columns for a model to read."""
        return replace(
            self,
            texts=joined_texts([cells for field, cells in inputs.items() if field.role == "text"]),
            schema=replace(self.schema, inputs=tuple(inputs)),
            inputs=list(inputs.values()) if len(inputs) > 1 else None,
        )

    def without_features(self, names: Collection[Name]) -> "Corpus":
        named = zip(self.schema.inputs, self.cells, strict=True)
        kept = {field: cells for field, cells in named if field.is_text or field.name not in names}
        unlabelled = self.unlabelled and self.unlabelled.without_features(names)
        return replace(self.with_inputs(kept), unlabelled=unlabelled)

    def take(self, rows: Sequence[int]) -> "Corpus":
        taken: dict[str, Any] = {}
        for name in _BY_ROW:
            if (values := getattr(self, name)) is not None:
                taken[name] = [values[row] for row in rows]
        inputs = self.inputs and [[column[row] for row in rows] for column in self.inputs]
        return replace(self, inputs=inputs, **taken)

    def followed_by(self, other: "Corpus") -> "Corpus":
        """These rows, then those of a corpus with the same schema."""
        joined: dict[str, Any] = {}
        for name in _BY_ROW:
            if (values := getattr(self, name)) is not None:
                joined[name] = [*values, *getattr(other, name)]
        inputs = self.inputs and [[*own, *more] for own, more in zip(self.inputs, other.cells, strict=True)]
        return replace(self, inputs=inputs, **joined)

    @cached_property
    def digest(self) -> str:
        """32 hex digits that change with the content, and not with the file's name or format."""
        columns = (self.texts, self.labels, self.text_pairs, self.groups, self.held_out)
        content: list[Any] = [None if column is None else list(column) for column in columns]
        parts = self._by_name("text")
        for key, named in (("text_parts", parts if len(parts) > 1 else {}), ("features", self.features)):
            if named:  # Only then: stored digests must keep their value.
                content.append({key: {column: list(values) for column, values in named.items()}})
        if self.times is not None:
            content.append({"times": list(map(float, self.times))})
        if any(self.picked or ()):
            content.append({"picked": list(self.picked or ())})
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]

    def _by_name(self, *roles: str) -> dict[Name, Sequence[str]]:
        named = zip(self.schema.inputs, self.cells, strict=True)
        return {field.name: cells for field, cells in named if field.role in roles}
