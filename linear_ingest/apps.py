from importlib import import_module

from django.apps import AppConfig


class LinearIngestConfig(AppConfig):
    name = "linear_ingest"
    verbose_name = "Linear"

    def ready(self) -> None:
        import_module("linear_ingest.sweep")  # Registers Linear's sweeper and reader.
        import_module("linear_ingest.receivers")
