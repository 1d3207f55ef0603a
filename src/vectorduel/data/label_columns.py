"""Which column or columns hold the labels, and in which layout."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations

from vectorduel.data import names
from vectorduel.data.cells import Nested, as_number
from vectorduel.data.columns import Columns, as_columns
from vectorduel.data.label_cells import BARE_LIST, UNKNOWN, LabelColumn, bits_in, read_labels
from vectorduel.data.lists import NO, YES, NotLabels, labels_in, parsed
from vectorduel.data.schema import LabelFormat, Layout
from vectorduel.data.table import SAMPLE, listed, shared_start
from vectorduel.utils.errors import InputError

_LABEL_FIELD = re.compile(rf"(.*\.)?({'|'.join(names.ANY_LABEL)})\.(name|value)")  # As in category.name.
_RATER = re.compile(
    rf"(.*_)?({'|'.join(names.ANNOTATOR)}|coder|judge|ann|vote|r)_?(\d+|(?<=_)[a-z]+)(_label)?"
)
_RATERS_AGREE = 0.4  # Cohen's kappa. Classes are rarely all so alike.


def given_labels(
    columns: Columns, label: str | int | Sequence[str | int], several: bool | None, votes: bool = False
) -> LabelColumn:
    """The column of this name, the columns whose names start with it, or those that it lists."""
    if isinstance(label, str):
        if votes and len(numbered := same_stem(columns, names.plain(label))) > 1:
            return _side_by_side(columns, numbered, label, "votes")
        if repeated := _repeated(columns, names.plain(label), several):
            return repeated
        if columns.find(label) is None:
            if flags := _flag_families(columns, range(columns.width)).get(names.plain(label)):
                return _flags_or_votes(columns, flags, label, several, votes)
            label = [name.strip() for name in label.split(",")]
    wanted = as_columns(label)
    positions = list(dict.fromkeys(columns.given(name, "--label") for name in wanted))
    if len(positions) == 1:
        return _single(columns, positions[0], several)
    return _flags_or_votes(columns, positions, ",".join(map(str, wanted)), several, votes)


def _flags_or_votes(
    columns: Columns, positions: list[int], name: str, several: bool | None, votes: bool
) -> LabelColumn:
    """Columns that the user named. Numbers that recur in a row are marks, and never names of classes."""
    if votes or (not several and _are_raters(columns, positions)):
        return _side_by_side(columns, positions, name, "votes")
    slots = _side_by_side(columns, positions, name, "slots")
    rows = Counter(row or () for row in slots.values)
    repeats = sum(count for row, count in rows.items() if len(set(row)) < len(row))
    are_marks = repeats * 10 > rows.total() and all(as_number(text, ".") for row in rows for text in row)
    filled = [j for j in positions if any(columns.trimmed(j))]
    if are_marks or sum(is_flag(columns, j) for j in filled) * 2 >= len(filled):
        return _flags(columns, positions)
    return slots


def guessed_labels(
    columns: Columns, taken: set[int | None], several: bool | None, notices: list[str]
) -> LabelColumn:
    """By name, then by content. Bookkeeping and raters are never taken for labels unasked."""
    if repeated := _repeated(columns, "label", several):
        return repeated
    if (column := columns.find("label")) is not None and column not in taken:
        return _single(columns, column, several)

    free = columns.free(taken)
    lists = [
        j for j in range(columns.width) if j not in taken and j not in free and _holds_labels(columns, j)
    ]
    by_file = columns.find(names.FILE_NAME)
    if free != [by_file] or lists:  # Only where the tables hold nothing but texts is each one a class.
        free = [j for j in free if j != by_file]
    choices = _candidates(columns, free, lists, several) or _what_is_left(columns, free, by_file is not None)
    positions = [j for choice in choices for j in choice]
    is_group = len(choices) == 1 and len(positions) > 1
    if not several and (_are_raters(columns, positions) or (is_group and _agree(columns, positions))):
        titles = ",".join(map(columns.title, positions))
        raise InputError(
            f"The columns {titles} could be raters, or classes. For the raters' majority, use --label "
            f"{titles}:majority. If each is a class, use --multi-label."
        )
    if is_group:
        return _flags(columns, positions)
    stems = {_stem(columns.title(j)) for j in positions}
    if len(stems) == 1 and (repeated := _repeated(columns, stems.pop(), several)):
        return repeated

    flags = [j for j in positions if is_flag(columns, j)]
    hint = " For a column a class, use --label A,B,C or --multi-label." if len(flags) > 1 else ""
    column = columns.only(positions, "label", hint)
    others = [j for j in (*lists, *columns.named(free, names.LABEL_LIST)) if not columns.is_bookkeeping(j)]
    if shown := [repr(columns.name(j)) for j in others if j != column]:
        notices.append(f"Column {listed(shown)} could be the labels too. Choose with --label.")
    return _single(columns, column, several)


def _what_is_left(columns: Columns, free: list[int], has_files: bool) -> list[list[int]]:
    """The only free column, unless it is bookkeeping, which some people do predict but few by accident."""
    kept = [j for j in free if len(free) == 1 or columns.is_categorical(j)]
    if has_files and not any(map(columns.is_categorical, kept)):
        raise InputError(
            f"No column looks like the label. If each file is a class, use --label '{names.FILE_NAME}'. "
            + columns.describe()
        )
    if kept and all(map(columns.is_bookkeeping, kept)):
        raise InputError(
            f"No column looks like the label: {listed([repr(columns.name(j)) for j in kept])} looks like "
            f"bookkeeping or a model's guess. If it is the label, name it with --label. {columns.describe()}"
        )
    return [[j] for j in kept]


def _are_raters(columns: Columns, positions: list[int]) -> bool:
    return len(positions) > 1 and all(_RATER.fullmatch(names.plain(columns.title(j))) for j in positions)


def _agree(columns: Columns, flags: list[int]) -> bool:
    """Whether every two columns of flags say much the same, as raters of one question do."""
    for pair in combinations(flags, 2):
        first, second = ([text.lower() in YES for text in columns.trimmed(j)] for j in pair)
        same = sum(a == b for a, b in zip(first, second, strict=True)) / len(first)
        p, q = sum(first) / len(first), sum(second) / len(second)
        chance = p * q + (1 - p) * (1 - q)
        if same - chance <= _RATERS_AGREE * (1 - chance):
            return False
    return True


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
        return [flags, *alone([] if several else [j for j in plain if not is_flag(columns, j)])]
    return alone((lists or plain) if several else (plain or lists))


def _class_flags(columns: Columns, free: list[int], several: bool | None) -> list[int]:
    """The columns that look like one for each class. Two of them may as well be unrelated."""
    flags = [j for j in free if is_flag(columns, j) and len(set(columns.values(j))) > 1]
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
    """The labels in one column, whose cells are plain, lists, objects or vectors of flags."""
    cells = columns.values(column)
    is_typed = any(isinstance(text, Nested) for text in cells)
    present = Counter(text.strip() for text in cells if text.strip().lower() not in UNKNOWN | {""})
    spelling = LabelFormat(columns.name(column))
    if width := _vector_width(present):
        spelling = replace(spelling, layout="vector", width=width)
    elif not is_typed and _are_bare_lists(present):
        spelling = replace(spelling, layout="brackets")
    found = read_labels(spelling, columns, [column])
    if several is False and not is_typed and any(isinstance(v, tuple) and len(v) > 1 for v in found.values):
        return LabelColumn(LabelFormat(spelling.name), list(columns.trimmed(column)), [column])
    return found


def _are_bare_lists(cells: Collection[str]) -> bool:
    """Alone in their column, ``[a]`` and ``<a>`` are the names of classes."""
    has_several = any(re.search(",|><", text) and parsed(text) is None for text in cells)
    return has_several and all(map(BARE_LIST.fullmatch, cells))


def _vector_width(cells: Counter[str]) -> int:
    """The length of the vectors of flags that nearly all cells hold, or 0. ``1,0`` may be a decimal."""
    if all(re.fullmatch(r"\d+,0", text) for text in cells):
        return 0
    widths: Counter[int] = Counter()
    for text, count in cells.items():
        widths[len(bits_in(text) or ())] += count
    width, count = widths.most_common(1)[0]
    return width if count >= cells.total() * (0.9 if width == 2 else 0.5) else 0


def is_flag(columns: Columns, column: int) -> bool:
    """Whether a column says yes or no in nearly every filled row. A survey says yes with its own name."""
    counts = Counter(text.lower() for text in columns.trimmed(column) if text)
    allowed = YES | NO | UNKNOWN | {columns.title(column).lower()}
    return sum(count for text, count in counts.items() if text not in allowed) * 10 <= counts.total()


def _flag_families(columns: Columns, positions: Collection[int]) -> dict[str, list[int]]:
    """Columns of flags by the start of their names, such as ``cats`` for ``cats.A`` and ``cats.B``."""
    families = defaultdict(list)
    for j in positions:
        name = columns.title(j)
        ends = [end.start() for end in re.finditer(r"(?<=[^\W_])[._: ](?=.)", name)]
        for end in ends if ends and is_flag(columns, j) else ():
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
    written = {text.lower() for j in positions for text in columns.trimmed(j)}
    only_mark = written & UNKNOWN if len(written & UNKNOWN) == 1 and "" not in written else ()
    no = min(written & NO - {""} or only_mark, default="")  # Beside 1 alone, -1 or NA says no.
    is_family = _flag_families(columns, range(columns.width)).get(names.plain(start)) == positions
    others = [columns.title(j) for j in range(columns.width) if j not in positions and is_flag(columns, j)]
    name = start.rstrip("._: ") if is_family else ",".join(titles)
    found = read_labels(
        LabelFormat(name, "flags", tuple(titles), start, no, tuple(others)), columns, positions
    )

    unknown = (UNKNOWN - {no}).__contains__
    rows = zip(columns.rows, *map(columns.trimmed, positions), strict=True)
    partly = [
        (row[0], flags) for row, *flags in rows if 0 < sum(unknown(f.lower()) for f in flags) < len(flags)
    ]
    if len(partly) > max(2, len(columns.rows) / 5):
        number, flags = partly[0]
        title, flag = next(pair for pair in zip(titles, flags, strict=True) if unknown(pair[1].lower()))
        raise InputError(
            f"Row {number} has {flag!r} in column {title!r}, and {len(partly) - 1:,} more rows have such a "
            "flag, which is neither yes nor no. Write 1 or 0 there, or name a single column with --label."
        )
    return found


def _stem(name: str) -> str:
    """``label`` for ``Label 2``, ``label.1`` and ``label[0]``."""
    return re.sub(r"[_/\[]?\d+\]?$", "", names.plain(name))


def same_stem(columns: Columns, stem: str) -> list[int]:
    """The columns of this name, with or without a number after it."""
    titles = map(columns.title, range(columns.width))
    return [j for j, title in enumerate(titles) if stem and stem in (_stem(title), names.plain(title))]


def _repeated(columns: Columns, stem: str, several: bool | None) -> LabelColumn | None:
    """Columns of one name, or numbered ones, that hold a label each.

    A row fills them from the left with as many labels as it has, or each is a survey's box for one class.
    """
    positions = same_stem(columns, stem)
    if len(positions) < 2 or all(is_flag(columns, j) for j in positions):
        return None
    grid = list(map(columns.trimmed, positions))
    rows = [[value for value in row if value] for row in zip(*grid, strict=True)]
    are_distinct = all(len(set(row)) == len(row) for row in rows)
    are_boxes = all(len(set(values) - {""}) < 2 for values in grid)
    share_classes = any(set(grid[0]) & set(values) - {""} for values in grid[1:])
    have_one_name = len(set(map(columns.title, positions))) == 1
    if several is False and not are_boxes:
        return None
    if several or (are_distinct and not all(grid[-1]) and (share_classes or have_one_name or are_boxes)):
        return _side_by_side(
            columns, positions, columns.title(positions[0]) if have_one_name else stem, "slots"
        )
    return None


def _side_by_side(columns: Columns, positions: list[int], name: str, layout: Layout) -> LabelColumn:
    """Each filled cell of these columns is one label, or one rater's vote."""
    return read_labels(LabelFormat(name, layout, tuple(map(columns.title, positions))), columns, positions)
