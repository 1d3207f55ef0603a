"""The column that says which rows are for training, and which are held out."""

from collections.abc import Collection, Sequence

from vectorduel.data import names
from vectorduel.data.columns import Columns
from vectorduel.data.label_cells import Value
from vectorduel.data.table import listed
from vectorduel.utils.errors import InputError

_OTHER_NAMES = names.vocabulary("split splits set subset partition fold dataset data_type usage")
_SHORT = {"trn": "train", "tr": "train", "tst": "test", "te": "test", "held_out": "test", "heldout": "test"}


def find_split(columns: Columns, taken: Collection[int | None]) -> int | None:
    """The column ``split``, or one with a name such as ``set`` that holds training rows and others."""
    if (column := columns.find("split")) is not None:
        return None if column in taken else column
    for j in range(columns.width):
        title = columns.title(j)
        if j not in taken and (names.plain(title) in _OTHER_NAMES or names.is_one_of(title, _OTHER_NAMES)):
            present = set(_splits(list(set(columns.values(j))))) - {""}
            if present <= names.SPLITS and present & names.TRAIN and present - names.TRAIN:
                return j
    return None


def held_out_rows(columns: Columns, column: int, notices: list[str]) -> list[bool] | None:
    """Test rows are held out. Validation rows are held out only if there are no test rows."""
    splits, name = _splits(columns.values(column)), columns.name(column)
    present = set(splits)
    if not present & names.SPLITS:
        if len(present - {""}) > 1 and not (len(present) > 3 and all(map(str.isdigit, present))):
            raise InputError(
                f"Column {name!r} holds {listed(list(map(repr, sorted(present))))}, so it is not clear which "
                "rows to hold out. Write train and test there, give the test rows with --test, or remove "
                "the column."
            )
        notices.append(f"The {name!r} column was not used: its values are not train, validation or test.")
        return None
    for (number, _), split in zip(columns.rows, splits, strict=True):
        if split not in names.SPLITS:
            raise InputError(f"Row {number} has the split {split!r}. Use train, validation or test.")
    held = present & names.TEST or present & names.VALIDATION
    if held in (set(), present):
        return None
    if names.plain(str(name)) != "split":
        notices.append(f"Column {name!r} says which rows are held out.")
    if present & names.VALIDATION:
        use = "held out, as there are no test rows" if held <= names.VALIDATION else "trained on"
        notices.append(f"The validation rows are {use}.")
    return [split in held for split in splits]


def without_test_placeholders(values: list[Value], splits: Sequence[str]) -> list[Value]:
    """Data sets that hide their test labels give each test row -1, or nothing."""
    is_test = [split in names.TEST for split in _splits(splits)]
    are_empty = not any(value for value, test in zip(values, is_test, strict=True) if test)
    if are_empty or [value in ("-1", "-1.0", ("-1",)) for value in values] == is_test:
        return [None if test else value for value, test in zip(values, is_test, strict=True)]
    return values


def _splits(cells: Sequence[str]) -> list[str]:
    """``trn`` and ``Train set`` are ``train``. A cell that names no split stays as it is."""
    known = {text: _SHORT.get(names.plain(text)) or names.split_in(text) for text in set(cells)}
    return [known[text] or text.strip() for text in cells]
