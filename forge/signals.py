"""News for the apps above. Both are sent inside the transaction that stores the row."""

from django.dispatch import Signal

pull_request_observed = Signal()
"""Sent with `pull_request`, `before`, `changed` and `by_queue`.

`before` is the row as it was, or None at first sight. `changed` is false when a read only confirmed the row.
`by_queue` is true when the news is a merge queue's entry.
"""

issue_observed = Signal()
"""Sent with `issue`, `before` and `changed`, as above."""
