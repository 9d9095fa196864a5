"""Agents that are about to collide: they have the same primary ref, or have changed the same paths."""
