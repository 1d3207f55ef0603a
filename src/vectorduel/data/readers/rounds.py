"""Rounds of labelling in one folder: plain tables beside files from ``suggest`` and from Label Studio."""

from collections.abc import Sequence

from vectorduel.data import names
from vectorduel.data.cells import cell
from vectorduel.data.columns import Columns
from vectorduel.data.picks import PICKED_BY
from vectorduel.data.readers.shapes import label_studio, label_studio_flat
from vectorduel.data.table import Table, at, counted, from_records

_TOOLS_OWN = names.vocabulary("id annotation_id annotator created_at updated_at lead_time")


def is_suggested(header: Sequence[str]) -> bool:
    """Whether a table with these columns has come from ``suggest``."""
    return any(names.plain(name.removeprefix("data.")) == PICKED_BY for name in header)


def export_kind(header: Sequence[str]) -> str | None:
    """Which of Label Studio's files has these columns, if any."""
    if any(name.startswith("data.") for name in header) and {"annotations", "predictions"} & set(header):
        return "export" if "annotations" in header else "tasks"
    return "flat" if "annotation_id" in header else None


def as_plain_table(table: Table, kind: str) -> Table:
    """The answered tasks of a Label Studio file, with the imported columns and one for each question."""
    rows = list(table.rows)
    columns, header = Columns(table.header, rows), table.header or []
    questions = (label_studio_flat if kind == "flat" else label_studio)(columns) or {}
    if kind == "flat":
        own = {name: j for j, name in enumerate(header) if name not in _TOOLS_OWN and ".choices" not in name}
    else:
        own = {name.removeprefix("data."): j for j, name in enumerate(header) if name.startswith("data.")}
    records = []
    for row, (number, cells) in enumerate(rows):
        answers = {name: values[row] for name, values in questions.items() if values[row] is not None}
        if answers:
            record = {name: at(cells, j) for name, j in own.items() if not name.startswith("_shown_")}
            for name, labels in answers.items():
                record[name] = labels[0] if labels and len(labels) == 1 else cell(labels)
            records.append((number, record))
    if len(records) < len(rows):
        table.notices.append(f"Left out {counted(len(rows) - len(records), 'task')} without an answer.")
    return from_records(records, table.notices)
