"""What the worker and the web server would do, done now and in this process."""

from concurrent.futures import ThreadPoolExecutor

from django.utils import timezone

from forge import refreshes, sweeps
from forge.models import Intent, PendingRefresh, RefName, Subscription
from tests.fakes import faults
from tests.support.clients import Http
from tests.support.threads import elsewhere

WEBHOOK_SECRET = "It's a Secret to Everybody"


def sweep(tenant, *, full=False):
    """Sweeps every subscription, and returns the failures."""
    ids = list(Subscription.objects.order_by("repo").values_list("pk", flat=True))
    return elsewhere(lambda: [error for each in ids for error in sweeps.run(tenant.pk, each, full=full)])


def while_it_hangs(fake, call, meanwhile, **injection):
    """Runs `meanwhile` while the fake holds back its first answer to `call`. Returns what `call` does."""
    with ThreadPoolExecutor() as pool:
        with fake.inject(faults.hang(), times=1, **injection) as held:
            outcome = pool.submit(call)
            assert held.reached.wait(20)
            meanwhile()
        return outcome.result()


def run_refreshes(tenant):
    """Reads the hints that are waiting, without the pause that lets a burst end. Returns the failures."""
    waiting = list(PendingRefresh.objects.order_by("reader").values_list("reader", "repo"))
    return elsewhere(lambda: [error for each in waiting if (error := refreshes.run(tenant.pk, *each, early=True))])


def deliver(tenant, delivery, secret=WEBHOOK_SECRET, **signing):
    """Posts one of a fake's webhooks."""
    headers, body = delivery.signed(secret, **signing)
    service = "github" if "X-GitHub-Event" in headers else "linear"
    return Http().request("POST", f"/webhooks/{service}/{tenant.slug}", headers=headers, content=body)


def deliver_all(tenant, fake):
    for delivery in fake.outbox.take():
        assert deliver(tenant, delivery).status_code == 200
    assert run_refreshes(tenant) == []


def stored(item):
    """The row of a ref, or of one of the fakes' issues or pull requests."""
    name = RefName.objects.get(
        ref=item if isinstance(item, str) else getattr(item, "identifier", None) or item.ref.lower()
    )
    return name.pull_request or name.issue


def let_it_settle():
    """Skips the seconds for which a write in doubt holds back its retry."""
    Intent.objects.update(held_until=timezone.now())
