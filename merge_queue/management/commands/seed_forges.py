from typing import Any

from django.core.management import CommandParser

from forge.management.commands import seed_forges
from forge.models import Service
from forge.seeding import Seed
from merge_queue import services
from merge_queue.providers.registry import KINDS
from merge_queue.schemas import NewQueue, parse_queues

VARIABLE = "COMPASS_FORGE_MERGE_QUEUES"


class Command(seed_forges.Command):
    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        self.add_list(parser, "--merge-queues", "a/b=trunk:main,c/d=github:main", VARIABLE)

    def repos(self, options: dict[str, Any]) -> dict[str, Service]:
        given = super().repos(options)
        queues = self._queues(options) or ()
        return given | {queue.repo: KINDS[queue.provider].code_host for queue in queues if queue.repo not in given}

    def store(self, seed: Seed, options: dict[str, Any]) -> list[str]:
        lines = super().store(seed, options)
        if (asked := self._queues(options)) is None:
            return lines
        queues = [queue.model_copy(update={"repo": seed.found[queue.repo].name}) for queue in asked]
        services.replace_queues(queues)
        return [*lines, f"Merge queues: {', '.join(f'{q.repo}={q.provider}:{q.branch}' for q in queues) or 'none'}."]

    def _queues(self, options: dict[str, Any]) -> list[NewQueue] | None:
        """None leaves the queues as they are, while an empty list removes them."""
        text = self.given(options["merge_queues"], VARIABLE)
        return None if text is None else parse_queues(text)
