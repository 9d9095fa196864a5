from importlib import import_module

from django.apps import AppConfig, apps
from django.conf import settings


class CoreConfig(AppConfig):
    name = "compass.core"

    def ready(self) -> None:
        import_module("compass.core.celery")  # Makes it the current app before any task is declared or sent.


def own_apps() -> list[AppConfig]:
    return [app for app in apps.get_app_configs() if app.name in settings.OWN_APPS]
