"""An agent with more waits than the inbox gives it rows for, one of them snoozed and one replied to."""

from datetime import timedelta

from django.utils import timezone

from boards.inputs import Patch
from boards.services import patch_board
from compass.accounts import status
from compass.accounts.models import Account
from compass.accounts.presence import RunState
from compass.accounts.schemas import NewAgent
from compass.accounts.services import create_agent
from compass.inbox import selectors, services
from compass.inbox.schemas import NewReply, NewSnooze

_SNOOZED, _REPLIED = "A date for the announcement", "The signing key's passphrase"
_WAITS = {
    "Write the release notes": "Your read of the draft",
    "Publish the images": "Push rights to the registry",
    "Update the status page": "A maintenance window",
    "Bump the Helm chart": "The lowest Kubernetes version to support",
    "Announce 4.0": _SNOOZED,
    "Sign the packages": _REPLIED,
}


def many_waits(owner: Account) -> None:
    agent = create_agent(owner, NewAgent(handle="release"))
    tasks = [
        {"key": title, "title": title, "state": "waiting", "waiting": [{"on": "operator", "what": what}]}
        for title, what in _WAITS.items()
    ]
    patch_board(agent, Patch.parse({"tasks": tasks, "focus": tasks[0]["key"]}))
    status.set_run_state(agent, RunState.IDLE)
    ids = {item.title: item.id for item in selectors.inbox(owner)}
    services.snooze(owner, NewSnooze(id=[ids[_SNOOZED]], until=timezone.now() + timedelta(days=2)))
    services.reply(owner, NewReply(id=ids[_REPLIED], text="It is in the vault, under `release/gpg`."))
