"""Models that MLflow keeps, by their URIs."""

import re
import tempfile
import weakref
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from mlflow import artifacts
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path

from vectorduel.model.loading import read_model
from vectorduel.model.model import Model
from vectorduel.tracking.backend import Backend
from vectorduel.utils.errors import InputError

MODEL_NAME = r"[^/:@\\?#%]+"
_MODELS = re.compile(
    rf"models:/(?P<name>{MODEL_NAME})(?:@(?P<alias>[\w-]+)|/(?P<version>\d+|(?i:latest)))?/?"
)
_RUNS = re.compile(r"runs:/(?P<run_id>[\w-]+)(?:/(?P<name>.*?))?/?")
_MISSING = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


def model_at_uri(uri: str, trusted: Collection[str] = ()) -> Model:
    """Load ``models:/NAME@ALIAS``, ``models:/NAME/VERSION``, ``models:/NAME/latest``, ``models:/MODEL_ID``
    or ``runs:/RUN_ID/model``."""
    run, model = _RUNS.fullmatch(uri), _MODELS.fullmatch(uri)
    if not run and not (model and (model["alias"] or model["version"] or model["name"].startswith("m-"))):
        raise InputError(
            f"{uri} names no version. Write models:/NAME@champion, models:/NAME/VERSION, "
            "models:/NAME/latest or runs:/RUN_ID/model."
        )
    backend = Backend.configured()
    if backend.database and not backend.database.exists():
        raise InputError(
            f"There is no registry at {backend.database}. Run this in the folder where the model was "
            "registered, or set MLFLOW_TRACKING_URI."
        )
    with backend.open().explained():
        try:
            location = _of_model(backend, **model.groupdict()) if model else None
            location = _of_run(backend, **run.groupdict()) if run else location
        except MlflowException as error:
            if error.error_code not in _MISSING:
                raise
            location = None
        if location:
            return model_at(backend, location, trusted)
        if run:
            raise InputError(f"There is no run {run['run_id']}. MLflow's page of a run shows its ID.")
        names = ", ".join(known.name for known in backend.client.search_registered_models(max_results=20))
        raise InputError(f"There is no {uri}. The registered models are: {names or 'none'}.")


def pinned(source: str) -> str:
    """A URI with the version in place of an alias or ``latest``, which could move while it is in use."""
    parts, backend = _MODELS.fullmatch(source), Backend.configured()
    moves = parts and (parts["alias"] or (parts["version"] or "").lower() == "latest")
    if parts and moves and (not backend.database or backend.database.exists()):
        with backend.open().explained(), suppress(MlflowException):  # Loading it says what is wrong.
            if version := _version(backend, **parts.groupdict()):
                return f"models:/{parts['name']}/{version}"
    return source


def _version(backend: Backend, name: str, alias: str | None, version: str | None) -> str | None:
    if alias:
        return backend.client.get_model_version_by_alias(name, alias).version
    if version and version.lower() == "latest":
        newest = backend.client.get_registered_model(name).latest_versions or ()  # One for each stage.
        return max((found.version for found in newest), key=int, default=None)
    return version


def _of_model(backend: Backend, name: str, alias: str | None, version: str | None) -> str | None:
    if not (alias or version):
        return backend.client.get_logged_model(name).artifact_location
    version = _version(backend, name, alias, version)
    return backend.client.get_model_version_download_uri(name, version) if version else None


def _of_run(backend: Backend, run_id: str, name: str | None) -> str:
    """The run's logged model of this name, or else its folder. ``model`` is whichever model it has."""
    client = backend.client
    run = client.get_run(run_id)
    recommended = f"tags.`mlflow.parentRunId` = '{run_id}' AND tags.recommended = 'true'"
    for source in [run, *client.search_runs([run.info.experiment_id], recommended)]:
        outputs = client.get_run(source.info.run_id).outputs
        for output in outputs.model_outputs if outputs else ():
            logged = client.get_logged_model(output.model_id)
            if name in (None, "", "model", logged.name):
                return logged.artifact_location
    if name and client.list_artifacts(run_id, name):
        return f"{run.info.artifact_uri}/{name}"
    called = f" called {name}" if name not in (None, "", "model") else ""
    raise InputError(
        f"The run {run.info.run_name} has no model{called}. --log-models chooses the runs that get one."
    )


def model_at(backend: Backend, location: str, trusted: Collection[str] = ()) -> Model:
    """The model at an artifact location."""
    if location.startswith(("file:", "/")):
        return read_model(Path(local_file_uri_to_path(location)), trusted)
    scratch = tempfile.TemporaryDirectory()
    with backend.needing_a_driver():
        folder = artifacts.download_artifacts(location, dst_path=scratch.name, tracking_uri=backend.uri)
    model = read_model(Path(folder), trusted)
    weakref.finalize(model, scratch.cleanup)  # A model opens its vectors on first use.
    return model
