"""Checks of what all tenants share: PostgreSQL, the secret key, Redis, the workers and the scheduler."""

import time
from collections.abc import Iterator

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from kombu.exceptions import OperationalError
from redis import RedisError

from compass.environment import Environment
from compass.launcher import LaunchError
from compass.ops import heartbeats, queries, schema, tasks
from compass.ops.database import pooler
from compass.ops.doctor.findings import Finding, Verdict, fail, ok

WORKER_SECONDS = 5
POOLER_SECONDS = 3


def database() -> Iterator[Finding]:
    try:
        schema.check_connection()
    except LaunchError as error:
        yield fail("PostgreSQL", str(error), "Start it, or correct COMPASS_DATABASE_URL.")
        return
    yield from (of_the_pooler := _pooler())
    if any(finding.verdict == Verdict.FAIL for finding in of_the_pooler):
        return
    if queries.role_bypasses_policies():
        mend = "Name an ordinary role that owns the database in COMPASS_DATABASE_URL, and in a pooler's `user=`."
        yield fail("PostgreSQL", "The role is a superuser or has BYPASSRLS, so it sees every tenant.", mend)
    else:
        yield ok("PostgreSQL", "It answers, and policies bind the role.")
    yield _migrations()
    yield from _policies()


def secret_key(environment: Environment) -> Finding:
    if environment.existing_secret_key():
        return ok("Secret key", "It is set.")
    mend = "Set COMPASS_SECRET_KEY or COMPASS_HOME as `compass serve` has them. A backup holds the key too."
    return fail("Secret key", f"There is none in {environment.folder.path}.", mend)


def background() -> Iterator[Finding]:
    try:
        silent, beat = _queues_without_an_answer(), _last_beat()
    except (RedisError, OperationalError) as error:
        yield fail(
            "Redis", str(error), "Start it, or correct COMPASS_REDIS_URL. Until then no background work is done."
        )
        return
    yield ok("Redis", "It answers.")
    if not silent:
        yield ok("Worker", "One took a task from each queue.")
    else:
        mend = "Run `compass serve`, or `compass serve --only worker` with the same COMPASS_REDIS_URL."
        yield fail("Worker", f"None took a task from {', '.join(silent)} within {WORKER_SECONDS} s.", mend)
    if beat and time.time() - beat < 3 * heartbeats.EVERY_SECONDS:
        yield ok("Scheduler", "It is running.")
    else:
        mend = "Run `compass serve`, or `compass serve --only beat` with the same COMPASS_REDIS_URL."
        yield fail("Scheduler", "It is not running, so nothing is swept or retried.", mend)


def _last_beat() -> float | None:
    """A Redis that has just restarted has no record yet."""
    deadline = time.monotonic() + WORKER_SECONDS
    while (beat := heartbeats.last("beat")) is None and time.monotonic() < deadline:
        time.sleep(0.1)
    return beat


def _pooler() -> list[Finding]:
    parameters = connection.get_connection_params()
    if faults := [fail("Pooler", *fault) for fault in pooler.faults(parameters)]:
        return faults
    if not pooler.is_in_use(parameters):
        return []
    if not pooler.serves_two_at_once(parameters, within=POOLER_SECONDS):
        detail = f"It gave no second connection within {POOLER_SECONDS} s, and migrating takes two."
        return [fail("Pooler", detail, "Raise its default_pool_size.")]
    statements = "prepared" if settings.POOLER_KEEPS_STATEMENTS else "planned at each run"
    return [ok("Pooler", f"It keeps transactions whole. Statements are {statements}.")]


def _migrations() -> Finding:
    if unknown := schema.unknown(MigrationRecorder(connection).applied_migrations()):
        return fail("Migrations", f"A later Compass applied {', '.join(unknown)}.", "Upgrade this one.")
    if pending := schema.pending():
        return fail("Migrations", f"{pending} not applied.", "Run `compass migrate`, or restart `compass serve`.")
    return ok("Migrations", "All are applied.")


def _policies() -> Iterator[Finding]:
    tables = [
        (table.name, table.row_security and table.forced, table.has_policy)
        for table in queries.tables()
        if "tenant_id" in table.columns or table.name == "django_admin_log"
    ]
    for name, forced, has_policy in tables:
        if not has_policy:
            mend = "Restore a backup into an empty database, which makes every policy afresh."
            yield fail("Policies", f"{name} has lost its policy.", mend)
        elif not forced:
            mend = f"Run in psql: ALTER TABLE {name} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;"
            yield fail("Policies", f"{name} shows its rows to every tenant.", mend)
    if tables and all(forced and has_policy for _, forced, has_policy in tables):
        yield ok("Policies", f"Forced on all {len(tables)} tables of tenant data.")


def _queues_without_an_answer() -> list[str]:
    """Sends each queue a task, because the regular heartbeat also stops when only the scheduler has."""
    before = {queue: heartbeats.last(queue) for queue in settings.CELERY_TASK_QUEUES}
    for queue in before:
        tasks.record_heartbeat.apply_async((queue,), queue=queue)
    deadline = time.monotonic() + WORKER_SECONDS
    while silent := [queue for queue, seen in before.items() if heartbeats.last(queue) == seen]:
        if time.monotonic() > deadline:
            break
        time.sleep(0.05)
    return silent
