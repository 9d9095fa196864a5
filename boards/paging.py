"""Pages a list of agents so that those in use come first, and a dormant one is read only once a page reaches it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from boards import summaries
from boards.inputs import Filters, RosterQuery
from compass.accounts.models import Account

T = TypeVar("T")

MANY_DORMANT = 500
AMONG_DORMANT = "~"
"""In a cursor, it comes before the handle of a dormant agent. No handle has one."""


def in_use_first(
    viewer: Account, query: Filters | RosterQuery, after: str, read: Callable[[bool, str, int], Sequence[T]]
) -> tuple[list[T], str | None]:
    """Returns a page and, if more may follow, what goes before its last handle in the cursor.

    `after` is the handle in the given cursor. `read(dormant, after, count)` gives up to so many agents of one kind.
    """
    past_those_in_use = after.startswith(AMONG_DORMANT)
    in_use = [] if query.dormant or past_those_in_use else list(read(False, after, query.limit + 1))
    if len(in_use) > query.limit:
        return in_use[: query.limit], ""
    if query.dormant is False:
        return in_use, None
    if in_use and "limit" not in query.model_fields_set and summaries.dormant_count(viewer) > MANY_DORMANT:
        return in_use, ""
    room = query.limit - len(in_use)
    dormant = read(True, after.removeprefix(AMONG_DORMANT) if past_those_in_use else "", room + 1)
    return [*in_use, *dormant[:room]], None if len(dormant) <= room else AMONG_DORMANT if room else ""
