"""What in a corpus would make its scores mislead, found before any training."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import compress, pairwise
from typing import Any

import numpy as np

from vectorduel.data.corpus import Corpus, comparable, label_counts
from vectorduel.data.ordering import scale_hint
from vectorduel.data.paths import upper_nodes
from vectorduel.data.table import RowNumber, counted, listed, places
from vectorduel.task.holdout import HeldOut, held_out, picked
from vectorduel.task.units import NONE, Unit, groups_of

IMBALANCED = 10  # The largest class over the smallest.
_AGREEMENT = 0.85  # Cohen's kappa, between rows that a feature takes for alike.
_LEAST_ROWS = 8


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
    """Held-out rows whose text or group is also in the training rows. They are not scored."""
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
    caveats: Sequence[str] = ()
    """Those of the warnings that change what a score means. The verdict repeats them."""
    leaking_features: Sequence[str] = ()
    """The features that give the label away."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def audit(corpus: Corpus, folds: int = 5) -> Audit:
    """Count the classes, copies and conflicts, and warn of what would mislead.

    Labels such as ``paid`` and ``paid.`` stay apart, and get a warning.
    """
    sets = corpus.label_sets
    numbers = corpus.row_numbers or range(1, len(corpus) + 1)
    held = corpus.held_out or [False] * len(corpus)
    training = label_counts(labels for labels, out in zip(sets, held, strict=True) if not out)
    upper = upper_nodes(training) if corpus.schema.labels.path_separator else set()
    by_size = sorted(label_counts(sets).items(), key=lambda item: (-item[1], item[0]))
    counts = {label: count for label, count in by_size if label not in upper}

    same: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, texts in enumerate(zip(*corpus.sides, strict=True)):
        same[tuple(map(comparable, texts))].append(row)
    repeated = [rows for rows in same.values() if len(rows) > 1]
    duplicates = sorted(row for rows in repeated for row in rows[1:])
    conflicts = [rows for rows in repeated if len({sets[row] for row in rows}) > 1]
    scorable = HeldOut.of(corpus)
    empty = [row for row, text in enumerate(corpus.texts) if not any(map(str.isalnum, text))]
    partial = [row for row, labels in enumerate(sets) if upper.intersection(labels)]
    small = [label for label in counts if 0 < training[label] < folds]
    unseen = [label for label in counts if not training[label]]
    bare = {label: re.sub(r"\.0*$", "", label) for label in counts}
    alike = [
        f"{label!r} and {short!r}" for label, short in bare.items() if short != label and short in counts
    ]
    unlabelled = [row for row, labels in enumerate(sets) if not labels]
    largest, smallest = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    most, least = counts[largest], counts[smallest]

    def where(rows: Sequence[int]) -> str:
        files = corpus.row_files
        return places([RowNumber.of(files[row], numbers[row]) if files else numbers[row] for row in rows], 5)

    leaks = {str(name): given_away(values, sets) for name, values in corpus.features.items()}
    caveats = [
        *(
            f"The feature {name!r} gives the label away: it alone tells which texts are "
            f"{listed(list(map(repr, classes)), 5)}. Leave it out unless it is known before the label is."
            for name, classes in leaks.items()
            if classes
        ),
        *_held_out_warnings(corpus, scorable, where),
        _picked_warning(corpus),
        _topic_warning(corpus),
        unseen and f"Only in the held-out rows, so never predicted: {listed(list(map(repr, unseen)))}.",
        alike and f"Separate classes that may be one: {listed(alike)}. If so, write them alike.",
    ]
    findings = [
        scale_hint(corpus, counts),
        partial
        and f"{counted(len(partial), 'row')} with only an upper level, such as {sets[partial[0]][0]!r} "
        f"({where(partial)}). Such a row is never scored, but still trains that level. If it means "
        "none of the names below, give it a name such as 'other'.",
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
        *caveats,
        duplicates
        and f"{counted(len(duplicates), 'duplicate text')} ({where(duplicates)}). Copies stay in one fold.",
        conflicts
        and f"{counted(len(conflicts), 'text')} under different labels (the first in {where(conflicts[0])}).",
        empty and f"{counted(len(empty), 'text')} without a letter or a digit ({where(empty)}).",
        unlabelled
        and f"{counted(len(unlabelled), 'text')} with no label ({where(unlabelled)}), taken to be in no "
        "class. Remove those that are just not labelled yet.",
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
        overlap=len(scorable.seen_text) + len(scorable.seen_group),
        empty_texts=len(empty),
        small_classes=small,
        warnings=[*corpus.notices, *(finding for finding in findings if isinstance(finding, str))],
        multi_label=corpus.multi_label,
        text_columns=[
            field.name for field in corpus.schema.inputs if field.role == "text" and field.name is not None
        ],
        feature_columns=list(leaks),
        time_column=corpus.time_column,
        caveats=[caveat for caveat in caveats if isinstance(caveat, str)],
        leaking_features=[name for name, classes in leaks.items() if classes],
    )


def _held_out_warnings(corpus: Corpus, rows: HeldOut, where: Callable[[Sequence[int]], str]) -> Iterator[str]:
    causes = (
        (rows.seen_text, "a text that is also in the training rows", ""),
        (rows.seen_group, "a group that is also in the training rows", ""),
        (rows.early, "a date before the last training row's", " To hold out the latest rows, use --holdout."),
        (rows.picked, "a text that a model picked for labelling", ""),
    )
    for left_out, cause, advice in causes:
        if len(left_out):
            yield (
                f"Left out of the held-out score: {counted(len(left_out), 'row')} with {cause} "
                f"({where(left_out.tolist())}).{advice}"
            )
    groups = groups_of(corpus)
    if groups is not None and len(rows.new) and not any(groups[row].strip() for row in rows.new):
        yield (
            "The held-out rows name no group, so they may be of groups that the model has learnt from, and "
            f"score too high. Give them the column {corpus.group_column!r}."
        )


def _picked_warning(corpus: Corpus) -> str | None:
    training, is_picked = ~held_out(corpus), picked(corpus)
    if not (count := int(np.count_nonzero(is_picked & training))):
        return None
    trained, scored = (
        label_counts(compress(corpus.label_sets, rows)) for rows in (training, training & ~is_picked)
    )
    said = f"Trained on but not scored: {counted(count, 'row')} that a model picked for labelling."
    if unscored := [repr(label) for label in trained if label not in scored]:
        said += f" No other row is {listed(unscored, 5)}, so the score does not show how well that is found."
    return said


def _topic_warning(corpus: Corpus) -> str | None:
    if not corpus.schema.is_pair:
        return None
    unit = Unit.of_corpus(corpus)
    rows, sides = np.nonzero((unit.without_topics().pair[:, 1:] == NONE) & (unit.pair[:, 1:] != NONE))
    if not len(rows):
        return None
    example = corpus.sides[sides[0]][rows[0]]
    return (
        f"Texts such as {example[:40]!r} stand in too many pairs to keep those in one fold, so the scores "
        "are for new pairs with the same such texts. To score on other ones, give their column as --group."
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
