"""Who may use each route, tool and event. A new one fails the tests until it has a row here.

Every call aims at the victim's things, which a row names in braces: see `World.names`. Its outcomes are for the owner,
a teammate, a stranger and an admin of another tenant, in that order, and one word stands for all four:

    shown   a read whose reply has the victim's text or names
    ok      any other success
    404     a refusal, by its status. A tool's is the status of its code

`agents` are the outcomes for an agent of each of them. The owner's is the victim's own, and a teammate's gains nothing.
"""

from typing import NamedTuple

from tests.approvals.hooks import command


class Row(NamedTuple):
    call: str
    people: str = ""
    agents: str = ""
    body: object = None


TEAM = "shown shown 404 404"
OWNER = "shown 404 404 404"
TEAM_LIST = "shown shown ok ok"
OWNER_LIST = "shown ok ok ok"
OWNER_DOES = "ok 404 404 404"
TEAMMATE_MAY_NOT = "ok 403 404 404"
"""A teammate sees the thing, so the refusal need not hide it."""
ADMIN_ELSEWHERE = "403 403 403 404"
"""It is for tenant admins, and the one of another tenant finds no such thing."""

TEXT = {"text": "mine"}
QUESTIONS = {"questions": [TEXT]}
ANSWERS = {"answers": [TEXT]}
REVIEW = {"head_sha": "{head_sha}", "verdict": "comment", "body": "mine"}
MERGE = {"head_sha": "{head_sha}", "base_branch": "main"}

REST = [
    # Accounts
    Row("GET me", OWNER_LIST, OWNER_LIST),
    Row("PUT me/activity", "403", "ok", {"activity": "mine"}),
    Row("GET me/teammates", "ok shown ok ok", "403"),
    Row("PUT me/teammates", "ok", "403", {"users": []}),
    Row("GET users", "403 403 403 ok", "403"),
    Row("POST users", "403 403 403 ok", "403", {"handle": "mine"}),
    Row("PATCH users/{user}", "403 403 403 404", "403", {"admin": True}),
    Row("POST users/{user}/invitation", "403 403 403 404", "403"),
    Row("DELETE users/{user}/invitation", "403 403 403 404", "403"),
    Row("POST agents", OWNER_DOES, "403", {"handle": "child", "parent": "{agent}"}),
    Row("PATCH agents/{agent}", OWNER_DOES, "403", {"retired": True}),
    Row("PATCH agents/{agent}", "403 404 404 404", "403", {"owner": "teammate"}),
    Row("POST agents/{agent}/token", OWNER_DOES, "403"),
    Row("POST agents/{agent}/hand-over", TEAMMATE_MAY_NOT, OWNER_DOES, {"to": "{peer}"}),
    Row("POST me/worktree-removed", "403", "ok"),
    Row("POST enrolment-keys", "ok", "403"),
    Row("POST enrol", "403", "403", {"name": "child", "parent": "{agent}"}),
    # Boards
    Row("GET roster?scope=all", TEAM_LIST, OWNER_LIST),
    Row("GET roster?agent={agent}", TEAM, OWNER),
    Row("GET boards?query={mark}", TEAM_LIST, OWNER_LIST),
    Row("GET boards/{agent}", TEAM, OWNER),
    Row("PATCH boards/{agent}", "403", OWNER_DOES, {}),
    Row("GET history", TEAM_LIST, OWNER_LIST),
    Row("GET history?agent={agent}", TEAM, OWNER),
    Row("GET history?kind=approval_decided,pull_request_opened", OWNER_LIST, OWNER_LIST),
    Row("GET report", TEAM_LIST, OWNER_LIST),
    Row("GET report?agent={agent}", TEAM, OWNER),
    # Cost
    Row("GET usage", TEAM_LIST, OWNER_LIST),
    Row("GET usage?group_by=task", TEAM_LIST, OWNER_LIST),
    Row("GET usage?agent={agent}&group_by=model", TEAM, OWNER),
    Row("POST usage/totals", "403", "ok", {"totals": []}),
    Row("GET me/budget", "ok", "403"),
    Row("PUT me/budget", "ok", "403", {"fleet_daily_usd": 5}),
    # Overlaps
    Row("GET overlaps", TEAM_LIST, OWNER_LIST),
    Row("GET overlaps?agent={agent}", TEAM, OWNER),
    Row("PUT me/changed-files", "403", "ok", {"history": "0" * 12, "worktree": "0" * 12, "files": [{"path": "a"}]}),
    Row("DELETE me/changed-files", "403", "ok"),
    # Hooks
    Row("POST hooks/claude", "403", "ok", {"hook_event_name": "SessionStart", "session_id": "mine"}),
    Row("GET conversations", "403", "ok"),
    Row("POST notices/wait", "403", "ok", {"seconds": 0}),
    Row("POST notices/confirm", "403", "ok", {"notices": []}),
    # Approvals
    Row(
        "POST prompts/open", "403", "ok", {"key": "0" * 32, "tool": "Bash", "dialog": "shown", "content": command("ls")}
    ),
    Row("POST prompts/wait", "403", "ok", {"key": "{hook_key}", "seconds": 0}),
    Row("POST prompts/close", "403", "ok", {"key": "{hook_key}"}),
    Row("GET approvals/{approval_id}", OWNER, "403"),
    Row("POST approvals/{approval_id}/decide", OWNER_DOES, "403", {"decision": "deny"}),
    Row("GET me/away", "ok", "403"),
    Row("PUT me/away", "ok", "403", {"away": True}),
    # The inbox
    Row("GET inbox", OWNER_LIST, "403"),
    Row("GET inbox?scope=team", "ok shown ok ok", "403"),
    Row("POST inbox/reply", "ok 422 404 404", "403", {"id": "{halt}", **TEXT}),
    Row("POST inbox/dismiss", "ok ok 404 404", "403", {"id": "{halt}"}),
    Row("POST inbox/restore", "ok ok 404 404", "403", {"id": "{halt}"}),
    Row("POST inbox/snooze", "ok ok 404 404", "403", {"id": "{halt}", "until": "{tomorrow}"}),
    # Channels
    Row("GET channels", TEAM_LIST, OWNER_LIST),
    Row("POST channels", TEAMMATE_MAY_NOT, "403", {"name": "mine", "members": ["{agent}"]}),
    Row("GET channels/{agent}/topics", "ok ok 404 404", OWNER_DOES),
    Row("GET channels/{channel}/topics", OWNER, OWNER),
    Row("GET channels/{agent}/messages", TEAM, OWNER),
    Row("GET channels/{channel}/messages", OWNER, OWNER),
    Row("GET channels/{direct}/messages", OWNER, OWNER),
    Row("POST channels/{agent}/messages", TEAMMATE_MAY_NOT, OWNER_DOES, TEXT),
    Row("POST channels/{direct}/messages", OWNER_DOES, OWNER_DOES, TEXT),
    Row("POST messages", TEAMMATE_MAY_NOT, OWNER_DOES, {"to": "{peer}", **TEXT}),
    Row("POST channels/{channel}/members", OWNER_DOES, "403 404 404 404", {"handle": "teammate"}),
    Row("POST channels/{agent}/members", "422 422 404 404", "403 404 404 404", {"handle": "teammate"}),
    Row("DELETE channels/{channel}/members/{agent}", OWNER_DOES, "403 404 404 404"),
    # Asks
    Row("GET asks", TEAM_LIST, OWNER_LIST),
    Row("POST asks", "403", OWNER_DOES, {"to": "{peer}", **QUESTIONS}),
    Row("GET asks/{ask_id}", TEAM, OWNER),
    Row("GET asks/{private_ask_id}", OWNER, OWNER),
    Row("GET asks/{direct_ask_id}", OWNER, OWNER),
    Row("POST asks/{ask_id}/answer", "ok ok 404 404", "403 404 404 404", ANSWERS),
    Row("POST asks/{private_ask_id}/answer", OWNER_DOES, "403 404 404 404", ANSWERS),
    Row("POST asks/{direct_ask_id}/answer", OWNER_DOES, OWNER_DOES, ANSWERS),
    Row("POST asks/{ask_id}/withdraw", TEAMMATE_MAY_NOT, OWNER_DOES),
    # Mirrors
    Row("POST mirrors", OWNER_DOES, OWNER_DOES, {"ref": "{ref}", "channel": "{agent}", "topic": "general"}),
    Row("GET mirrors/{mirror_id}", "ok ok 404 404", OWNER_DOES),
    Row("DELETE mirrors/{mirror_id}", TEAMMATE_MAY_NOT, OWNER_DOES),
    Row("POST mirrors/{mirror_id}/retry", TEAMMATE_MAY_NOT, OWNER_DOES),
    Row("GET mirror-settings", "ok", "403"),
    Row("PUT mirror-settings", "403 403 403 404", "403", {"repo": "acme/api", "mode": "off"}),
    # Forges
    Row("GET connections", "403 403 403 ok", "403"),
    Row("GET connections/github", ADMIN_ELSEWHERE, "403"),
    Row("PUT connections/github", "403 403 403 400", "403", {"webhook_secret": "mine"}),
    Row("DELETE connections/github", ADMIN_ELSEWHERE, "403"),
    Row("GET connections/github/repos", ADMIN_ELSEWHERE, "403"),
    Row("GET subscriptions", "403 403 403 ok", "403"),
    Row("POST subscriptions", "403 403 403 422", "403", {"repo": "acme/api"}),
    Row("DELETE subscriptions/{subscription_id}", ADMIN_ELSEWHERE, "403"),
    Row("GET grants", "403 403 403 ok", "403"),
    Row("POST grants", ADMIN_ELSEWHERE, "403", {"account": "{user}", "repo": "acme/api"}),
    Row("DELETE grants/{grant_id}", ADMIN_ELSEWHERE, "403"),
    Row("GET me/forge-identities", "ok", "403"),
    Row("PUT me/forge-identities/github", "ok ok ok 422", "403", {"token": "{forge_token}"}),
    Row("DELETE me/forge-identities/github", OWNER_DOES, "403"),
    Row("GET pull-requests/diff?ref=acme/api%231", OWNER_DOES, "403"),
    Row("POST pull-requests/review", OWNER_DOES, "403", {"ref": "{ref}", **REVIEW}),
    Row("POST pull-requests/merge", OWNER_DOES, "403", {"ref": "{ref}", **MERGE}),
    Row("GET pull-requests", OWNER_LIST, OWNER_LIST),
    Row("GET issues", "ok", "ok"),
    Row("GET link-rules", "ok", "ok"),
    Row("GET forge/git-credentials", "ok ok ok 422", "ok ok ok 422"),
    Row(
        "POST forge/git-credentials",
        "403",
        "ok 404 404 422",
        {"protocol": "http", "host": "{host}", "path": "acme/api"},
    ),
]

PAGES = [
    Row("GET /", TEAM_LIST),
    Row("GET /?tab=team", TEAM_LIST),
    Row("GET /connect", TEAM_LIST),
    Row("GET /fleet", TEAM_LIST),
    Row("GET /agents/{agent}", TEAM),
    Row("GET /history", TEAM_LIST),
    Row("GET /history?agent={agent}", TEAM),
    Row("GET /history/spent", TEAM_LIST),
    Row("GET /report", TEAM_LIST),
    Row("GET /report?agent={agent}", TEAM),
    Row("GET /report.csv", TEAM_LIST),
    Row("POST /do/report-copies/{destination_id}", OWNER_DOES, body={"every": "week"}),
    Row("POST /attendance", "ok"),
    Row("POST /do/inbox/put-summary-away", "ok"),
    Row("GET /bridge", TEAM_LIST),
    Row("GET /bridge/issues", TEAM_LIST),
    Row("GET /pull-requests/acme/api/1", "shown 404 404 ok"),  # An admin needs no grant, in their own tenant.
    Row("GET /pull-requests/acme/api/1/diff", OWNER_DOES),
    Row("GET /pull-requests/acme/api/1/discussion", OWNER),
    Row("GET /pull-requests/acme/api/1/log?check_run_id={check_run_id}", OWNER),
    Row("GET /pull-requests/acme/api/1/news?head_sha={head_sha}", OWNER_DOES),
    Row("GET /pull-requests/acme/api/1/merge?head_sha={head_sha}&base_branch=main", OWNER_DOES),
    Row("GET /channels", TEAM_LIST),
    Row("GET /channels/{agent}", TEAM),
    Row("GET /channels/{channel}", OWNER),
    Row("GET /channels/{direct}", OWNER),
    Row("GET /channels/{channel}/topics", OWNER),
    Row("GET /messages/{ask_id}", "ok ok 404 404"),
    Row("GET /messages/{message_id}", OWNER_DOES),
    Row("GET /search?q=xyz", TEAM_LIST),
    Row("GET /search?q=plug", OWNER_LIST),
    Row("GET /settings", TEAM_LIST),
    Row("GET /settings/mirroring", TEAM_LIST),
    Row("GET /settings/teammates", TEAM_LIST),
    Row("POST /do/inbox/reply", "ok 422 404 404", body={"item": "{halt}", **TEXT}),
    Row("POST /do/inbox/dismiss", "ok ok 404 404", body={"id": "{halt}"}),
    Row("POST /do/inbox/restore", "ok ok 404 404", body={"id": "{halt}"}),
    Row("POST /do/inbox/snooze", "ok ok 404 404", body={"id": "{halt}", "until": "{tomorrow}"}),
    Row("POST /do/approvals/{approval_id}/decide", OWNER_DOES, body={"decision": "deny"}),
    Row("POST /do/budget", "ok", body={"fleet_daily_usd": "5"}),
    Row("POST /do/away", "ok", body={"away": "true"}),
    Row("POST /do/fleet/retire", OWNER_DOES, body={"agents": "{agent}"}),
    Row("POST /do/fleet/parent", OWNER_DOES, body={"agents": "{peer}", "parent": "{agent}"}),
    Row("POST /do/channels", TEAMMATE_MAY_NOT, body={"name": "mine", "members": "{agent}"}),
    Row("POST /do/channels/{channel}/members", OWNER_DOES, body={"members": "teammate"}),
    Row("POST /do/channels/{agent}/post", TEAMMATE_MAY_NOT, body=TEXT),
    Row("POST /do/asks/{ask_id}/answer", "ok ok 404 404", body={"text-0": "mine"}),
    Row("POST /do/asks/{direct_ask_id}/answer", OWNER_DOES, body={"text-0": "mine"}),
    Row("POST /do/asks/{ask_id}/withdraw", TEAMMATE_MAY_NOT),
    Row("POST /do/mirrors", OWNER_DOES, body={"ref": "{ref}", "channel": "{agent}", "topic": "general"}),
    Row("POST /do/mirrors/{mirror_id}/retry", TEAMMATE_MAY_NOT),
    Row("POST /do/mirrors/{mirror_id}/update", OWNER_DOES),
    Row("POST /do/mirrors/{mirror_id}/move", TEAMMATE_MAY_NOT, body={"ref": "acme/api#2"}),
    Row("POST /do/mirrors/{mirror_id}/cancel", TEAMMATE_MAY_NOT),
    Row("GET /settings/connections", TEAM_LIST),
    Row("GET /settings/repositories", "403 403 403 ok"),
    Row("GET /settings/connections/github/standing", ADMIN_ELSEWHERE),
    Row("GET /settings/connections/github/findings", ADMIN_ELSEWHERE),
    Row("GET /settings/connections/github/repositories", ADMIN_ELSEWHERE),
    Row("POST /do/connections/github", "403 403 403 400"),
    Row("POST /do/connections/github/remove", ADMIN_ELSEWHERE),
    Row("POST /do/connections/github/webhook", ADMIN_ELSEWHERE, body={"make": "1"}),
    Row("POST /do/subscriptions", "403 403 403 422", body={"repo": "acme/api"}),
    Row("POST /do/subscriptions/{subscription_id}/remove", ADMIN_ELSEWHERE),
    Row("POST /do/subscriptions/{subscription_id}/queue", ADMIN_ELSEWHERE),
    Row("POST /do/grants", ADMIN_ELSEWHERE, body={"account": "{user}", "repo": "acme/api"}),
    Row("POST /do/grants/{grant_id}/revoke", ADMIN_ELSEWHERE),
    Row("POST /do/mirror-mode", "403 403 403 404", body={"repo": "acme/api", "mode": "off"}),
    Row("POST /do/agents", "ok", body={"handle": "mine"}),
    Row("POST /do/agents/{agent}", OWNER_DOES, body={"rotate": "1"}),
    Row("POST /do/agents/{agent}/hand-over", TEAMMATE_MAY_NOT, body={"to": "{peer}"}),
    Row("POST /do/pull-requests/acme/api/1/review", OWNER_DOES, body=REVIEW),
    Row("POST /do/pull-requests/acme/api/1/merge", OWNER_DOES, body=MERGE),
    Row("POST /do/forge-identities/github", OWNER_DOES, body={"remove": "1"}),
    Row("POST /do/github/sign-in", "422"),
    Row("POST /do/github/apps", "403 403 403 400", body={"organisation": "no such name"}),
    Row("POST /do/github/apps/{app_id}", "403 403 403 404", body={"discard": "1"}),
    Row("POST /do/github/client-secret", "403 403 403 422", body={"client_id": "mine", "client_secret": "mine"}),
    Row("GET /github/manifest?state=mine", "ok"),
    Row("GET /github/made?state=mine&code=mine", "403"),
    Row("GET /github/installed?state=mine", "ok"),
    Row("GET /github/signed-in?state=mine&code=mine", "403"),
    Row("POST /do/teammates", "400 ok ok 404", body={"users": "{user}"}),
    Row("POST /do/teammates/teammate/remove", "ok"),
    Row("POST /do/tokens", "ok"),
    Row("POST /do/tokens/{token_id}/revoke", OWNER_DOES),
    Row("POST /do/destinations", "400", body={"url": "nonsense"}),
    Row("GET /settings/notifications/renewal", "404"),
    Row("POST /do/browsers", "400", body={"endpoint": "nonsense"}),
    Row("POST /do/destinations/{destination_id}/preferences", OWNER_DOES, body={"kinds": "ask"}),
    Row("POST /do/inbox/put-checklist-away", "ok"),
    Row("POST /do/destinations/{destination_id}", OWNER_DOES, body={"remove": "1"}),
    Row("GET /settings/people", "403 403 403 ok"),
    Row("POST /do/people", "403 403 403 ok", body={"handle": "mine"}),
    Row("POST /do/people/{user}", "403 403 403 404", body={"admin": "true"}),
    Row("POST /do/people/{user}/invitation", "403 403 403 404"),
    Row("POST /do/single-sign-on", "404", body={"unlink": "1"}),
    Row("POST /do/password", "400", body={"password": "short"}),
]

TOOLS = [
    Row("compass_update_board", agents="ok"),
    Row("compass_set_status", agents="ok", body={"activity": "mine"}),
    Row("compass_boards", agents=OWNER, body={"agents": ["{agent}"]}),
    Row("compass_roster", agents=OWNER_LIST, body={"scope": "all"}),
    Row("compass_tree", agents=OWNER, body={"agent": "{agent}"}),
    Row("compass_history", agents=OWNER, body={"agents": ["{agent}"]}),
    Row("compass_hand_over", agents=OWNER_DOES, body={"agent": "{peer}", "to": "{agent}", "retire": True}),
    Row("comms_post_message", agents=OWNER_DOES, body={"to": "{peer}", **TEXT}),
    Row("comms_post_message", agents=OWNER_DOES, body={"channel": "{direct}", **TEXT}),
    Row("comms_list_messages", agents=OWNER, body={"channel": "{direct}"}),
    Row("comms_list_messages", agents=OWNER, body={"message_id": "{ask_id}"}),
    Row("comms_post_ask", agents=OWNER_DOES, body={"to": "{peer}", **QUESTIONS}),
    Row("comms_answer_ask", agents=OWNER_DOES, body={"ask_id": "{direct_ask_id}", **ANSWERS}),
    Row("comms_wait_for_answer", agents=OWNER_DOES, body={"ask_id": "{ask_id}", "seconds": 0}),
    Row("comms_withdraw_ask", agents=OWNER_DOES, body={"ask_id": "{ask_id}"}),
    Row("forge_mirror_messages", agents=OWNER_DOES, body={"ref": "{ref}", "message_ids": ["{message_id}"]}),
]

FORGE_READS = Row("each read of tests.forge.tool_calls.ROUTES", OWNER_DOES, OWNER_DOES)
FORGE_WRITES = Row("each write of them", "403", OWNER_DOES)
"""A grant alone decides both, as a route and as a tool."""

EVENTS = [
    Row("board_changed", "heard heard - -", "heard - - -"),
    Row("board_refreshed", "heard heard - -", "heard - - -"),
    Row("presence_changed", "heard heard - -", "heard - - -"),
    Row("usage_changed", "heard heard - -", "heard - - -"),
    Row("message_posted", "heard heard - -", "heard - - -"),
    Row("message_changed", "heard heard - -", "heard - - -"),
    Row("forge_changed", "heard - - -", "-"),
    Row("approvals_changed", "heard - - -", "-"),
    Row("inbox_changed", "heard - - -", "-"),
    Row("settings_changed", "heard - - -", "-"),
    Row("resync", "heard heard - -", "heard - - -"),
]

NO_FLEET = {
    *("/api/schema", "/api/docs", "/favicon.ico", "/compass-agent.pyz", "/healthz", "/readyz", "/admin"),
    *("/sign-in", "/sign-in/<str:key>", "/sign-out"),
    *("/manifest.webmanifest", "/service-worker.js"),
    *("/sign-in/oidc", "/sign-in/oidc/callback", "/sign-in/oidc/finish", "/sign-in/<str:key>/oidc"),
}
"""Routes that are the same for everyone."""

TESTED_ELSEWHERE = ("/mcp", "/admin/", "/webhooks/", "/metrics")
"""The beginnings of routes that none of these people reach as such: the tools above, and what has its own secret."""
