"""A schema for a model that was saved without one."""

from vectorduel.data.schema import Field, LabelFormat, Schema
from vectorduel.features.columns import Numbers
from vectorduel.model.scorer import Scorer
from vectorduel.model.training_record import TrainingRecord

NO_SCHEMA = Schema(inputs=())


def lenient_schema(scorer: Scorer, record: TrainingRecord | None) -> Schema:
    """What the model's parts tell of its columns. As when it was trained, a word among numbers is missing."""
    inputs = scorer.inputs
    named = list(zip(inputs.names, inputs.roles, strict=True))
    fields = [Field("text" if role == "text" else "pair", name) for name, role in named[: inputs.n_texts]]
    for name, column in zip(inputs.names[inputs.n_texts :], getattr(scorer, "columns", ()), strict=True):
        if isinstance(column, Numbers):
            fields.append(Field("number", name, "," if column.decimal_comma else ".", missing=None))
        else:
            fields.append(Field("category", name))
    label, group = (record.label_column, record.group_column) if record else (None, None)
    return Schema(
        tuple(fields),
        LabelFormat(label, "unknown"),
        group=None if group is None else Field("group", group, missing=None),
    )
