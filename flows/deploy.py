"""Registering the deployments of ``prefect.yaml``, beside those of other projects on the same server."""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import (
    DeploymentFilter,
    DeploymentFilterName,
    DeploymentFilterTags,
    WorkPoolFilter,
    WorkPoolFilterName,
)
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker

from vectorduel.flows.display import say, status
from vectorduel.flows.server import is_private, wait_for_server
from vectorduel.utils.errors import InputError
from vectorduel.utils.files import atomic

POOL = "vectorduel"
DEFINITIONS = Path("prefect.yaml")
_MARK = "vectorduel-project:"


@dataclass(frozen=True)
class Project:
    """A folder and the ``name`` in its ``prefect.yaml``. Together they tell projects apart on a server."""

    name: str
    folder: Path

    @property
    def label(self) -> str:
        digest = hashlib.sha256(os.fsencode(f"{self.name}\n{self.folder}")).hexdigest()[:6]
        readable = self.folder.name if self.name == "vectorduel" else self.name
        return re.sub(r"\W+", "-", f"{readable[:30]} {digest}").strip("-")

    @property
    def tag(self) -> str:
        return _MARK + self.label

    def owns(self, deployment: DeploymentResponse) -> bool:
        if marks := [tag for tag in deployment.tags if tag.startswith(_MARK)]:
            return self.tag in marks
        # Release 0.1.0 and `prefect deploy` leave no mark.
        return deployment.job_variables.get("working_dir") == str(self.folder)

    def name_for(self, name: str, holders: Sequence[DeploymentResponse], in_use: set[str | None]) -> str:
        """``name``, unless another project holds it or this one already goes by its longer form."""
        longer = f"{name}-{self.label}"
        return longer if longer in in_use or not all(map(self.owns, holders)) else name


@dataclass(frozen=True)
class Registered:
    pool: str
    names: dict[str, str]
    """Each deployment's name on the server, by its name in ``prefect.yaml``."""


def provide_definitions() -> None:
    """Copy the package's ``prefect.yaml`` here for the user to edit, unless it is here already."""
    if not DEFINITIONS.exists():
        with atomic(DEFINITIONS) as draft:
            draft.write_bytes((files("vectorduel.flows") / DEFINITIONS.name).read_bytes())
        say(f"Wrote {DEFINITIONS}. Edit it to set parameters and schedules.")
    elif b"vectorduel.flows" not in DEFINITIONS.read_bytes():
        raise InputError(f"The {DEFINITIONS} here is another project's. Run this in a folder of its own.")


def register_deployments() -> Registered:
    definitions = _read_definitions()
    with status("Waiting for Prefect"):
        wait_for_server()
    project = Project(str(definitions.get("name") or "vectorduel"), Path.cwd())
    registered = _choose_names(project, definitions["deployments"])
    for deployment in definitions["deployments"]:
        deployment["name"] = registered.names[deployment["name"]]
        tags = deployment.get("tags") or []
        deployment["tags"] = [*([tags] if isinstance(tags, str) else tags), project.tag]
        if (pool := deployment.get("work_pool") or {}).get("name") == POOL:
            pool["name"] = registered.pool

    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(
            WorkPoolCreate(name=registered.pool, type="process", base_job_template=template)
        )
    with status("Registering the deployments"), tempfile.TemporaryDirectory() as scratch:
        Path(scratch, DEFINITIONS).write_text(yaml.safe_dump(definitions, sort_keys=False))
        arguments = ["--no-prompt", "deploy", "--all", "--prefect-file", str(Path(scratch, DEFINITIONS))]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "prefect", *arguments],
            env={**os.environ, "PWD": str(Path.cwd())},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if done.returncode:
        cause = "\n".join(done.stdout.strip().splitlines()[-5:])
        raise InputError(f"Prefect could not register {DEFINITIONS}:\n{cause}")
    return registered


def _read_definitions() -> dict[str, Any]:
    try:
        definitions = yaml.safe_load(DEFINITIONS.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{DEFINITIONS} is not valid YAML: {' '.join(str(error).split())}") from error
    deployments = definitions.get("deployments") if isinstance(definitions, dict) else None
    if not isinstance(deployments, list) or not all(
        isinstance(item, dict) and isinstance(item.get("name"), str) for item in deployments
    ):
        raise InputError(f"{DEFINITIONS} needs a list of deployments, each with a name.")
    return definitions


def _choose_names(project: Project, wanted: Sequence[dict[str, Any]]) -> Registered:
    """A worker takes every run of its pool, so projects share neither a deployment nor a pool."""
    names = {definition["name"]: definition["name"] for definition in wanted}
    if is_private():  # It lives in this folder, also after a move.
        return Registered(POOL, names)
    with get_client(sync_client=True) as client:
        named = client.read_deployments(
            deployment_filter=DeploymentFilter(name=DeploymentFilterName(any_=list(names)))
        )
        marked = client.read_deployments(
            deployment_filter=DeploymentFilter(tags=DeploymentFilterTags(all_=[project.tag]))
        )
        pooled = client.read_deployments(
            work_pool_filter=WorkPoolFilter(name=WorkPoolFilterName(any_=[POOL]))
        )
    for definition in wanted:
        identity = definition["name"], definition.get("entrypoint")
        holders = [held for held in named if (held.name, held.entrypoint) == identity]
        names[definition["name"]] = project.name_for(identity[0], holders, {own.name for own in marked})
    return Registered(project.name_for(POOL, pooled, {own.work_pool_name for own in marked}), names)
