from functools import lru_cache
from html import escape

from django import template
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from boards.usage import amounts
from compass.web import (
    approval_content,
    bridge_cards,
    components,
    costs,
    diff_rows,
    links,
    markdown,
    own_agent_rows,
    pull_requests,
    rows,
    successors,
    visible,
)
from forge.models import Connection
from forge.providers import registry

register = template.Library()

for _tag in (
    components.icon,
    components.state_icon,
    components.chip,
    components.halt_chip,
    rows.tree_rows,
    rows.fleet_rows,
    own_agent_rows.own_agent_rows,
    bridge_cards.bridge_cards,
    rows.ref_chips,
    rows.as_of_chip,
):
    register.simple_tag(_tag)
for _filter in (components.spaced, components.age, components.ago, components.ref_link, links.linked, links.anchor):
    register.filter(_filter)
register.filter(visible.visible)
register.filter(diff_rows.plain_rows)
register.filter(components.local_time)
register.filter(costs.cost)
register.simple_tag(costs.cost)
register.filter(amounts.short_count)
for _address in (rows.agent_url, rows.pull_request_url, rows.link_attributes):
    register.filter(_address)
register.filter(rows.parent_options)
register.filter(components.option_label)
register.filter(pull_requests.file_anchor)
register.filter("successor_options", successors.options)
register.filter("markdown", markdown.render)
register.filter(approval_content.whole_diff)
register.filter(approval_content.visible_markdown)
register.filter(approval_content.markdown_hides_words)


@register.simple_tag
def nav_link(
    request: HttpRequest,
    url_name: str,
    *url_args: str,
    icon: str,
    label: str,
    shortcut: str = "",
    count: int = 0,
    has_tabs: bool = False,
) -> SafeString:
    """Returns a link of the sidebar. Pressing `g` and then `shortcut` follows it.

    With `has_tabs`, it is also marked as current on the pages below its address.
    """
    url = _address_of(url_name, *url_args)
    is_current = request.path.startswith(url) if has_tabs else request.path == url
    current = ' aria-current="page"' if is_current else ""
    return SafeString(
        f'<a class="nav" href="{escape(url)}" data-shortcut="{shortcut}"{current}>'
        f'{components.icon(icon)}<span class="clip">{escape(label)}</span>{components.count_badge(count)}</a>'
    )


@lru_cache(maxsize=1000)
def _address_of(url_name: str, *url_args: str) -> str:
    return reverse(url_name, args=url_args)


@register.simple_tag
def has_forge() -> bool:
    return Connection.objects.filter(service__in=registry.forges()).exists()


@register.simple_tag
def sort_heading(request: HttpRequest, sort: str, column: str, label: str) -> SafeString:
    query = request.GET.copy()
    query["sort"] = f"-{column}" if sort == column else column
    order = {column: "ascending", f"-{column}": "descending"}.get(sort, "none")
    arrow = {"ascending": components.icon("chevron-down"), "descending": components.icon("chevron-up")}.get(order, "")
    return format_html(
        '<th scope="col" class="col-{}" aria-sort="{}"><a href="?{}">{}{}</a></th>',
        *(column, order, query.urlencode(), label, arrow),
    )
