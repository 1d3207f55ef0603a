"""Reading labels from a batch of rows, in the words of a model that knows its classes."""

from collections.abc import Sequence

from vectorduel.data import names
from vectorduel.data.columns import Columns, Name
from vectorduel.data.label_columns import Value, given_labels
from vectorduel.data.labels import JOINERS, label_set, plain_label
from vectorduel.data.readers.shapes import accepted_only, tool_labels
from vectorduel.model.model import Model
from vectorduel.monitoring.tally import Labels
from vectorduel.task.target import SEPARATOR
from vectorduel.utils.errors import InputError


class LabelReader:
    """Reads one column of labels or answers. A class may be spelt in any case or spacing."""

    def __init__(self, model: Model, column: Name) -> None:
        self.column = column
        self._several = not model.target.exclusive
        self._may_have_none = not getattr(model.calibration, "at_least_one", True)
        self._classes = set(model.target.classes)
        self._spellings = {plain_label(name): name for name in model.target.classes}
        self._joiner: str | None = None

    def read(self, columns: Columns, as_truth: bool = True) -> list[Labels | None]:
        """None for a row that nobody has labelled. Answers that are not ``as_truth`` are never refused.

        An empty cell means "none of these" only if some training text had no label.
        """
        assert self.column is not None
        found = tool_labels(columns, self.column) or given_labels(columns, self.column, self._several)
        values = accepted_only(columns, found, []) if found.positions and as_truth else found.values
        if self._several:
            self._joiner = self._joiner or self._find_joiner(values)
        labels = [self._labels(value) for value in values]
        if not (as_truth or self._several):  # Several answers are one wrong answer.
            labels = [own and (SEPARATOR.join(own),) for own in labels]
        for (number, _), own in zip(columns.rows, labels, strict=True):
            if own and len(own) > 1 and not self._several:
                raise InputError(
                    f"Row {number} has {len(own)} labels in {self.column!r}, and this model gives one."
                )
        return labels if self._may_have_none else [own or None for own in labels]

    def _labels(self, value: Value) -> Labels | None:
        if value is None:
            return None
        whole = self._spellings.get(plain_label(value), value) if isinstance(value, str) else value
        return tuple(sorted(set(map(self._spelt, label_set(whole, self._joiner, self._classes)))))

    def _spelt(self, label: str) -> str:
        if label in self._classes:
            return label
        if (whole := label.removesuffix(".0")) in self._classes:  # A column of numbers with gaps in it.
            return whole
        return self._spellings.setdefault(plain_label(label.removeprefix("'")), label)

    def _find_joiner(self, values: Sequence[Value]) -> str | None:
        """The one that gives most of the model's classes, from the cells that are none of them."""
        cells = {
            value for value in values if isinstance(value, str) and plain_label(value) not in self._spellings
        }
        known = {plain_label(name) for name in self._classes}
        found = {
            joiner: sum(plain_label(part) in known for cell in cells for part in cell.split(joiner))
            for joiner in JOINERS
        }
        best = max(found, key=found.__getitem__)
        return best if found[best] and (best != " " or found[best] >= 2 * len(cells)) else None


def label_column(model: Model, columns: Columns, read: Sequence[int], other: Name = None) -> Name:
    """The labels' column: called as in training, or by a usual name. None if there is no such column.

    It is never found by content, as a column of predictions looks the same. ``read`` are the positions of the
    model's inputs, and ``other`` names another column that is taken.
    """
    taken = {*read, None if other is None else columns.given(other, "--against")}
    trained = model.record.label_column if model.record else None
    if trained is not None and (isinstance(trained, str) or columns.header is None):
        try:
            found = tool_labels(columns, trained) or given_labels(columns, trained, None)
            if taken.isdisjoint(found.positions):
                return trained
        except InputError:
            if columns.find(str(trained)) is not None:  # It is there, and something is wrong with it.
                raise
    free = [j for j in range(columns.width) if j not in taken and not _is_a_guess(columns.name(j))]
    named = columns.named(free, names.ANY_LABEL)
    classes = {plain_label(name) for name in model.target.classes}
    named = [j for j in named if any(plain_label(value) in classes for value in columns.sample(j))]
    if len(named) > 1:
        columns.only(named, "label")
    return columns.name(named[0]) if named else None


def columns_of_classes(model: Model, columns: Columns, read: Sequence[int]) -> list[Name]:
    """The columns that mostly hold the model's classes, and so might be labels."""
    classes, found = {plain_label(name) for name in model.target.classes}, []
    for j in range(columns.width):
        sample = columns.sample(j)
        is_free = j not in read and not _is_a_guess(columns.name(j))
        if is_free and sum(plain_label(value) in classes for value in sample) * 2 > len(sample):
            found.append(columns.name(j))
    return list(found)


def _is_a_guess(name: Name) -> bool:
    return names.is_bookkeeping(str(name))
