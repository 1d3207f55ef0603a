"""The options of the commands that use a saved model. Importing them loads no heavy library."""

from typing import Annotated

from pydantic import Field

from vectorduel.data.options import COLUMN, COLUMNS, FileOptions
from vectorduel.utils.options import Flag
from vectorduel.utils.renames import Renames

ANSWERS = "What to write"


class InputOptions(FileOptions):
    """Where a model's inputs are, in data that names them otherwise."""

    text: Annotated[str | list[str] | None, COLUMNS] = None
    """The texts, if they are not called as in training."""
    text_pair: Annotated[str | None, COLUMN] = None
    """The second text of each pair, if it is not called as in training."""
    feature: Annotated[str | list[str] | None, COLUMNS] = None
    """Each feature, if they are not called as in training."""
    id: Annotated[str | None, COLUMN] = None
    """The column that names each row in the output, if it is not called as in training."""


class PredictOptions(InputOptions):
    """The options of ``predict``."""

    keep: Annotated[list[str] | None, Flag("A,B", ANSWERS, repeat=True, commas=True)] = None
    """Columns of the data to copy, such as an id."""
    top: Annotated[int, Flag("K", ANSWERS)] = 0
    """Add this many of the likeliest classes, with their probabilities."""
    probabilities: Annotated[bool, Flag(panel=ANSWERS)] = False
    """Add a column p:CLASS for each class."""
    familiarity: Annotated[bool, Flag(panel=ANSWERS)] = False
    """Add how like the labelled texts each one is."""
    min_confidence: Annotated[float | None, Flag("X", ANSWERS)] = None
    """Decline a text under this confidence, from 0 to 1. If left out, the model's own threshold."""
    min_familiarity: Annotated[float, Flag("X", ANSWERS)] = 0.0
    """Decline a text under this familiarity. 0.05 turns away about 5% of ordinary texts."""
    audit: Annotated[float, Flag("SHARE", ANSWERS)] = 0.0
    """Mark this share of the decided rows for labelling, at random, in the column audit."""


class LabelledOptions(InputOptions):
    """Where a model's inputs and the true labels are."""

    label: Annotated[str | int | None, COLUMN] = None
    """The labels, if they are not called as in training."""


class EvaluateOptions(LabelledOptions):
    """The options of ``evaluate``."""

    against: Annotated[str | None, Flag("MODEL_OR_COLUMN")] = None
    """Another model, or a column of predictions, to set it against."""
    rename: Annotated[Renames, Flag("OLD=NEW", repeat=True)] = None
    """Rename or merge a class, in the labels and in the model's answers."""
    random_labels: Annotated[bool, Flag()] = False
    """The labelled rows are a random sample, however hard they look."""


class SuggestOptions(LabelledOptions):
    """The options of ``suggest``."""

    count: Annotated[int, Flag("N")] = Field(default=100, ge=1)
    """How many rows to choose."""
    class_: Annotated[str | list[str] | None, Flag("NAME", repeat=True)] = None
    """Look for texts of this class, and not for doubtful ones."""
