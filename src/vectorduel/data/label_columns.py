"""Which column or columns hold the labels, and what each row has in them."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

from vectorduel.data import names
from vectorduel.data.columns import Columns, as_columns
from vectorduel.data.lists import NO, YES, Labels, NotLabels, labels_in, parsed
from vectorduel.data.table import SAMPLE, Nested, listed, shared_start
from vectorduel.utils.errors import InputError

Value = str | Labels | None
"""A plain cell, the labels of a list or of several columns, or None for a text that nobody has labelled."""

# Lists without quotes: [a, b], PostgreSQL's {a,b} and Stack Exchange's <a><b>.
_BARE_LIST = re.compile(r"""\[[^][{'"]*\]|\{[^{}:'"]*\}|(<[^<>,]+>)+""")
_LABEL_FIELD = re.compile(rf"(.*\.)?({'|'.join(names.ANY_LABEL)})\.(name|value)")  # As in category.name.
_BINARY = names.vocabulary("0 1 0.0 1.0 false true")


@dataclass(frozen=True)
class LabelColumn:
    name: str | int
    """What ``--label`` would call it."""
    values: list[Value]
    positions: Collection[int] = ()
    """Empty for the labels that the shape of a tool gave."""
    are_flags: bool = False
    """Each class is marked yes or no, so a row without a yes may mean "none of these"."""


def given_labels(
    columns: Columns, label: str | int | Sequence[str | int], several: bool | None
) -> LabelColumn:
    """The column of this name, the columns whose names start with it, or those that it lists."""
    if isinstance(label, str):
        if repeated := _repeated(columns, names.plain(label), several):
            return repeated
        if columns.find(label) is None:
            if flags := _flag_families(columns, range(columns.width)).get(names.plain(label)):
                return _flags(columns, flags)
            label = [name.strip() for name in label.split(",")]
    wanted = as_columns(label)
    positions = [columns.given(name, "--label") for name in wanted]
    if len(positions) == 1:
        return _single(columns, positions[0], several)
    if all(_is_flag(columns, j) for j in positions):
        return _flags(columns, positions)
    return _slots(columns, positions, ",".join(map(str, wanted)))


def guessed_labels(
    columns: Columns, taken: set[int | None], several: bool | None, notices: list[str]
) -> LabelColumn:
    """By name, then by content. Bookkeeping comes last, and each doubt gets a notice."""
    if repeated := _repeated(columns, "label", several):
        return repeated
    if (column := columns.find("label")) is not None and column not in taken:
        return _single(columns, column, several)

    free = columns.free(taken)
    lists = [
        j for j in range(columns.width) if j not in taken and j not in free and _holds_labels(columns, j)
    ]
    choices = _candidates(columns, free, lists, several)
    if not choices:  # All that is left is bookkeeping, which some people do predict.
        kept = columns.named(free, names.LABEL) or free
        choices = [[j] for j in kept if len(kept) == 1 or columns.is_categorical(j)]
    if len(choices) == 1 and len(choices[0]) > 1:
        return _flags(columns, choices[0])
    positions = [j for choice in choices for j in choice]
    stems = {_stem(columns.title(j)) for j in positions}
    if len(stems) == 1 and (repeated := _repeated(columns, stems.pop(), several)):
        return repeated

    flags = [j for j in positions if _is_flag(columns, j)]
    hint = " For a column a class, use --label A,B,C or --multi-label." if len(flags) > 1 else ""
    column = columns.only(positions, "label", hint)
    name = columns.name(column)
    if columns.is_bookkeeping(column):
        notices.append(f"The labels are from {name!r}, which looks like bookkeeping. If it is, use --label.")
    others = [j for j in (*lists, *columns.named(free, names.LABEL_LIST)) if not columns.is_bookkeeping(j)]
    if shown := [repr(columns.name(j)) for j in others if j != column]:
        notices.append(f"Column {listed(shown)} could be the labels too. Choose with --label.")
    return _single(columns, column, several)


def _candidates(columns: Columns, free: list[int], lists: list[int], several: bool | None) -> list[list[int]]:
    """The likeliest kind of column that the table has. Columns of flags that belong together count as one."""
    flags = [] if len(free) < 2 else _class_flags(columns, free, several)
    families = _flag_families(columns, free)
    free, lists = ([j for j in positions if not columns.is_bookkeeping(j)] for positions in (free, lists))

    def alone(positions: list[int]) -> list[list[int]]:
        return [[j] for j in positions]

    # By name. But off_topic is only one class, if it stands beside spam and abuse.
    named = columns.named(free, names.LABEL)
    if several or (len(flags) > 2 and _is_one_hot(columns, flags)):
        named = [j for j in named if j not in flags]
    named = [j for j in named if "." not in columns.title(j)] or named  # topic, before meta.topic.
    if named:
        return alone([j for j in named if len(named) > 1 and columns.is_categorical(j)] or named)
    fields = [j for j in free if _LABEL_FIELD.fullmatch(columns.title(j)) and j not in flags]
    by_name = alone([*columns.named(lists, names.ANY_LABEL), *fields])
    by_name += [family for start, family in families.items() if names.is_one_of(start, names.ANY_LABEL)]
    if by_name:
        return by_name

    # By content, where a name such as "tags" only settles a doubt.
    plain = [j for j in free if columns.is_categorical(j) and j not in flags]
    plural = columns.named(free, names.LABEL_LIST) or [
        j for j in free if _stem(columns.title(j)) in names.ANY_LABEL
    ]
    if plural and (several or len(plain) != 1):
        return alone(plural)
    if flags:
        return [flags, *alone([] if several else [j for j in plain if not _is_flag(columns, j)])]
    return alone((lists or plain) if several else (plain or lists))


def _class_flags(columns: Columns, free: list[int], several: bool | None) -> list[int]:
    """The columns that look like one for each class. Two of them may as well be unrelated."""
    flags = [j for j in free if _is_flag(columns, j) and len(set(columns.values(j))) > 1]
    families = list(_flag_families(columns, flags).values())
    all_but_one = [[j for j in flags if j != other] for other in flags] if 3 < len(flags) < 30 else []
    for group in (flags, *([] if several else [*families, *all_but_one])):
        if len(group) > 1 and _is_one_hot(columns, group):
            return group
    flags = [j for j in flags if not columns.is_bookkeeping(j) or columns.title(j).endswith("_status")]
    return flags if len(flags) > 2 or (len(flags) == 2 and (several or flags in families)) else []


def _is_one_hot(columns: Columns, flags: list[int]) -> bool:
    """Whether no row has more than one yes, and nearly each has one."""
    sample = replace(columns, rows=columns.rows[:: 1 + len(columns.rows) // SAMPLE])
    sizes = [len(labels) for labels in _flags(sample, flags).values if labels is not None]
    return max(sizes, default=0) == 1 and sum(sizes) >= len(sizes) * 0.9


def _holds_labels(columns: Columns, column: int) -> bool:
    """Whether a column of lists has short names that recur, and not tokens, spans or the same options."""
    sample = columns.sample(column)
    try:
        found = [labels_in(parsed(value) if isinstance(value, Nested) else value) or () for value in sample]
    except (NotLabels, RecursionError):
        return False
    labels = [label for labels in found for label in labels]
    if len(set(found)) < 2 or not any(isinstance(value, Nested) for value in sample):
        return False
    if columns.named([column], names.ANY_LABEL):
        return True
    return len(set(labels)) <= min(len(labels), len(found)) * 0.6 and max(map(len, labels)) <= 60


def _single(columns: Columns, column: int, several: bool | None) -> LabelColumn:
    """The labels in one column, whose cells are plain, lists or objects."""
    cells = columns.values(column)
    is_typed = any(isinstance(text, Nested) for text in cells)
    present = [value.strip() for value in set(cells) if value.strip()]
    are_bare = all(map(_BARE_LIST.fullmatch, present)) and any(re.search(",|><", text) for text in present)

    @cache
    def read(text: str) -> Value:
        if are_bare and text.strip() and not is_typed:
            return labels_in(re.split(",|><", text.strip()[1:-1]))
        value = parsed(text)
        return text.replace("\ufeff", "").strip() if value is None else labels_in(value)

    values: list[Value] = []
    for (number, _), text in zip(columns.rows, cells, strict=True):
        try:
            values.append(read(text))
            if isinstance(text, Nested) and isinstance(values[-1], str):
                raise NotLabels
        except (NotLabels, RecursionError):
            raise InputError(
                f"Row {number} has {text[:60]} in column {columns.name(column)!r}, and not labels of the "
                "whole text. Name another column with --label."
            ) from None

    if any(isinstance(value, tuple) for value in values):  # Beside lists, a plain cell is one label.
        values = [(value,) if value and isinstance(value, str) else value for value in values]
    distinct = {value for value in values if value}
    is_multi_hot = len({len(value) for value in distinct}) == 1 and all(
        isinstance(value, tuple) and len(value) > 1 and set(map(str.lower, value)) <= _BINARY
        for value in distinct
    )
    if is_multi_hot:
        values = [_positions(value) if value else None for value in values]
    if several is False and not is_typed and any(isinstance(v, tuple) and len(v) > 1 for v in values):
        return LabelColumn(columns.name(column), [text.strip() for text in cells], [column])
    return LabelColumn(columns.name(column), values, [column], is_multi_hot)


def _positions(flags: Sequence[str]) -> Labels:
    return tuple(str(position) for position, flag in enumerate(flags) if flag.lower() in YES)


def _is_flag(columns: Columns, column: int) -> bool:
    """Whether a column says yes or no in each row. A survey says yes with the column's own name."""
    allowed = YES | NO | {columns.title(column).lower()}
    return all(value.strip().lower() in allowed for value in set(columns.values(column)))


def _flag_families(columns: Columns, positions: Collection[int]) -> dict[str, list[int]]:
    """Columns of flags by the start of their names, such as ``cats`` for ``cats.A`` and ``cats.B``."""
    families = defaultdict(list)
    for j in positions:
        name = columns.title(j)
        ends = [end.start() for end in re.finditer(r"(?<=[^\W_])[._: ](?=.)", name)]
        for end in ends if ends and _is_flag(columns, j) else ():
            families[names.plain(name[:end])].append(j)
    filled = {j for family in families.values() for j in family if any(columns.values(j))}
    return {start: family for start, family in families.items() if len(filled.intersection(family)) > 1}


def _flags(columns: Columns, positions: list[int]) -> LabelColumn:
    """One column a class. The start that their names share is no part of a class's name."""
    titles = [columns.title(j) for j in positions]
    shared = titles[0][: shared_start(titles)]
    starts = [
        shared[: end.end()] for end in re.finditer(r"[._:] ?", shared) if shared[: end.end()] not in titles
    ]
    start = next((s for s in starts if names.is_one_of(s, names.ANY_LABEL)), "".join(starts[-1:]))
    classes = [title.removeprefix(start) for title in titles]
    grid = [[value.strip().lower() for value in columns.values(j)] for j in positions]
    writes_no = any(value in NO for values in grid for value in set(values) - {""})
    values: list[Value] = []
    for row in zip(*grid, strict=True):
        labels = tuple(label for label, flag in zip(classes, row, strict=True) if flag not in NO)
        values.append(None if writes_no and not any(row) else labels)
    is_family = _flag_families(columns, range(columns.width)).get(names.plain(start)) == positions
    return LabelColumn(start.rstrip("._: ") if is_family else ",".join(titles), values, positions, True)


def _stem(name: str) -> str:
    """``label`` for ``Label 2``, ``label.1`` and ``label[0]``."""
    return re.sub(r"[_/\[]?\d+\]?$", "", names.plain(name))


def _repeated(columns: Columns, stem: str, several: bool | None) -> LabelColumn | None:
    """Columns of one name, or numbered ones, that hold a label each.

    A row fills them from the left with as many labels as it has, or each is a survey's box for one class.
    """
    titles = list(map(columns.title, range(columns.width)))
    positions = [j for j, title in enumerate(titles) if stem in (_stem(title), names.plain(title))]
    if not stem or len(positions) < 2 or all(_is_flag(columns, j) for j in positions):
        return None
    grid = list(map(columns.trimmed, positions))
    rows = [[value for value in row if value] for row in zip(*grid, strict=True)]
    are_distinct = all(len(set(row)) == len(row) for row in rows)
    are_boxes = all(len(set(values) - {""}) < 2 for values in grid)
    share_classes = any(set(grid[0]) & set(values) - {""} for values in grid[1:])
    have_one_name = len({titles[j] for j in positions}) == 1
    if several is False and not are_boxes:
        return None
    if several or (are_distinct and not all(grid[-1]) and (share_classes or have_one_name or are_boxes)):
        return _slots(columns, positions, titles[positions[0]] if have_one_name else stem)
    return None


def _slots(columns: Columns, positions: list[int], name: str | int) -> LabelColumn:
    """Each filled cell of these columns is one label."""
    rows = zip(*map(columns.trimmed, positions), strict=True)
    return LabelColumn(name, [tuple(filter(None, row)) for row in rows], positions)
