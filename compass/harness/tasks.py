from datetime import timedelta

from compass.core.celery import sweep
from compass.core.tenancy import tenant_scope
from compass.harness import timeouts


@sweep(every=timedelta(minutes=1))
def close_silent_conversations(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        agents = timeouts.agents_with_silent_conversations()
    for agent in agents:  # One transaction each, so that no agent's hooks wait for another's lock.
        with tenant_scope(tenant_id):
            timeouts.close_silent_conversations(agent)
