"""Pages are linked to by the names of their routes, so that an address is written once, in urls.py."""

import ast
import re

import pytest
from django.urls import get_resolver
from playwright.sync_api import expect

from tests.sources import ROOT, product_modules

WEB = ROOT / "compass/web"

_, pages = get_resolver().namespace_dict["web"]
FIRST_SEGMENTS = {str(route.pattern).partition("/")[0] for route in pages.url_patterns} - {""}
PAGE_ADDRESS = re.compile(rf"""(?:^|["'`(]|(?i:url)\}}|\}}\}})/(?:{"|".join(FIRST_SEGMENTS)})(?![\w-])""")
ROOT_ADDRESS = re.compile(r"""(?:href=|action=|hx-\w+=|redirect\(|assign\(|fetch\()["'`]/""")
MAY_HOLD_ONE = re.compile(rf"""["'`]/|/(?:{"|".join(FIRST_SEGMENTS)})""")


def literal_addresses(source):
    return [line.strip() for line in source.splitlines() if PAGE_ADDRESS.search(line) or ROOT_ADDRESS.search(line)]


def test_no_source_file_spells_out_a_page_address():
    sources = {file: file.read_text() for pattern in ("*.html", "*.js") for file in WEB.rglob(pattern)}
    suspects = [file for file in product_modules() if MAY_HOLD_ONE.search(file.read_text())]
    sources |= {file: ast.unparse(ast.parse(file.read_text())) for file in suspects}  # Without comments.
    assert {file: found for file, source in sources.items() if (found := literal_addresses(source))} == {}


@pytest.mark.parametrize(
    "source",
    [
        '<a href="/">',
        '<form hx-post="/do/asks/{{ id }}/answer">',
        "fetch(`/search?${query}`)",
        'const PLACES = { f: "/fleet" };',
        "f'{settings.BASE_URL}/sign-in/{key}'",
        "redirect('/')",
    ],
)
def test_a_spelt_out_address_is_noticed(source):
    assert literal_addresses(source) == [source]


def test_shortcuts_follow_the_links_of_the_sidebar(open_page, user):
    page = open_page(user, "/connect")
    for key, heading in {"f": "Fleet", "b": "Bridge", "c": "Channels", "s": "Settings", "i": "Inbox"}.items():
        page.keyboard.type(f"g{key}")
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        page.wait_for_selector("body[data-live]")
