from importlib import import_module

from django.apps import AppConfig


class MirroringConfig(AppConfig):
    name = "mirroring"

    def ready(self) -> None:
        import_module("mirroring.tasks")  # Only a worker finds tasks by itself, and the outbox sends this one by name.
