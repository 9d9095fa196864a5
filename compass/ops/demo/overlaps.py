"""Gives the sample fleet two agents that have taken one issue, and others that have changed the same files."""

from boards import storage
from boards.inputs import Patch
from boards.overlaps import files
from boards.overlaps.schemas import ChangedFiles
from boards.services import patch_board
from compass.accounts.models import Account
from compass.agent.files.changes import digest
from forge.models import PullRequest

_CHANGED = {
    "invoices": ["billing/invoice.py", "billing/runs.py", "billing/totals.py", "tests/billing/test_totals.py"],
    "tax": ["billing/invoice.py", "billing/totals.py", "billing/vat.py", "tests/billing/test_totals.py"],
    "pooling": ["config/database.py", "workers/pool.py"],
    "pool-size": ["config/database.py"],
    "indexer": ["search/indexer.py", "search/outbox.py"],
}


def set_up() -> None:
    taken = storage.load(Account.objects.get(handle="dark-mode").pk).tasks[0].primary_ref
    task = {"key": "contrast", "title": "Fix contrast in the dark theme", "primary_ref": taken}
    patch_board(Account.objects.get(handle="a11y"), Patch.parse({"tasks": [task]}))
    for agent in Account.objects.filter(handle__in=_CHANGED).order_by("pk"):
        latest = PullRequest.objects.filter(owner=agent, forge_state="open").order_by("pk").last()
        report = {
            "remotes": [{"repository": "acme/api"}],
            "worktree": digest(agent.handle),
            "branch": latest.head_branch if latest else agent.handle,
            "files": [{"path": path} for path in _CHANGED[agent.handle]],
        }
        files.record(agent, ChangedFiles.parse(report))
