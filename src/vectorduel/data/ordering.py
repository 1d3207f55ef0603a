"""The order of labels such as stars or priorities: as the user gives it, or as a hint."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from vectorduel.data.cells import as_number, plain_value
from vectorduel.data.corpus import Corpus, label_counts
from vectorduel.data.table import RowNumber, listed, places
from vectorduel.utils.errors import InputError

_NUMBERED = re.compile(r"(\D*?)(\d+)(\D*?)s?")  # As in P1, or in 1 star and 2 stars.
_MOST_STEPS_HINTED = 11
_USUAL_SCALES = (
    "none,lowest,very low,low,normal,medium,moderate,high,very high,highest,urgent,critical",
    "trivial,minor,normal,moderate,major,severe,critical,blocker",
    "very negative,negative,slightly negative,neutral,slightly positive,positive,very positive",
    "terrible,very bad,very poor,bad,poor,fair,average,ok,good,very good,great,excellent",
    "strongly disagree,disagree,neutral,agree,strongly agree",
    "very dissatisfied,dissatisfied,neutral,satisfied,very satisfied",
    "very easy,easy,medium,hard,very hard",
)


def with_order(corpus: Corpus, order: Sequence[str] | None) -> Corpus:
    """The corpus with its classes in ``order``, or else in the order of their numbers."""
    if corpus.multi_label or corpus.schema.labels.path_separator:
        kind = "several labels a text" if corpus.multi_label else "paths in a tree"
        raise InputError(f"An order needs one plain label a text, and {corpus.name} has {kind}.")
    classes, notices = sorted(label_counts(corpus.label_sets)), list(corpus.notices)
    labels = replace(corpus.schema.labels, classes=tuple(classes))
    if order is None:
        if not (numbers := _numbers(classes)):
            example = ",".join(_usual_order(classes) or ("low", "medium", "high"))
            raise InputError(
                f"The labels {listed(list(map(repr, classes)), 6)} are not numbers, so their order is not "
                f"known. Give it from one end to the other, as in --order {example!r}."
            )
        order = list(numbers)
        if not _are_even(numbers.values()):
            notices.append(
                f"The labels {listed(order, 12)} count as one step apart each. If the scale has steps that "
                "no row has, name them all with --order."
            )
    steps = list(map(labels.name_of, order))
    spelt = list(map(plain_value, steps))
    if twice := [name for at, name in enumerate(steps) if spelt[at] in spelt[:at]]:
        raise InputError(f"--order names {twice[0]!r} twice.")
    if outside := [f"{name!r:.60} ({_rows_of(name, corpus)})" for name in classes if name not in steps]:
        raise InputError(
            f"--order lacks {listed(outside, 5)}. Add each label there, or merge it with --rename OLD=NEW."
        )
    if unused := [repr(name) for name in steps if name not in classes]:
        notices.append(f"No row has {listed(unused)}. It counts as a step, and is never predicted.")
    schema = replace(corpus.schema, labels=replace(corpus.schema.labels, order=tuple(steps)))
    return replace(corpus, schema=schema, notices=notices)


def scale_hint(corpus: Corpus, classes: Collection[str]) -> str | None:
    """A sentence for labels that look like a scale, and are not treated as one."""
    labels = corpus.schema.labels
    if labels.order or labels.path_separator or corpus.multi_label or labels.layout == "vector":
        return None
    if not 3 <= len(classes) <= _MOST_STEPS_HINTED:
        return None
    if (numbers := _numbers(classes)) and _are_even(numbers.values()):
        flag = "--ordered"
    elif order := _usual_order(classes):
        flag = f"--order {','.join(order)!r}"
    else:
        return None
    return f"If the labels are a scale, compare with {flag}, so that a near miss costs less than a far one."


def _numbers(classes: Collection[str]) -> dict[str, float]:
    """Each class's number, lowest first. Empty unless the classes differ in nothing but a number."""
    numbers = {name: as_number(name, ".") or as_number(name, ",") for name in classes}
    found = {name: float(number) for name, number in numbers.items() if number}
    if not found:
        matches = {name: match for name in classes if (match := _NUMBERED.fullmatch(plain_value(name)))}
        if len({match.group(1, 3) for match in matches.values()}) == 1:
            found = {name: float(match[2]) for name, match in matches.items()}
    return (
        dict(sorted(found.items(), key=lambda item: item[1]))
        if len({*found.values()}) == len(classes)
        else {}
    )


def _are_even(numbers: Collection[float]) -> bool:
    return len({round(high - low, 9) for low, high in pairwise(numbers)}) == 1


def _usual_order(classes: Collection[str]) -> list[str] | None:
    by_word = {re.sub("[_-]", " ", plain_value(name)): name for name in classes}
    for scale in _USUAL_SCALES:
        if len(found := [by_word[word] for word in scale.split(",") if word in by_word]) == len(classes):
            return found
    return None


def _rows_of(label: str, corpus: Corpus) -> str:
    numbers, files = corpus.row_numbers or range(1, len(corpus) + 1), corpus.row_files
    rows = [row for row, own in enumerate(corpus.labels) if own == label]
    return places([RowNumber.of(files[row], numbers[row]) if files else numbers[row] for row in rows], 3)
