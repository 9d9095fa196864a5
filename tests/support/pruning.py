from compass.core import tasks
from tests.support.tasks import run, run_held


def prune(tenant):
    """One sweep, with the turns that it queues for a backlog."""
    run(tasks.prune, tenant.pk)
    while tasks.take_a_turn.name in run_held(delayed=True):
        pass
