"""The subcommands and their arguments."""

from __future__ import annotations

import argparse
import sys
from typing import NoReturn

from compass.agent import AgentError, bridge, harnesses, processes, sharing, status, tools, wait
from compass.agent.connect import connection, update
from compass.agent.files import sender


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse would exit with 2, which tells a harness to block the agent.
        raise AgentError(f"{message}. See {self.prog} --help.")


class _Share(argparse.Action):
    """A repeated `--share` is read as one list."""

    def __call__(self, parser: object, namespace: argparse.Namespace, text: object, option: object = None) -> None:
        earlier = [] if namespace.share is None else namespace.share or ["none"]
        namespace.share = sharing.parse(",".join([*earlier, str(text)]))


def run(arguments: list[str]) -> int:
    try:
        options = vars(_parser().parse_args(arguments))
        return int(options.pop("command")(**options) or 0)
    except (AgentError, OSError) as error:
        print(f"compass-agent: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _collect_usage(harness: str) -> None:
    from compass.agent.usage import collector  # It needs `sqlite3`, which a Python may have been built without.

    collector.run(harness)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="compass-agent", description="Connects a coding agent to its Compass board.")
    add = parser.add_subparsers(required=True, metavar="COMMAND").add_parser

    command = add("connect", help="connect this repository, and set up a harness for Compass")
    command.add_argument("harness", type=str.lower, choices=harnesses.NAMES)
    command.add_argument("--url", help="the server's address (default: COMPASS_URL, or the saved one)")
    command.add_argument("--token", help="an enrolment key or an agent's token (default: COMPASS_TOKEN, or the saved)")
    command.add_argument("--git", action="store_true", help="have git in this worktree ask Compass for GitHub tokens")
    sends = "; ".join(sharing.describe(list(sharing.CHOICES)))
    command.add_argument("--share", action=_Share, metavar="LIST", help=f"all, none, or any of these. {sends}")
    command.set_defaults(command=connection.connect)

    command = add("disconnect", help="undo connect")
    command.add_argument("harness", type=str.lower, choices=harnesses.NAMES)
    command.add_argument("--everywhere", action="store_true", help="in every connected repository, not just this one")
    command.set_defaults(command=connection.disconnect)

    command = add("update", help="replace the installed copy, hooks and skill with the server's")
    command.add_argument("--local", action="store_true", help="use the version that is running now, not the server's")
    command.set_defaults(command=update.run)

    add("status", help="show who this folder acts as, and what needs attention").set_defaults(command=status.show)
    add("tools", help="list the MCP tools").set_defaults(command=tools.show)

    command = add("call", help="call an MCP tool")
    command.add_argument("tool")
    command.add_argument("arguments", nargs="?", default="{}", metavar="JSON", help="an object, or - to read stdin")
    command.set_defaults(command=tools.call)

    command = add("wait", help="block until a notice arrives, and print it")
    command.add_argument("harness", nargs="?", type=str.lower, choices=harnesses.NAMES, help="run as its hook")
    command.set_defaults(command=wait.run)

    command = add("watch", help="report the conversations of a harness's process if it has died")
    command.add_argument("pid", type=int)
    command.set_defaults(command=processes.watch)

    command = add("usage", help="count and send the tokens of the conversation on stdin")
    command.add_argument("harness", choices=harnesses.NAMES)
    command.set_defaults(command=_collect_usage)

    command = add("files", help="send the changed paths of the worktree on stdin")
    command.add_argument("harness", choices=harnesses.NAMES)
    command.set_defaults(command=sender.run)

    add("mcp", help="serve the MCP tools on stdin and stdout").set_defaults(command=bridge.run)
    add("hook", help="answer one hook event on stdin").add_argument("harness", choices=harnesses.NAMES)
    command = add("approval", help="wait for the inbox's decision on the prompt on stdin")
    command.add_argument("harness", choices=harnesses.NAMES)
    return parser
