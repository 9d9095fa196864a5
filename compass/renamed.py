"""Keeps released Python names importable from their old places, with a `DeprecationWarning`.

When you move or rename a released name, add a row. A row for a module covers every name in it that has no row of
its own. A Celery task with a row also keeps accepting messages that were sent under its old name.
"""

import pkgutil
import sys
import warnings
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

MODULES = {
    "compass.accounts.doors.admin": "compass.core.admin",
    "compass.accounts.doors.commands": "compass.accounts.management.base",
    "compass.accounts.doors.rest": "compass.accounts.deprecated",
    "compass.accounts.doors.tools": "compass.accounts.tool_registry",
    "compass.core.hot": "compass.core.prepared",
    "compass.harness.lapses": "compass.harness.timeouts",
    "forge.calls.once": "forge.deprecated",
    "forge.calls.visit": "forge.deprecated",
    "forge.services.news": "forge.services.changes",
}

NAMES = {
    "asks.selectors.in_detail": "asks.selectors.with_message",
    "boards.models.Task": "boards.models.IndexedTask",
    "boards.services.note_branch": "boards.services.record_worked_branch",
    "compass.accounts.models.Receipt": "compass.accounts.models.IdempotencyRecord",
    "compass.accounts.models.Sight": "compass.accounts.models.Visibility",
    "compass.accounts.tasks.announce_lapses": "compass.accounts.tasks.announce_presence_timeouts",
    "compass.accounts.tasks.forget_old_receipts": "compass.core.tasks.prune",
    "compass.comms.tasks.forget_old_notices": "compass.core.tasks.prune",
    "compass.core.hot.Each": "compass.core.prepared.IdList",
    "compass.core.threads.Later": "compass.core.threads.Deferred",
    "compass.core.threads.in_tenant": "compass.core.threads.run_in_tenant",
    "compass.core.threads.quickly": "compass.core.threads.run_in_database_pool",
    "compass.core.threads.slowly": "compass.core.threads.run_in_network_pool",
    "compass.harness.events.SubagentNews": "compass.harness.events.SubagentChange",
    "compass.harness.tasks.forget_old_conversations": "compass.core.tasks.prune",
    "compass.inbox.models.Told": "compass.inbox.models.SentNotification",
    "compass.inbox.tasks.look_for_news": "compass.inbox.tasks.queue_notifications",
    "compass.inbox.tasks.send_news": "compass.inbox.tasks.send_notification",
    "compass.ops.tasks.forget_old_admin_history": "compass.core.tasks.prune",
    "compass.ops.tasks.note_pulse": "compass.ops.tasks.record_heartbeat",
    "forge.hints.read_hint": "forge.refreshes.run_pending_refresh",
    "forge.models.Hint": "forge.models.PendingRefresh",
    "forge.models.Watched": "forge.models.HealthTracked",
    "forge.models.access.Watched": "forge.models.access.HealthTracked",
    "forge.models.work.Hint": "forge.models.work.PendingRefresh",
    "forge.observations.RequiredChecks": "forge.observations.MergeRules",
    "forge.services.audit.forget_old": "forge.deprecated.forget_old_audit_entries",
    "forge.services.health.heard_from": "forge.services.health.record_webhook",
    "forge.services.intents.forget_old": "forge.deprecated.forget_old_intents",
    "forge.services.names.bury": "forge.services.names.mark_deleted",
    "forge.services.names.name_row": "forge.services.names.record_refs",
    "forge.services.names.place": "forge.services.names.record_repository",
    "forge.services.names.place_subscription": "forge.services.names.link_subscription",
    "forge.tasks.forget_old_calls": "compass.core.tasks.prune",
    "forge.tasks.sweep_strays": "forge.tasks.refresh_unsubscribed_rows",
    "linear_ingest.services.resolve_state": "linear_ingest.receivers.resolve_state",
    "linear_ingest.services.start_with_one_rule": "linear_ingest.receivers.create_default_rule",
    "merge_queue.services.read_entry_soon": "merge_queue.receivers.read_entry_soon",
}

_OLD_MODULES = {*MODULES, *(name.rpartition(".")[0] for name in NAMES)}
_OLD_PACKAGES = {module.rsplit(".", depth)[0] for module in _OLD_MODULES for depth in range(1, module.count("."))}


def old_names(name: str) -> list[str]:
    """Returns the earlier dotted names of the function or class that has this one now."""
    module, _, attribute = name.rpartition(".")
    moved = [f"{old}.{attribute}" for old, new in MODULES.items() if new == module]
    return [*moved, *(old for old, new in NAMES.items() if new == name)]


def install() -> None:
    """Call it before any module with a row is imported."""
    sys.meta_path.insert(0, _Finder())


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _OLD_MODULES and name not in _OLD_PACKAGES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:  # An upgraded checkout may keep a folder that has only `__pycache__`.
            return ModuleSpec(name, _RemovedModuleLoader(), is_package=name in _OLD_PACKAGES)
        spec.loader = _ExistingModuleLoader(name, spec.origin)
        return spec


class _RemovedModuleLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        _add_old_names(module)


class _ExistingModuleLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_old_names(module)


def _add_old_names(module: ModuleType) -> None:
    def look_up(name: str) -> object:
        old = f"{module.__name__}.{name}"
        if old in NAMES:
            new = NAMES[old]
        elif module.__name__ in MODULES and not name.startswith("_"):
            new = f"{MODULES[module.__name__]}.{name}"
        else:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        found = pkgutil.resolve_name(":".join(new.rsplit(".", 1)))
        warnings.warn(f"{old} is now {new}.", DeprecationWarning, stacklevel=2)
        return found

    vars(module)["__getattr__"] = look_up
