"""The `compass` command. It brings up the private servers and the schema around whichever command is asked for."""

import difflib
import importlib.metadata
import os
import signal
import sys
from typing import NoReturn

import django
from django.conf import settings
from django.core.management import BaseCommand, CommandError, get_commands, load_command_class
from django.db import DatabaseError

from compass.core.errors import CompassError
from compass.environment import Environment
from compass.launcher import LaunchError, heap
from compass.ops import installation, schema

FROM_DJANGO = ("audit_rls", "check", "makemigrations", "migrate", "shell", "showmigrations", "spectacular")

_NEED_NO_SERVERS = ("check", "spectacular")
_LEAVE_THE_SCHEMA = ("makemigrations", "migrate", "showmigrations")


def main() -> None:
    # Unwind, so that the private servers are stopped. A script's `&` would otherwise leave SIGINT ignored.
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under `nohup`.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        _run(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except CompassError as error:
        _fail(error.detail)
    except (CommandError, LaunchError) as error:
        _fail(str(error).removeprefix("Error: "))
    except PermissionError as error:
        _fail(f"This user may not open {error.filename}. Run as the user who owns it, or set COMPASS_HOME.")
    except DatabaseError as error:
        _fail(f"The database failed: {error}")


def _run(name: str = "help", *arguments: str) -> None:
    if name in ("--version", "version"):
        sys.stdout.write(f"compass {importlib.metadata.version('compass-board')}\n")
        return
    if "--demo" in arguments:
        _switch_to_the_demo()
    environment = Environment.read()
    os.environ["DJANGO_SETTINGS_MODULE"] = "compass.settings"  # Never another project's.
    with heap.loading():
        django.setup()
    if name in ("help", "-h", "--help"):
        if not arguments:
            _print_help()
            return
        name, arguments = arguments[0], ("--help",)
    name = name.lower().replace("-", "_")
    command = _load(name)
    options = vars(command.create_parser("compass", name).parse_args(arguments))
    positional = options.pop("args", ())
    if name in _NEED_NO_SERVERS or getattr(command, "starts_its_own_servers", False):
        command.execute(*positional, **options)
        return
    with installation.opened(environment):
        schema.check_database()
        if name not in _LEAVE_THE_SCHEMA:
            schema.migrate()
        command.execute(*positional, **options)


def _switch_to_the_demo() -> None:
    """Before the settings are read, so that sample data can never reach a real database."""
    real = Environment.read().folder
    real.create()
    for name in ("DATABASE_URL", "REDIS_URL", "SECRET_KEY", "PUBLIC_URL"):
        os.environ.pop(f"COMPASS_{name}", None)
    os.environ.update(COMPASS_HOME=str(real.path / "demo"), COMPASS_DEMO="true")


def _own_commands() -> dict[str, str]:
    return {name: app for name, app in sorted(get_commands().items()) if app in settings.OWN_APPS}


def _load(name: str) -> BaseCommand:
    known = [*_own_commands(), *FROM_DJANGO]
    if name not in known:
        (nearest,) = difflib.get_close_matches(name, known, n=1, cutoff=0)
        raise CommandError(f"There is no command {name!r}. The nearest is {nearest!r}; `compass help` lists them.")
    return load_command_class(get_commands()[name], name)


def _print_help() -> None:
    lines = [f"  {name:<22}{_load(name).help}" for name in _own_commands()]
    sys.stdout.write(
        "\n".join(["usage: compass COMMAND [--help]", "", *lines, "", f"Also: {', '.join(FROM_DJANGO)}\n"])
    )


def _fail(reason: str) -> NoReturn:
    sys.exit(f"compass: {' '.join(reason.split())}")
