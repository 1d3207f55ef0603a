"""A table's columns, and which holds the texts: by the user's word, by name, and last by content."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from statistics import fmean

from vectorduel.data import names
from vectorduel.data.cells import Nested
from vectorduel.data.limits import MAX_TEXT, check_length
from vectorduel.data.schema import Name
from vectorduel.data.table import SAMPLE, Row, at, listed
from vectorduel.utils.errors import InputError

# A word starts with a letter. Chinese, Japanese and Thai have no spaces, so two characters count as one.
_WORD = re.compile(
    r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|(?<!\S)[^\w\s]*[^\W\d_][^\s\u0e00-\u0e7f\u3040-\u9fff]*"
)

Names = Name | Sequence[str | int]


def as_columns(columns: Names) -> list[str | int]:
    """None, one column or several, as a list."""
    if columns is None:
        return []
    return list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]


@dataclass(frozen=True)
class Columns:
    header: list[str] | None
    rows: Sequence[Row]

    def __post_init__(self) -> None:
        if not self.rows:
            raise InputError("It has no rows of data.")

    @property
    def width(self) -> int:
        return len(self.header) if self.header is not None else max(len(cells) for _, cells in self.rows)

    def name(self, column: int) -> str | int:
        """A column without a name goes by its position, from 0."""
        return at(self.header or [], column) or column

    def title(self, column: int) -> str:
        return str(self.name(column))

    def values(self, column: int) -> list[str]:
        return [at(cells, column) for _, cells in self.rows]

    def trimmed(self, column: int) -> list[str]:
        return [value.strip() for value in self.values(column)]

    def strings(self, column: int) -> list[str]:
        """The values of a column in which a list, or a text over the limit, is an error."""
        values = self.values(column)
        for (number, _), value in zip(self.rows, values, strict=True):
            if isinstance(value, Nested):
                raise InputError(
                    f"Row {number} has a list in column {self.name(column)!r}. Keep one value a row."
                )
            if len(value) > MAX_TEXT:
                check_length(len(value), f"Row {number}")
        return values

    def find(self, name: str) -> int | None:
        """The column of exactly this name or, failing that, of this name in another case or spacing."""
        for spell in (str, names.plain):
            found = [j for j, own in enumerate(self.header or []) if spell(own) == spell(name)]
            if len(found) > 1:
                raise InputError(
                    f"Columns {listed(found)} (counted from 0) are all called {name!r}. "
                    "Rename one, or give a position, as in --text 0 --label 1."
                )
            if found:
                return found[0]
        return None

    def find_field(self, name: str) -> int | None:
        """As ``find``, but a JSON field goes by its last part too: text for data.text, and the reverse."""
        if (column := self.find(name)) is not None:
            return column
        last = name.rpartition(".")[2]
        inner = [j for j, own in enumerate(self.header or []) if own == last or own.endswith(f".{name}")]
        return inner[0] if len(inner) == 1 else None

    def given(self, name: str | int, flag: str) -> int:
        column = self.find_field(name) if isinstance(name, str) else None
        if column is None and str(name).isdecimal() and int(name) < self.width:
            column = int(name)
        if column is None:
            nearest = get_close_matches(str(name), self.header or [], n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            raise InputError(f"It has no column {name!r} for {flag}.{hint} {self.describe()}")
        return column

    def text(self, taken: set[int | None]) -> int:
        for name in ("text", *names.PAIRS):
            if (column := self.find(name)) is not None and column not in taken:
                return column
        free = self.free(taken)
        if len(free) > 1:
            free = [j for j in free if names.plain(self.title(j)) != "label"]
        elif self.width == 1 and self.named(free, names.LABEL) and self.words(0) < 2:
            free = []  # Labels, saved without their texts.
        words = {j: self.words(j) for j in free}
        if len(free) == 1 and (self.width == 1 or words[free[0]] >= 2 or self.named(free, names.TEXT)):
            return free[0]
        named = [j for j in self.named(free, names.TEXT) if words[j] >= min(2, max(words.values()))]
        prose = [j for j in free if words[j] >= 1.2 and not self.named([j], names.LABEL)]
        prose = [j for j in prose if not self.is_categorical(j)] or prose
        longest = [j for j in prose if words[j] * 2 > max(words[k] for k in prose)]
        outer = [j for j in named if "." not in self.title(j)]  # body, before user.description.
        return self.only(outer or named or longest, "text", " Give it twice to use both.")

    def text_pair(self, text: int) -> int | None:
        column = self.find(names.PAIRS.get(names.plain(self.title(text)), "text_pair"))
        return None if column == text else column

    def id(self, taken: set[int | None]) -> int | None:
        """The column ``id``, or the only one named as ``ticket_id`` is, if no two rows share a value."""
        named = [j for j in range(self.width) if j not in taken and names.is_id(self.title(j))]
        named = [j for j in named if names.plain(self.title(j)) == "id"] or named
        unique = [j for j in named if not self.is_bookkeeping(j) or self.title(j) == "_id"]
        unique = [j for j in unique if self._are_distinct(j)]
        return unique[0] if len(unique) == 1 else None

    def _are_distinct(self, column: int) -> bool:
        """Each of several files may count its rows from 1."""
        cells = [(getattr(number, "file", None), at(row, column)) for number, row in self.rows]
        cells = [(file, value) for file, value in cells if value.strip() and not isinstance(value, Nested)]
        return len(set(cells)) == len(cells) > len(self.rows) / 2

    def other_texts(self, taken: set[int | None]) -> list[int]:
        """The columns of prose that have no use."""
        free = [j for j in self.free(taken) if not self.is_bookkeeping(j)]
        named = self.named(free, names.TEXT | names.TITLE)
        prose = [j for j in free if self.words(j) >= (1.2 if j in named else 2.5)]
        written = [j for j in prose if not all(value[0] in "[{" for value in self.sample(j))]
        return [j for j in written if j in named or len(set(self.sample(j))) > len(self.sample(j)) / 4]

    def sample(self, column: int) -> list[str]:
        values = (at(cells, column) for _, cells in self.rows[:: 1 + len(self.rows) // SAMPLE])
        return [value for value in values if value.strip()]

    def free(self, taken: set[int | None]) -> list[int]:
        """The columns that have no other use, and that hold plain values."""
        samples = {j: self.sample(j) for j in range(self.width) if j not in taken}
        least = min(len(self.rows), SAMPLE) / 10
        return [
            j
            for j, values in samples.items()
            if (isinstance(self.name(j), str) or len(values) > least or self.width == 1)
            and not any(isinstance(value, Nested) for value in values)
        ]

    def named(self, columns: list[int], known: frozenset[str]) -> list[int]:
        return [j for j in columns if names.is_one_of(self.title(j), known)]

    def words(self, column: int) -> float:
        return fmean([len(_WORD.findall(value[:2000])) for value in self.sample(column)] or [0])

    def is_bookkeeping(self, column: int) -> bool:
        return names.is_bookkeeping(self.title(column))

    def is_categorical(self, column: int) -> bool:
        values = list(filter(str.strip, self.values(column)))
        return 2 <= len(set(values)) <= max(2, len(values) * 0.6)

    def only(self, columns: list[int], role: str, hint: str = "") -> int:
        if len(columns) == 1:
            return columns[0]
        if columns:
            choices = " or ".join(repr(self.name(j)) for j in columns[:8])
            raise InputError(
                f"The {role} could be in column {choices}. Choose with --{role}.{hint} {self.describe()}"
            )
        raise InputError(f"No column looks like the {role}. Name it with --{role}. {self.describe()}")

    def describe(self) -> str:
        if self.header is None:
            first = self.rows[0][1]
            shown = [f"{j} ({at(first, j)[:25]!r})" for j in range(self.width)]
            return f"No header was found, so its columns go by position: {listed(shown, 30)}."
        return f"Its columns are: {listed([repr(self.name(j)) for j in range(self.width)], 30)}."
