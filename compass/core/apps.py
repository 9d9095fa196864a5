from importlib import import_module

from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "compass.core"

    def ready(self) -> None:
        import_module("compass.core.celery")  # Makes it the current app before any task is declared or sent.
