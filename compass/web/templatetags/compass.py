from django import template
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.safestring import SafeString

from compass.web import links, markdown, parts, rows

register = template.Library()

for _tag in (parts.icon, parts.mark, parts.chip, parts.halt_chip, rows.tree_rows, rows.fleet_rows, rows.ref_chips):
    register.simple_tag(_tag)
for _filter in (parts.words, parts.age, parts.ago, parts.ref_link, links.linked, links.anchor):
    register.filter(_filter)
register.filter("markdown", markdown.render)


def _current(is_current: bool) -> SafeString:
    return SafeString(' aria-current="page"' if is_current else "")


@register.simple_tag
def nav(request: HttpRequest, path: str, icon: str, label: str, count: int = 0) -> SafeString:
    here = request.path == path or (path in ("/bridge", "/settings") and request.path.startswith(path))
    return format_html(
        '<a class="nav" href="{}"{}>{}<span class="clip">{}</span>{}</a>',
        *(path, _current(here), parts.icon(icon), label, parts.count(count)),
    )


@register.simple_tag
def sort_heading(request: HttpRequest, sort: str, column: str, label: str) -> SafeString:
    query = request.GET.copy()
    query["sort"] = f"-{column}" if sort == column else column
    order = {column: "ascending", f"-{column}": "descending"}.get(sort, "none")
    arrow = {"ascending": parts.icon("chevron-down"), "descending": parts.icon("chevron-up")}.get(order, "")
    return format_html(
        '<th scope="col" class="col-{}" aria-sort="{}"><a href="?{}">{}{}</a></th>',
        *(column, order, query.urlencode(), label, arrow),
    )
