"""A person's way through GitHub's pages, for tests without a browser."""

import html
import re
from urllib.parse import urljoin, urlsplit

import requests


def submit(address, page, **pressed):
    """Sends the page's one form to the fake, with its fields as they are."""
    action = urljoin(address, html.unescape(re.search(r'<form[^>]* action="([^"]*)"', page)[1]))
    assert urlsplit(action).hostname == "127.0.0.1"
    fields = re.findall(r'<input[^>]* name="(\w+)" value="([^"]*)"', page)
    form = {name: html.unescape(value) for name, value in fields} | pressed
    reply = requests.post(action, form, allow_redirects=False)
    assert reply.ok, reply.text
    return reply


def press(address, **button):
    """Opens a page of the fake and presses its button. Returns where GitHub sends the browser."""
    assert urlsplit(address).hostname == "127.0.0.1"
    page = requests.get(address)
    assert page.ok, page.text
    return submit(address, page.text, **button).headers["Location"]


def register_app(person, github, **form):
    """Presses Connect GitHub and names the App. Returns the address with which GitHub sends the person back."""
    onward = person.post("/do/github/apps", {"address": github.url, **form}).headers["HX-Redirect"]
    naming = submit(person.url, person.get(onward).text)
    return submit(naming.url, naming.text).headers["Location"]


def consent(person, github, login, *, authorize="1", **form):
    """Presses Sign in with GitHub. Returns the address with which GitHub sends the person back."""
    github.visitor = login
    return press(person.post("/do/github/sign-in", form).headers["HX-Redirect"], authorize=authorize)
