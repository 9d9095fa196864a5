"""One way to look at an issue's comments on either fake, and to stand in for the worker."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.utils import timezone

from compass.core.tenancy import tenant_scope
from mirroring import services, tasks
from mirroring.models import Mirror
from mirroring.schemas import ModeChange
from tests.fakes.github import secondary_rate_limit
from tests.fakes.github.rest import comment_routes
from tests.fakes.linear import rate_limit
from tests.support.clients import eventually
from tests.support.tasks import HELD, run, run_held

WORKER = f"""
import django; django.setup()
from compass.core.celery import app
app.start(["--quiet", "worker", "--pool=threads", "--concurrency=2", "--without-mingle", "--queues={HELD}"])
"""


class Forge:
    def __init__(self, place, admin):
        self.place, self.fake, self.admin = place, place.fake, admin
        self.set_mode("auto")
        self.new_issue()

    def set_mode(self, mode):
        with tenant_scope(self.admin.tenant_id):
            services.set_mode(self.admin, ModeChange(repo=self.name, mode=mode))

    @property
    def bodies(self):
        return [comment.body for comment in self.comments]

    def is_write(self, request):
        return self.is_post(request) or self.is_edit(request)


class OnGitHub(Forge):
    name, rate_limit = "acme/api", staticmethod(secondary_rate_limit)

    def new_issue(self):
        self.issue = self.place.open_issue()
        self.ref, self.comments = self.issue.ref, comment_routes.comments(self.issue)

    def is_post(self, request):
        return request.method == "POST" and request.path.endswith("/comments")

    def is_edit(self, request):
        return request.method == "PATCH"


class OnLinear(Forge):
    name, rate_limit = "ENG", staticmethod(rate_limit)

    def new_issue(self):
        self.issue = self.place.create_issue()
        self.ref, self.comments = self.issue.identifier, self.issue.comments

    def is_post(self, request):
        return request.operation == "CreateComment"

    def is_edit(self, request):
        return request.operation == "UpdateComment"


def sweep(tenant):
    """Delivers what is due, and gives the tenant's one mirror."""
    run(tasks.deliver_what_is_due, tenant.pk)
    run_held()
    return Mirror.objects.get()


def when_next_due(tenant, time_machine):
    time_machine.move_to(max(Mirror.objects.get().due_at, timezone.now()))
    return sweep(tenant)


def with_worker(call):
    """For a call that waits for its mirror."""
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(call)
        eventually(lambda: run_held() is not None and result.done(), 30)
        return result.result()


@contextmanager
def doomed_worker():
    """A real worker for the held tasks, which is killed on the way out."""
    command = [sys.executable, "-c", WORKER]
    with subprocess.Popen(command, env=os.environ | {"DJANGO_SETTINGS_MODULE": "compass.settings"}) as worker:
        try:
            yield
        finally:
            worker.kill()
