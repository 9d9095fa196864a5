"""Pages of a list, and their `Link` headers."""

import base64
import math
from collections.abc import Callable
from typing import Any

from tests.fakes.github.errors import refusal
from tests.fakes.github.rest.dispatch import Call
from tests.fakes.wire import Reply, json_reply


def by_number(call: Call, items: list[Any], body: Callable[[list[Any]], Any] = list) -> Reply:
    """`body` turns one page's items into the reply."""
    size, page = _position(call)
    last = max(1, math.ceil(len(items) / size))
    links = {}
    if page > 1:
        links |= {"prev": {"page": page - 1}, "first": {"page": 1}}
    if page < last:
        links |= {"next": {"page": page + 1}, "last": {"page": last}}
    return _linked(call, body(items[(page - 1) * size : page * size]), links)


def by_cursor(call: Call, items: list[Any]) -> Reply:
    """There is no `last` link, and a deep page is only reached by following `next`."""
    size, page = _position(call)
    if cursor := call.request.query.get("after"):
        start = int(base64.b64decode(cursor).removeprefix(b"cursor:"))
    elif page > call.github.deepest_page:
        raise refusal(422, "Pagination with the page parameter is not supported for large datasets")
    else:
        start = (page - 1) * size
    end = start + size
    following = {"page": page + 1, "after": base64.b64encode(b"cursor:%d" % end).decode()}
    return _linked(call, items[start:end], {"next": following} if end < len(items) else {})


def _position(call: Call) -> tuple[int, int]:
    query = call.request.query
    return min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))


def _linked(call: Call, items: Any, links: dict[str, dict[str, Any]]) -> Reply:
    header = ", ".join(f'<{call.url_by_id(call.request.query | to)}>; rel="{rel}"' for rel, to in links.items())
    return json_reply(items, headers={"Link": header} if links else None)
