"""A fitted classifier as an MLflow model folder."""

import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import yaml
from mlflow import pyfunc
from mlflow.models import Model as Description
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from vectorduel import __version__
from vectorduel.model.model import Model
from vectorduel.model.pyfunc import OWN_THRESHOLD
from vectorduel.model.stored import FORMAT, write_model
from vectorduel.tracking.code import LOADER, copy_code
from vectorduel.utils.files import atomic

_REQUIREMENTS = ("mlflow-skinny", "numpy", "pandas", "pystemmer", "regex", "safetensors", "scipy")
_LABEL_TYPES = {"str": "string", "int": "long", "float": "double", "bool": "boolean"}
_PARAMETERS = ParamSchema(
    [
        ParamSpec("keep", "string", ""),
        ParamSpec("top", "long", 0),
        ParamSpec("probabilities", "boolean", False),
        ParamSpec("familiarity", "boolean", False),
        ParamSpec("min_confidence", "double", OWN_THRESHOLD),
        ParamSpec("audit", "double", 0.0),
        ParamSpec("min_familiarity", "double", 0.0),
    ]
)


def save_model(model: Model, folder: Path, *, run_id: str | None = None, model_id: str | None = None) -> None:
    """Write an MLflow model that needs only its ``requirements.txt``. It replaces ``folder`` whole."""
    with atomic(Path(folder)) as draft:
        packed = write_model(model, draft / "data")
        package = copy_code(packed.modules, draft / "code")
        _write_environment(draft, sorted(map(_pinned, {*_REQUIREMENTS, *packed.requirements})))
        label_type = _LABEL_TYPES[model.schema.labels.type] if model.target.exclusive else "string"
        answers = Schema([ColSpec(label_type, "prediction"), ColSpec("double", "confidence")])
        description = Description(
            run_id=run_id,
            model_id=model_id,
            # MLflow would drop or refuse a column that a signature did not name, so the model picks its own.
            signature=ModelSignature(outputs=answers, params=_PARAMETERS),
            metadata={"format": FORMAT, "release": __version__, "inputs": list(model.inputs.names)},
            model_size_bytes=sum(path.stat().st_size for path in draft.rglob("*") if path.is_file()),
        )
        pyfunc.add_to_model(
            description,
            loader_module=f"{package}.{LOADER}",
            data="data",
            code="code",
            conda_env="conda.yaml",
            python_env="python_env.yaml",
        )
        description.save(draft / "MLmodel")


@cache
def _pinned(distribution: str) -> str:
    return f"{distribution}=={version(distribution).partition('+')[0]}"  # No index has a local build's label.


def _write_environment(folder: Path, requirements: list[str]) -> None:
    python = platform.python_version()
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    conda = {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": requirements}]}
    (folder / "requirements.txt").write_text("\n".join(requirements) + "\n")
    (folder / "python_env.yaml").write_text(yaml.safe_dump(virtualenv))
    (folder / "conda.yaml").write_text(yaml.safe_dump(conda))
