"""From the values of a label column to classes, and the labels that cannot be trained on."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from vectorduel.data import names
from vectorduel.data.cells import Boolean, Integer, Nested, Number, plain_value
from vectorduel.data.corpus import Corpus, label_counts
from vectorduel.data.label_cells import LabelColumn, Value
from vectorduel.data.limits import MAX_CLASSES
from vectorduel.data.lists import Labels
from vectorduel.data.paths import STEP, nodes, split_path
from vectorduel.data.schema import LabelFormat
from vectorduel.data.table import listed
from vectorduel.utils.errors import InputError

# What may join the labels in a cell, and how many different cells must prove it before it is believed.
JOINERS = {"|": 1, "#": 1, ";": 1, "\n": 1, ",": 2, "+": 3, "/": 3, " ": 3}
_USUAL_JOINERS = "|#;\n,"
_MANY_WITHOUT = 0.2  # With a larger share of rows that say no to every class, "none" is an answer.
# From pandas, databases and spreadsheets. None and NA are often classes, and so stay.
_NO_VALUE = re.compile(r"nan|<na>|null|\\n|#n/a|#(div/0|value|ref|num|null)!|#name\?")
_PLACEHOLDERS = ("-1", "?", "-")  # Classes only beside other numbers or signs.
_TYPES = {Integer: "int", int: "int", Number: "float", float: "float", Boolean: "bool", bool: "bool"}


class ClassReader:
    """Turns a label column's values into classes, one value at a time. A class may be in any spelling."""

    def __init__(self, spelling: LabelFormat) -> None:
        self._joiner, self._classes = spelling.joiner, set(spelling.classes)
        self._known = spelling.spellings()
        self._are_names = _are_names(spelling.classes)
        self._separator = spelling.path_separator
        paths = spelling.classes if self._separator else ()
        self._new = {plain_value(node): node for path in paths for node in nodes(path)}
        self._read: dict[Value, Labels | None] = {None: None, "": (), (): ()}

    def __call__(self, value: Value) -> Labels | None:
        """The sorted classes, or None for a text that nobody has labelled."""
        if value not in self._read:
            labels = self._split(value) if isinstance(value, str) else value or ()
            self._read[value] = tuple(sorted(set(filter(None, map(self._class, labels))))) or None
        return self._read[value]

    def _split(self, text: str) -> Sequence[str]:
        """By the joiner of training. Another one counts where it gives classes that are known."""
        if self._separator or plain_value(text) in self._known:
            return [text]
        if self._joiner and self._joiner in text:
            return _parts(text, self._joiner)
        for joiner in JOINERS:
            are_known = [plain_value(part) in self._known for part in _parts(text, joiner)]
            if are_known and (all(are_known) or (any(are_known) and joiner in "|;")):
                return _parts(text, joiner)
        return [text]

    def _class(self, label: str) -> str | None:
        if label in self._classes:
            return str(label)
        if self._separator:
            return self._path(label)
        if (plain := plain_value(label)) in self._known:
            return self._known[plain]
        return None if _is_no_label(plain, self._are_names) else self._new.setdefault(plain, str(label))

    def _path(self, label: str) -> str | None:
        """The path down to its first missing name. Each node keeps the spelling in which it was first met."""
        path = ""
        for name in takewhile(
            lambda name: not _is_no_label(plain_value(name), True), split_path(label, self._separator)
        ):
            node = f"{path}{STEP}{name}" if path else name
            path = self._new.setdefault(plain_value(node), node)
        return path or None


def infer_paths(column: LabelColumn, separator: str, notices: list[str]) -> LabelFormat:
    """Add the classes of a tree to a column's format. The commonest path decides a node's spelling."""
    spelling = replace(column.format, path_separator=separator)
    read = ClassReader(spelling)
    classes = sorted(
        {path for value, _ in Counter(column.values).most_common() for path in read(value) or ()}
    )
    if classes and not any(STEP in path for path in classes):
        raise InputError(
            f"No label in {spelling.name!r} has a second level: {listed(list(map(repr, classes)), 5)}. "
            f"Check {'--levels' if spelling.layout == 'levels' else '--path-separator'}, or leave it out."
        )
    tops, rests = ({path.partition(STEP)[part] for path in classes} for part in (0, 2))
    if len(tops) == len(classes) > len(rests):
        notices.append("No top-level name has two children. Are the levels given from the top down?")
    return replace(spelling, classes=tuple(classes))


def infer_classes(
    column: LabelColumn, several: bool | None, verbatim: bool, notices: list[str]
) -> LabelFormat:
    """Add the joiner and the classes to a column's format. ``verbatim`` merges and drops none."""
    values = Counter(value for value in column.values if value is not None)
    joiner = _find_joiner(values, several, notices)
    if several is None:
        several = joiner is not None or _are_several(values, column.format)
    counts: Counter[str] = Counter()
    for value, count in values.items():
        labels = value if isinstance(value, tuple) else _parts(value, joiner) if joiner else [value]
        counts.update(dict.fromkeys(filter(None, labels), count))
    spellings = defaultdict(list)
    for label in sorted(counts, key=lambda label: (label.startswith("'"), -counts[label])):
        spellings[label if verbatim else plain_value(label)].append(str(label))

    are_names = _are_names([plain for plain in spellings if not _is_no_label(plain, True)])
    missing = [plain for plain in spellings if _is_no_label(plain, are_names) and not verbatim]
    if missing:
        notices.append(
            f"{listed([repr(spellings.pop(plain)[0]) for plain in missing])} is read as no label. "
            f"If it is a class, use --label {column.format.name}:verbatim."
        )
    if merged := [f"{other!r} as {same[0]!r}" for same in spellings.values() for other in same[1:]]:
        notices.append(
            f"Labels that differ only in how they are written are one class: read {listed(merged)}. "
            f"To keep them apart, use --label {column.format.name}:verbatim."
        )
    classes = tuple(sorted(same[0] for same in spellings.values()))
    return replace(column.format, several=several, joiner=joiner, classes=classes)


def label_type(cells: Sequence[str]) -> Any:
    """The type that all the labels of a column were given in, alone or in lists: a ``LabelFormat.type``."""
    given: set[type] = set(map(type, filter(None, cells))) - {Nested}
    for text in {text for text in cells if isinstance(text, Nested)}:
        given.update(map(type, json.loads(text)))
    types = {_TYPES.get(kind, "str") for kind in given}
    return "float" if types == {"int", "float"} else types.pop() if len(types) == 1 else "str"


def _are_names(classes: Collection[str]) -> bool:
    return bool(classes) and all(any(map(str.isalpha, name)) for name in classes)


def _is_no_label(plain: str, beside_names: bool) -> bool:
    return not plain or bool(_NO_VALUE.fullmatch(plain)) or (beside_names and plain in _PLACEHOLDERS)


def _find_joiner(values: Collection[Value], several: bool | None, notices: list[str]) -> str | None:
    """What stands between the labels of a cell, as in ``billing|login``."""
    cells = {value.lower() for value in values if value and isinstance(value, str)}
    has_decimal_commas = all(re.fullmatch(r"-?\d+(,[05])?", value) for value in cells)
    if several is False or (has_decimal_commas and not several):
        return None
    shown = {value.lower(): value for value in values if isinstance(value, str)}
    in_lists = {label.lower() for value in values if isinstance(value, tuple) for label in value}
    suspects: list[tuple[bool, int, str, str]] = []
    for joiner, needed in JOINERS.items():
        joined = {value: parts for value in cells if len(parts := _parts(value, joiner)) > 1}
        if not joined:
            continue
        is_usual = joiner in _USUAL_JOINERS
        alone = in_lists | {value.strip(joiner) for value in cells}
        moving = {parts[0] for parts in joined.values()} & {p for parts in joined.values() for p in parts[1:]}
        labels = alone | moving if is_usual else alone  # A step of a path would keep its place.
        proofs = sum(set(parts) <= labels for parts in joined.values())
        orders = Counter(map(frozenset, set(map(tuple, joined.values()))))
        shuffled = [value for value, parts in joined.items() if orders[frozenset(parts)] > 1]
        example = shown[min(shuffled or joined, key=lambda value: (len(value), value))]
        if proofs >= max(needed, len(joined) * (0.5 if is_usual else 0.8)) or (is_usual and shuffled):
            if not several:
                notices.append(
                    f"A cell such as {example!r} holds several labels. If not, use --no-multi-label."
                )
            return joiner
        shares_a_label = is_usual and any(labels.intersection(parts) for parts in joined.values())
        if is_usual or proofs * 2 >= len(joined) or shuffled:
            suspects.append((not (shares_a_label or not is_usual), len(suspects), joiner, example))
    if not suspects:
        return None
    is_slight, _, joiner, example = min(suspects)
    if several:
        return joiner
    if not is_slight:
        raise InputError(
            f"{example!r} could be one class, or several labels. Say which with --multi-label or "
            "--no-multi-label."
        )
    notices.append(f"{example!r} is read as one class. If it is several labels, use --multi-label.")
    return None


def _parts(value: str, joiner: str) -> list[str]:
    return [part.strip() for part in value.split(joiner) if part.strip()]


def _are_several(values: Counter[Any], spelling: LabelFormat) -> bool:
    """Whether lists or columns show that a text may have more than one label, or none."""
    if spelling.layout in ("flags", "vector") and values[()] > values.total() * _MANY_WITHOUT:
        return True
    return any(isinstance(value, tuple) and len(set(value)) > 1 for value in values)


def check_classes(corpus: Corpus) -> None:
    """Refuse labels that no model can be trained on.

    A column is taken for ids when over 80% of its values differ, and it has 20 rows or is called an id.
    """
    column = f"Column {corpus.label_column!r} of {corpus.name}"
    sets = corpus.label_sets
    classes, rows = len(label_counts(sets)), len(corpus)
    called_id = re.search(r"(^|_)id$", names.plain(str(corpus.label_column)))
    if classes > max(rows, sum(map(len, sets))) * 0.8 and (rows >= 20 or called_id):
        raise InputError(
            f"{column} has {classes:,} different values in {rows:,} rows, so it is an id or a text, "
            "and not a label. Name the label column with --label."
        )
    if classes > MAX_CLASSES:
        raise InputError(
            f"{column} has {classes:,} classes, over the limit of {MAX_CLASSES:,}. "
            "Name another column with --label, or merge the rare classes."
        )
    held_out: Sequence[bool] = corpus.held_out or [False] * rows
    trained = label_counts(labels for labels, held in zip(sets, held_out, strict=True) if not held)
    if len(trained) < 2:
        raise InputError(
            f"{column} has a single class to train on, {min(trained, default='')!r}, but two are needed. "
            "Add rows of another class, or name another column with --label."
        )
