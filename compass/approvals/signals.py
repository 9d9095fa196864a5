"""Signals for the apps that build on this one. Each is sent inside the transaction that stores the change."""

from django.dispatch import Signal

approval_decided = Signal()
"""Sent with `approval` when its owner allows or denies it."""
