"""MLflow's model registry: adding versions, and moving the ``champion`` alias by contest or by hand."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from filelock import FileLock
from mlflow import MlflowClient, get_registry_uri
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_VERSIONS
from mlflow.utils.uri import is_databricks_unity_catalog_uri

from vectorduel.data.corpus import Corpus
from vectorduel.model.model import Model
from vectorduel.monitoring.contest import Decision, contest, objection
from vectorduel.selection.verdict.promotion import Promotion
from vectorduel.tracking.backend import Backend, unless_it_exists
from vectorduel.tracking.old_champions import rows_it_met
from vectorduel.tracking.runs import TrackedRun
from vectorduel.tracking.uris import MODEL_NAME, model_at, model_at_uri
from vectorduel.utils.errors import InputError
from vectorduel.utils.escaping import for_markdown

CHAMPION = "champion"
FINGERPRINT_TAG = "vectorduel.model"
_WITHDRAWN_TAG = "vectorduel.withdrawn"
"""On a champion that was replaced by hand, so that the next retraining does not bring it back."""
_PROMOTED, _KEPT = "Promoted when it was registered", "Not promoted over version {}"


def check_model_name(name: str) -> None:
    """Refuse a name that the registry or ``models:/NAME@champion`` cannot hold. Call it before the work."""
    if (
        not re.fullmatch(MODEL_NAME, name)
        or not name.strip(". ")
        or not name.isprintable()
        or len(name) > 256
    ):
        raise InputError(f"{name!r} cannot name a model. Use 1 to 256 characters, and none of / \\ : @ ? # %")
    if name.startswith(".."):
        raise InputError(f"{name!r} cannot name a model: MLflow refuses a name that starts with two dots.")
    if is_databricks_unity_catalog_uri(get_registry_uri()) and not re.fullmatch(
        r"([^.\s]+\.){2}[^.\s]+", name
    ):
        raise InputError(
            f"{name!r} cannot name a model in Unity Catalog. Write CATALOG.SCHEMA.MODEL, with no spaces."
        )


def register(
    name: str,
    run: TrackedRun,
    model: Model,
    held_out: Corpus | None,
    metric: str,
    *,
    contender: Model | None = None,
    corpus: Corpus | None = None,
    beats_guessing: bool = True,
) -> Promotion:
    """Add ``model`` as a version of ``name``, unless it is one, and promote it if it wins on ``held_out``.

    ``contender`` is scored in its place, if ``model`` went on to learn from those rows. ``corpus`` has all
    rows, from which those that a champion of format 1 has seen may be worked out.
    """
    check_model_name(name)
    backend, client = run.backend, run.backend.client
    with _locked(backend):
        with unless_it_exists():
            client.create_registered_model(name)
        present = _champion(client, name)
        same = [version for version in copies_of(client, model) if version.name == name]
        if any(int(version.version) == present for version in same):
            return Promotion(name, present or 0, False, False, present, "nothing has changed")
        if any(_WITHDRAWN_TAG in version.tags for version in same):
            decision = Decision(False, "this one was replaced by hand")
        elif refusal := objection(model, beats_guessing):
            decision = refusal
        elif present is None:
            decision = Decision(True, "there was no champion")
        else:
            decision = _contest(backend, name, present, contender or model, held_out, metric, corpus)
        number = int(same[0].version) if same else _add_version(name, run, model, decision, present)
        if decision.promoted:
            _move_alias(client, name, number, present)
    by_hand = f"To promote it anyway: vectorduel promote {shlex.quote(name)} {number}"
    step = f"To settle it, {decision.remedy}. {by_hand}" if decision.remedy else None
    champion = number if decision.promoted else present
    return Promotion(name, number, not same, decision.promoted, champion, decision.reason, step)


def promote(name: str, version: int) -> tuple[Model, int | None]:
    """Give a version the alias, with no contest. Returns its model, and the version that had the alias."""
    check_model_name(name)
    model = model_at_uri(f"models:/{name}/{version}")  # A version that does not load must not be served.
    backend = Backend.configured().open()
    with _locked(backend):
        client, present = backend.client, _champion(backend.client, name)
        if present != version:
            _move_alias(client, name, version, present)
            _append_to_description(client, name, version, "Promoted by hand.")
            if _WITHDRAWN_TAG in client.get_model_version(name, str(version)).tags:
                client.delete_model_version_tag(name, str(version), _WITHDRAWN_TAG)
            if present is not None:
                client.set_model_version_tag(name, str(present), _WITHDRAWN_TAG, "true")
    return model, present


def fingerprint(model: Model) -> str | None:
    """A hash that a model shares with its copies, and with the same training on the same rows."""
    if not (model.record and model.known):
        return None
    named = repr((model.candidate, model.classifier, model.target.classes))
    if model.record.labels_digest:  # From format 3 on. Older models keep the hash that their versions have.
        named += repr((model.record.labels_digest, model.record.metric, model.routing))
    content = named.encode(errors="replace") + model.record.texts.tobytes() + model.known.top_scores.tobytes()
    return hashlib.sha256(content).hexdigest()


def copies_of(client: MlflowClient, model: Model) -> list[ModelVersion]:
    """The versions, of any name, that are this very model. The newest is first."""
    mark = fingerprint(model)
    copies = client.search_model_versions(f"tags.`{FINGERPRINT_TAG}` = '{mark}'") if mark else []
    return sorted(copies, key=lambda version: -version.creation_timestamp)


@contextmanager
def _locked(backend: Backend) -> Iterator[None]:
    """Hold the registry. Else two models could each beat the same old champion."""
    with backend.explained(), FileLock(backend.locks / "registry.lock"):
        yield


def _champion(client: MlflowClient, name: str) -> int | None:
    version = client.get_registered_model(name).aliases.get(CHAMPION)
    return None if version is None else int(version)


def _contest(
    backend: Backend,
    name: str,
    present: int,
    model: Model,
    held_out: Corpus | None,
    metric: str,
    corpus: Corpus | None,
) -> Decision:
    if not held_out:
        return Decision(False, "there are no held-out rows to compare them on", "give some with --test")
    try:
        champion = model_at(backend, backend.client.get_model_version_download_uri(name, str(present)))
        met, how = None, ""
        if champion.record is None:
            run_id = backend.client.get_model_version(name, str(present)).run_id
            met, how = rows_it_met(backend.client, run_id, held_out, corpus or held_out)
        decision = contest(model, champion, f"version {present}", held_out, metric, met)
    except InputError as error:
        reason = f"version {present} could not be scored. {str(error).rstrip('.')}"
        return Decision(False, reason, "mend that, and train again")
    return replace(decision, reason=f"{decision.reason}. {how}") if how else decision


def _add_version(name: str, run: TrackedRun, model: Model, decision: Decision, present: int | None) -> int:
    logged = run.logged_model(model)
    standing = _PROMOTED if decision.promoted else _KEPT.format(present) if present else "Not promoted"
    version = run.backend.client.create_model_version(
        name,
        logged.artifact_location,
        logged.source_run_id,
        tags={FINGERPRINT_TAG: mark} if (mark := fingerprint(model)) else None,
        description=for_markdown(f"{standing}: {decision.reason}."),
        model_id=logged.model_id,
    )
    link = json.dumps([{"name": name, "version": version.version}])  # The logged model's page reads it.
    run.backend.client.set_logged_model_tags(logged.model_id, {MLFLOW_MODEL_VERSIONS: link})
    return int(version.version)


def _move_alias(client: MlflowClient, name: str, version: int, present: int | None) -> None:
    client.set_registered_model_alias(name, CHAMPION, str(version))
    if present is not None:
        _append_to_description(client, name, present, f"Version {version} replaced it.")


def _append_to_description(client: MlflowClient, name: str, version: int, sentence: str) -> None:
    with suppress(MlflowException):  # The version was deleted.
        old = client.get_model_version(name, str(version)).description or ""
        client.update_model_version(name, str(version), description=f"{old} {sentence}".strip())
