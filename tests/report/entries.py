"""History entries at chosen times."""

from datetime import datetime
from uuid import uuid4

from boards.models import HistoryEntry


def moment(text):
    return datetime.fromisoformat(text) if isinstance(text, str) else text


def done(agent, at, title="Lock it", ref="", **columns):
    columns = {"task_id": uuid4(), "task_ref": ref, **columns}
    return HistoryEntry.objects.create(agent=agent, at=moment(at), kind="task_done", title=title, ref=ref, **columns)


def merged(agent, at, ref="acme/api#7", started=None, **columns):
    columns = {"title": "A change", "task_started_at": moment(started), **columns}
    return HistoryEntry.objects.create(agent=agent, at=moment(at), kind="pull_request_merged", ref=ref, **columns)


def waited(agent, since, until, on="people", **columns):
    return HistoryEntry.objects.create(
        agent=agent, at=moment(until), kind="wait_ended", waited_on=on, waited_since=moment(since), **columns
    )
