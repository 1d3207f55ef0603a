"""The tracking store in use: ``MLFLOW_TRACKING_URI``, or else ``mlruns/mlflow.db``."""

import hashlib
import logging
import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import sqlalchemy
from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException
from mlflow.store.db.db_types import DATABASE_ENGINES
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.databricks_utils import get_databricks_host_creds
from mlflow.utils.rest_utils import http_request, verify_rest_response
from mlflow.utils.uri import is_databricks_uri

from vectorduel.tracking.database import DEFAULT_DATABASE, ROOT_TAG, artifact_root, prepare, sqlite_uri
from vectorduel.utils.credentials import without_secrets
from vectorduel.utils.errors import InputError, Unavailable
from vectorduel.utils.files import home

UI_PORT = 5000
_DRIVERS = {"psycopg": '"psycopg[binary]"', "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}
"""What to install, where that is not the module's name."""

# MLflow logs a database's error with its tracebacks, and then raises it. ``explained`` words it once.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)


@dataclass(frozen=True)
class Backend:
    uri: str
    database: Path | None = None
    """The store's file, if it is SQLite."""

    @classmethod
    def configured(cls) -> "Backend":
        """Where the store is. Nothing is created or contacted before ``open``."""
        uri = os.environ.get("MLFLOW_TRACKING_URI", "")
        if uri and not uri.startswith("sqlite:///"):
            return cls(uri)
        database = Path(sqlalchemy.make_url(uri).database or "" if uri else DEFAULT_DATABASE).resolve()
        return cls(sqlite_uri(database), database)

    def open(self) -> "Backend":
        """Make the store ready, or say at once that it cannot be reached."""
        with self.explained():
            if self.database:
                prepare(self.database)
                if self.database == DEFAULT_DATABASE.resolve():
                    with suppress(OSError):  # Only a convenience: MLflow's own commands look here.
                        Path("mlflow.db").symlink_to(DEFAULT_DATABASE)
            elif self.uri.startswith(("http://", "https://")):
                http_request(get_default_host_creds(self.uri), "/health", "GET", max_retries=0, timeout=10)
            elif self.uri.startswith(tuple(DATABASE_ENGINES)):
                with self.needing_a_driver():
                    sqlalchemy.create_engine(self.uri, poolclass=sqlalchemy.NullPool).connect().close()
        return self

    @cached_property
    def client(self) -> MlflowClient:
        return MlflowClient(self.uri)

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://")) or is_databricks_uri(self.uri)

    @property
    def takes_texts(self) -> bool:
        """Whether files that quote users' texts are logged: to a local file always, elsewhere on request."""
        return self.database is not None or texts_are_wanted()

    @property
    def address(self) -> str:
        """Where the UI is. For a database, that is where ``vectorduel ui`` last put it, or will."""
        if is_databricks_uri(self.uri):
            return get_databricks_host_creds(self.uri).host.rstrip("/")
        if self.is_server:
            return without_secrets(self.uri).rstrip("/")
        port = UI_PORT
        with suppress(OSError, ValueError):
            port = int(self.ui_port_file.read_text())
        return f"http://127.0.0.1:{port}"

    def run_url(self, experiment_id: str, run_id: str) -> str:
        pages = "ml" if is_databricks_uri(self.uri) else "#"
        return f"{self.address}/{pages}/experiments/{experiment_id}/runs/{run_id}"

    @property
    def ui_port_file(self) -> Path:
        return self.locks / "ui-port"

    @property
    def locks(self) -> Path:
        """The folder in which the processes that write to this store hold their locks."""
        if self.database:
            return self.database.with_name(f".{self.database.name}.locks")
        return home() / "mlflow" / hashlib.sha256(self.uri.encode()).hexdigest()[:12]

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the store's failures into one line with the cause and the fix."""
        try:
            yield
        except (MlflowException, sqlite3.Error, sqlalchemy.exc.SQLAlchemyError) as error:
            cause: BaseException = error
            while inner := cause.__cause__ or cause.__context__:
                cause = inner
            line = without_secrets(str(cause)).partition("\n")[0][:400].rstrip(".")
            fix = "Check the server, or unset MLFLOW_TRACKING_URI to keep runs in mlruns/."
            if self.database:
                fix = "Check the file and its disk, or set MLFLOW_TRACKING_URI to another store."
            elif isinstance(error, MlflowException) and error.get_http_status_code() in (401, 403):
                line = f"HTTP {error.get_http_status_code()}"  # The body is often a page for browsers.
                names = "MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
                fix = f"Give a key that is allowed to do this: set {names}."
                if is_databricks_uri(self.uri):
                    fix = "Give a key that is allowed to do this: set DATABRICKS_TOKEN."
            place = self.database or without_secrets(self.uri)
            raise Unavailable(f"Could not use MLflow at {place} ({line}). {fix}") from error

    @contextmanager
    def needing_a_driver(self) -> Iterator[None]:
        """Name the package to install when a database or an artifact store lacks its driver."""
        try:
            yield
        except ModuleNotFoundError as error:
            module = (error.name or "").partition(".")[0]
            raise Unavailable(
                f"MLflow at {without_secrets(self.uri)} needs the module {error.name}. "
                f"Run: pip install {_DRIVERS.get(module, module)}"
            ) from error

    def experiment_id(self, name: str) -> str:
        """The experiment that MLflow's own variables choose, or else the one of this name.

        A deleted one keeps its name, so the next is ``name (2)``.
        """
        if given := os.environ.get("MLFLOW_EXPERIMENT_NAME"):
            name = given
        elif given := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            try:
                return self.client.get_experiment(given).experiment_id
            except MlflowException as error:
                if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                    raise
                raise InputError(f"MLflow has no experiment {given}. Check MLFLOW_EXPERIMENT_ID.") from error
        if is_databricks_uri(self.uri) and not name.startswith("/"):
            name = f"/Users/{self._databricks_user()}/{name.replace('/', '_')}"
        title, number = name, 1
        while True:
            found = self.client.get_experiment_by_name(title) or self._create_experiment(title)
            if found and found.lifecycle_stage == "active":
                return found.experiment_id
            number += 1
            title = f"{name} ({number})"

    def _databricks_user(self) -> str:
        """Databricks names an experiment by a path in its workspace, where each user has a folder."""
        endpoint = "/api/2.0/preview/scim/v2/Me"
        response = http_request(get_databricks_host_creds(self.uri), endpoint, "GET")
        return verify_rest_response(response, endpoint).json()["userName"]

    def _create_experiment(self, name: str) -> Experiment | None:
        tags = {"mlflow.experimentKind": "custom_model_development"}  # Not a language model's traces.
        location = None
        if self.database:
            tags[ROOT_TAG] = artifact_root(self.database)
            location = f"{tags[ROOT_TAG]}/{uuid.uuid4().hex[:8]}"
        with unless_it_exists():
            self.client.create_experiment(name, location, tags)
        return self.client.get_experiment_by_name(name)


def texts_are_wanted() -> bool:
    """Whether the user has asked for reports that quote texts to go to MLflow's and Prefect's servers."""
    return os.environ.get("VECTORDUEL_LOG_TEXTS", "").strip().lower() in ("1", "true", "yes")


@contextmanager
def unless_it_exists() -> Iterator[None]:
    """Create something that another process may have created first."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
