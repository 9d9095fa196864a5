"""`python -m tests.bench.past USER ENTRIES` gives a user's agents a busy week, for all of which the user was away."""

import json
import sys
from datetime import timedelta

import django

django.setup()

from django.db import connection  # noqa: E402
from django.utils import timezone  # noqa: E402

from boards.models import Attendance  # noqa: E402
from compass.accounts.models import Account  # noqa: E402
from compass.core.models import Tenant  # noqa: E402
from compass.core.tenancy import tenant_scope  # noqa: E402
from forge.models import Repository  # noqa: E402

WEEK = timedelta(days=7)
STEPS = 12
# A fifth of the tasks are blocked for a while, and a third fail their checks.
ENTRIES = """
    INSERT INTO boards_historyentry (at, kind, state, agent_id, title, ref, task_id, task_key, repository_id)
    SELECT %(since)s + (%(week)s - interval '2 h') * task / %(tasks)s + step * interval '5 min', kind, state,
        (%(agents)s::bigint[])[1 + task %% cardinality(%(agents)s::bigint[])], 'Rework the importer, part ' || task,
        'acme/api#' || 100000 + task, md5(task::text)::uuid, 't' || task,
        CASE WHEN kind LIKE 'pull%%' THEN %(repository)s END
    FROM generate_series(1, %(tasks)s) task, LATERAL (VALUES
        (1, 'task_added', 'active'),
        (2, 'task_state_changed', CASE task %% 5 WHEN 0 THEN 'blocked' ELSE 'waiting' END),
        (3, 'halted', CASE task %% 5 WHEN 0 THEN 'blocked' ELSE 'done' END),
        (4, 'halt_ended', ''),
        (5, 'wait_ended', ''),
        (6, 'task_state_changed', 'active'),
        (7, 'pull_request_opened', 'checks_pending'),
        (8, 'pull_request_gate_changed', CASE task %% 3 WHEN 0 THEN 'checks_failed' ELSE 'awaiting_review' END),
        (9, 'pull_request_gate_changed', 'awaiting_enqueue'),
        (10, 'pull_request_merged', 'merged'),
        (11, 'task_done', 'done'),
        (12, 'task_removed', 'done')
    ) steps(step, kind, state)
    ORDER BY 1
"""
USAGE = """
    INSERT INTO boards_usage (
        at, agent_id, task_id, task_key, model, list_usd,
        input, output, cache_read, cache_write, cache_write_1h, web_searches
    )
    SELECT at, agent_id, task_id, task_key, 'claude-sonnet-5', 0.25, 1000, 2000, 900000, 9000, 0, 0
    FROM boards_historyentry WHERE at >= %(since)s AND kind IN ('task_added', 'task_state_changed', 'task_done')
    ORDER BY at
"""


def fill(handle, entries):
    since, tasks = timezone.now() - WEEK, entries // STEPS
    with tenant_scope(Tenant.objects.get().pk), connection.cursor() as cursor:
        user = Account.objects.get(handle=handle)
        agents, repository = list(user.agents.values_list("pk", flat=True)), Repository.objects.earliest("pk").pk
        cursor.execute("SET LOCAL statement_timeout = 0")
        values = {"since": since, "week": WEEK, "tasks": tasks, "agents": agents, "repository": repository}
        cursor.execute(ENTRIES, values)
        written = {"entries": cursor.rowcount, "finished": tasks}
        cursor.execute(USAGE, values)
        written["usage"] = cursor.rowcount
        Attendance.objects.update_or_create({"present_at": since, "left_at": None, "returned_at": None}, user=user)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE boards_historyentry, boards_usage")  # Autovacuum would, over the week.
    return written


if __name__ == "__main__":
    print(json.dumps(fill(sys.argv[1], int(sys.argv[2]))))
