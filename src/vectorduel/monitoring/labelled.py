"""Reading labels from a batch of rows, in the words of a model that knows its classes."""

from collections.abc import Sequence

from vectorduel.data import names
from vectorduel.data.columns import Columns
from vectorduel.data.labels import ClassReader
from vectorduel.data.later_labels import label_name, labels_called, likely_labels
from vectorduel.data.lists import Labels
from vectorduel.data.roles import answered
from vectorduel.data.schema import Name
from vectorduel.model.model import Model
from vectorduel.task.target import SEPARATOR
from vectorduel.utils.errors import InputError


class LabelReader:
    """Reads one column of labels or answers, as the model's schema spells them."""

    def __init__(self, model: Model, column: Name) -> None:
        self.column = column
        self.notices: list[str] = []
        self._trained, self._classes = model.schema.labels, ClassReader(model.schema.labels)
        self._may_have_none = not getattr(model.calibration, "at_least_one", True)

    def read(self, columns: Columns, as_truth: bool = True) -> list[Labels | None]:
        """None for a row that nobody has labelled. Answers that are not ``as_truth`` are never refused.

        An empty cell means "none of these" only if some training text had no label.
        """
        assert self.column is not None
        found = labels_called(self.column, self._trained, columns, self.notices)
        labels = list(map(self._classes, answered(columns, found, []) if as_truth else found.values))
        if not (as_truth or self._trained.several):  # Several answers are one wrong answer.
            labels = [own and (SEPARATOR.join(own),) for own in labels]
        for (number, _), own in zip(columns.rows, labels, strict=True):
            if own and len(own) > 1 and not self._trained.several:
                raise InputError(
                    f"Row {number} has {len(own)} labels in {self.column!r}, and this model gives one."
                )
        return labels if self._may_have_none else [own or None for own in labels]


def label_column(model: Model, columns: Columns, read: Sequence[int], other: Name = None) -> Name:
    """The labels' column, or None. ``read`` has the model's inputs, and ``other`` one more that is taken."""
    taken = {*read, None if other is None else columns.given(other, "--against")}
    return label_name(model.schema.labels, columns, taken)


def columns_of_classes(model: Model, columns: Columns, read: Sequence[int]) -> list[Name]:
    """The columns that mostly hold the model's classes, and so might be labels."""
    return likely_labels(model.schema.labels, columns, read)


def column_of_other_names(model: Model, columns: Columns, read: Sequence[int], other: Name = None) -> Name:
    """The one column with a usual name for labels and a few values, though none is a class: codes, say."""
    taken = {*read, None if other is None else columns.given(other, "--against")}
    free = [j for j in range(columns.width) if j not in taken and not columns.is_bookkeeping(j)]
    most = 2 * len(model.target.classes)
    found = [j for j in columns.named(free, names.ANY_LABEL) if 0 < len(set(columns.sample(j))) <= most]
    return columns.name(found[0]) if len(found) == 1 else None
