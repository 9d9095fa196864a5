"""Linear's webhook only says which issue to read again."""

import re
from datetime import timedelta

from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone

from compass.core.errors import Unauthenticated
from compass.core.payloads import storable
from forge import hints, webhooks
from forge.clients.replies import dig
from forge.models import Issue, Service, Subscription

FRESH_FOR = timedelta(seconds=60)
UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@webhooks.receiver(Service.LINEAR, signature_header="Linear-Signature")
def receive(request: HttpRequest) -> None:
    payload = webhooks.decode(request.body)
    sent_ms, now_ms = dig(payload, "webhookTimestamp"), int(timezone.now().timestamp() * 1000)
    if not isinstance(sent_ms, int) or abs(now_ms - sent_ms) > FRESH_FOR.total_seconds() * 1000:
        raise Unauthenticated("webhookTimestamp is not within a minute of this server's clock.")
    issue_id = str(dig(payload, "data", "id"))
    if dig(payload, "type") != "Issue" or not UUID.fullmatch(issue_id):
        return
    key, team_id = (storable(str(dig(payload, "data", *path))) for path in (("team", "key"), ("teamId",)))
    subscribed = Subscription.objects.filter(Q(repo=key) | Q(repository__forge_id=team_id))
    if subscribed.exists() or Issue.objects.filter(forge_id=issue_id).exists():
        hints.leave(Service.LINEAR, "", [issue_id])
