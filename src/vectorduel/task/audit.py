"""What in a corpus would make its scores mislead, found before any training."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

from vectorduel.data.corpus import Corpus, comparable, label_counts
from vectorduel.data.table import RowNumber, counted, listed, places

IMBALANCED = 10  # The largest class over the smallest.
_AGREEMENT = 0.85  # Cohen's kappa, between rows that a feature takes for alike.
_LEAST_ROWS = 8
_NO_VALUE = re.compile(r"nan|NaN|#N/A|#(DIV/0|VALUE|REF|NUM|NULL)!|#NAME\?")  # From pandas and spreadsheets.


@dataclass(frozen=True)
class Audit:
    """The counts and warnings that ``inspect`` and the report show."""

    name: str
    documents: int
    text_column: str | int | None
    label_column: str | int | None
    class_counts: dict[str, int]
    """Largest first, held-out rows included."""
    imbalance: float
    """The size of the largest class over that of the smallest."""
    held_out: int
    duplicates: int
    """Rows that repeat an earlier text, apart from case and spacing."""
    conflicts: int
    """Texts that stand under more than one label."""
    overlap: int
    """Held-out rows whose text is also a training text."""
    empty_texts: int
    """Texts in the corpus without a letter or a digit."""
    small_classes: list[str]
    """Classes with fewer training rows than there are folds."""
    warnings: list[str]
    """What the reader left out or changed, then each finding as a sentence."""
    multi_label: bool = False
    text_columns: Sequence[str | int] = ()
    feature_columns: Sequence[str] = ()
    time_column: str | int | None = None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def audit(corpus: Corpus, folds: int = 5) -> Audit:
    """Count the classes, copies and conflicts, and warn of what would mislead.

    Labels such as ``1`` and ``1.0``, or ``paid`` and ``paid.``, stay apart and get a warning. So does ``nan``
    or ``#N/A``, which is a class until its cells are emptied.
    """
    sets = corpus.label_sets
    numbers = corpus.row_numbers or range(1, len(corpus) + 1)
    held = corpus.held_out or [False] * len(corpus)
    counts = dict(sorted(label_counts(sets).items(), key=lambda item: (-item[1], item[0])))
    training = label_counts(labels for labels, out in zip(sets, held, strict=True) if not out)
    pairs = corpus.text_pairs or [""] * len(corpus)

    same: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, texts in enumerate(zip(corpus.texts, pairs, strict=True)):
        same[tuple(map(comparable, texts))].append(row)
    repeated = [rows for rows in same.values() if len(rows) > 1]
    duplicates = sorted(row for rows in repeated for row in rows[1:])
    conflicts = [rows for rows in repeated if len({sets[row] for row in rows}) > 1]
    overlap = sorted(row for rows in repeated if not all(held[r] for r in rows) for row in rows if held[row])
    empty = [row for row, text in enumerate(corpus.texts) if not any(map(str.isalnum, text))]
    small = [label for label in counts if 0 < training[label] < folds]
    unseen = [label for label in counts if not training[label]]
    bare = {label: re.sub(r"\.0*$", "", label) for label in counts}
    alike = [
        f"{label!r} and {short!r}" for label, short in bare.items() if short != label and short in counts
    ]
    no_values = {label for label in counts if _NO_VALUE.fullmatch(label)}
    missing = [row for row, labels in enumerate(sets) if not no_values.isdisjoint(labels)]
    unlabelled = [row for row, labels in enumerate(sets) if not labels]
    largest, smallest = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    most, least = counts[largest], counts[smallest]

    def where(rows: Sequence[int]) -> str:
        files = corpus.row_files
        return places([RowNumber.of(files[row], numbers[row]) if files else numbers[row] for row in rows], 5)

    findings = [
        most >= IMBALANCED * least
        and f"The classes are imbalanced: {largest!r} has {most:,} rows and {smallest!r} has {least:,}. "
        + (
            "Macro F1 counts each label alike, and micro F1 mostly the common ones."
            if corpus.multi_label
            else "Go by macro F1 or balanced accuracy, and not by accuracy."
        ),
        small
        and f"{counted(len(small), 'class')} with fewer training rows than the {folds} folds: "
        f"{listed([f'{label!r} ({training[label]})' for label in small], 20)}. Such a class stays in and is "
        "spread over as many folds as it has rows, so its scores are rough.",
        unseen and f"Only in the held-out rows, so never predicted: {listed(list(map(repr, unseen)))}.",
        alike and f"Separate classes that may be one: {listed(alike)}. If so, write them alike.",
        missing
        and f"{min(no_values & set(sets[missing[0]]))!r} looks like a missing label, but is a class "
        f"({where(missing)}). To leave such rows out, empty their labels.",
        duplicates
        and f"{counted(len(duplicates), 'duplicate text')} ({where(duplicates)}). Copies stay in one fold.",
        conflicts
        and f"{counted(len(conflicts), 'text')} under different labels (the first in {where(conflicts[0])}).",
        overlap
        and f"{counted(len(overlap), 'held-out text')} also in the training rows ({where(overlap)}), "
        "which flatters the held-out score.",
        empty and f"{counted(len(empty), 'text')} without a letter or a digit ({where(empty)}).",
        unlabelled
        and f"{counted(len(unlabelled), 'text')} with no label ({where(unlabelled)}), taken to be in no "
        "class. Remove those that are just not labelled yet.",
        *_feature_warnings(corpus),
        _time_warning(corpus),
    ]
    return Audit(
        name=corpus.name,
        documents=len(corpus),
        text_column=corpus.text_column,
        label_column=corpus.label_column,
        class_counts=counts,
        imbalance=round(most / least, 2),
        held_out=sum(held),
        duplicates=len(duplicates),
        conflicts=len(conflicts),
        overlap=len(overlap),
        empty_texts=len(empty),
        small_classes=small,
        warnings=[*corpus.notices, *(finding for finding in findings if isinstance(finding, str))],
        multi_label=corpus.multi_label,
        text_columns=[name for name in corpus.text_parts or [corpus.text_column] if name is not None],
        feature_columns=list(corpus.features or ()),
        time_column=corpus.time_column,
    )


def _feature_warnings(corpus: Corpus) -> Iterator[str]:
    for name, values in (corpus.features or {}).items():
        if classes := given_away(values, corpus.label_sets):
            yield (
                f"The feature {name!r} gives the label away: it alone tells which texts are "
                f"{listed(list(map(repr, classes)), 5)}. Leave it out unless it is known before the label is."
            )


def given_away(values: Sequence[str], label_sets: Sequence[tuple[str, ...]]) -> list[str]:
    """The classes that a row nearly always shares with another row of the same, or the nearest, value.

    A row is never compared with itself, so a column of ids gives nothing away by being unique.
    """
    keys = _numbers(values) or values
    rows = random.Random(0).sample(range(len(values)), len(values))  # Ties must not follow a sorted file.
    rows.sort(key=lambda row: keys[row])
    neighbours = [(a, b) for a, b in pairwise(rows) if keys is not values or values[a] == values[b]]
    sizes = label_counts(label_sets)
    compared = label_counts(label_sets[row] for row, _ in neighbours)
    shared = Counter(label for a, b in neighbours for label in label_sets[a] if label in label_sets[b])
    found = []
    for label, count in compared.most_common():
        chance = count / len(neighbours)
        is_judged = min(count, len(neighbours) - count) >= _LEAST_ROWS and count >= sizes[label] / 2
        if is_judged and shared[label] / count - chance >= _AGREEMENT * (1 - chance):
            found.append(label)
    return found


def _numbers(values: Sequence[str]) -> list[float] | None:
    try:
        numbers = [float(value or "nan") for value in values]
    except ValueError:
        return None
    return [-math.inf if math.isnan(number) else number for number in numbers]


def _time_warning(corpus: Corpus) -> str | None:
    if corpus.times is None or corpus.held_out is None:
        return None
    rows = list(zip(corpus.times, corpus.held_out, strict=True))
    last = max((time for time, held in rows if not held), default=-math.inf)
    if early := sum(held and time < last for time, held in rows):
        return f"{counted(early, 'held-out row')} dated before the last training row, and not after it."
    return None
