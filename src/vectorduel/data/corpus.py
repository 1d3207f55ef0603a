"""Labelled texts in memory."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

_COLUMNS = (
    "texts",
    "labels",
    "text_pairs",
    "groups",
    "held_out",
    "row_numbers",
    "row_files",
    "times",
    "group_cells",
)
_COLUMNS_BY_NAME = ("text_parts", "features")


def comparable(text: str) -> str:
    """What copies of a text have in common, whatever their case and spacing."""
    return " ".join(text.casefold().split())


def label_counts(label_sets: Iterable[Iterable[str]]) -> Counter[str]:
    """How many texts have each label."""
    return Counter(chain.from_iterable(label_sets))


@dataclass(frozen=True, repr=False)
class Corpus:
    """Texts and their labels. Every other column that is present has one value a text."""

    texts: Sequence[str]
    labels: Sequence[Any]
    """A string for each text or, if texts may have several labels or none, a sorted tuple of strings."""
    name: str = "corpus"
    text_pairs: Sequence[str] | None = None
    groups: Sequence[str] | None = None
    """Rows with the same value stay in one fold."""
    held_out: Sequence[bool] | None = None
    """The rows that a ``split`` column or a test file keeps out of all training and choosing."""
    row_numbers: Sequence[int] | None = None
    """Where each text is in its file, counted from 1 as a spreadsheet does."""
    text_column: str | int | None = None
    """The first, if there are several."""
    label_column: str | int | None = None
    """Labels from several columns go by the start that their names share, or by all names, with commas."""
    notices: Sequence[str] = ()
    """What the reader chose, left out or merged."""
    pair_column: str | int | None = None
    text_parts: Mapping[str, Sequence[str]] | None = None
    """Each text column by name, if there are several. ``texts`` then holds them joined."""
    features: Mapping[str, Sequence[str]] | None = None
    """Categories and numbers by column name, as they are written. A missing value is empty."""
    times: Sequence[float] | None = None
    """Seconds since 1970. A time without a zone counts as UTC."""
    time_column: str | int | None = None
    row_files: Sequence[str] | None = None
    """The file that each row number belongs to, if there are several."""
    group_column: str | int | None = None
    group_cells: Sequence[str] | None = None
    """Each row's group as it is written, or empty. ``groups`` has a stand-in there, and in a test file."""

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}: {len(self)} texts, {len(label_counts(self.label_sets))} classes>"

    @property
    def multi_label(self) -> bool:
        """Whether a text may have several labels, or none."""
        return isinstance(next(iter(self.labels), None), tuple)

    @property
    def label_sets(self) -> Sequence[tuple[str, ...]]:
        """The labels of each text as a tuple, also where each has one."""
        return self.labels if self.multi_label else [(label,) for label in self.labels]

    def take(self, rows: Sequence[int]) -> "Corpus":
        taken: dict[str, Any] = {}
        for name in _COLUMNS:
            if (values := getattr(self, name)) is not None:
                taken[name] = [values[row] for row in rows]
        for name in _COLUMNS_BY_NAME:
            if (columns := getattr(self, name)) is not None:
                taken[name] = {column: [values[row] for row in rows] for column, values in columns.items()}
        return replace(self, **taken)

    def followed_by(self, other: "Corpus") -> "Corpus":
        """These rows, then those of a corpus with the same columns in the same order."""
        joined: dict[str, Any] = {}
        for name in _COLUMNS:
            if (values := getattr(self, name)) is not None:
                joined[name] = [*values, *getattr(other, name)]
        for name in _COLUMNS_BY_NAME:
            if (columns := getattr(self, name)) is not None:
                pairs = zip(columns.items(), getattr(other, name).values(), strict=True)
                joined[name] = {column: [*values, *more] for (column, values), more in pairs}
        return replace(self, **joined)

    @cached_property
    def digest(self) -> str:
        """32 hex digits that change with the content, and not with the file's name or format."""
        columns = (self.texts, self.labels, self.text_pairs, self.groups, self.held_out)
        content: list[Any] = [None if column is None else list(column) for column in columns]
        for name in _COLUMNS_BY_NAME:  # Only those that are present: stored digests must keep their value.
            if (named := getattr(self, name)) is not None:
                content.append({name: {column: list(values) for column, values in named.items()}})
        if self.times is not None:
            content.append({"times": list(map(float, self.times))})
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]
