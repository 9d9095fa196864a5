"""Keeps the stored rows of every code host fresh, through the `CodeHost` protocol."""
