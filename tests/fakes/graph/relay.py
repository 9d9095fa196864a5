"""Relay connections."""

import base64
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from tests.fakes.graph.executor import Node
from tests.fakes.graph.operation import QueryError


def connection(
    kind: str,
    items: Iterable[Any],
    render: Callable[[Any], Node],
    *,
    sort_key: Callable[[Any], list[Any]] | None = None,
    descending: bool = False,
    first: int | None = None,
    last: int | None = None,
    after: str | None = None,
    before: str | None = None,
) -> Node:
    """A cursor holds its item's sort key, so an item that changes between two pages moves as it really would."""
    keyed = [(sort_key(item) if sort_key else [index], item) for index, item in enumerate(items)]
    keyed.sort(key=lambda entry: entry[0], reverse=descending)
    above, below = (before, after) if descending else (after, before)
    window = [
        (key, item) for key, item in keyed if (not above or key > _key(above)) and (not below or key < _key(below))
    ]
    page = window[:first] if last is None else window[max(0, len(window) - last) :]
    edges = [{"__typename": f"{kind}Edge", "cursor": _cursor(key), "node": partial(render, item)} for key, item in page]
    return {
        "__typename": f"{kind}Connection",
        "totalCount": len(keyed),
        "edges": edges,
        "nodes": [edge["node"] for edge in edges],
        "pageInfo": {
            "__typename": "PageInfo",
            "hasNextPage": bool(page) and page[-1][0] != keyed[-1][0],
            "hasPreviousPage": bool(page) and page[0][0] != keyed[0][0],
            "startCursor": edges[0]["cursor"] if edges else None,
            "endCursor": edges[-1]["cursor"] if edges else None,
        },
    }


def listed(value: Any) -> list[Any]:
    """GraphQL accepts a lone value wherever a list is expected."""
    return value if isinstance(value, list) else [value]


def _cursor(key: list[Any]) -> str:
    return base64.b64encode(json.dumps(key).encode()).decode()


def _key(cursor: str) -> list[Any]:
    try:
        return json.loads(base64.b64decode(cursor))
    except ValueError as error:
        raise QueryError(f"`{cursor}` is not a valid cursor.", type="INVALID_CURSOR_ARGUMENTS") from error
