from datetime import timedelta

from axes.models import AccessAttempt
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.utils import timezone

from compass.comms import tasks as comms
from compass.comms.models import Message, Notice
from compass.ops import tasks
from tests.factories import AgentFactory
from tests.support.tasks import run


def ago(**span):
    return timezone.now() - timedelta(**span)


def test_an_old_notice_goes_and_its_message_stays(tenant, api, user, agent):
    old, new = (api(user).post("channels/mira/messages", {"text": text})["id"] for text in ("Old", "New"))
    Message.objects.filter(pk=old).update(posted_at=ago(days=31))
    run(comms.forget_old_notices, tenant.pk)
    assert (list(Notice.objects.values_list("message", flat=True)), Message.objects.count()) == ([new], 2)


def test_each_agent_keeps_its_newest_notices_about_pull_requests(tenant, user, agent):
    other = AgentFactory(owner=user)
    Notice.objects.create(agent=other, kind="pull_request", ref="a/b#1")
    Notice.objects.bulk_create(Notice(agent=agent, kind="pull_request", ref=f"a/b#{n}") for n in range(203))
    run(comms.forget_old_notices, tenant.pk)
    assert (agent.notices.count(), agent.notices.earliest("pk").ref, other.notices.count()) == (200, "a/b#3", 1)


def test_expired_sessions_and_attempts_and_old_admin_history_go(tenant, user):
    for name, days in {"old": 400, "new": -1}.items():
        Session.objects.create(session_key=f"kept-{name}", expire_date=ago(days=days))
        AccessAttempt.objects.create(username=f"kept-{name}", failures_since_start=1)
        AccessAttempt.objects.filter(username=f"kept-{name}").update(attempt_time=ago(days=days))
        LogEntry.objects.create(user=user, action_flag=1, object_repr=name, action_time=ago(days=days))
    run(tasks.forget_old_sign_ins), run(tasks.forget_old_admin_history, tenant.pk)
    assert Session.objects.get(pk__startswith="kept").pk == "kept-new"
    assert AccessAttempt.objects.get(username__startswith="kept").username == "kept-new"
    assert LogEntry.objects.get().object_repr == "new"
