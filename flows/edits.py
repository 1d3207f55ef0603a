"""A deployment is edited both in ``prefect.yaml`` and in Prefect's page. This merges the two.

The server keeps a digest of each setting as the file last gave it. A setting whose digest has changed is
taken from the file, and every other stays as the page has it.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse

Settings = dict[str, Any]
"""What both sides can edit, as plain JSON values. Schedules are listed by slug."""

_TIMING = ("cron", "interval", "rrule", "anchor_date", "day_or", "timezone")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:8]


def digests(settings: Any) -> Any:
    """``settings`` with a digest for each value."""
    if isinstance(settings, dict):
        return {key: digests(value) for key, value in settings.items()}
    return digest(settings)


def merge(file: Settings, before: Mapping[str, Any], page: Settings) -> Settings:
    """``page``, with what has changed in ``file`` since it had the digests ``before``."""
    merged = {key: value for key, value in page.items() if key in file or key not in before}
    for key, value in file.items():
        earlier = before.get(key)
        if digests(value) == earlier:
            continue
        if isinstance(value, dict) and isinstance(page.get(key), dict):
            value = merge(value, earlier if isinstance(earlier, dict) else {}, page[key])
        merged[key] = value
    return merged


def differences(old: Settings, new: Settings) -> Iterator[tuple[str, Any]]:
    """The dotted name and new value of each setting that differs. One that is gone has the value None."""
    for key in old | new:
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from ((f"{key}.{name}", value) for name, value in differences(old[key], new[key]))
        elif old.get(key) != new.get(key):
            yield key, new.get(key)


def in_file(definition: Mapping[str, Any]) -> Settings:
    """The settings of an entry of ``prefect.yaml``."""
    schedules: Settings = {}
    for given in filter(None, [definition.get("schedule"), *(definition.get("schedules") or ())]):
        if unknown := set(given) - {*_TIMING, "slug", "replaces", "active", "parameters"}:
            raise ValueError(f"a schedule has the unknown key {unknown.pop()}")
        timing = {key: given[key] for key in _TIMING if given.get(key) is not None}
        parsed = DeploymentScheduleCreate.model_validate({"schedule": timing, "slug": given.get("slug")})
        schedule = {"when": _as_text(timing), "parameters": given.get("parameters") or {}}
        if given.get("active") is not None:
            schedule["active"] = given["active"]
        schedules[_key(parsed, schedules)] = schedule
    tags, limit = definition.get("tags") or [], definition.get("concurrency_limit")
    settings = {
        "parameters": definition.get("parameters") or {},
        "schedules": schedules,
        "job_variables": (definition.get("work_pool") or {}).get("job_variables") or {},
        "tags": sorted(map(str, [tags] if isinstance(tags, str) else tags)),
        "paused": bool(definition.get("paused")),
        "concurrency_limit": limit if isinstance(limit, dict) else {"limit": limit},
    }
    return json.loads(json.dumps(settings, default=str))


def in_page(deployment: DeploymentResponse, own_tags: str) -> Settings:
    """The settings that the server has, less the tags that start with ``own_tags``."""
    limit, options = deployment.global_concurrency_limit, deployment.concurrency_options
    return {
        "parameters": deployment.parameters,
        "schedules": {key: _settings_of(one) for key, one in _by_key(deployment).items()},
        "job_variables": deployment.job_variables,
        "tags": sorted(tag for tag in deployment.tags if not tag.startswith(own_tags)),
        "paused": deployment.paused,
        "concurrency_limit": {"limit": limit and limit.limit}
        | (options.model_dump(mode="json", exclude_none=True) if options else {}),
    }


def as_definition(definition: Mapping[str, Any], settings: Settings, tag: str) -> dict[str, Any]:
    """An entry for ``prefect deploy``. It has no schedules, as that would replace those of the page."""
    limit = settings["concurrency_limit"]
    return {key: value for key, value in definition.items() if key not in ("schedule", "schedules")} | {
        "parameters": settings["parameters"],
        "work_pool": (definition.get("work_pool") or {}) | {"job_variables": settings["job_variables"]},
        "tags": [*settings["tags"], tag],
        "paused": settings["paused"],
        "concurrency_limit": limit if limit.get("collision_strategy") else limit.get("limit"),
    }


def set_schedules(client: SyncPrefectClient, deployment: DeploymentResponse, wanted: Settings) -> None:
    """Make the deployment's schedules the ``wanted`` ones. One that is right already is not touched."""
    present = _by_key(deployment)
    for key in present.keys() - wanted.keys():
        client.delete_deployment_schedule(deployment.id, present[key].id)
    for key, settings in wanted.items():
        new = DeploymentScheduleCreate(
            schedule=json.loads(settings["when"]),
            active=settings.get("active", True),
            parameters=settings["parameters"],
            slug=None if key.startswith("(") else key,
        )
        if key not in present:
            client.create_deployment_schedules(deployment.id, [new])
        elif settings != _settings_of(present[key]):
            client.update_deployment_schedule(
                deployment.id, present[key].id, new.active, new.schedule, parameters=new.parameters
            )


def _by_key(deployment: DeploymentResponse) -> dict[str, DeploymentSchedule]:
    schedules: dict[str, DeploymentSchedule] = {}
    for schedule in sorted(deployment.schedules, key=lambda one: str(one.created)):
        schedules[_key(schedule, schedules)] = schedule
    return schedules


def _key(schedule: DeploymentSchedule | DeploymentScheduleCreate, taken: Mapping[str, Any]) -> str:
    """The slug. A schedule without one goes by its rule, in brackets."""
    if schedule.slug:
        return schedule.slug
    rule = next(getattr(schedule.schedule, kind) for kind in _TIMING if hasattr(schedule.schedule, kind))
    key = f"({str(rule).splitlines()[-1]})"  # The server starts an rrule with a line of its own.
    while key in taken:
        key += "'"
    return key


def _settings_of(schedule: DeploymentSchedule) -> Settings:
    timing = schedule.schedule.model_dump(mode="json", exclude_defaults=True)
    return {"when": _as_text(timing), "parameters": schedule.parameters, "active": schedule.active}


def _as_text(timing: Mapping[str, Any]) -> str:
    """One value, so that a cron rule from one side is never merged with an interval from the other."""
    return json.dumps(timing, sort_keys=True, default=str)
