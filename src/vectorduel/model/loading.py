"""Finding a model in a folder, and reading it whatever its format."""

import json
import os
from collections.abc import Collection
from pathlib import Path

from vectorduel import __version__
from vectorduel.model.model import Model
from vectorduel.model.stored import FORMAT, MANIFEST, damaged, read_stored
from vectorduel.utils.errors import InputError


def data_folder(path: Path) -> Path:
    """The folder that holds the manifest of the model at ``path``."""
    places = (path / "model" / "data", path / "data", path)
    folder = next((place.resolve() for place in places if (place / MANIFEST).is_file()), None)
    if folder is None:
        raise InputError(
            f"There is no model in {path}. Give a folder that 'vectorduel compare' wrote, "
            "the model folder inside it, or a URI such as models:/NAME@champion."
        )
    return folder


def read_model(path: Path, trusted: Collection[str] = ()) -> Model:
    """Load the model of a results folder, of a model folder, or of a model's ``data`` folder."""
    trusted = {*trusted, *os.environ.get("VECTORDUEL_TRUSTED", "").replace(",", " ").split()}
    folder = data_folder(path)
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = int(manifest["format"])
        if version > FORMAT:
            raise InputError(
                f"vectorduel {manifest['release']} saved {path} in model format {version}, and "
                f"this is {__version__}, which reads formats up to {FORMAT}. Upgrade vectorduel."
            )
        if version == 1:
            from vectorduel.model.format1 import read_format_1

            return read_format_1(folder, trusted)
        return read_stored(folder, manifest, trusted)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise damaged(folder, f"{type(error).__name__}: {error}") from error


def is_uri(source: str) -> bool:
    """Whether it names a model in MLflow, and no folder."""
    return source.startswith(("models:/", "runs:/"))
