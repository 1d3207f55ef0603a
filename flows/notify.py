"""A Prefect automation that posts a project's alarms and promotions to a webhook."""

from typing import Any

from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.events.actions import SendNotification
from prefect.events.schemas.automations import AutomationCore, EventTrigger
from prefect.types import SecretDict

from vectorduel.flows.edits import digest
from vectorduel.utils.errors import InputError

STATES = ("Dropped", "Drifted", "Failed", "Crashed", "Promoted", "Refused")


def notify_at(url: str, tag: str) -> None:
    """Post ``{"text": ...}`` to ``url`` when a run that has ``tag`` ends in one of ``STATES``.

    The automation is made once, so what is changed on its page stays.
    """
    if not url.startswith(("http://", "https://")):
        raise InputError("VECTORDUEL_NOTIFY_URL must be a webhook's address, which starts with https://.")
    webhook = CustomWebhookNotificationBlock(
        name="vectorduel",
        url="{{url}}",
        json_data={"text": "{{subject}}\n{{body}}"},
        headers=None,
        cookies=None,
        secrets=SecretDict({"url": url}),  # The address is the key, and Prefect shows no block's secrets.
    )
    block: Any = webhook.save(f"vectorduel-{digest(tag)}", overwrite=True, _sync=True)  # type: ignore[call-arg]
    automation = AutomationCore(
        name=f"Notify of {tag}",
        trigger=EventTrigger(
            expect={f"prefect.flow-run.{state}" for state in STATES},
            match_related={"prefect.resource.id": f"prefect.tag.{tag}", "prefect.resource.role": "tag"},
            for_each={"prefect.resource.id"},
        ),
        actions=[
            SendNotification(
                block_document_id=block,
                subject="{{ flow.name }} ended as {{ flow_run.state.name }} ({{ flow_run.name }})",
                # A chat would read a class that is called <!channel> as a command.
                body="{{ flow_run.state.message | replace('<', '&lt;') }}",
            )
        ],
    )
    with get_client(sync_client=True) as client:
        if not client.read_automations_by_name(automation.name):
            client.create_automation(automation)
