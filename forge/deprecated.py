"""The released forms of `ForgeCall`, `perform`, `once` and `forget_old`, which `compass.renamed` serves."""

from typing import Any

from django.utils import timezone

from compass.core.lifetimes import Lifetime
from compass.refs import Ref
from forge.lifetimes import AuditEntries, Intents
from forge.models import Level, Service
from forge.operations import once as current
from forge.operations.call import ForgeCall
from forge.operations.outputs import Written
from forge.providers import registry
from forge.providers.base import Tracker


class Visit(ForgeCall):
    @property
    def github(self) -> Tracker:
        return registry.tracker(self.account.tenant_id, Service.GITHUB)

    @property
    def linear(self) -> Tracker:
        return registry.tracker(self.account.tenant_id, Service.LINEAR)

    def enter(self, text: str, level: Level, *, linear: bool = False) -> Ref:
        return self.authorize(text, level, needs_code_host=not linear)

    def enter_repo(self, repo: str, level: Level, *, linear: bool = False) -> None:
        self.authorize_repo(repo, level, needs_code_host=not linear)

    arrive = ForgeCall.authorize_moved


perform = Visit.perform


def once(visit: ForgeCall, repo: str, **named: Any) -> Written:
    return current.once(visit, repo, **named)


def forget_old_audit_entries() -> None:
    _forget(AuditEntries())


def forget_old_intents() -> None:
    _forget(Intents())


def _forget(lifetime: Lifetime) -> None:
    """All at once, in the caller's transaction."""
    old = lifetime.old(cutoff := timezone.now() - lifetime.kept_for)
    old.exclude(lifetime.in_use(old, cutoff)).delete()
