"""What the values of a label column and a split column mean, and which of them cannot be trained on."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from vectorduel.data import names
from vectorduel.data.corpus import Corpus, label_counts
from vectorduel.data.label_columns import LabelColumn, Value
from vectorduel.data.limits import MAX_CLASSES
from vectorduel.data.table import listed
from vectorduel.utils.errors import InputError

# What may join the labels in a cell, and how many different cells must prove it before it is believed.
JOINERS = {"|": 1, "#": 1, ";": 1, "\n": 1, ",": 2, "+": 3, "/": 3, " ": 3}
_USUAL_JOINERS = "|#;\n,"
_MANY_WITHOUT = 0.2  # With a larger share of rows that say no to every class, "none" is an answer.


def held_out_rows(values: Sequence[str], numbers: Sequence[int], notices: list[str]) -> list[bool] | None:
    """Test rows are held out. Validation rows are held out only if there are no test rows."""
    splits = [value.strip().lower() for value in values]
    present = set(splits)
    if not present & names.SPLITS:
        notices.append("The 'split' column was not used: its values are not train, validation or test.")
        return None
    for number, split in zip(numbers, splits, strict=True):
        if split not in names.SPLITS:
            raise InputError(f"Row {number} has the split {split!r}. Use train, validation or test.")
    held = present & names.TEST or present & names.VALIDATION
    if held in (set(), present):
        return None
    if present & names.VALIDATION:
        use = "held out, as there are no test rows" if held <= names.VALIDATION else "trained on"
        notices.append(f"The validation rows are {use}.")
    return [split in held for split in splits]


def without_test_placeholders(values: list[Value], splits: Sequence[str]) -> list[Value]:
    """Data sets that hide their test labels give each test row -1, or nothing. Elsewhere -1 is a class."""
    is_test = [split.strip().lower() in names.TEST for split in splits]
    are_empty = not any(value for value, test in zip(values, is_test, strict=True) if test)
    if are_empty or [value in ("-1", "-1.0", ("-1",)) for value in values] == is_test:
        return [None if test else value for value, test in zip(values, is_test, strict=True)]
    return values


def find_joiner(
    files: Sequence[LabelColumn], several: bool | None, known: Collection[str], notices: list[str]
) -> str | None:
    """What stands between the labels of a cell, as in ``billing|login``. A doubt gets a notice."""
    values = {value for file in files for value in file.values if value}
    cells = {value for value in values if isinstance(value, str) and value not in known}
    has_decimal_commas = all(re.fullmatch(r"-?\d+(,[05])?", value) for value in cells)
    if several is False or (has_decimal_commas and not several):
        return None
    in_lists = {*known, *(label for value in values if isinstance(value, tuple) for label in value)}
    suspects = []
    for joiner, needed in JOINERS.items():
        joined = {value: parts for value in cells if len(parts := _parts(value, joiner)) > 1}
        alone = in_lists | {value.strip(joiner) for value in cells}
        proofs = _proofs(joined.values(), alone, joiner in _USUAL_JOINERS)
        if proofs >= max(needed, len(joined) * (0.5 if joiner in _USUAL_JOINERS else 0.8)):
            example = min(joined, key=lambda value: (len(value), value))
            if not several:
                notices.append(
                    f"A cell such as {example!r} holds several labels. If not, use --no-multi-label."
                )
            return joiner
        if proofs * 2 >= len(joined) > 0 or (joined and joiner in _USUAL_JOINERS):
            suspects.append((joiner, min(joined)))
    if suspects and not several:
        notices.append(
            f"{suspects[0][1]!r} is read as one class. If it is several labels, use --multi-label."
        )
    return suspects[0][0] if suspects and several else None


def _parts(value: str, joiner: str) -> list[str]:
    return [part.strip() for part in value.split(joiner) if part.strip()]


def _proofs(joined: Collection[list[str]], alone: set[str], may_move: bool) -> int:
    """The joined cells in which each part is a label by itself: it stands alone, or both first and later."""
    moving = {parts[0] for parts in joined} & {part for parts in joined for part in parts[1:]}
    labels = alone | moving if may_move else alone
    return sum(set(parts) <= labels for parts in joined)


def are_several(files: Sequence[LabelColumn]) -> bool:
    """Whether lists or columns show that a text may have more than one label, or none."""
    lists = [value for file in files for value in file.values if isinstance(value, tuple)]
    are_flags = any(file.are_flags for file in files)
    return any(len(set(value)) > 1 for value in lists) or (
        are_flags and lists.count(()) > len(lists) * _MANY_WITHOUT
    )


def label_set(value: Value, joiner: str | None, known: Collection[str]) -> tuple[str, ...]:
    if isinstance(value, str):
        value = tuple(_parts(value, joiner)) if joiner and value not in known else (value,)
    return tuple(sorted(set(value or ()) - {""}))


def plain_label(label: str) -> str:
    """What the spellings of a label have in common, whatever their case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", label).lower().split())


def with_one_spelling(corpus: Corpus) -> Corpus:
    """Labels that differ only in case, spacing or Unicode form become their commonest spelling."""
    spellings = defaultdict(list)
    for label, _ in label_counts(corpus.label_sets).most_common():
        spellings[plain_label(label)].append(label)
    merged = {other: same[0] for same in spellings.values() for other in same[1:]}
    if not merged:
        return corpus
    changes = listed([f"{other!r} as {kept!r}" for other, kept in merged.items()])
    notice = f"Labels that differ only in case or spacing are one class: read {changes}."
    sets = [tuple(sorted({merged.get(label, label) for label in labels})) for labels in corpus.label_sets]
    labels = sets if corpus.multi_label else [label for (label,) in sets]
    return replace(corpus, labels=labels, notices=[*corpus.notices, notice])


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
