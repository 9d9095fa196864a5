"""Signals for the apps that build on this one. Each is sent inside the transaction that stores the change."""

from django.dispatch import Signal

ask_changed = Signal()
"""Sent with `ask` when it is posted, answered or withdrawn, and with the account that did it as `by`."""
