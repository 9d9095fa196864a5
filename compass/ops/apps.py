from importlib import import_module

from django.apps import AppConfig
from django.conf import settings


class OpsConfig(AppConfig):
    name = "compass.ops"

    def ready(self) -> None:
        if settings.DEMO:
            import_module("compass.ops.demo.code_host").install()
