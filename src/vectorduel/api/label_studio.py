"""Suggested rows as Label Studio's tasks, with the model's predictions, and the config that shows them."""

import json
import re
from xml.etree import ElementTree

from vectorduel.api.suggesting import Suggestions
from vectorduel.data.picks import PICKED_BY
from vectorduel.model.model import Model
from vectorduel.utils.errors import InputError

_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
"""What may follow the ``$`` by which a config names a task's field."""


def check_labels(model: Model) -> None:
    """Refuse a model whose labels could not be read back beside its training data."""
    if model.schema.labels.layout in ("levels", "flags"):
        raise InputError(
            "This model's labels are in several columns, and Label Studio's export has one. "
            "Give --out a .csv file."
        )


def tasks_and_config(model: Model, chosen: Suggestions) -> tuple[str, str]:
    """The JSON to import, and the XML of the project's labelling interface."""
    table = chosen.table.rename(columns=lambda name: name.removeprefix("data."))
    own = [name.removeprefix("data.") for name in chosen.own]
    data = table.loc[:, ~table.columns.duplicated()][list(dict.fromkeys([*own, PICKED_BY]))]
    view, shown = ElementTree.Element("View"), []
    for number, name in enumerate(chosen.inputs, 1):
        key = re.sub(r"[ .\-]+", "_", title := name.removeprefix("data."))  # Both spellings read back as one.
        if not _VARIABLE.fullmatch(key) or (key != title and key in data):
            data = data.assign(**{(key := f"_shown_{number}"): chosen.table[name]})
        else:
            data = data.rename(columns={title: key}).assign(**{key: chosen.table[name]})
        shown.append(f"input_{number}")
        ElementTree.SubElement(view, "Text", name=shown[-1], value=f"${key}")

    question, kind = chosen.label, "single" if model.target.exclusive else "multiple"
    choices = ElementTree.SubElement(view, "Choices", name=question, toName=shown[0], choice=kind)
    for label in model.target.classes:
        # A value with a $ would be looked up in the task. The export has the alias.
        alias = {"alias": label} if "$" in label else {}
        ElementTree.SubElement(
            choices, "Choice", alias, value=label.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
        )
    ElementTree.indent(view)

    tasks = []
    for fields, labels, score in zip(data.to_dict("records"), chosen.answers, chosen.confidence, strict=True):
        answer = {"from_name": question, "to_name": shown[0], "type": "choices", "value": {"choices": labels}}
        prediction = {
            "model_version": f"{model.candidate} with {model.classifier}",
            "score": round(float(score), 4),
            "result": [answer] if labels else [],
        }
        tasks.append({"data": fields, "predictions": [prediction]})
    return json.dumps(tasks, indent=1, ensure_ascii=False) + "\n", ElementTree.tostring(
        view, "unicode"
    ) + "\n"
