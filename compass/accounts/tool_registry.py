"""How an app declares MCP tools, in its `tools.py`. `compass.mcp` serves them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from compass.accounts.models import Account
from compass.core.schemas import Input
from compass.core.threads import Deferred

Result = str | Deferred[str]
F = TypeVar("F", bound=Callable[..., Result])
Footer = Callable[[Account], str | None]


class Repeats(Enum):
    """Which calls count as a retry of an earlier one. A retry gets the earlier result, and does not run."""

    NEVER = auto()
    """Every call runs. This suits a tool that reads, or that is harmless to run twice."""
    SAME_CALL_ID = auto()
    SAME_ARGUMENTS = auto()
    """The same call id, or the same arguments within ten minutes: a model that retries sends a new id."""


@dataclass(frozen=True)
class Call:
    agent: Account
    id: str | None
    """The harness's own id of this call, where it sends one."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: type[Input]
    run: Callable[[Call, Any], Result]
    read_only: bool
    repeats: Repeats
    offered: Callable[[], bool]


TOOLS: dict[str, Tool] = {}
FOOTERS: list[Footer] = []


def tool(
    *, read_only: bool, repeats: Repeats = Repeats.NEVER, offered: Callable[[], bool] = lambda: True
) -> Callable[[F], F]:
    """Registers `function(call, arguments: SomeInput)` under its own name, with its docstring as the description.

    It runs in the caller's tenant transaction, as does `offered`. `repeats` does not cover a tool that returns
    `Deferred`: such a tool recognises a retry itself, by `call.id`, as `forge.operations.once` does.
    """

    def register(function: F) -> F:
        _, schema, _ = inspect.get_annotations(function, eval_str=True).values()
        description = " ".join((function.__doc__ or "").split())
        TOOLS[function.__name__] = Tool(function.__name__, description, schema, function, read_only, repeats, offered)
        return function

    return register


def footer(function: Footer) -> Footer:
    """Registers text to append to every successful tool result. It runs in the agent's tenant transaction."""
    FOOTERS.append(function)
    return function
