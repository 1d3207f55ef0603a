"""Registering the deployments of ``prefect.yaml``, beside those of other projects on the same server."""

import asyncio
import hashlib
import json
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
from typing import Any, cast

import yaml
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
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
from prefect.utilities.templating import apply_values, resolve_variables
from prefect.variables import Variable
from prefect.workers.process import ProcessWorker
from pydantic import ValidationError

from vectorduel.flows.display import say, status
from vectorduel.flows.edits import (
    Settings,
    as_definition,
    differences,
    digest,
    digests,
    in_file,
    in_page,
    merge,
    set_schedules,
)
from vectorduel.flows.notify import notify_at
from vectorduel.flows.server import is_private, wait_for_server
from vectorduel.utils.credentials import SECRET_ADVICE, holds_a_secret
from vectorduel.utils.errors import InputError
from vectorduel.utils.files import atomic
from vectorduel.utils.source import ROOT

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


@dataclass(frozen=True)
class _Update:
    """One deployment, as the file gives it, as the page has it, and as it will be."""

    definition: dict[str, Any]
    file: Settings
    page: Settings | None
    """None for a new deployment."""
    merged: Settings
    record: dict[str, Any]
    """The digests that the next start compares the file with."""
    is_due: bool
    """Whether more than its schedules must be registered again."""

    def tell(self) -> None:
        name = self.definition["name"]
        if self.page is None:
            say(f"{name}: added.")
        for setting, value in differences(self.page or self.merged, self.merged):
            if value is None:
                say(f"{name}: {setting} is removed, as in {DEFINITIONS}.")
            else:  # A job variable may be a key.
                shown = "changed" if setting.startswith("job_variables") else f"now {_as_text(value)}"
                say(f"{name}: {setting} is {shown}, as in {DEFINITIONS}.")
        # The server spells a schedule in its own way, and each has a line below.
        edited = (setting.split(".")[:2] for setting, _ in differences(self.file, self.merged))
        if kept := dict.fromkeys(".".join(parts) for parts in edited if parts[0] != "schedules"):
            say(f"{name}: kept as set in the page: {', '.join(kept)}.")
        for slug, schedule in self.merged["schedules"].items():
            is_on = schedule.get("active", True) and not self.merged["paused"]
            say(f"{name}: the schedule {slug} is {'on' if is_on else 'off'}: {schedule['when']}")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def provide_definitions() -> None:
    """Copy the package's ``prefect.yaml`` here for the user to edit, unless it is here already."""
    if not DEFINITIONS.exists():
        with atomic(DEFINITIONS) as draft:
            draft.write_bytes((files("vectorduel.flows") / DEFINITIONS.name).read_bytes())
        say(f"Wrote {DEFINITIONS}. Edit it to set parameters and schedules.")
    elif b"vectorduel.flows" not in DEFINITIONS.read_bytes():
        raise InputError(f"The {DEFINITIONS} here is another project's. Run this in a folder of its own.")


def register_deployments() -> Registered:
    """Apply what has changed in ``prefect.yaml``, keep what was set in Prefect's page, and say which."""
    definitions = _read_definitions()
    os.environ["PWD"] = os.getcwd()  # The file names it, and only a shell keeps it right.
    with status("Waiting for Prefect"):
        wait_for_server()
    project = Project(str(definitions.get("name") or "vectorduel"), Path.cwd())
    registered = _choose_names(project, wanted := definitions.pop("deployments"))
    settings = [_settings_in(definition) for definition in wanted]
    for definition in wanted:
        definition["name"] = registered.names[definition["name"]]
        if (pool := definition.get("work_pool") or {}).get("name") == POOL:
            pool["name"] = registered.pool

    with get_client(sync_client=True) as client:
        with suppress(ObjectAlreadyExists):
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(
                WorkPoolCreate(name=registered.pool, type="process", base_job_template=template)
            )
        present, code = _deployments_of(client, project), _source_digest()
        updates = []
        for definition, file in zip(wanted, settings, strict=True):
            held = present.get(_identity(definition))
            before = _record_of(client, held) if held else None
            page = in_page(held, _MARK) if held else None
            unscheduled = as_definition(definition, file, project.tag)
            record = {"settings": digests(file), "whole": digest([unscheduled, definitions, code])}
            is_current = before and before["whole"] == record["whole"] and held and held.work_pool_name
            # The form of a user's own flow may have changed, though the file has not.
            is_due = not is_current or not str(definition.get("entrypoint")).startswith("vectorduel.")
            merged = merge(file, before["settings"] if before else {}, page) if page else file
            updates.append(_Update(definition, file, page, merged, record, is_due))
        if due := [as_definition(one.definition, one.merged, project.tag) for one in updates if one.is_due]:
            _prefect_deploy(definitions | {"deployments": due})

        present = _deployments_of(client, project)
        for update in updates:
            deployment = present.pop(_identity(update.definition))
            set_schedules(client, deployment, update.merged["schedules"])
            Variable.set(_record_name(deployment), update.record, tags=["vectorduel"], overwrite=True)
            update.tell()
        for deployment in present.values():
            if _record_of(client, deployment):
                client.delete_deployment(deployment.id)
                client.delete_variable_by_name(_record_name(deployment))
                say(f"{deployment.name}: deleted, as it is gone from {DEFINITIONS}.")
            else:
                say(f"{deployment.name}: not in {DEFINITIONS}, and kept. Delete it in the page to stop it.")
    if url := os.environ.get("VECTORDUEL_NOTIFY_URL"):
        notify_at(url, project.tag)
    return registered


def _settings_in(definition: dict[str, Any]) -> Settings:
    """An entry's settings, with the values of the variables, of Prefect or the environment, that it names."""
    resolved: dict[str, Any] = asyncio.run(resolve_variables(definition))
    try:
        settings = in_file(cast(dict[str, Any], apply_values(resolved, {}, remove_notset=False)))
    except (ValueError, TypeError, AttributeError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise InputError(f"{DEFINITIONS} has a bad setting under {definition['name']}: {cause}") from error
    if holds_a_secret([settings["parameters"], settings["schedules"]]):
        raise InputError(f"{DEFINITIONS} has a secret under {definition['name']}. {SECRET_ADVICE}")
    return settings


def _source_digest() -> str:
    """The forms come from the source, so another release registers them again."""
    paths = sorted({*ROOT.rglob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _prefect_deploy(definitions: dict[str, Any]) -> None:
    with status("Registering the deployments"), tempfile.TemporaryDirectory() as scratch:
        Path(scratch, DEFINITIONS).write_text(yaml.safe_dump(definitions, sort_keys=False))
        arguments = ["--no-prompt", "deploy", "--all", "--prefect-file", str(Path(scratch, DEFINITIONS))]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "prefect", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if done.returncode:
        cause = "\n".join(done.stdout.strip().splitlines()[-5:])
        raise InputError(f"Prefect could not register {DEFINITIONS}:\n{cause}")


def _identity(definition: dict[str, Any]) -> tuple[str, str | None]:
    return apply_values(definition["name"], {}), definition.get("entrypoint")


def _deployments_of(
    client: SyncPrefectClient, project: Project
) -> dict[tuple[str, str | None], DeploymentResponse]:
    """By name and entry point. All that are on the project's own server are its own, also after a move."""
    found: list[DeploymentResponse] = []
    while page := client.read_deployments(offset=len(found)):
        found += page
    return {(one.name, one.entrypoint): one for one in found if is_private() or project.owns(one)}


def _record_name(deployment: DeploymentResponse) -> str:
    return f"vectorduel_{deployment.id.hex}"


def _record_of(client: SyncPrefectClient, deployment: DeploymentResponse) -> Any:
    """The digests of what the file last said of a deployment. None if it never said anything."""
    variable = client.read_variable_by_name(_record_name(deployment))
    return variable and variable.value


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
