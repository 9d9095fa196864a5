from django.apps import AppConfig


class LiveConfig(AppConfig):
    name = "compass.live"

    def ready(self) -> None:
        from compass.live import receivers  # noqa: F401
