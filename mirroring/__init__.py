"""Copies an ask or a thread to an issue, as one comment."""
