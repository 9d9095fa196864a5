from typing import Any

from django.core.management import CommandError
from django.db.models import Q
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from compass.accounts.management.base import TenantCommand
from compass.core.tenancy import tenant_scope
from compass.refs import is_repository
from forge import refreshes, sweeps
from forge.models import Issue, PendingRefresh, PullRequest, Subscription
from forge.models.rows import OPEN
from forge.services import rows


class Command(TenantCommand):
    help = "Run every sweep now, and return when they are done."

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        with tenant_scope(tenant_id):
            rows.forget_branch_rules()
            subscriptions = list(Subscription.objects.order_by("repo"))
        failures: dict[str, str] = {}
        with _progress_bar() as progress:
            bar = progress.add_task("", total=len(subscriptions))
            for subscription in subscriptions:
                progress.update(bar, description=subscription.repo)
                if errors := sweeps.run(tenant_id, subscription.pk, full=True):
                    failures[subscription.repo] = str(errors[0])
                progress.advance(bar)
        failures = _run_refreshes(tenant_id) | failures
        with tenant_scope(tenant_id):
            for subscription in Subscription.objects.order_by("repo").exclude(repo__in=failures):
                self.stdout.write(f"{subscription}: {_summary(subscription)}")
        if failures:
            raise CommandError(_by_cause(failures))
        if not subscriptions:
            self.stdout.write("Nothing is subscribed. Settings > Repositories or `compass seed_forges` does that.")


def _progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def _run_refreshes(tenant_id: int) -> dict[str, str]:
    """Runs two rounds, since the first can request more, such as a refreshed pull request's queue entry."""
    with tenant_scope(tenant_id):
        sweeps.request_unsubscribed_refreshes()
    failures: dict[str, str] = {}
    for _ in range(2):
        with tenant_scope(tenant_id):
            waiting = list(PendingRefresh.objects.exclude(repo__in=failures).values_list("reader", "repo"))
        for reader, repo in waiting:
            if error := refreshes.run(tenant_id, reader, repo, early=True):
                failures[repo or reader] = str(error)
    return failures


def _summary(subscription: Subscription) -> str:
    kinds = (PullRequest, Issue) if is_repository(subscription.repo) else (Issue,)
    its_own = OPEN & Q(service=subscription.service, repo=subscription.repo)
    counts = {kind._meta.verbose_name: kind.objects.filter(its_own).count() for kind in kinds}
    return ", ".join(f"{count} open {name}{'s' * (count != 1)}" for name, count in counts.items())


def _by_cause(failures: dict[str, str]) -> str:
    causes = {cause: [repo for repo in failures if failures[repo] == cause] for cause in failures.values()}
    return " ".join(f"{', '.join(repos)}: {cause}" for cause, repos in causes.items())
