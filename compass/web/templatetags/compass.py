"""The small parts of the design system."""

from datetime import datetime
from functools import cache

from django import template
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from lucide.templatetags.lucide import lucide

from boards.schemas import TaskState
from compass.refs import Grammar, Ref
from compass.web import links

register = template.Library()

_ICONS = {
    "active": "circle-dot",
    "blocked": "octagon-x",
    "waiting": "clock",
    "parked": "circle-pause",
    "done": "circle-check",
    "awaiting_user": "hand",
    "running": "loader",
    "completed": "check",
    "failed": "x",
    "aborted": "ban",
}
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    """A Lucide icon, by its name or by the state that it stands for."""
    return mark_safe(lucide(_ICONS.get(name, name), size=14, aria_hidden="true", **{"class": "icon"}))


@register.filter
def linked(text: str, grammar: Grammar) -> SafeString:
    return links.linked(text, grammar)


@register.filter
def ref_link(ref: str, grammar: Grammar) -> SafeString:
    url = grammar.url(Ref.from_stored(ref))
    return links.anchor(url, ref) if url else format_html('<span class="ref">{}</span>', ref)


@register.filter
def words(value: str) -> str:
    return value.replace("_", " ")


@register.filter
def ago(moment: datetime) -> SafeString:
    seconds = (timezone.now() - moment).total_seconds()
    age = next((f"{seconds // size:.0f} {unit} ago" for unit, size in _UNITS if seconds >= size), "just now")
    return format_html(
        '<time datetime="{}" title="{} UTC">{}</time>', moment.isoformat(), f"{moment:%Y-%m-%d %H:%M}", age
    )


@register.simple_tag
def task_bar(counts: dict[TaskState, int]) -> SafeString:
    """An SVG, because the content security policy allows no inline style to size the parts."""
    parts, total = [], 0
    for state in filter(counts.__contains__, TaskState):
        parts.append((state, total, counts[state]))
        total += counts[state]
    label = ", ".join(f"{count} {state}" for state, _, count in parts)
    return format_html(
        '<svg class="bar" viewBox="0 0 {} 1" preserveAspectRatio="none" role="img"><title>{}</title>{}</svg>',
        total,
        label,
        format_html_join("", '<rect class="{}" x="{}" width="{}" height="1"/>', parts),
    )


@register.simple_tag
def sort_heading(request: HttpRequest, current: str, column: str, label: str) -> SafeString:
    query = request.GET.copy()
    query["sort"] = f"-{column}" if current == column else column
    order = {column: "ascending", f"-{column}": "descending"}.get(current, "none")
    return format_html(
        '<th scope="col" class="col-{}" aria-sort="{}"><a href="?{}">{}{}</a></th>',
        column,
        order,
        query.urlencode(),
        label,
        {"ascending": icon("chevron-down"), "descending": icon("chevron-up")}.get(order, ""),
    )
