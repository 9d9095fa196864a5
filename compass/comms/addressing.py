"""Works out which agents are told of a post, and what its author must be warned of."""

import difflib
import re
from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from compass.accounts import channels
from compass.accounts.models import HANDLE_LENGTH, Account, Channel
from compass.accounts.presence import Presence
from compass.accounts.selectors import visible_agents
from compass.comms.models import Message

EVERYONE = "everyone"
MOST_NAMED = 20
"""In each warning."""

_MENTION = re.compile(rf"(?<![\w@/])@([a-z0-9][a-z0-9-]{{0,{HANDLE_LENGTH - 1}}}+)(?![\w/-])", re.ASCII)
_CODE = re.compile(r"`+[^`]*`+")


def mentions(text: str) -> set[str]:
    return set(_MENTION.findall(text.lower()))


def mentions_in_prose(text: str) -> set[str]:
    """Leaves out code, where `@property` is not a misspelt handle and `@everyone` is only being talked about."""
    return mentions(_CODE.sub(" ", text))


def tells_every_agent(channel: Channel) -> bool:
    """Whether the channel's agents are told of a post without being mentioned."""
    return channel.direct or channel.home_of_id is not None


def addressed(message: Message) -> list[Account]:
    """Returns the channel's agents that the post is for, retired ones included."""
    text, agents = _text(message), _other_agents(message)
    if tells_every_agent(message.channel):
        return list(agents)
    named = agents.filter(handle__in=mentions(text))
    return list(named | agents.filter(retired_at=None) if EVERYONE in mentions_in_prose(text) else named)


def warnings(message: Message) -> list[str]:
    """Returns a sentence for each reason why someone whom the post addresses or mentions will not hear of it."""
    text, channel, agents = _text(message), message.channel, addressed(message)
    named = mentions(text) - {message.author.handle, EVERYONE, *(agent.handle for agent in agents)}
    outside = list(visible_agents(message.author).filter(handle__in=named))
    people = _people_who_read(channel, named)
    unknown = (named & mentions_in_prose(text)) - {each.handle for each in [*outside, *people]}
    retired = [each for each in [*agents, *outside] if each.retired_at]
    return [
        *_not_told(retired, "retired"),
        *_not_told([each for each in outside if not each.retired_at], f"not in {channel}", _how_to_reach(message)),
        *_not_told(unknown, f"not the name of anyone in {channel}", _nearest(unknown, message)),
        *_not_notified(people, message),
        *_told_later([each for each in agents if not each.retired_at], channel),
        *_everyone_is_nobody(message, agents),
    ]


def _text(message: Message) -> str:
    return "\n".join(question["text"] for question in message.ask["questions"]) if message.ask else message.text


def _other_agents(message: Message) -> QuerySet[Account]:
    members = Account.objects.filter(pk__in=message.channel.memberships.values("account"), owner__isnull=False)
    return members.exclude(pk=message.author_id).order_by("handle")


def _people_who_read(channel: Channel, handles: Collection[str]) -> list[Account]:
    """Other users count as unknown, or a mention would let an agent find out who has an account."""
    users = Account.objects.filter(handle__in=handles, owner=None, retired_at=None).in_bulk()
    return [users[each] for each in channels.readers_of_channel(channel.pk, users)] if users else []


def _not_told(who: Collection[object], reason: str, advice: str = "") -> Iterator[str]:
    if who:
        names = ", ".join(sorted(f"@{each}" for each in who)[:MOST_NAMED])
        names += f" and {len(who) - MOST_NAMED:,} more" * (len(who) > MOST_NAMED)
        yield f"{names} {'was' if len(who) == 1 else 'were'} not told: {reason}. {advice}".strip()


def _told_later(agents: list[Account], channel: Channel) -> Iterator[str]:
    dormant = [agent for agent in agents if agent.dormant_since]
    if len(dormant) > MOST_NAMED:
        yield from _not_told(dormant, "dormant", "Each is told only if it is started again.")
        return
    for agent in agents:
        if agent.dormant_since:
            yield f"@{agent} is dormant, and is told only if it is started again."
        elif channel.direct and agent.presence == Presence.OFFLINE:  # A lead would take its work to have begun.
            yield f"@{agent} is offline, and will be told when it next runs."


def _how_to_reach(message: Message) -> str:
    if message.author.is_agent:
        return "Give an agent's handle as `to` to write to it directly."
    if tells_every_agent(message.channel):
        return "Write in an agent's own channel to reach it."
    return "An agent's owner can add it."


def _nearest(unknown: Collection[str], message: Message) -> str:
    if len(unknown) != 1:
        return ""
    (name,) = unknown
    handles = _other_agents(message).filter(retired_at=None).values_list("handle", flat=True)
    nearest = difflib.get_close_matches(name, list(handles), n=1)
    return f"Did you mean @{nearest[0]}?" if nearest else ""


def _not_notified(people: list[Account], message: Message) -> Iterator[str]:
    if message.ask and not message.channel.direct:  # It goes to the inbox of those who may post there.
        people = [each for each in people if not channels.may_post(each, message.channel)]
    advice = "An ask in your home channel reaches your owner." if message.author.is_agent else ""
    return _not_told(people, f"people can read {message.channel}, but are not notified of mentions", advice)


def _everyone_is_nobody(message: Message, agents: list[Account]) -> Iterator[str]:
    if not agents and EVERYONE in mentions_in_prose(_text(message)):
        advice = _how_to_reach(message)
        yield f"@everyone reached nobody: it means the other agents in {message.channel}, and there are none. {advice}"
