"""Keeps Linear issues fresh, and maps their workflow states."""
