"""Gives the sample fleet a cleared wait, a circle of waits, a wake loop, and a pull request whose agent has gone."""

from typing import Any

from boards.inputs import Patch
from boards.services import patch_board
from compass.accounts import services, status
from compass.accounts.models import Account
from compass.accounts.presence import RunState
from compass.accounts.schemas import NewAgent
from compass.comms import notices, wake_guard
from compass.comms.models import NoticeKind
from compass.ops.demo import forge_rows
from compass.refs import Ref


def set_up(owner: Account) -> None:
    schema, client, audit = (
        services.create_agent(owner, NewAgent(handle=handle)) for handle in ("api-schema", "api-client", "audit-log")
    )
    _write(client, "Generate the Python client", {"on": "agent", "agent": schema.handle, "what": "the error format"})
    _write(schema, "Publish the API's schema", {"on": "agent", "agent": client.handle, "what": "its list of calls"})
    for _ in range(wake_guard.MOST_WAKES + 1):
        notices.queue_event(client, NoticeKind.WAITED_ON, "@api-schema waits on you", by=schema, key="demo")
        wake_guard.may_wake(client, [client.notices.latest("pk").pk])

    merged, failing = Ref("acme/api", 380), Ref("acme/api", 381)
    forge_rows.pull_request(merged, "Add the audit table", "awaiting_enqueue", audit)
    _write(audit, "Record who changed a price", {"on": "operator", "ref": str(merged), "what": "Merge the table first"})
    forge_rows.pull_request(merged, "Add the audit table", "merged", audit)
    forge_rows.pull_request(failing, "Write an audit row for each price change", "checks_failed", audit)
    status.set_run_state(audit, RunState.ENDED)


def _write(agent: Account, title: str, wait: dict[str, Any]) -> None:
    task = {"key": "main", "title": title, "state": "waiting", "waiting": [wait]}
    patch_board(agent, Patch.parse({"tasks": [task], "focus": "main"}))
    status.set_run_state(agent, RunState.IDLE)
