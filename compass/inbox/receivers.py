from typing import Any

from compass.comms.models import Notice, NoticeKind
from compass.inbox import services
from compass.inbox.models import ItemState


def announce_delivered_reply(instance: Notice, **signal: Any) -> None:
    """Delivering a notice deletes it. If it was of a reply from the inbox, that page can now say "delivered"."""
    if instance.kind == NoticeKind.MESSAGE:
        for user_id in ItemState.objects.filter(reply=instance.message_id).values_list("user", flat=True):
            services.announce(user_id)
