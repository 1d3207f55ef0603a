"""Judging a shipped model on new rows."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from vectorduel.api.models import load_model
from vectorduel.api.options import EvaluateOptions, InputOptions
from vectorduel.api.predicting import wanted_columns
from vectorduel.data import picks
from vectorduel.data.batches import read_batches, read_whole_batches
from vectorduel.data.corpus import Corpus
from vectorduel.data.readers.objects import is_column
from vectorduel.data.readers.sources import Source
from vectorduel.model.loading import is_uri
from vectorduel.model.model import Model
from vectorduel.monitoring.evaluation import Findings
from vectorduel.monitoring.evaluator import Evaluator, Rival
from vectorduel.task.inputs import Cells
from vectorduel.utils.errors import InputError
from vectorduel.utils.escaping import in_a_frame
from vectorduel.utils.options import keywords
from vectorduel.utils.output import EVALUATION, claim, replacing

if TYPE_CHECKING:
    from vectorduel.tracking.runs import TrackedRun
    from vectorduel.utils.keywords import EvaluateKeywords

_LABEL = "true label"


@dataclass(frozen=True, repr=False)
class Evaluation(Findings):
    """What ``evaluate`` returns. Printed, it gives its sentences; in a notebook it shows as the report.

    ``status``, ``next``, ``metrics["macro_f1"].score`` and ``routing.precision`` are the usual things to ask.
    """

    def save(self, folder: str | Path = "evaluation", *, overwrite: bool = False) -> Path:
        """Write report.html and evaluation.json, as the command does. An edited one needs ``overwrite``."""
        from vectorduel.report.evaluation import as_page  # Matplotlib is slow to import.

        folder = Path(folder).expanduser()
        with replacing(folder, EVALUATION, overwrite) as new:
            for name, content in zip(EVALUATION.names, (self.as_json(), as_page(self)), strict=True):
                (new / name).write_text(content, encoding="utf-8", errors="replace")
        return folder

    def as_json(self) -> str:
        return json.dumps(self.as_dict(), indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def _repr_html_(self) -> str:
        from vectorduel.report.evaluation import as_page

        return in_a_frame(as_page(self))


@keywords(EvaluateOptions)
def evaluate(
    model: Model | str | Path,
    data: "Source | Corpus",
    *,
    against: Model | str | Path | None = None,
    **options: "Unpack[EvaluateKeywords]",
) -> Evaluation:
    """Score a model on new rows, and check their texts for drift. Rows that it was trained on are left out.

    To record the result in MLflow, use the command ``vectorduel evaluate``.

    Parameters
    ----------
    model
        A model, or what ``load_model`` takes.
    data
        A file, which is read in batches, a table, a corpus, a list of texts, or ``(texts, labels)``.
        Without labels, only drift is checked.
    against
        Another model, or the name of a column of predictions, to set it against.
    **options
        ``text``, ``label`` and the other flags of the command.

    Examples
    --------
    >>> from vectorduel import evaluate
    >>> found = evaluate("results", (["refund my invoice", "reset my password"], ["billing", "login"]))
    >>> found.metrics["accuracy"].score
    1.0
    """
    name = _name(model)
    model = model if isinstance(model, Model) else load_model(model)
    if isinstance(data, tuple) and len(data) == 2 and all(map(is_column, data)):
        data, options["label"] = _as_table(model, model.inputs.select(data[0]), data[1]), _LABEL
    elif isinstance(data, Corpus):
        table = _as_table(model, data.cells, data.labels)
        if data.group_cells is not None:
            table.setdefault(str(data.group_column), list(data.group_cells))
        if data.ids is not None and data.schema.id:
            options["id"] = id_column = options.get("id") or str(data.schema.id.name)
            table.setdefault(id_column, list(data.ids))
        if data.picked is not None:
            table[picks.PICKED_BY] = [picks.DOUBT if own else picks.RANDOM for own in data.picked]
        data, options["label"] = table, _LABEL
    return evaluate_loaded(model, name, data, against=against, **options)


def evaluate_into(
    out: Path, source: str, data: str, overwrite: bool = False, **options: Any
) -> tuple[Evaluation, Callable[[], "TrackedRun"]]:
    """What the command and the flow do. ``options`` are those of ``evaluate_loaded``.

    It saves in ``out``. The function that it returns logs a run to MLflow. Call that after the
    findings are shown, so that a store that is down does not hide them.
    """
    from vectorduel.tracking.evaluations import log_evaluation  # MLflow is slow to import.
    from vectorduel.tracking.uris import pinned

    source = pinned(source)
    model = load_model(source)
    claim(out, EVALUATION, [data], overwrite)
    found = evaluate_loaded(model, source, data, **options)
    found.save(out, overwrite=overwrite)
    return found, partial(log_evaluation, found, model, [out / name for name in EVALUATION.names])


def evaluate_loaded(
    model: Model,
    name: str,
    data: Any,
    *,
    against: Model | str | Path | None = None,
    on_rows: Callable[[int], None] | None = None,
    **options: Any,
) -> Evaluation:
    """``name`` is what to call the model. ``on_rows`` hears how many rows have been read."""
    chosen = EvaluateOptions.of(options)
    label, encoding = chosen.label, chosen.encoding
    rival = None if against is None else _rival(model, against)
    also = [column for column in (label, rival and not rival.model and rival.name) if isinstance(column, str)]
    batches = read_whole_batches(data, wanted_columns(model, chosen), encoding, also)
    rivals_cells: Iterable[Cells | None] = repeat(None)
    if rival and (other := rival.model) and not _reads_the_same(model, other):
        rivals_cells = read_batches(data, wanted_columns(other, InputOptions()), encoding)

    evaluator, rows = None, 0
    for batch, cells in zip(batches, rivals_cells, strict=False):
        evaluator = evaluator or Evaluator(
            model, batch, label, rival, chosen.rename or {}, chosen.random_labels, chosen.id
        )
        evaluator.add(batch, cells)
        if on_rows:
            on_rows(rows := rows + len(batch.columns.rows))
    assert evaluator  # The reader refuses data without rows.
    title = Path(data).name if isinstance(data, str | os.PathLike) else "the data"
    return Evaluation(**vars(evaluator.findings(name, title, batch.notices)))


def _as_table(model: Model, cells: Cells, labels: Iterable[Any]) -> dict[str, list[Any]]:
    """Columns that have no names of their own, under the model's."""
    names, truth = model.inputs.column_names, list(labels)
    if len(cells) != len(names):
        raise InputError(f"This model takes {model.inputs.description}. Read the corpus with those.")
    if len(truth) != len(cells[0]):
        raise InputError(
            f"There are {len(cells[0]):,} texts and {len(truth):,} labels. Give as many of each."
        )
    return dict(zip(names, map(list, cells), strict=True)) | {_LABEL: truth}


def _name(model: Model | str | Path) -> str:
    return f"{model.candidate} with {model.classifier}" if isinstance(model, Model) else str(model)


def _rival(model: Model, against: Model | str | Path) -> Rival:
    """A word is a column's name, unless it is a URI or there is a folder of that name."""
    is_word = isinstance(against, str) and not is_uri(against)
    if is_word and not os.path.isdir(os.path.expanduser(str(against))):
        return Rival(str(against))
    other = against if isinstance(against, Model) else load_model(against)
    if other.target.exclusive != model.target.exclusive:
        raise InputError(
            "Only one of the two models gives several labels a text, so they cannot be compared."
        )
    return Rival(_name(against), other)


def _reads_the_same(model: Model, other: Model) -> bool:
    """A model that does not know what its columns are called reads those of the first."""
    own, others = model.inputs, other.inputs
    unnamed = not any(isinstance(name, str) for name in others.names)
    return own.roles == others.roles and (own.names == others.names or unnamed)
