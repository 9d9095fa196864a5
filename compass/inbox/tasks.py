from datetime import timedelta

from django.db.models import QuerySet

from compass.accounts.models import Account
from compass.core.celery import app, enqueue, sweep
from compass.core.tenancy import tenant_scope
from compass.inbox import notifications, reports, services
from compass.inbox.models import ItemState


@sweep(every=timedelta(seconds=10))
def queue_notifications(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        _queue(tenant_id, Account.objects.all())


@app.task(expires=10)  # After that the sweep has done it.
def queue_notifications_of(tenant_id: int, user_id: int) -> None:
    with tenant_scope(tenant_id):
        _queue(tenant_id, Account.objects.filter(pk=user_id))


@sweep(every=timedelta(minutes=10))
def remove_signed_out_browsers(tenant_id: int) -> None:
    notifications.remove_signed_out_browsers(tenant_id)


@sweep(every=timedelta(hours=1))
def review_item_states(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        users = list(Account.objects.filter(pk__in=ItemState.objects.values("user")))
    for user in users:
        with tenant_scope(tenant_id):
            services.review_item_states(user)


@app.task(expires=notifications.BETWEEN_MESSAGES.total_seconds() / 2)  # A late one would race the next claim.
def send_notification(tenant_id: int, destination_id: int) -> None:
    notifications.send_notification(tenant_id, destination_id)


@app.task
def send_test(tenant_id: int, destination_id: int) -> None:
    notifications.send_test(tenant_id, destination_id)


@sweep(every=timedelta(minutes=1))
def queue_reports(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        for destination_id in reports.due():
            enqueue(send_report, tenant_id, destination_id)


@app.task(expires=60)  # The next sweep queues it again.
def send_report(tenant_id: int, destination_id: int) -> None:
    reports.send_copy(tenant_id, destination_id)


def _queue(tenant_id: int, users: QuerySet[Account]) -> None:
    for destination_id in notifications.claim_due_destinations(users):
        enqueue(send_notification, tenant_id, destination_id)
