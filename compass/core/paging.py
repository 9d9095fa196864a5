"""Lists, and the cursors that continue them."""

import base64
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

from compass.core.errors import InvalidArgument
from compass.core.payloads import check

T = TypeVar("T")

MOST_BYTES = 5_000_000
"""A page of large rows ends with the one that passes this. 200 of the longest messages fit."""


class Page(BaseModel, Generic[T]):
    results: list[T]
    next: str | None = None


def split(rows: Sequence[T], limit: int, position: Callable[[T], Any]) -> tuple[list[T], str | None]:
    """Given at least `limit + 1` rows where that many exist: this page's rows, and the cursor of the next page."""
    if len(rows) <= limit:
        return list(rows), None
    return list(rows[:limit]), cursor_at(position(rows[limit - 1]))


def most_rows(sizes: Iterable[int]) -> int:
    """How many rows a page may have, given the bytes of each."""
    return bisect_left(list(accumulate(sizes)), MOST_BYTES) + 1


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
