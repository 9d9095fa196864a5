"""Maps a method and a path template to a handler."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from tests.fakes.wire import UnsupportedError


class Routes:
    """In a template, `{name}` is one path segment and `{name*}` may hold slashes. The first match wins."""

    def __init__(self) -> None:
        self.table: list[tuple[str, re.Pattern[str], Callable]] = []

    def add(self, method: str, template: str) -> Callable[[Callable], Callable]:
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template)
        pattern = re.sub(r"\{(\w+)\*\}", r"(?P<\1>.+)", pattern)

        def register(handler: Callable) -> Callable:
            self.table.append((method, re.compile(pattern), handler))
            return handler

        return register

    def find(self, method: str, path: str) -> tuple[Callable, dict[str, str]]:
        for route_method, pattern, handler in self.table:
            if route_method == method and (found := pattern.fullmatch(path)):
                return handler, {name: unquote(value) for name, value in found.groupdict().items()}
        raise UnsupportedError(f"no route for {method} {path}")
