from compass.accounts.models import Account
from compass.core.fence import one_line
from forge.models import AuditEntry

LONGEST_TEXT = 500


def begin(account: Account, tool: str, target: str) -> AuditEntry:
    return AuditEntry.objects.create(account=account, tool=tool, target=_short(target))


def end(entry: AuditEntry, *, target: str, outcome: str, detail: str) -> None:
    AuditEntry.objects.filter(pk=entry.pk).update(target=_short(target), outcome=outcome, detail=_short(detail))


def record(account: Account, tool: str, target: str, detail: str) -> None:
    """For an action that succeeds or fails with the caller's transaction."""
    AuditEntry.objects.create(account=account, tool=tool, target=_short(target), outcome="ok", detail=_short(detail))


def _short(text: str) -> str:
    return one_line(text[:LONGEST_TEXT])
