"""Icons, chips and other small pieces of HTML. A page has hundreds, and including a template for each is too slow."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, lru_cache
from html import escape

from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from lucide.templatetags.lucide import lucide

from boards.schemas import TaskState
from compass.accounts.presence import Presence
from compass.core.ages import age_in_words
from compass.refs import Grammar, Ref
from compass.web import links

# The Lucide icon and the colour's CSS class for each state, gate and kind of inbox item. Colour alone never shows one.
STATE_STYLES = {
    "active": ("circle-dot", "accent"),
    "blocked": ("octagon-x", "bad"),
    "waiting": ("clock", "warn"),
    "parked": ("circle-pause", "quiet"),
    "done": ("circle-check", "good"),
    "awaiting_user": ("hand", "warn"),
    "stopped": ("power-off", "bad"),
    "stale": ("hourglass", "warn"),
    "running": ("loader", "accent"),
    "completed": ("check", "good"),
    "failed": ("x", "bad"),
    "aborted": ("ban", "quiet"),
    "merged": ("git-merge", "merged"),
    "closed": ("git-pull-request-closed", "quiet"),
    "queued": ("list-ordered", "accent"),
    "queue_failed": ("list-x", "bad"),
    "queue_removed": ("list-minus", "warn"),
    "draft": ("git-pull-request-draft", "quiet"),
    "conflicts": ("triangle-alert", "bad"),
    "checks_failed": ("circle-x", "bad"),
    "checks_pending": ("circle-dashed", "quiet"),
    "changes_requested": ("message-square-diff", "bad"),
    "awaiting_review": ("eye", "warn"),
    "awaiting_enqueue": ("circle-arrow-right", "good"),
    "backlog": ("circle-dashed", "quiet"),
    "todo": ("circle", "quiet"),
    "in_progress": ("circle-dot", "accent"),
    "in_review": ("eye", "warn"),
    "archived": ("archive", "quiet"),
    "ready": ("circle-arrow-right", "good"),
    "in_queue": ("list-ordered", "accent"),
    "ask": ("message-circle-question-mark", "accent"),
    "review": ("eye", "warn"),
    "enqueue": ("circle-arrow-right", "good"),
    "queue": ("list-x", "bad"),
    "deadlock": ("refresh-cw-off", "bad"),
    "budget": ("wallet", "warn"),
    "overlap": ("blend", "warn"),
    "wake_loop": ("repeat", "warn"),
    "unattended": ("user-round-x", "warn"),
    "cleared": ("check", "good"),
    "halt": ("hand", "warn"),
    "permission": ("key-round", "warn"),
    "open": ("message-circle-question-mark", "accent"),
    "answered": ("check", "good"),
    "withdrawn": ("ban", "quiet"),
    "pending": ("loader", "quiet"),
    "refused": ("ban", "bad"),
    "partial": ("contrast", "warn"),
    "mirror": ("share", "bad"),
}


def spaced(value: str) -> str:
    """Turns `in_review` into `in review`."""
    return value.replace("_", " ")


@cache
def icon(name: str) -> SafeString:
    """A Lucide icon, by its name or by the state that it stands for."""
    drawing = lucide(STATE_STYLES.get(name, (name,))[0], size=14, aria_hidden="true", **{"class": "icon"})
    return SafeString(" ".join(drawing.split()))


def tone(state: str) -> str:
    """Returns the CSS class that gives a state its colour."""
    return STATE_STYLES.get(state, ("", "quiet"))[1]


def state_icon(state: str, label: str = "") -> SafeString:
    """Returns a state's icon in its colour. Give a label unless the state is also written beside it."""
    named = f' role="img" aria-label="{escape(label)}" title="{escape(label)}"' if label else ""
    return SafeString(f'<span class="tone {tone(state)}"{named}>{icon(state)}</span>')


@lru_cache(maxsize=1000)
def chip(state: str, text: str = "", title: str = "", *, dimmed: bool = False) -> SafeString:
    """Returns a rounded label with the state's icon, and `text` or else the state's name."""
    look, hint = "quiet" if dimmed else tone(state), f' title="{escape(title)}"' if title else ""
    return SafeString(
        f'<span class="chip {look}"{hint}>{icon(state)}<span>{escape(text or spaced(state))}</span></span>'
    )


def halt_chip(kind: str, reason: str, presence: Presence, person: str) -> SafeString:
    """`person` is the agent's owner as the viewer would say it: "you", or a handle."""
    text = f"awaiting {person}" if kind == "awaiting_user" else ""
    return chip(kind, text, reason, dimmed=presence == Presence.WORKING)


@lru_cache(maxsize=1000)
def count_badge(number: int) -> SafeString:
    return SafeString(f'<span class="count" title="{number} waiting on you">{number}</span>' if number else "")


def step_count(done: int, total: int) -> SafeString:
    return chip("list-checks", f"{done} of {total}", f"{done} of {total} steps done")


def ref_link(ref: str, grammar: Grammar) -> SafeString:
    return links.anchor(grammar.url(Ref.from_stored(ref)) or "", ref)


def option_label(label: str, grammar: Grammar) -> SafeString:
    """A click on the words picks the option, so each ref or address in them is opened by an icon that follows."""
    link = ' <a href="{url}" aria-label="Open {name}" title="Open {name}" target="{target}" rel="{rel}">{icon}</a>'
    found = links.addresses(label, grammar).items()
    icons = ({"url": url, "name": name, "icon": icon("external-link"), **links.EXTERNAL_LINK} for name, url in found)
    return links.unlinked(label) + format_html_join("", link, icons)


def age(moment: datetime, suffix: str = "") -> SafeString:
    stamp, text = moment.isoformat(" ", "minutes"), age_in_words(moment, suffix)
    return SafeString(f'<time datetime="{stamp}" title="{stamp[:16]} UTC">{text}</time>')


def ago(moment: datetime) -> SafeString:
    return age(moment, " ago")


def local_time(moment: datetime) -> SafeString:
    """Returns a time in UTC, which times.js rewrites in the person's own time zone."""
    utc = moment.astimezone(UTC)
    return SafeString(f'<time datetime="{utc:%Y-%m-%dT%H:%M:%SZ}" data-local>{utc:%b %d, %H:%M} UTC</time>')


def task_bar(counts: Mapping[str, int]) -> SafeString:
    """Returns a bar of task counts by state. It is an SVG because the content security policy forbids inline styles."""
    return _task_bar(frozenset(counts.items()))


@lru_cache(maxsize=1000)
def _task_bar(pairs: frozenset[tuple[str, int]]) -> SafeString:
    counts = dict(pairs)
    present = [state for state in TaskState if state in counts]
    parts, total = [], 0
    for state in present:
        parts.append(f'<rect class="{tone(state)}" x="{total}" width="{counts[state]}" height="1"/>')
        total += counts[state]
    label = ", ".join(f"{counts[state]} {state}" for state in present)
    return SafeString(
        f'<svg class="bar" viewBox="0 0 {total} 1" preserveAspectRatio="none" role="img">'
        f"<title>{label}</title>{''.join(parts)}</svg> {total}"
    )
