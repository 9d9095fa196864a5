from boards import storage
from boards.events import publish_board_changed
from compass.accounts.models import Account
from compass.core.celery import app
from compass.core.tenancy import tenant_scope


@app.task
def announce_board(tenant_id: int, agent_id: int) -> None:
    """Publishes the `board_changed` event that `patch_board` put off because subagents were changing quickly."""
    with tenant_scope(tenant_id):
        publish_board_changed(Account.objects.get(pk=agent_id), storage.load(agent_id))
