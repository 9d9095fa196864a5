"""/metrics, for Prometheus: the requests of all of this `serve`'s web processes, and the state of the installation."""

from collections import Counter
from collections.abc import Iterator

from django.conf import settings
from django.db import Error
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from redis import RedisError

from compass.core import redis
from compass.core.errors import Unauthenticated
from compass.core.models import Tenant
from compass.core.responses import JsonReply
from compass.core.tenancy import tenant_scope
from compass.ops import heartbeats
from forge.models import Subscription
from mirroring.models import Mirror, State

_UNFINISHED = (State.PENDING, State.FAILED)


def scrape(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    scheme, _, key = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() not in ("bearer", "token") or not constant_time_compare(key.strip(), settings.METRICS_TOKEN):
        return JsonReply(Unauthenticated("Send COMPASS_METRICS_TOKEN, as the header `Authorization: Bearer KEY`."))
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_Installation())
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("compass_up", "Whether a server answers.", labels=["server"])
        for server, read in {"postgresql": _from_postgres, "redis": _from_redis}.items():
            try:
                yield from read()
            except (Error, RedisError):
                up.add_metric([server], 0)
            else:
                up.add_metric([server], 1)
        yield up


def _from_postgres() -> Iterator[Metric]:
    states: Counter[str] = Counter()
    failing = 0
    for tenant_id in Tenant.objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            states.update(Mirror.objects.filter(state__in=_UNFINISHED).values_list("state", flat=True))
            failing += sum(subscription.is_failing for subscription in Subscription.objects.all())
    mirrors = GaugeMetricFamily("compass_mirrors", "Mirrors that are not yet posted.", labels=["state"])
    for state in _UNFINISHED:
        mirrors.add_metric([state.value], states[state])
    yield mirrors
    yield GaugeMetricFamily("compass_failing_subscriptions", "Repositories and teams whose last read failed.", failing)


def _from_redis() -> Iterator[Metric]:
    lengths = GaugeMetricFamily("compass_queue_length", "Tasks that no worker has fetched yet.", labels=["queue"])
    for queue in settings.CELERY_TASK_QUEUES:
        lengths.add_metric([queue], redis.client().llen(queue))
    fetched = redis.client().hlen(settings.CELERY_BROKER_TRANSPORT_OPTIONS["unacked_key"])
    waiting = fetched + sum(sample.value for sample in lengths.samples)
    yield lengths
    yield GaugeMetricFamily("compass_queued_tasks", "Tasks that have not started, on all queues.", waiting)
    seen = GaugeMetricFamily("compass_last_pulse_timestamp_seconds", "The last sign of life, or 0.", labels=["role"])
    seen.add_metric(["worker"], heartbeats.last(settings.CELERY_TASK_DEFAULT_QUEUE) or 0)
    seen.add_metric(["beat"], heartbeats.last("beat") or 0)
    yield seen
