"""Linear's webhook payloads and signatures."""

from __future__ import annotations

import json
from datetime import datetime
from typing import TYPE_CHECKING, Any

from tests.fakes.clock import epoch_millis, iso_millis, now
from tests.fakes.outbox import Delivery, Signed, hex_signature

if TYPE_CHECKING:
    from tests.fakes.linear.world import Issue

DERIVED_KEYS = ("state", "team", "url", "identifier")


class LinearDelivery(Delivery):
    def signed(self, secret: str, *, sent_at: datetime | None = None) -> Signed:
        """`webhookTimestamp` is the time of signing, unless `sent_at` makes the delivery a late one."""
        body = json.dumps(self.payload | {"webhookTimestamp": epoch_millis(sent_at or now())}).encode()
        headers = {
            "Content-Type": "application/json; charset=utf-8",
            "User-Agent": "Linear-Webhook",
            "Linear-Delivery": self.id,
            "Linear-Event": self.event,
            "Linear-Signature": hex_signature(secret, body),
        }
        return Signed(headers, body)


def announce(issue: Issue, action: str, before: dict[str, Any] | None = None) -> None:
    data = issue_data(issue)
    payload = {
        "action": action,
        "type": "Issue",
        "createdAt": iso_millis(now()),
        "data": data,
        "url": issue.url,
        "organizationId": issue.fake.organization_id,
        "webhookId": issue.fake.webhook_id,
        "webhookTimestamp": epoch_millis(now()),
    }
    if before and action == "update":
        payload["updatedFrom"] = {k: old for k, old in before.items() if old != data[k] and k not in DERIVED_KEYS}
    issue.fake.outbox.add(LinearDelivery("Issue", payload))


def issue_data(issue: Issue) -> dict[str, Any]:
    state, team = issue.state, issue.team
    return issue_scalars(issue) | {
        "stateId": state.id,
        "state": {"id": state.id, "name": state.name, "type": state.type, "color": "#5e6ad2"},
        "teamId": team.id,
        "team": {"id": team.id, "key": team.key, "name": team.name},
    }


def issue_scalars(issue: Issue) -> dict[str, Any]:
    """The members that a webhook and the GraphQL API spell alike."""
    return {
        "id": issue.id,
        "identifier": issue.identifier,
        "previousIdentifiers": list(issue.previous_identifiers),
        "number": issue.number,
        "title": issue.title,
        "description": issue.description,
        "url": issue.url,
        "createdAt": iso_millis(issue.created_at),
        "updatedAt": iso_millis(issue.updated_at),
        "completedAt": iso_millis(issue.completed_at),
        "canceledAt": iso_millis(issue.canceled_at),
        "archivedAt": iso_millis(issue.archived_at),
        "trashed": issue.trashed,
    }
