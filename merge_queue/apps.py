from importlib import import_module

from django.apps import AppConfig


class MergeQueueConfig(AppConfig):
    name = "merge_queue"
    verbose_name = "Merge queues"

    def ready(self) -> None:
        import_module("merge_queue.sweep")  # Registers its reader and its part of a sweep.
        import_module("merge_queue.receivers")
