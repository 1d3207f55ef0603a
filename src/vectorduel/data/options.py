"""The options that say how labelled texts are read. Importing them loads no heavy library."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator

from vectorduel.utils.options import Flag, Options

READING = "Reading the data"
COLUMN, COLUMNS = Flag("COLUMN", READING), Flag("COLUMN", READING, repeat=True)


def _as_names(given: object) -> object:
    """Split ``"a,b"``. YAML and Python may give a name as a number or a boolean."""
    items = given.split(",") if isinstance(given, str) else given
    return [name for item in items if (name := str(item).strip())] if isinstance(items, Iterable) else items


NAMES = BeforeValidator(_as_names)


class FileOptions(Options):
    """How to get a table out of a file. Every command that reads one has these."""

    encoding: Annotated[str | None, Flag("NAME", READING)] = None
    """Such as cp1251 or gbk. UTF-8, UTF-16 and Windows-1252 are found."""


class ReadOptions(FileOptions):
    """What the columns of labelled data mean."""

    text: Annotated[str | int | list[str | int] | None, COLUMNS] = None
    """The column of texts: a name, or a position from 0. Found if left out."""
    label: Annotated[str | int | list[str | int] | None, COLUMNS] = None
    """The column of labels, or one for each class. Found if left out."""
    text_pair: Annotated[str | int | None, COLUMN] = None
    """The second text of each pair."""
    group: Annotated[str | int | None, COLUMN] = None
    """Rows with the same value here stay in one fold."""
    feature: Annotated[str | int | list[str | int] | None, COLUMNS] = None
    """Categories, numbers or dates to use beside the text. Add :category or :number to say which."""
    time: Annotated[str | int | None, COLUMN] = None
    """A column of dates. Models train on the past and score what follows."""
    time_format: Annotated[str | None, Flag("FORMAT", READING)] = None
    """How dates are written: day-first, month-first, or a pattern such as %d/%m/%Y. Found if left out."""
    id: Annotated[str | int | None, COLUMN] = None
    """The column that names each row in the files that list rows. Found where it is plain."""
    multi_label: Annotated[bool | None, Flag(panel=READING)] = None
    """Whether a text may have several labels, or none. Found if left out."""
    levels: Annotated[list[str] | None, NAMES, Flag("A,B", READING)] = None
    """The columns of a tree of categories, from the top down, in place of a label."""
    path_separator: Annotated[str | None, Flag("TEXT", READING)] = None
    """Each label is a path in a tree, with this between its levels, such as /."""
    test: Annotated[str | None, Flag("FILE", READING)] = None
    """Held-out rows, on which the recommended model is scored once."""
