"""MLflow's SQLite store: made whole or not at all, and mended when its folder has moved."""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from vectorduel.utils.files import atomic, make_state_folder

DEFAULT_DATABASE = Path("mlruns", "mlflow.db")
ROOT_TAG = "vectorduel.artifact_root"
"""On each experiment: where the artifacts were when the store was last opened."""

_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def sqlite_uri(database: Path) -> str:
    return "sqlite:///" + database.as_posix().replace("%", "%25").replace("?", "%3F")


def artifact_root(database: Path) -> str:
    return (database.parent / "mlartifacts").as_uri()


def prepare(database: Path) -> None:
    """Create or repair the database. Safe to call from many processes at once, and to kill."""
    make_state_folder(database.parent, ours=database.parts[-2:] == DEFAULT_DATABASE.parts)
    make_state_folder(database.parent / "mlartifacts")
    with FileLock(database.with_name(f".{database.name}.lock")):
        if not database.exists() or not database.stat().st_size:
            with atomic(database) as draft:
                SqlAlchemyStore(sqlite_uri(draft), artifact_root(database)).engine.dispose()
        _follow_move(database)


def _follow_move(database: Path) -> None:
    """MLflow stores absolute paths. Point them at where the artifacts are now, in one transaction."""
    new = artifact_root(database)
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        stale = "SELECT DISTINCT value FROM experiment_tags WHERE key = ? AND value != ?"
        for (old,) in connection.execute(stale, (ROOT_TAG, new)).fetchall():
            for table, column in _LOCATIONS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE instr({column}, :old || '/') = 1",
                    {"old": old, "new": new},
                )
            connection.execute("UPDATE experiment_tags SET value = ? WHERE key = ?", (new, ROOT_TAG))
