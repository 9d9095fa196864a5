"""Registering an App from a manifest, and installing it."""

from __future__ import annotations

import json
import re
import secrets
from datetime import timedelta
from html import escape
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from tests.fakes.clock import now
from tests.fakes.github.accounts import App, allows
from tests.fakes.github.ids import small_id
from tests.fakes.github.site.pages import form, no_such_page, page, posted, routes, send_to
from tests.fakes.wire import RefusalError, Reply, Request

if TYPE_CHECKING:
    from tests.fakes.github.server import FakeGitHub

CODE_LIFE = timedelta(hours=1)
LONGEST_NAME = 34
MOST_CALLBACKS = 10
MEMBERS = """
    name url hook_attributes redirect_url callback_urls setup_url description public default_events
    default_permissions request_oauth_on_install setup_on_update
"""
PERMISSION_FOR_EVENT = {
    "check_run": "checks",
    "check_suite": "checks",
    "issue_comment": "issues",
    "issues": "issues",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "pull_request_review_thread": "pull_requests",
    "push": "contents",
    "repository": "metadata",
    "status": "statuses",
}
"""Events about installations are missing because every App gets them, and a manifest that names one is refused."""


@routes.add("POST", "/settings/apps/new")
@routes.add("POST", "/organizations/{organisation}/settings/apps/new")
def offer_to_register(github: FakeGitHub, request: Request, organisation: str = "") -> Reply:
    owner = organisation or github.visitor
    if not github.visitor_owns(owner):
        raise no_such_page()
    manifest = _valid(posted(request)["manifest"])
    hidden = {"manifest": json.dumps(manifest), "owner": owner, "state": request.query.get("state", "")}
    name = f'<label>GitHub App name <input name="name" value="{escape(manifest.get("name", ""))}"></label>'
    button = f"<button>Create GitHub App for {escape(owner)}</button>"
    return page("Create GitHub App", form("/settings/apps", hidden, name + button))


@routes.add("POST", "/settings/apps")
def register(github: FakeGitHub, request: Request) -> Reply:
    given = posted(request)
    manifest = _valid(given["manifest"])
    github.installations, github.installation_requests = {}, {}
    github.app = App(
        id=small_id(),
        client_id=f"Iv23li{secrets.token_hex(7)}",
        slug=re.sub(r"\W+", "-", given["name"].lower()).strip("-"),
        owner=given["owner"],
        public=manifest.get("public", False),
        permissions=manifest.get("default_permissions", {}),
        events=manifest.get("default_events", []),
        callback_urls=manifest.get("callback_urls", []),
        setup_url=manifest.get("setup_url"),
        webhook_url=manifest.get("hook_attributes", {}).get("url"),
        webhook_secret=secrets.token_hex(20) if "hook_attributes" in manifest else None,
    )
    code = secrets.token_hex(20)
    github.app.manifest_codes[code] = now() + CODE_LIFE
    return send_to(manifest["redirect_url"], code=code, state=given.get("state"))


@routes.add("GET", "/apps/{slug}/installations/new")
@routes.add("GET", "/github-apps/{slug}/installations/new")
def offer_to_install(github: FakeGitHub, request: Request, slug: str) -> Reply:
    if slug != github.app.slug or not github.visitor_sees_the_app():
        raise no_such_page()
    owners = [github.visitor, *github.visitors_organisations()] if github.app.public else [github.app.owner]
    buttons = "".join(
        f'<button name="owner" value="{escape(owner)}">'
        f"{'Install' if github.visitor_owns(owner) else 'Request'} on {escape(owner)}</button>"
        for owner in owners
    )
    hidden = {"state": request.query.get("state", "")}
    return page(f"Install {slug}", form(f"/apps/{slug}/installations", hidden, buttons))


@routes.add("POST", "/apps/{slug}/installations")
def install(github: FakeGitHub, request: Request, slug: str) -> Reply:
    """Someone who does not own the organisation can only ask its owners."""
    given = posted(request)
    if github.visitor_owns(given["owner"]):
        outcome = {"installation_id": github.install(given["owner"]).id, "setup_action": "install"}
    else:
        github.installation_requests[given["owner"].lower()] = github.account(github.visitor)
        outcome = {"setup_action": "request"}
    if not github.app.setup_url:
        return page("Installed GitHub Apps", "")
    return send_to(github.app.setup_url, **outcome, state=given.get("state"))


def _valid(text: str) -> dict[str, Any]:
    manifest = json.loads(text)
    hook, events = manifest.get("hook_attributes"), manifest.get("default_events", [])
    permissions = manifest.get("default_permissions", {})
    on_loopback = hook and urlsplit(hook.get("url", "")).hostname in ("localhost", "127.0.0.1", "::1")
    broken_rules = {
        "A key is not permitted": manifest.keys() - set(MEMBERS.split()),
        '"url" wasn\'t supplied': "url" not in manifest or (hook is not None and "url" not in hook),
        "Name is too long": len(manifest.get("name", "")) > LONGEST_NAME,
        "There are too many callback URLs": len(manifest.get("callback_urls", ())) > MOST_CALLBACKS,
        "Hook url cannot be blank": events and not hook,
        "Hook url is not supported because it isn't reachable over the public Internet": on_loopback,
        "Default events are not supported by permissions": not all(
            allows(permissions, PERMISSION_FOR_EVENT.get(event, ""), "read") for event in events
        ),
    }
    if errors := [words for words, broken in broken_rules.items() if broken]:
        raise RefusalError(page("Invalid GitHub App configuration", escape(". ".join(errors)), 422))
    return manifest
