"""What each column means and how its cells are spelt. It is inferred at training, and kept in the model.

Parsing never infers. It goes cell by cell, so that no row depends on another.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from vectorduel.data.cells import BOOLEANS, Number, as_number, cell, is_missing, plain_value
from vectorduel.data.paths import STEP, split_path
from vectorduel.data.times import TIME_HINT, as_iso, read_time
from vectorduel.utils.errors import InputError

Name = str | int | None
"""A column's name; its position from 0, if the file had no header; or None if that is not known."""

Cells = Sequence[Sequence[str]]
"""The cells of each column that a model reads, in the order of ``Schema.inputs``."""

Role = Literal["text", "pair", "category", "number", "code", "date", "time", "group", "id"]
"""A ``code`` is a whole number that may be a quantity or a category, and is used as both.
A ``date`` is a feature, while the ``time`` orders the rows."""

Layout = Literal["cell", "brackets", "vector", "flags", "slots", "votes", "levels", "tool", "unknown"]
"""Labels are in a plain ``cell`` or a list; in a list without quotes; in a ``vector`` such as ``[0, 1, 1]``;
in a column for each class, each label, each rater or each level; or in the export of a labelling tool. A
model that was saved without a schema has an ``unknown`` layout, which is then found as in training."""

_TYPES: dict[str, Callable[[str], object]] = {"str": str, "int": int, "float": float, "bool": "True".__eq__}


@dataclass(frozen=True)
class Field:
    """A column with a use other than the labels."""

    role: Role
    name: Name = None
    format: str = ""
    """A number's decimal mark. For a date, a ``strptime`` pattern, ``day-first`` or ``month-first``."""
    missing: tuple[str, ...] | None = ()
    """The words that stood for a missing number in training. None in a lenient schema, which takes any."""

    @property
    def is_text(self) -> bool:
        return self.role in ("text", "pair")

    @property
    def option(self) -> str:
        """The option that names this column."""
        if self.role in ("category", "number", "code", "date"):
            return "feature"
        return "text_pair" if self.role == "pair" else self.role

    @property
    def flag(self) -> str:
        return f"--{self.option.replace('_', '-')}"

    def parse(self, cells: Sequence[str], numbers: Sequence[int] | None = None) -> list[str]:
        """The cells in one spelling: numbers as Python writes them, dates in ISO 8601, missing ones empty.

        A cell that does not fit is refused, with its row's number from ``numbers`` or else counted from 1.
        """
        if self.is_text:
            return list(cells)
        if self.role == "group" and self.missing is not None:  # pandas writes 7.0 in a column with gaps.
            return [re.sub(r"^(\d+)\.0$", r"\1", text.strip()) for text in cells]
        if self.role in ("category", "group", "id"):
            return [text.strip() for text in cells]
        read = self._date if self.role in ("date", "time") else self._number
        known: dict[tuple[type, str], str | None] = {}
        parsed = []
        for number, text in zip(numbers or range(1, len(cells) + 1), cells, strict=True):
            if (key := (type(text), text)) not in known:
                known[key] = "" if is_missing(text) else read(text)
            if (value := known[key]) is None:
                raise InputError(f"Row {number} has {text[:60]!r} in column {self.name!r}, {self._misfit()}")
            parsed.append(value)
        return parsed

    def _number(self, text: str) -> str | None:
        """``12.5`` has only one reading, and gets it beside decimal commas too."""
        if number := as_number(text, self.format) or as_number(text, "." if self.format == "," else ","):
            return number
        word = plain_value(text)
        if self.missing is not None and word in self.missing:
            return ""
        return Number(BOOLEANS[word]) if word in BOOLEANS else "" if self.missing is None else None

    def _date(self, text: str) -> str | None:
        seconds = read_time(text, self.format)
        return None if seconds is None else as_iso(seconds)

    def _misfit(self) -> str:
        if self.role in ("date", "time"):
            wanted = f"in the format {self.format}" if self.format else "with a year, and only one reading"
            return f"which is not a date {wanted}. {TIME_HINT}"
        return (
            "which is not a number. Empty the cell if the value is not known, or train with "
            f"--feature {self.name}:category."
        )


@dataclass(frozen=True)
class LabelFormat:
    """Where the labels are, how they are spelt, and which classes there are."""

    name: Name = None
    """What ``--label`` calls them."""
    layout: Layout = "cell"
    columns: tuple[str, ...] = ()
    """The columns, if there are several."""
    prefix: str = ""
    """What the names of the flags' columns have before the class, such as ``cats.``."""
    no: str = ""
    """How a flag says no. Unless that is an empty cell, a row of empty cells has not been labelled."""
    other_flags: tuple[str, ...] = ()
    """The columns of flags that training saw and did not take for classes."""
    width: int = 0
    """The length of a vector."""
    several: bool = False
    """Whether a text may have several labels, or none."""
    joiner: str | None = None
    """What stands between the labels of a cell."""
    classes: tuple[str, ...] = ()
    """Sorted as text."""
    type: Literal["str", "int", "float", "bool"] = "str"
    """The labels' type, if they were given in Python. Those of a file are text."""
    order: tuple[str, ...] = ()
    """The steps of the scale, if the labels have an order."""
    path_separator: str = ""
    """What stands between the levels, if the labels are paths in a tree."""

    def value(self, name: str) -> object:
        """The label of this class, in the type that training was given."""
        return _TYPES[self.type](name)

    def spellings(self) -> dict[str, str]:
        """Each class by its ``plain_value``. True and false go by 1 and 0 too, and the reverse."""
        found = {plain_value(name): name for name in self.classes}
        if found.keys() == {"true", "false"}:
            return found | {"1": found["true"], "0": found["false"]}
        if found.keys() == {"1", "0"}:
            return found | {"true": found["1"], "false": found["0"]}
        return found

    def name_of(self, label: object) -> str:
        """The class of a label in any type or spelling. A label that is no class comes back as text."""
        text = str(cell(label)).strip()
        text = STEP.join(split_path(text, self.path_separator)) if self.path_separator else text
        return text if text in self.classes else self.spellings().get(plain_value(text), text)


@dataclass(frozen=True)
class Schema:
    """The columns of a model's training data."""

    inputs: tuple[Field, ...] = (Field("text"),)
    """What a model reads: the texts, any second text of a pair, then the features."""
    labels: LabelFormat = LabelFormat()
    time: Field | None = None
    group: Field | None = None
    id: Field | None = None

    @property
    def is_pair(self) -> bool:
        return any(field.role == "pair" for field in self.inputs)

    @property
    def texts(self) -> tuple[Field, ...]:
        return tuple(field for field in self.inputs if field.is_text)

    @property
    def features(self) -> tuple[Field, ...]:
        return tuple(field for field in self.inputs if not field.is_text)

    @property
    def fields(self) -> tuple[Field, ...]:
        return (*self.inputs, *filter(None, (self.time, self.group, self.id)))

    def parse(self, cells: Cells) -> list[list[str]]:
        """The cells of ``inputs``, as a scorer takes them. Parsing them again changes nothing."""
        return [field.parse(column) for field, column in zip(self.inputs, cells, strict=True)]

    def with_classes(self, classes: Sequence[str], several: bool) -> "Schema":
        """The schema for these classes. If some were renamed to words, the labels are now text."""
        labels = replace(self.labels, classes=tuple(classes), several=several)
        is_typed = all(
            name in ("True", "False") if labels.type == "bool" else as_number(name, ".") for name in classes
        )
        return replace(self, labels=labels if is_typed else replace(labels, type="str"))
