"""Finding a model's labels in rows that come after training: a test file, or data to evaluate on."""

from collections.abc import Collection
from dataclasses import replace

from vectorduel.data import names
from vectorduel.data.cells import plain_value
from vectorduel.data.columns import Columns
from vectorduel.data.label_cells import LabelColumn, read_labels
from vectorduel.data.label_columns import given_labels, is_flag, same_stem
from vectorduel.data.labels import ClassReader
from vectorduel.data.readers.shapes import tool_labels
from vectorduel.data.schema import LabelFormat, Name
from vectorduel.data.table import listed
from vectorduel.utils.errors import InputError


def labels_called(name: str | int, trained: LabelFormat, columns: Columns, notices: list[str]) -> LabelColumn:
    """The labels of this name, in the layout of training. Other columns side by side may have their own."""
    if found := tool_labels(columns, name):
        return found
    is_as_trained = names.plain(str(name)) == names.plain(str(trained.name))
    if is_as_trained and (positions := _trained_columns(trained, columns, notices)):
        return read_labels(trained, columns, positions)
    if trained.path_separator and "," in str(name) and columns.find(str(name)) is None:
        levels = [columns.given(level.strip(), "--label") for level in str(name).split(",")]
        return read_labels(replace(trained, layout="levels"), columns, levels)
    is_repeated = len(same_stem(columns, names.plain(str(name)))) > 1 and trained.several
    is_one_column = isinstance(name, int) or (
        (columns.header or []).count(name) < 2 and columns.find_field(name) is not None
    )
    if trained.layout == "unknown" or not is_one_column or (is_repeated and not is_as_trained):
        return given_labels(columns, name, trained.several or None)
    in_one_column = replace(trained, layout="cell") if trained.columns else trained
    return read_labels(in_one_column, columns, [columns.given(name, "--label")])


def label_name(trained: LabelFormat, columns: Columns, taken: Collection[int | None]) -> Name:
    """What the labels are called here: as in training, or by a usual name. None if there are none.

    They are never found by content alone, as a column of predictions looks the same.
    """
    name = trained.name
    if isinstance(name, int):
        if columns.header is None and name < columns.width and name not in taken:
            return name
    elif name is not None:
        if _trained_columns(trained, columns, []) or tool_labels(columns, name):
            return name
        try:
            if set(taken).isdisjoint(labels_called(name, trained, columns, []).positions):
                return name
        except InputError:
            if columns.find(name) is not None:  # It is there, and something is wrong with it.
                raise
    free = [j for j in range(columns.width) if j not in taken and not columns.is_bookkeeping(j)]
    named = [j for j in columns.named(free, names.ANY_LABEL) if _share_of_classes(trained, columns, j)]
    return columns.name(columns.only(named, "label")) if named else None


def likely_labels(trained: LabelFormat, columns: Columns, taken: Collection[int | None]) -> list[Name]:
    """The columns that mostly hold the model's classes, and so might be labels."""
    free = [j for j in range(columns.width) if j not in taken and not columns.is_bookkeeping(j)]
    return [columns.name(j) for j in free if _share_of_classes(trained, columns, j) > 0.5]


def _share_of_classes(trained: LabelFormat, columns: Columns, column: int) -> float:
    sample = replace(columns, rows=[(1, [text]) for text in columns.sample(column) or [""]])
    try:
        values = read_labels(replace(trained, layout="cell"), sample, [0]).values
    except InputError:
        return 0
    read, classes = ClassReader(trained), set(trained.classes)
    return sum(not classes.isdisjoint(read(value) or ()) for value in values) / len(values)


def _trained_columns(trained: LabelFormat, columns: Columns, notices: list[str]) -> list[int]:
    """The positions of labels that were side by side. Empty if this table does not have them so."""
    if not trained.columns:
        return []
    if trained.layout == "levels":  # Without all of them, a name would stand at the wrong level.
        levels = [j for title in trained.columns if (j := columns.find_field(title)) is not None]
        return levels if len(levels) == len(trained.columns) else []
    if trained.layout != "flags" and (numbered := same_stem(columns, names.plain(str(trained.name)))):
        return numbered if len(numbered) > 1 else []
    found = {title: columns.find(title) for title in trained.columns}
    positions = [j for j in found.values() if j is not None]
    if trained.layout != "flags" or not any(is_flag(columns, j) for j in positions):
        return positions if trained.layout != "flags" or len(positions) == len(found) else []

    known = set(map(plain_value, trained.other_flags))
    new = [
        j for j in range(columns.width) if j not in positions and plain_value(columns.title(j)) not in known
    ]
    new = [
        j for j in new if any(columns.trimmed(j)) and is_flag(columns, j) and not columns.is_bookkeeping(j)
    ]
    is_family = bool(trained.prefix) and "," not in str(trained.name)
    kin = [j for j in new if is_family and columns.title(j).startswith(trained.prefix)]
    strange = listed([repr(columns.name(j)) for j in new if j not in kin])
    gone = [repr(title) for title, j in found.items() if j is None]
    if gone and not trained.prefix.endswith("."):  # A JSON object may leave out the classes that are false.
        raise InputError(
            f"It has no column {listed(gone)}, which is one of the classes. "
            + (
                f"If that is now called {strange}, rename it."
                if strange
                else "Add it, with 1 or 0 in each row."
            )
        )
    notice = f"Column {strange} looks like a class that was not in training, and was not read."
    if strange and notice not in notices:
        notices.append(notice)
    return [*positions, *kin]
