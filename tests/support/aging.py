"""Gives a fleet a past: one agent lives a whole life through the services, and SQL copies every row that it left."""

from django.apps import apps
from django.db import connection
from django.db.models import F
from django.utils import timezone
from psycopg.sql import SQL, Identifier, Literal

from asks.schemas import NewAnswers, NewAsk
from asks.services import answer_ask, post_ask
from boards.services import record_worked_branch
from compass.accounts.models import Account
from compass.comms import topic_counts
from compass.comms.schemas import NewMessage
from compass.comms.services import post_message
from compass.core.models import TenantModel
from compass.core.tenancy import tenant_scope
from compass.harness.models import Conversation
from tests.factories import AgentFactory, write_board
from tests.forge.factories import pull_request

MARK = 7000
"""It is in every name and number of the first old agent. Copy `n` has `MARK + n` in its place."""
PULL_REQUESTS, ASKS, MESSAGES = 10, 7, 53
"""Of each old agent. With each ask and its answer, it leaves 67 messages."""
HALTED, RETIRED = 50, 3
"""One old agent in so many. Those that are not retired are dormant."""


def age(owner, channel, agents):
    """Adds so many old agents over a year. `channel` is one that they all joined, with a message in it already.

    The owner needs a grant on acme/api, where a pull request must be stored already.
    """
    tables = [model for model in apps.get_models() if issubclass(model, TenantModel) and not model._meta.proxy]
    with tenant_scope(owner.tenant_id):
        before = {model: set(model.objects.values_list("pk", flat=True)) for model in tables}
    _live(owner, channel)
    with tenant_scope(owner.tenant_id):
        left = {model: sorted(set(model.objects.values_list("pk", flat=True)) - before[model]) for model in tables}
        _copy({model: ids for model, ids in left.items() if ids}, agents - 1)
        old = list(Account.objects.filter(handle__startswith="old").order_by("pk"))
    for agent in old[::HALTED]:
        write_board(agent, halt={"kind": "blocked", "reason": "The staging database is down."})
    with tenant_scope(owner.tenant_id):
        Account.objects.filter(handle__startswith="old").update(
            last_seen_at=F("created_at"), dormant_since=F("created_at")
        )
        Account.objects.filter(pk__in=[agent.pk for agent in old[1::RETIRED]]).update(retired_at=F("created_at"))
        topic_counts.catch_up()


def _live(owner, channel):
    agent = AgentFactory(owner=owner, handle=f"old{MARK}")
    with tenant_scope(owner.tenant_id):
        channel.memberships.create(account=agent)
        Conversation.objects.create(
            agent=agent, harness="claude", session_id="s", last_heard_at=timezone.now(), live=False
        )
    for number in range(MARK * 10, MARK * 10 + PULL_REQUESTS):
        ref, title = f"acme/api#{number}", f"Rework the importer, part {number}"
        task = {"key": f"t{number}", "title": title, "note": "It drops its last batch on shutdown.", "primary_ref": ref}
        write_board(agent, tasks=[task])
        with tenant_scope(owner.tenant_id):
            record_worked_branch(agent, "acme/api", f"change-{number}")
        for gate in ("checks_pending", "awaiting_review"):
            pull_request(owner.tenant, ref, gate=gate, owner=agent, title=title)
        pull_request(owner.tenant, ref, gate="merged", owner=agent, title=title, closed_at=timezone.now())
        write_board(agent, tasks=[{"key": task["key"], "state": "done"}])
    with tenant_scope(owner.tenant_id):
        for _ in range(ASKS):
            ask = post_ask(agent, NewAsk.parse({"questions": [{"text": "Which way?", "options": ["This", "That"]}]}))
            answer_ask(owner, ask.pk, NewAnswers.parse({"answers": [{"options": [0]}]}))
        for number in range(MESSAGES):
            where = agent.home if number % 5 else channel
            post_message(agent, where, NewMessage.parse({"text": f"Step {number} is done, and the tests pass."}))


def _copy(rows, times):
    """`rows` has the ids to copy, by model. Each copy's ids follow on from the last one's."""
    steps = {model: ids[-1] - ids[0] + 1 for model, ids in rows.items() if isinstance(ids[0], int)}
    with connection.cursor() as cursor:
        for model, ids in rows.items():
            fields = [field for field in model._meta.concrete_fields if not field.generated]
            statement = SQL("INSERT INTO {0} ({1}) SELECT {2} FROM generate_series(1, {3}) n, {0} WHERE {4} = ANY({5})")
            table, key = model._meta.db_table, model._meta.pk
            columns = SQL(", ").join(Identifier(field.column) for field in fields)
            values = SQL(", ").join(_in_copy(field, rows, steps, times) for field in fields)
            cursor.execute(
                statement.format(Identifier(table), columns, values, times, Identifier(key.column), ids).as_string()
            )
            if key.db_returning:
                sequence = "SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)"
                cursor.execute(sequence, [table, ids[-1] + steps[model] * times])
            cursor.execute(SQL("ANALYZE {}").format(Identifier(table)).as_string())  # For the foreign keys' checks.


def _in_copy(field, rows, steps, times):
    """Returns the field's value in copy `n`."""
    kind, target = field.db_type(connection), field
    while target.is_relation:
        target = target.target_field
    if target.primary_key and target.model in steps:
        value = "CASE WHEN {column} = ANY({ids}) THEN {column} + n * {step} ELSE {column} END"
        return SQL(value).format(column=Identifier(field.column), ids=rows[target.model], step=steps[target.model])
    if field.name == "number":
        value = f"{{column}} + n * {PULL_REQUESTS}"
    elif kind == "uuid" or field.name == "digest":
        value = f"md5({{column}}::text || n)::{kind}"
    elif kind.startswith("timestamp"):
        value = f"{{column}} - interval '4 days' - interval '361 days' * ({times} - n) / {times}"
    elif kind.startswith(("text", "varchar", "jsonb")):
        value = f"replace({{column}}::text, {{mark}}, ({MARK} + n)::text)::{kind}"
    else:
        value = "{column}"
    return SQL(value).format(column=Identifier(field.column), mark=Literal(str(MARK)))
