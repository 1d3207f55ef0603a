"""An evaluation as a run in MLflow, tied to the version that it judged."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mlflow.entities import LoggedModelInput, Metric, RunTag
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from vectorduel.model.model import Model
from vectorduel.monitoring.evaluation import Findings
from vectorduel.tracking.backend import Backend
from vectorduel.tracking.registry import copies_of
from vectorduel.tracking.runs import TrackedRun, tracked_comparison
from vectorduel.tracking.uris import MODEL_NAME
from vectorduel.utils.escaping import for_markdown

ALARMS = ("dropped", "drifted")
"""The statuses whose runs show as failed, in MLflow and in Prefect."""

_BY_NUMBER = re.compile(rf"models:/({MODEL_NAME})/(\d+)/?")


def log_evaluation(found: Findings, model: Model, files: Iterable[Path]) -> TrackedRun:
    """Add a run that is named by its outcome, and tag the model's version with it if it has one."""
    backend = Backend.configured().open()
    with backend.explained():
        version = _version(backend, found.model, model)
    settings = {"model": found.model, "data": found.data, "against": found.against and found.against.name}
    if version:
        settings |= {"model_name": version.name, "model_version": str(version.version)}
    with tracked_comparison(f"{version.name} evaluations" if version else "evaluations", settings) as run:
        client, now, model_id = run.backend.client, int(time.time() * 1000), _model_id(backend, version)
        note = "\n\n".join(map(for_markdown, found.sentences))
        metrics = [
            Metric(f"evaluation/{key}", value, now, 0, model_id=model_id) for key, value in _numbers(found)
        ]
        client.log_batch(
            run.run_id,
            metrics,
            tags=[RunTag("mlflow.note.content", note[:5000]), RunTag("status", found.status)],
            synchronous=True,
        )
        for file in files if backend.takes_texts else ():  # They quote texts.
            run.log_file(file)
        if model_id:
            client.log_inputs(run.run_id, models=[LoggedModelInput(model_id)])
        if version:
            tags = {"evaluation": " ".join(found.sentences), "evaluation_status": found.status}
            for key, value in (tags | {"evaluation_run": run.run_id}).items():
                client.set_model_version_tag(version.name, str(version.version), key, value[:5000])
        title = " ".join(filter(None, [found.status, f"v{version.version}" if version else None, found.data]))
        client.update_run(run.run_id, name=title[:250])
        client.set_terminated(run.run_id, "FAILED" if found.status in ALARMS else "FINISHED")
        return run


def _version(backend: Backend, source: str, model: Model) -> ModelVersion | None:
    if parts := _BY_NUMBER.fullmatch(source):
        return backend.client.get_model_version(*parts.groups())
    return next(iter(copies_of(backend.client, model)), None)


def _model_id(backend: Backend, version: ModelVersion | None) -> str | None:
    """From the version's run, as MLflow's SQL stores do not keep it with the version."""
    with suppress(MlflowException):
        if version and version.run_id and (outputs := backend.client.get_run(version.run_id).outputs):
            return next((output.model_id for output in outputs.model_outputs), None)
    return None


def _numbers(found: Findings) -> Iterator[tuple[str, float]]:
    yield from {"documents": found.documents, "scored": found.scored}.items()
    yield from ((name, estimate.score) for name, estimate in found.metrics.items())
    if found.calibration:
        yield "calibration_error", found.calibration["error"]
    for name, gap in (("promise", found.promise), ("against", found.against)):
        if gap:
            yield from ((f"{name}/{key}", getattr(gap, key)) for key in ("difference", "ci_low", "ci_high"))
    for name in ("precision", "coverage"):
        if (share := getattr(found.routing, name, None)) is not None:
            yield f"routing/{name}", share
    if found.drift:
        yield "drift/alarm", float(found.drift.alarm)
        for name in ("familiarity", "predictions", "words", "wording"):
            yield f"drift/{name}", getattr(found.drift, name).size
