"""Prints, as JSON, the commands, settings, addresses, tasks and Python names of the Compass that runs this script.

The release's Python runs it too, so it imports nothing from `tests`. Given the release's description on stdin, it
looks up the same names.
"""

import argparse
import contextlib
import inspect
import io
import json
import os
import pkgutil
import re
import sys
import tomllib
import warnings
from pathlib import Path
from unittest import mock

import django
from django.conf import settings
from django.contrib.admindocs.views import extract_views_from_urlpatterns
from django.urls import Resolver404, get_resolver, resolve

SAMPLES = {"int": "1", "uuid": "00000000-0000-0000-0000-000000000000"}


class Parsing(BaseException):
    """Carries a program's argument parser out of its `main`."""


def parser_of(main, *arguments):
    def stop(parser, *_, **__):
        raise Parsing(parser)

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop),
        mock.patch.object(sys, "argv", ["", *arguments]),
    ):
        try:
            main()
        except Parsing as parsing:
            return parsing.args[0]
        except SystemExit:
            return None


def usage(name, parser):
    """The command and each of its subcommands, with their arguments by flag or by position."""
    arguments, found = {}, {}
    positions = (f"argument {number}" for number in range(1, 100))
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, subparser in action.choices.items():
                found |= usage(f"{name} {word}", subparser)
            continue
        for flag in action.option_strings or [next(positions)]:
            choices = action.choices and sorted(map(str, action.choices))
            arguments[flag] = {"required": action.required, "values": action.nargs, "choices": choices}
    return {name: arguments, **found}


def commands():
    from compass.agent import cli as agent
    from compass.ops import cli

    with contextlib.redirect_stdout(io.StringIO()) as printed, mock.patch.object(sys, "argv", ["", "help"]):
        cli.main()
    own, _, djangos = printed.getvalue().partition("Also:")
    found = usage("compass-agent", parser_of(agent.main, "--help"))
    for name in [*re.findall(r"(?m)^  (\w+)", own), *re.findall(r"\w+", djangos)]:
        if parser := parser_of(cli.main, name):
            found |= usage(f"compass {name}", parser)
    return found


def variables():
    """Each with its default. Those of `seed_forges` and `compass-agent` are checked by using them."""
    from compass.environment import Environment

    fields = Environment.model_fields
    return {f"COMPASS_{name.upper()}": repr(field.default) for name, field in fields.items()}


def addresses(released):
    """Those outside the REST API that reach a view, with a sample for each parameter."""
    routes = [route for _, route, *_ in extract_views_from_urlpatterns(get_resolver().url_patterns)]
    own = [
        "/" + re.sub(r"<(?:(\w+):)?\w+>", lambda parameter: SAMPLES.get(parameter[1], "x"), route)
        for route in routes
        if not route.startswith("api/v1/") and "(" not in route
    ]
    return [address for address in released or own if has_view(address)]


def has_view(address):
    try:
        return resolve(address).func.__name__ != "catch_all_view"  # The admin's way to say "not found".
    except Resolver404:
        return False


def tasks():
    from compass.core.celery import app

    app.WorkController(pool="solo")  # Loads the tasks as a worker does, and connects to nothing.
    return {name: parameters(task.run) for name, task in app.tasks.items() if not name.startswith("celery.")}


def parameters(function):
    """Each as [name, kind, required], or None for what cannot be called or inspected."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[each.name, each.kind.name, each.default is each.empty] for each in found]


def python_names(released):
    """The parameters of each name and of each member of a class. What cannot be found is left out."""
    listed = tomllib.loads(Path(__file__).with_name("python_names.toml").read_text())
    found = {}
    for name in (f"{module}.{each}" for module, names in listed.items() for each in names):
        try:
            value = pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            continue
        if not inspect.isclass(value):
            found[name] = parameters(getattr(value, "run", value))  # A Celery task's function is its `run`.
            continue
        found[name] = parameters(value)
        fields = {field for base in own_bases(value) for field in inspect.get_annotations(base)}
        members = {member for base in own_bases(value) for member in vars(base)}
        members |= {each.removeprefix(f"{name}.") for each in released or () if each.startswith(f"{name}.")}
        for member in sorted(each for each in fields | members if not each.startswith("_")):
            attribute = inspect.getattr_static(value, member, Parsing)
            if inspect.isfunction(attribute) or isinstance(attribute, classmethod | staticmethod):
                found[f"{name}.{member}"] = parameters(getattr(value, member))
            elif attribute is not Parsing or member in fields or hasattr(value, member):
                found[f"{name}.{member}"] = None
    return found


def own_bases(kind):
    packages = {app.partition(".")[0] for app in settings.OWN_APPS}
    return [base for base in kind.__mro__ if base.__module__.partition(".")[0] in packages]


if __name__ == "__main__":
    released = json.load(sys.stdin)
    os.environ["DJANGO_SETTINGS_MODULE"] = "compass.settings"
    django.setup()
    warnings.simplefilter("ignore", DeprecationWarning)
    description = {
        "commands": commands(),
        "settings": variables(),
        "addresses": addresses(released.get("addresses")),
        "tasks": tasks(),
        "python": python_names(released.get("python")),
    }
    json.dump(description, sys.stdout)
