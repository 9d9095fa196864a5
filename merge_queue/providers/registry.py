"""Lists the kinds of merge queue."""

from collections.abc import Callable
from typing import NamedTuple

from forge.models import Connection, Service
from merge_queue.models import ProviderName
from merge_queue.providers import Provider, github, trunk


class Commands(NamedTuple):
    """The comments with which a person puts a pull request into a queue, and takes it out."""

    enqueue: str
    cancel: str


class QueueKind(NamedTuple):
    connect: Callable[[Connection, str], Provider]
    """Takes the connection of the service with this queue's name, and the host name of the code host."""
    code_host: Service
    """The forge whose pull requests it merges."""
    shows_on_pull_request: bool
    """Whether joining it changes the pull request. A sweep then asks only about those that are already queued."""
    commands: Commands | None = None
    """None for a code host's own queue, which its client joins."""


KINDS: dict[str, QueueKind] = {
    ProviderName.GITHUB: QueueKind(github.connect, Service.GITHUB, shows_on_pull_request=True),
    ProviderName.TRUNK: QueueKind(
        trunk.connect, Service.GITHUB, shows_on_pull_request=False, commands=Commands("/trunk merge", "/trunk cancel")
    ),
}
