from django.apps import AppConfig
from django.db.models.signals import post_delete


class InboxConfig(AppConfig):
    name = "compass.inbox"

    def ready(self) -> None:
        from compass.comms.models import Notice
        from compass.inbox import receivers

        post_delete.connect(receivers.announce_delivered_reply, sender=Notice)
