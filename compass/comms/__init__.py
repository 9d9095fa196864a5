"""Channels, messages and notices."""
