"""Links in the docs, and the docs that the code names, lead somewhere."""

import re
import subprocess
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@cache
def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    inline = [child for token in parse(page) for child in token.children or []]
    return [address for child in inline if (address := child.attrs.get("href") or child.attrs.get("src"))]


def anchors(page):
    """The anchors that GitHub gives the page's headings. It numbers a heading that repeats."""
    titles = [
        "".join(child.content for child in title.children)
        for opening, title in pairwise(parse(page))
        if opening.type == "heading_open"
    ]
    slugs = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{number}" if number else slug for slug, count in slugs.items() for number in range(count)}


def resolves(link, *, page):
    address = urlsplit(link)
    target = (page.parent / unquote(address.path)).resolve() if address.path else page
    if not (target.exists() and target.is_relative_to(ROOT)):
        return False
    return not address.fragment or unquote(address.fragment) in anchors(target)


def test_every_relative_link_and_anchor_resolves():
    relative = [(page, link) for page in PAGES for link in links(page) if not urlsplit(link).scheme]

    assert relative
    assert [f"{page.relative_to(ROOT)}: {link}" for page, link in relative if not resolves(link, page=page)] == []


def test_every_doc_that_the_code_names_exists():
    """Tests are left out, because they make up file names."""
    search = ["git", "grep", "--untracked", "-IoE", r"docs/[A-Za-z0-9_/-]+\.md(#[a-z0-9_-]+)?", "--", ":!tests"]
    found = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()

    assert [line for line in found if not resolves(line.rpartition(":")[2], page=ROOT / "README.md")] == []
