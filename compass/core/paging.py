"""Lists, and the cursors that continue them."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

from compass.core.errors import InvalidArgument
from compass.core.payloads import check

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    results: list[T]
    next: str | None = None


def split(rows: Sequence[T], limit: int, position: Callable[[T], Any]) -> tuple[list[T], str | None]:
    """Given at least `limit + 1` rows where that many exist: this page's rows, and the cursor of the next page."""
    if len(rows) <= limit:
        return list(rows), None
    return list(rows[:limit]), cursor_at(position(rows[limit - 1]))


def cursor_at(position: object) -> str:
    return base64.urlsafe_b64encode(to_json(position)).decode().rstrip("=")


def read_cursor(cursor: str, shape: type[T]) -> T:
    """The position of the previous page's last row."""
    try:
        position = TypeAdapter(shape).validate_json(base64.urlsafe_b64decode(cursor + "=="))
        check(list(position) if isinstance(position, tuple) else position)
    except (ValueError, InvalidArgument):
        raise InvalidArgument("cursor is not one that this list gave. Pass `next` unchanged.", "cursor") from None
    return position
