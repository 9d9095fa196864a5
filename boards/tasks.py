from boards import storage
from boards.news import announce_change
from compass.accounts.models import Account
from compass.core.celery import app
from compass.core.tenancy import tenant_scope


@app.task
def announce_board(tenant_id: int, agent_id: int) -> None:
    with tenant_scope(tenant_id):
        announce_change(Account.objects.get(pk=agent_id), storage.load(agent_id))
