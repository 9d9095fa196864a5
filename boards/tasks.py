from datetime import timedelta

from boards import clearing, dormancy, storage
from boards.events import publish_board_changed
from boards.overlaps import claims, files
from compass.accounts.models import Account
from compass.accounts.status import announce_refresh
from compass.core.celery import app, sweep
from compass.core.tenancy import tenant_scope

_BATCH = 100


@app.task
def announce_board(tenant_id: int, agent_id: int) -> None:
    """Publishes the `board_changed` event that `patch_board` put off because subagents were changing quickly."""
    with tenant_scope(tenant_id):
        publish_board_changed(Account.objects.get(pk=agent_id), storage.load(agent_id))


@sweep(every=timedelta(minutes=1))
def mark_dormant_agents(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        due = dormancy.due()
    for start in range(0, len(due), _BATCH):  # An old installation's first sweep finds thousands.
        with tenant_scope(tenant_id):
            dormancy.mark(due[start : start + _BATCH])


@sweep(every=timedelta(minutes=1))
def clear_waits(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        clearing.settle_all()


@sweep(every=timedelta(minutes=1))
def settle_overlaps(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        for agent in Account.objects.filter(pk__in=claims.settle_all()):
            announce_refresh(agent)
    with tenant_scope(tenant_id):
        files.settle_all()
