"""Everything that a fleet's users and agents can read, without the parts that change with the clock."""

import re

from prometheus_client.parser import text_string_to_metric_families

from tests.support.clients import Http

METRICS_TOKEN = "a token for metrics"

_LISTS = ["me", "roster", "roster?scope=all", "boards", "boards?limit=1", "inbox", "channels", "asks", "conversations"]
_LISTS += ["pull-requests", "pull-requests?state=all", "issues", "link-rules", "mirror-settings", "asks?state=open"]
_LISTS += ["boards?query=write", "boards?waiting_on=operator", "boards?ref=ENG-1", "boards/mira", "boards/nobody"]
_LISTS += [f"channels/{name}/{part}" for name in ("team", "mira") for part in ("messages", "topics")]

_PAGES = ["/", "/connect", "/fleet", "/agents/mira", "/agents/kit", "/bridge", "/bridge/issues", "/channels"]
_PAGES += ["/channels/team", "/search?q=schema", "/settings", "/sign-in", "/api/docs", "/healthz", "/readyz", "/admin/"]
_PAGES += [
    f"/settings/{each}" for each in ("mirroring", "connections", "agents", "tokens", "notifications", "password")
]

_CHANGED_BY_READING = {"last_seen_at", "silent_seconds"}


def _steady(value):
    if isinstance(value, list):
        return [_steady(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {name: type(each).__name__ if name in _CHANGED_BY_READING else _steady(each) for name, each in value.items()}


def reply_of(response):
    """An error's `detail` is for people, and may be reworded."""
    is_json = "json" in response.headers.get("Content-Type", "")
    body = response.json() if is_json else response.text
    if is_json and response.is_error and body.get("detail"):
        body["detail"] = "given"
    return {"status": response.status_code, "body": _steady(body)}


def stored(fleet):
    paths = [*_LISTS, *(f"asks/{each}" for each in fleet.asks), *(f"mirrors/{each}" for each in fleet.mirrors)]
    asked = [(handle, path) for handle in ("mira", "kit", "ada", "bob") for path in paths]
    asked += [(handle, "me") for handle in fleet.tokens]
    return {f"GET {path} as {handle}": reply_of(fleet.api(handle).send("GET", path)) for handle, path in asked}


def _forge_reads(outside):
    """By route: the tool that does the same, and the arguments of both."""
    pull_request, repo = {"ref": outside.failing.ref}, {"repo": "acme/api"}
    return [
        ("issue", "forge_get_issue", {"ref": outside.issue.ref}),
        ("issue", "forge_get_issue", {"ref": outside.ticket.identifier}),
        ("issues", "forge_list_issues", repo),
        ("issues", "forge_list_issues", {"repo": "ENG"}),
        ("pull-request", "forge_get_pull_request", pull_request),
        ("pull-requests", "forge_list_pull_requests", repo),
        ("pull-request-files", "forge_list_pull_request_files", pull_request),
        ("comments", "forge_list_comments", pull_request),
        ("comments", "forge_list_comments", {"ref": outside.ticket.identifier}),
        ("check-log", "forge_get_check_log", {**repo, "check_run_id": outside.check.id}),
    ]


def from_forges(fleet):
    """These calls store what they see, so they come after `stored` on one side and before it on the other."""
    return {
        f"GET forge/{route} {arguments} as {handle}": reply_of(
            fleet.api(handle).send("GET", f"forge/{route}", params=arguments)
        )
        for handle in ("mira", "rex")
        for route, _, arguments in [*_forge_reads(fleet.outside), ("git-credentials", None, {})]
    }


def _said(fleet, calls):
    said = {}
    for tool, arguments in calls:
        text = fleet.tools("mira").call(tool, **arguments)
        said[f"{tool} {arguments}"] = re.sub(r"\b\d+ ?(s|m|min)\b( ago)?|just now|\b[0-9a-f]{8,}\b", "", text)
    return said


def tools_on_stored(fleet):
    calls = [("compass_boards", {}), ("compass_boards", {"agents": ["kit"]}), ("compass_boards", {"query": "write"})]
    calls += [("compass_roster", {}), ("compass_tree", {}), ("comms_list_messages", {"channel": "team"})]
    return _said(fleet, [*calls, ("comms_wait_for_answer", {"ask_id": fleet.asks[0]})])


def tools_on_forges(fleet):
    return _said(fleet, [(tool, arguments) for _, tool, arguments in _forge_reads(fleet.outside)])


def pages(fleet, addresses):
    """The status of each page for a browser that signed in to the release, and the rows that the admin lists."""
    admin = [each for each in addresses if re.fullmatch(r"/admin/\w+/\w+/", each)]
    found = {}
    for path in [*_PAGES, *admin]:
        page = fleet.browsers["ada"].get(path)
        rows = re.findall(rf'href="{path}([^/"]+)/change/', page.text) if path in admin else []
        found[path] = {"status": page.status_code, **{f"row {key}": True for key in rows}}
    return found


def metrics(url):
    """The label sets of each sample's name. A status is left out, since it depends on the calls so far."""
    found = {}
    for family in text_string_to_metric_families(Http(METRICS_TOKEN, url).request("GET", "/metrics").text):
        for sample in family.samples:
            labels = sample.labels | ({"status": "any"} if "status" in sample.labels else {})
            if labels not in found.setdefault(sample.name, []):
                found[sample.name].append(labels)
    return found
