"""Signals for the apps that build on this one. Each is sent inside the transaction that stores the change."""

from django.dispatch import Signal

approval_opened = Signal()
"""Sent with `approval` when a prompt enters its owner's inbox."""

approval_decided = Signal()
"""Sent with `approval` when its owner allows or denies it."""
