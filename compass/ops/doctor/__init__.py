"""What `compass doctor` checks. It changes none of it."""

from collections.abc import Iterator

from compass.core.models import Tenant
from compass.environment import Environment
from compass.ops.doctor import forges, servers, single_sign_on
from compass.ops.doctor.findings import Finding, Verdict


def examine(environment: Environment) -> Iterator[Finding]:
    foundations = [*servers.database(), servers.secret_key(environment)]
    yield from foundations
    yield from servers.background()
    if all(finding.verdict != Verdict.FAIL for finding in foundations):
        yield from single_sign_on.examine()
        for tenant in Tenant.objects.order_by("pk"):
            for finding in forges.examine(tenant):
                yield finding._replace(subject=f"{tenant}: {finding.subject}")
