"""What a notification says, and where it leads."""

from collections.abc import Sequence
from typing import NamedTuple

from django.conf import settings
from django.urls import reverse

from compass.core.fence import one_line
from compass.inbox.priority import by_priority
from compass.inbox.schemas import Item, Kind

MAX_LINES = 12
MAX_PUSHES = 3

# Chat services read these as mentions, links and markup.
_NO_MARKUP = str.maketrans({"@": "@\u2060", "<": "\u2039", ">": "\u203a", "]": "]\u2060"})


class Message(NamedTuple):
    title: str
    body: str
    url: str
    """The whole address of one of Compass's pages."""
    items: Sequence[Item] = ()
    """The inbox items that it tells of."""

    @property
    def urgent(self) -> bool:
        return any(item.urgent for item in self.items)


def for_address(new: Sequence[Item], waiting: Sequence[Item]) -> list[Message]:
    """Returns one message, which lists the new items and leads to the first. `waiting` is the whole inbox."""
    new = _prompts_first(new)
    return [Message(f"Compass: {len(new)} new in your inbox", _list(new), _item_url(new[0], waiting), new)]


def for_browser(new: Sequence[Item], waiting: Sequence[Item]) -> list[Message]:
    """Returns a message for each new item. Where there are too many for that, the last lists the rest."""
    new = _prompts_first(new)
    alone = new if len(new) <= MAX_PUSHES else new[: MAX_PUSHES - 1]
    messages = [Message(_heading(item), _subject(item), _item_url(item, waiting), [item]) for item in alone]
    if rest := new[len(alone) :]:
        messages.append(Message(f"{len(rest)} more in your inbox", _list(rest), _item_url(rest[0], waiting), rest))
    return messages


def inbox_url(item_id: str | None = None, *, unfold: str | None = None) -> str:
    return settings.BASE_URL + reverse("web:inbox", query={"unfold": unfold} if unfold else None, fragment=item_id)


def _prompts_first(items: Sequence[Item]) -> list[Item]:
    return sorted(items, key=lambda item: item.kind != Kind.PERMISSION)


def _heading(item: Item) -> str:
    return " · ".join(filter(None, [item.agent, item.kind.replace("_", " ")]))


def _subject(item: Item) -> str:
    return " ".join(filter(None, [item.ref, one_line(item.title)]))


def _list(items: Sequence[Item]) -> str:
    rest = [f"and {len(items) - MAX_LINES} more"] if len(items) > MAX_LINES else []
    return "\n".join([*map(_line, items[:MAX_LINES]), *rest])


def inert(text: str) -> str:
    """Returns anyone's text as one short line that no chat service takes for markup."""
    return one_line(text)[:100].translate(_NO_MARKUP)


def _line(item: Item) -> str:
    title = inert(item.title)
    return " ".join(filter(None, [item.agent and f"{item.agent},", f"{item.kind}:", item.ref, title]))


def _item_url(item: Item, waiting: Sequence[Item]) -> str:
    listed = by_priority(each for each in waiting if not each.rest)
    folded = any(each.folded for each in listed if each.id == item.id)
    return inbox_url(item.id, unfold=item.agent if folded else None)
