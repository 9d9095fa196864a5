"""Turns Linear's webhook into a pending refresh of the issue that it names."""

import re
from datetime import timedelta

from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone

from compass.core.errors import Unauthenticated
from compass.core.payloads import storable
from forge import refreshes
from forge.models import Issue, Service, Subscription
from forge.providers.replies import decode_webhook, dig

FRESH_FOR = timedelta(seconds=60)
UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def handle(request: HttpRequest) -> None:
    payload = decode_webhook(request.body)
    sent_ms, now_ms = dig(payload, "webhookTimestamp"), int(timezone.now().timestamp() * 1000)
    if not isinstance(sent_ms, int) or abs(now_ms - sent_ms) > FRESH_FOR.total_seconds() * 1000:
        raise Unauthenticated("webhookTimestamp is not within a minute of this server's clock.")
    issue_id = str(dig(payload, "data", "id"))
    if dig(payload, "type") != "Issue" or not UUID.fullmatch(issue_id):
        return
    key, team_id = (storable(str(dig(payload, "data", *path))) for path in (("team", "key"), ("teamId",)))
    subscribed = Subscription.objects.filter(Q(repo=key) | Q(repository__forge_id=team_id), service=Service.LINEAR)
    if subscribed.exists() or Issue.objects.filter(service=Service.LINEAR, forge_id=issue_id).exists():
        refreshes.request(Service.LINEAR, "", [issue_id])
