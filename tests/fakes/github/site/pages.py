"""What the site's pages share. Each is a form that posts back to GitHub, which then sends the browser on."""

from __future__ import annotations

import re
from html import escape
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlencode

from tests.fakes.routing import Routes
from tests.fakes.wire import RefusalError, Reply, Request, text_reply

if TYPE_CHECKING:
    from tests.fakes.github.server import FakeGitHub

PATHS = re.compile(r"/(login|settings|organizations|apps|github-apps)/.*")

routes = Routes()


def answer(github: FakeGitHub, request: Request) -> Reply:
    handler, parameters = routes.find(request.method, request.path)
    return handler(github, request, **parameters)


def posted(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.body.decode()))


def page(heading: str, body: str, status: int = 200) -> Reply:
    head = f'<!doctype html><html lang="en"><title>{escape(heading)}</title><link rel="icon" href="data:,">'
    return text_reply(f"{head}<h1>{escape(heading)}</h1>{body}</html>", status, "text/html")


def form(action: str, hidden: dict[str, str], controls: str) -> str:
    fields = "".join(f'<input type="hidden" name="{name}" value="{escape(value)}">' for name, value in hidden.items())
    return f'<form method="post" action="{escape(action)}">{fields}{controls}</form>'


def send_to(address: str, **query: str | int | None) -> Reply:
    given = urlencode({name: value for name, value in query.items() if value})
    return Reply(302, headers={"Location": f"{address}?{given}"})


def no_such_page() -> RefusalError:
    return RefusalError(page("Page not found", "", 404))
