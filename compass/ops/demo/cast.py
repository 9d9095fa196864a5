"""Who is in the sample fleet. Between them they show every state."""

from dataclasses import dataclass, field
from typing import Any

from compass.accounts.presence import RunState

WORKING, IDLE, ENDED, PERMISSION = RunState.WORKING, RunState.IDLE, RunState.ENDED, RunState.PERMISSION
DAY = 24 * 60


@dataclass(frozen=True)
class Role:
    handle: str
    state: RunState
    minutes_ago: int
    """When it last wrote its board."""
    title: str
    note: str = ""
    parent: str = ""
    activity: str = ""
    pull_requests: dict[str, str] = field(default_factory=dict)
    """The gate and title of each. They form a stack, bottom first."""
    task: dict[str, Any] = field(default_factory=dict)
    halt: dict[str, str] | None = None
    other_tasks: dict[str, str] = field(default_factory=dict)


_SUBAGENTS = [
    {"id": "1", "agent": "explorer", "description": "Find every caller of charge()", "status": "completed"},
    {"id": "2", "agent": "tester", "description": "Replay last week's webhooks", "status": "failed"},
    {"id": "3", "agent": "reviewer", "description": "Review the locking"},
]

_STEPS = [
    {"title": "Find where periods overlap", "state": "done"},
    {"title": "Add a meter for each API key", "state": "done"},
    {"title": "Split the invoice work between agents", "state": "active"},
    {"title": "Bill a test account end to end"},
]

CAST = [
    Role(
        "billing",
        WORKING,
        2,
        "Usage-based billing",
        "Metering is in. Invoices wait for the proration rule.",
        activity="Splitting the invoice work",
        task={"steps": _STEPS},
        other_tasks={"Meter API calls": "done", "Credit notes": "parked", "Dunning emails": "waiting"},
    ),
    Role(
        "invoices",
        WORKING,
        4,
        "Idempotent invoice runs",
        "One `invoice_run` row for each period, under a lock.",
        "billing",
        "Running the billing tests",
        {
            "awaiting_enqueue": "Add the invoice_run table",
            "awaiting_review": "Lock a period while it is invoiced",
            "draft": "Resume an interrupted run",
        },
        {"subagents": _SUBAGENTS, "waiting": [{"on": "agent", "agent": "tax", "what": "rounding rules"}]},
        other_tasks={"Backfill March": "done", "Invoice PDFs": "parked"},
    ),
    Role(
        "proration",
        IDLE,
        38,
        "Prorate mid-cycle upgrades",
        "Both rules are written behind a flag.",
        "billing",
        halt={"kind": "awaiting_user", "reason": "Needs the proration rule"},
    ),
    Role(
        "tax",
        WORKING,
        7,
        "VAT rounding for EU invoices",
        "Rounds each line, as the ledger does.",
        "billing",
        "Fixing the lint failure",
        {"checks_failed": "Round VAT for each line"},
        other_tasks={"Reverse charge": "done"},
    ),
    Role(
        "refunds",
        IDLE,
        64,
        "Partial refunds",
        "Blocked until the sandbox account can refund.",
        "billing",
        task={"state": "blocked"},
        halt={"kind": "blocked", "reason": "The payment sandbox returns 403 for refunds"},
    ),
    Role(
        "platform",
        WORKING,
        1,
        "Move to PostgreSQL 17",
        "Staging is done. Production follows the replica test.",
        activity="Reading the replica's logs",
        other_tasks={"Upgrade staging": "done", "Tune autovacuum": "active"},
    ),
    Role(
        "migrations",
        IDLE,
        22,
        "Online index builds",
        "Each index now builds concurrently.",
        "platform",
        pull_requests={"queued": "Build indexes without locking writes"},
        halt={"kind": "done", "reason": "In the queue"},
    ),
    Role("replicas", PERMISSION, 6, "Failover drill", "The drill needs to restart the staging primary.", "platform"),
    Role(
        "pooling",
        WORKING,
        52,
        "Pool connections for workers",
        "Measuring with 2,000 clients.",
        "platform",
        "Load test, run 14",
        {"checks_pending": "Share one pool between workers"},
    ),
    Role(
        "backups",
        IDLE,
        95,
        "Restore test in CI",
        "Restores last night's dump and counts rows.",
        "replicas",
        pull_requests={"queue_failed": "Restore a backup in CI"},
    ),
    Role(
        "search",
        WORKING,
        3,
        "Typo-tolerant search",
        "Trigrams beat edit distance on the sample queries.",
        activity="Comparing rankings",
        other_tasks={"Index comments": "done", "Synonyms": "parked"},
    ),
    Role(
        "indexer",
        WORKING,
        9,
        "Incremental indexing",
        "Follows the outbox table.",
        "search",
        "Rebasing on main",
        {"conflicts": "Index from the outbox"},
    ),
    Role(
        "ranking",
        IDLE,
        17,
        "Rank by recency",
        "A half-life of 30 days looks best.",
        "search",
        pull_requests={"changes_requested": "Decay scores by age"},
    ),
    Role(
        "web",
        WORKING,
        5,
        "New settings pages",
        "Profile and team are done.",
        activity="Building the billing tab",
        other_tasks={"Profile page": "done", "Team page": "done", "Audit log page": "active"},
    ),
    Role(
        "dark-mode",
        IDLE,
        130,
        "Dark mode",
        "Charts follow the theme now.",
        "web",
        pull_requests={"stale_approval": "Theme the charts"},
    ),
    Role(
        "onboarding",
        IDLE,
        11,
        "Shorter sign-up",
        "Down from five steps to two.",
        "web",
        pull_requests={"draft": "Cut sign-up to two steps"},
    ),
    Role(
        "a11y",
        WORKING,
        8,
        "Keyboard access in tables",
        "Arrow keys move between cells.",
        "web",
        "Testing focus order",
        {"checks_pending": "Make the data grid work by keyboard"},
    ),
    Role(
        "i18n",
        IDLE,
        48,
        "Japanese translation",
        "All strings are extracted.",
        "web",
        task={"state": "waiting", "waiting": [{"on": "external", "what": "the translation agency"}]},
    ),
    Role(
        "sso",
        IDLE,
        180,
        "SAML sign-in",
        "Works against the test provider.",
        task={
            "state": "waiting",
            "waiting": [{"on": "operator", "what": "A production signing certificate", "blocks": ["acme/api#412"]}],
        },
    ),
    Role(
        "rate-limits",
        IDLE,
        26,
        "Limits for each API key",
        "A sliding window in Redis.",
        pull_requests={"queue_removed": "Limit calls for each key"},
    ),
    Role(
        "flaky-tests",
        WORKING,
        1,
        "Quarantine flaky tests",
        "Nine found; six were clock-dependent.",
        activity="Bisecting test_export_order",
        pull_requests={"merged": "Freeze the clock in export tests"},
        other_tasks={"Fix clock-dependent tests": "done", "Report flakes weekly": "parked"},
    ),
    Role(
        "deps",
        IDLE,
        33,
        "Upgrade the HTTP client",
        "Version 3 changes how timeouts add up.",
        pull_requests={"closed": "Try the 3.0 beta"},
    ),
    Role(
        "docs",
        ENDED,
        240,
        "Webhook guide",
        "Published.",
        pull_requests={"merged": "Write the webhook guide"},
        task={"state": "done"},
        halt={"kind": "done", "reason": "Guide is live"},
    ),
    Role("spike-graphql", ENDED, 5 * DAY, "Try a GraphQL gateway", "Not worth it yet.", task={"state": "parked"}),
    Role("old-importer", ENDED, 9 * DAY, "Remove the CSV importer", task={"state": "done"}),
    Role("pool-size", PERMISSION, 2, "Raise the pool's size", "Workers queue for connections at noon.", "platform"),
]

ASKS: dict[str, dict[str, Any]] = {
    "proration": {
        "header": "Proration",
        "text": "When a customer upgrades in mid-cycle, how do we charge for the rest of it?",
        "recommended": 0,
        "options": [
            {"label": "By the day", "description": "Matches the invoices we send today"},
            {"label": "By the second", "description": "Exact, but harder to explain"},
            {"label": "Not at all", "description": "The new price starts next cycle"},
        ],
    },
    "onboarding": {
        "header": "Sign-up fields",
        "text": "Which of these can move to after the first sign-in?",
        "allow_multiple": True,
        "options": [{"label": "Company size"}, {"label": "Phone number"}, {"label": "Team invitations"}],
    },
    "deps": {
        "header": "Timeouts",
        "text": "Version 3 counts `timeout` over the whole request, retries included. What should the default be?",
    },
}

ACTIVITIES = ["Running the tests", "Reading the diff", "Editing the migration", "Writing a test", "Checking the logs"]
