from importlib import import_module

from django.apps import AppConfig


class ForgeConfig(AppConfig):
    name = "forge"
    verbose_name = "Forges"

    def ready(self) -> None:
        import_module("forge.github.sweep")  # Registers GitHub's sweeper and reader.
