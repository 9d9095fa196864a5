"""The mechanism that prunes, and the lifetimes of Compass's own records."""

import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.utils import timezone

from boards.models import WorkedBranch
from boards.services import record_worked_branch
from compass.accounts import selectors, services, tokens
from compass.accounts.models import Account, IdempotencyRecord, Token
from compass.approvals.models import Approval
from compass.comms.models import Message, Notice
from compass.core import lifetimes
from compass.core import tasks as pruning
from compass.core.tenancy import tenant_scope
from compass.environment import FOR_EVER, Environment
from compass.inbox.models import Destination, SentNotification
from compass.launcher import LaunchError
from compass.ops import tasks
from forge.lifetimes import AuditEntries
from forge.models import AuditEntry, Intent
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, UserFactory
from tests.forge.factories import pull_request
from tests.sources import ROOT
from tests.support.pruning import prune
from tests.support.tasks import run, take


def ago(**span):
    return timezone.now() - timedelta(**span)


def audit(account, count, days=91):
    at = ago(days=days)
    return AuditEntry.objects.bulk_create(AuditEntry(account=account, tool="t", at=at) for _ in range(count))


def test_the_operators_guide_states_the_lifetime_of_every_table():
    section = (ROOT / "docs/guides/operate.md").read_text().partition("## What is kept")[2].partition("\n## ")[0]
    stated = [table for cell in re.findall(r"\| ([^|]+) \|$", section, re.M) for table in re.findall(r"`(\w+)`", cell)]
    models = [model._meta for model in apps.get_models(include_auto_created=True)]
    assert sorted(stated) == sorted({model.db_table for model in models if model.managed})


def test_old_rows_are_found_through_an_index_and_so_is_what_points_at_them(tenant):
    unindexed = set()
    for lifetime in lifetimes.registered().values():
        model = lifetime.model._meta
        columns = [index.fields for index in model.indexes]
        if not {f"tenant {lifetime.since}", f"tenant -{lifetime.since}"} & {" ".join(each[:2]) for each in columns}:
            unindexed.add(model.db_table)
        for key in (each.field for each in model.get_fields(include_hidden=True) if each.one_to_many):
            starts = {index.fields[0] for index in key.model._meta.indexes}
            if lifetime.model is not Account and not (key.db_index or key.name in starts):
                unindexed.add(f"{key.model._meta.db_table}.{key.name}")
    # Sessions have an index without a tenant, and conversations one on those that ended. The other two stay tiny.
    assert unindexed == {"django_session", "harness_conversation", "axes_accessattempt", "django_admin_log"}


def test_a_backlog_drains_in_turns_of_a_few_batches_and_no_other_tenant_loses_a_row(
    database, tenant, new_tenant, user, monkeypatch
):
    monkeypatch.setattr(AuditEntries, "batch_size", 3)
    audit(user, 70), audit(user, 1, days=89)
    with tenant_scope((other := new_tenant()).pk):
        audit(UserFactory(tenant=other), 1)

    run(pruning.prune, tenant.pk)

    ((name, arguments, delay),) = take()
    assert (AuditEntry.objects.count(), name, bool(delay)) == (41, pruning.take_a_turn.name, True)
    run(pruning.take_a_turn, *arguments[:3], timezone.now())  # The next sweep is due, so it queues no more.
    assert (AuditEntry.objects.count(), take()) == (11, [])
    prune(tenant)
    assert AuditEntry.objects.count() == 1
    assert database.execute("SELECT FROM forge_auditentry WHERE tenant_id = %s", [other.pk]).rowcount == 1


def test_rows_that_stay_do_not_hide_those_behind_them(tenant, agent, monkeypatch):
    monkeypatch.setattr("forge.lifetimes.Intents.batch_size", 2)
    old = {"agent": agent, "repo": "acme/api", "creates_row": False, "created_at": ago(days=9)}
    Intent.objects.bulk_create(Intent(**old, finished_at=ago(days=1)) for _ in range(25))
    Intent.objects.create(**old, held_until=ago(minutes=-1))
    Intent.objects.create(**old | {"created_at": ago(days=8)})
    prune(tenant)
    assert (Intent.objects.count(), Intent.objects.filter(created_at__gt=old["created_at"]).count()) == (26, 0)


def test_it_waits_for_no_locked_row_and_for_no_agents_lock(tenant, agent):
    held, _ = audit(agent, 2)
    with tenant_scope(tenant.pk):
        list(Account.objects.select_for_update()), AuditEntry.objects.select_for_update().get(pk=held.pk)
        prune(tenant)
    assert list(AuditEntry.objects.all()) == [held]


@pytest.mark.parametrize(
    ("typed", "days"), [("30", 30), (" 30 Days", 30), ("7d", 7), ("Forever", FOR_EVER), ("for ever", FOR_EVER)]
)
def test_a_lifetime_is_read_as_people_type_it(monkeypatch, typed, days):
    monkeypatch.setenv("COMPASS_AUDIT_DAYS", typed)
    assert Environment.read().audit_days == days


@pytest.mark.parametrize("typed", ["0", "-1", "never", "1.5", "6 months"])
def test_a_lifetime_that_could_be_misread_is_refused(monkeypatch, typed):
    monkeypatch.setenv("COMPASS_MESSAGE_DAYS", typed)
    with pytest.raises(
        LaunchError, match="COMPASS_MESSAGE_DAYS should be a whole number of days from 1 up, or forever"
    ):
        Environment.read()


@pytest.mark.parametrize(("days", "left"), [(90, 0), (FOR_EVER, 1)])
def test_the_operator_can_keep_audit_rows_for_ever(tenant, user, agent, settings, days, left):
    settings.AUDIT_DAYS, then = days, ago(days=4000)
    audit(user, 1, days=4000)
    LogEntry.objects.create(user=user, action_flag=1, action_time=then)
    Approval.objects.create(agent=agent, owner=user, asked_at=then, heard_at=then, content="secret")
    prune(tenant)
    assert [each.objects.count() for each in (AuditEntry, LogEntry, Approval)] == [left] * 3
    assert not Approval.objects.exclude(content="").exists()


def test_the_released_functions_still_delete_what_is_old(tenant, agent):
    audit(agent, 1), audit(agent, 1, days=1)
    Intent.objects.create(agent=agent, repo="acme/api", creates_row=False, created_at=ago(days=8))
    with pytest.warns(DeprecationWarning, match="is now"):
        from forge.services.audit import forget_old as forget_entries
    with pytest.warns(DeprecationWarning, match="is now"):
        from forge.services.intents import forget_old as forget_intents
    forget_entries(), forget_intents()
    assert (AuditEntry.objects.count(), Intent.objects.count()) == (1, 0)


def test_a_retry_gets_its_first_result_for_a_day(tenant, api, agent):
    def post():
        return api(agent).post("channels/mira/messages", {"text": "Hi"}, headers={"Idempotency-Key": "1"})["id"]

    first = post()
    IdempotencyRecord.objects.update(created_at=ago(hours=23))
    prune(tenant)
    assert post() == first
    IdempotencyRecord.objects.update(created_at=ago(hours=25))
    prune(tenant)
    assert not IdempotencyRecord.objects.exists()


def test_an_old_notice_goes_and_its_message_stays(tenant, api, user, agent):
    old, new = (api(user).post("channels/mira/messages", {"text": text})["id"] for text in ("Old", "New"))
    Notice.objects.filter(message=old).update(created_at=ago(days=31))
    Message.objects.update(posted_at=ago(days=4000))
    prune(tenant)
    assert (list(Notice.objects.values_list("message", flat=True)), Message.objects.count()) == ([new], 2)


def test_an_open_asks_notice_stays_and_so_for_a_year_does_an_answers(tenant, api, user, agent):
    peer = AgentFactory(owner=user, handle="kit")
    ask(api(agent), to="kit"), answer(api(user), ask(api(agent)))
    for days, left in {364: {peer.pk: "ask", agent.pk: "answer"}, 366: {peer.pk: "ask"}}.items():
        Notice.objects.update(created_at=ago(days=days))
        prune(tenant)
        assert dict(Notice.objects.values_list("agent", "kind")) == left


def test_each_agent_keeps_its_newest_notices_of_events_for_a_year(tenant, user, agent):
    other = AgentFactory(owner=user)
    for days in (364, 366):
        Notice.objects.create(agent=other, kind="pull_request", ref="a/b#1", created_at=ago(days=days))
    Notice.objects.create(agent=agent, kind="hand_over", ref="x/y#1")
    Notice.objects.bulk_create(Notice(agent=agent, kind="pull_request", ref=f"a/b#{n}") for n in range(203))
    prune(tenant)
    left = list(agent.notices.order_by("pk").values_list("ref", flat=True))
    assert (len(left), left[:2], other.notices.count()) == (201, ["x/y#1", "a/b#3"], 1)


def test_dead_tokens_go_unless_they_still_say_something(tenant, api, visitor, user, agent):
    retired, scripted = AgentFactory(owner=user, handle="gone"), UserFactory(tenant=tenant)
    visitor(user)
    with tenant_scope(tenant.pk):
        services.retire_agents(user, [retired])
        tokens.revoke(scripted.tokens.all())
        tokens.issue(scripted, Token.Kind.SIGN_IN)
        agent.token = services.rotate_token(agent)
    Token.objects.exclude(revoked_at=None).update(revoked_at=ago(days=91))
    Token.objects.exclude(expires_at=None).update(expires_at=ago(days=91))

    prune(tenant)

    assert sorted(Token.objects.values_list("account", flat=True)) == [user.pk, agent.pk, retired.pk, scripted.pk]
    assert api(agent).get("me")["handle"] == "mira"
    assert "@gone is retired" in api(retired).refused("GET", "me")["detail"]
    assert Account.objects.filter(selectors.has_joined(), pk=scripted.pk).exists()


def test_an_item_that_still_waits_is_remembered_as_sent(tenant, api, user, agent):
    ask(api(agent))
    waiting = api(user).get("inbox")["results"][0]["id"]
    destination = Destination.objects.create(user=user)
    for item, days in {waiting: 31, "settled": 31, "recent": 29}.items():
        destination.told.create(item_id=item, told_at=ago(days=days))
    prune(tenant)
    assert set(SentNotification.objects.values_list("item_id", flat=True)) == {waiting, "recent"}


def test_a_branch_is_forgotten_only_when_its_agent_is_long_gone_and_nothing_is_open(tenant, user, agent):
    gone, lately = AgentFactory(owner=user), AgentFactory(owner=user)
    pull_request(tenant, head_branch="open")
    with tenant_scope(tenant.pk):
        for each, branch in [(agent, "live"), (gone, "open"), (gone, "old"), (lately, "recent")]:
            record_worked_branch(each, "acme/api", branch)
    WorkedBranch.objects.update(recorded_at=ago(days=200))
    for each, days in {gone: 91, lately: 89}.items():
        Account.objects.filter(pk=each.pk).update(dormant_since=ago(days=80), last_seen_at=ago(days=days))
    prune(tenant)
    assert set(WorkedBranch.objects.values_list("branch", flat=True)) == {"live", "open", "recent"}


def test_expired_sessions_and_attempts_and_old_admin_history_go(tenant, user):
    for name, days in {"old": 400, "new": -1}.items():
        Session.objects.create(session_key=f"kept-{name}", expire_date=ago(days=days))
        AccessAttempt.objects.create(username=f"kept-{name}", failures_since_start=1)
        AccessAttempt.objects.filter(username=f"kept-{name}").update(attempt_time=ago(days=days))
        LogEntry.objects.create(user=user, action_flag=1, object_repr=name, action_time=ago(days=days))
    run(tasks.forget_old_sign_ins), prune(tenant)
    assert Session.objects.get(pk__startswith="kept").pk == "kept-new"
    assert AccessAttempt.objects.get(username__startswith="kept").username == "kept-new"
    assert LogEntry.objects.get().object_repr == "new"
