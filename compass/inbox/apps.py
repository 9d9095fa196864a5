from django.apps import AppConfig


class InboxConfig(AppConfig):
    name = "compass.inbox"

    def ready(self) -> None:
        from compass.inbox import receivers  # noqa: F401
