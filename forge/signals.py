"""Signals for the apps that build on this one. Each is sent inside the transaction that stores the change."""

from django.dispatch import Signal

pull_request_observed = Signal()
"""Sent with `pull_request`, `before`, `changed` and `by_queue`.

`before` is the row as it was, or None at first sight. `changed` is false when a read only confirmed the row.
`by_queue` is true when only the merge queue's entry was read.
"""

issue_observed = Signal()
"""Sent with `issue`, `before` and `changed`, as above."""

events_observed = Signal()
"""Sent after either of those, for a change that was not a first sight, with `row`, `before` and `events`.

`events` is a list of `forge.events.Event`, and may be empty.
"""

repository_renamed = Signal()
"""Sent with `repository`, which has its new name, and `old_name`. It may be sent again for the same rename."""
