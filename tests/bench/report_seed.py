"""`python -m tests.bench.report_seed` fills the installation in COMPASS_HOME with a busy month, by SQL."""

import json

from tests.bench.seed import seed  # isort: skip. It sets Django up.

from django.db import connection

from compass.accounts.models import Account
from compass.core.models import Tenant
from compass.core.tenancy import tenant_scope
from tests.factories import AgentFactory, write_board

AGENTS, DAYS, TASKS_EACH = 200, 30, 313
SEEDED_IN_FULL = 10

# Each task lasts about two hours, and overlaps the agent's next. Times are in twentieths of its length.
TASKS = """
    CREATE TEMPORARY TABLE task AS
    SELECT agent.id AS agent_id, place, gen_random_uuid() AS uid, row_number() OVER () AS number,
        now() - %(month)s::interval * (1 - (place + random() * 0.5) / (%(each)s + 2)) AS started_at,
        %(month)s::interval / %(each)s * (0.5 + random()) / 20 AS step
    FROM accounts_account agent, generate_series(0, %(each)s - 1) place WHERE agent.owner_id IS NOT NULL
"""
HISTORY = """
    INSERT INTO boards_historyentry (
        at, kind, agent_id, title, ref, state, task_id, task_key, task_ref, task_started_at, waited_on, waited_since,
        repository_id, channel_id
    )
    SELECT started_at + step * steps, kind, agent_id, 'Retry a failed card charge, part ' || number,
        CASE WHEN kind ~ 'pull_request|linked' THEN 'acme/api#' || number + 10000 ELSE 'ENG-' || number END,
        state, uid, 't' || place, 'ENG-' || number, started_at, party, started_at + step * waited_from,
        CASE WHEN kind ~ 'pull_request' THEN (SELECT min(id) FROM forge_repository) END,
        CASE WHEN kind ~ '^ask_' THEN home.id END
    FROM task JOIN accounts_channel home ON home.home_of_id = agent_id, (VALUES
        (0, 'task_added', 'active', NULL, NULL), (2, 'ask_posted', '', NULL, NULL),
        (3, 'halted', 'awaiting_user', NULL, NULL), (5, 'ask_answered', '', 'people', 2),
        (6, 'halt_ended', '', 'people', 3), (7, 'task_state_changed', 'waiting', NULL, NULL),
        (9, 'wait_ended', '', 'agents', 7), (9, 'task_state_changed', 'active', NULL, NULL),
        (11, 'task_linked', '', NULL, NULL), (11, 'pull_request_opened', 'draft', NULL, NULL),
        (12, 'pull_request_gate_changed', 'checks_pending', NULL, NULL),
        (14, 'pull_request_gate_changed', 'awaiting_review', 'ci', 12),
        (18, 'pull_request_merged', 'merged', 'people', 14), (19, 'task_done', 'done', NULL, NULL),
        (19, 'halted', 'done', NULL, NULL), (20, 'task_removed', 'done', NULL, NULL)
    ) change(steps, kind, state, party, waited_from)
    ORDER BY 1
"""
# Every agent spends in every quarter of an hour, day and night.
USAGE = """
    INSERT INTO boards_usage (
        agent_id, at, task_id, task_key, model, input, output, cache_read, cache_write, cache_write_1h, web_searches,
        list_usd
    )
    SELECT agent_id, now() - %(month)s::interval + quarter * interval '15 minutes', uid, 't' || place,
        (ARRAY['claude-opus-4-6', 'claude-sonnet-4-6', 'gpt-5.3-codex', 'our-coder-32b'])[model + 1],
        9000, 2200, 180000, 6000, 0, 0, CASE WHEN model < 3 THEN random() END
    FROM generate_series(1, %(quarters)s) quarter JOIN task ON place = (quarter - 1) * %(each)s / %(quarters)s,
        LATERAL (SELECT (agent_id + place %% 2) %% 4 AS model) chosen
    ORDER BY 2
"""


def add_agents():
    """Each has a wait that is still open."""
    owner = Account.objects.get(handle="operator")
    for index in range(SEEDED_IN_FULL, AGENTS):
        task = {"key": "a", "title": "Wait", "state": "waiting", "waiting": [{"on": "operator", "what": "a key"}]}
        write_board(AgentFactory(owner=owner, handle=f"agent{index}"), tasks=[task])


def fill():
    values = {"month": f"{DAYS} days", "each": TASKS_EACH, "quarters": DAYS * 96}
    with connection.cursor() as cursor:
        with tenant_scope(Tenant.objects.get().pk):
            cursor.execute("SELECT setseed(0.5)")
            cursor.execute(TASKS, values)
            cursor.execute(HISTORY, [])
            entries = cursor.rowcount
            cursor.execute(USAGE, values)
            counts = {"entries": entries, "usage": cursor.rowcount}
        cursor.execute("VACUUM ANALYZE")  # Autovacuum would have, over the month.
    return counts


if __name__ == "__main__":
    seeded = seed(SEEDED_IN_FULL)
    with tenant_scope(Tenant.objects.get().pk):
        add_agents()
    print(json.dumps(seeded | fill()))
