"""Gives pull requests and issues to another agent, which may then change them."""

from collections.abc import Collection
from copy import copy

from compass.accounts.models import Account
from forge.models import Issue, PullRequest, Row
from forge.models.rows import OPEN
from forge.selectors import rows_by_ref
from forge.services.changes import announce


def hand_over(agent: Account, successor: Account, refs: Collection[str], *, and_all_open: bool) -> list[Row]:
    """Moves the agent's own among these refs, closed ones too, and returns them. The caller holds `lock_rows`."""
    found: set[Row] = {row for row in rows_by_ref(refs).values() if row.owner_id == agent.pk}
    if and_all_open:
        found.update(PullRequest.objects.filter(OPEN, owner=agent), Issue.objects.filter(OPEN, owner=agent))
    rows = sorted(found, key=lambda row: (row.repo, row.number))
    for row in rows:
        before, row.owner = copy(row), successor
        row.save(update_fields=["owner"])
        announce(row, before)
    return rows
